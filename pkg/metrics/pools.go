package metrics

import (
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

const (
	poolJoined  = "joined"
	poolWaiting = "waiting"
	poolBlocked = "blocked"

	poolMemberAdded   = "added"
	poolMemberRemoved = "removed"
)

var poolFamily = Family{Gate: "PoolMetrics", Summary: "Load balancer pools and floating IPs."}

var (
	poolMachines = define(Definition{
		Name: "pool_machines", Type: Gauge, Family: poolFamily, Stability: Alpha, Labels: perSet("state"),
		Help: "Machines with load balancer pools: joined (in all of them), waiting (for their Node, or for their end) or blocked (from joining or leaving).",
	})
	poolMembers = define(Definition{
		Name: "pool_members", Type: Gauge, Family: poolFamily, Stability: Alpha, Labels: []string{"namespace", "pool"},
		Help: "Enabled members that Machines have in a pool, by the pool's UUID.",
	})
	poolMemberChanges = define(Definition{
		Name: "pool_member_changes_total", Type: Counter, Family: poolFamily, Stability: Alpha, Labels: []string{"change"},
		Help: "Pool members added and removed.", zero: combinations([]string{poolMemberAdded, poolMemberRemoved}),
	})
	poolFloatingIPWarnings = define(Definition{
		Name: "floating_ip_warnings_total", Type: Counter, Family: poolFamily, Stability: Alpha,
		Help: "Servers that held a floating IP when they were about to be deleted.",
	})
)

// PoolMemberAdded counts a member that was made.
func (r *Recorder) PoolMemberAdded() { r.counter(poolMemberChanges, poolMemberAdded).Inc() }

// PoolMemberRemoved counts a member that was removed.
func (r *Recorder) PoolMemberRemoved() { r.counter(poolMemberChanges, poolMemberRemoved).Inc() }

// FloatingIPAbandoned counts a server that is deleted with a floating IP.
func (r *Recorder) FloatingIPAbandoned() { r.counter(poolFloatingIPWarnings).Inc() }

// WatchPools reports pool membership. Machines without pools add no series.
func (r *Recorder) WatchPools() {
	r.addGauges(func(s *scrape) {
		for i := range s.machines {
			measurePools(s, &s.machines[i])
		}
	})
}

func measurePools(s *scrape, machine *machinev1.Machine) {
	wanted, _ := machines.WantedPools(machine)
	condition := conditions.Get(machine, machines.PoolsJoined)
	if len(wanted) == 0 && condition == nil {
		return
	}
	for _, pool := range wanted {
		s.add(poolMembers, 0, machine.Namespace, pool.UUID)
	}
	for _, pool := range machines.JoinedPools(machine) {
		s.add(poolMembers, 1, machine.Namespace, pool.UUID)
	}
	current := poolWaiting
	if condition != nil && condition.Status == corev1.ConditionTrue {
		current = poolJoined
	} else if condition != nil && condition.Severity == machinev1.ConditionSeverityWarning {
		current = poolBlocked
	}
	for _, state := range []string{poolJoined, poolWaiting, poolBlocked} {
		s.add(poolMachines, oneIf(state == current), machine.Namespace, machines.SetName(machine), state)
	}
}
