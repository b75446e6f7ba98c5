package pools_test

import (
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/pools"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	peer         = "peer"
	changeMember = "PATCH /v1/load-balancers/pools/{uuid}/members/{uuid}"
	removeMember = "DELETE /v1/load-balancers/pools/{uuid}/members/{uuid}"
	listMembers  = "GET /v1/load-balancers/pools/{uuid}/members"
	grace, hold  = 30 * time.Second, 30 * time.Minute
)

var inSet = testbed.Label(machines.SetLabel, "infra")

func unhook(machine *machinev1.Machine) { machine.Spec.LifecycleHooks.PreDrain = nil }

func inPools(entries ...providerspec.LoadBalancerPool) testbed.Edit {
	return testbed.Spec(func(spec *providerspec.Spec) { spec.LoadBalancerPools = entries })
}

func at443(pool cloudsim.Pool) providerspec.LoadBalancerPool {
	return providerspec.LoadBalancerPool{UUID: pool.UUID, Port: 443}
}

func (r *rig) restart() {
	r.Restart()
	r.controller = pools.NewController(r.options())
}

// later reconciles the Machine once every pause and cached list has run out.
func (r *rig) later(name string) string {
	r.Outwait()
	return r.reconcileMachine(name)
}

func (r *rig) states(pool cloudsim.Pool) []string {
	var states []string
	for _, member := range r.Project.Members(pool.UUID) {
		states = append(states, member.Name+map[bool]string{false: " disabled"}[member.Enabled])
	}
	return states
}

// join adds a Machine like the first, and has it join.
func (r *rig) join(other string, edits ...testbed.Edit) cloudsim.Server {
	_, server := r.RunningMachine(other, append([]testbed.Edit{inPool(r.pool.UUID, 443)}, edits...)...)
	require.Equal(r.T, "True", r.later(other))
	return server
}

func (r *rig) serve(server cloudsim.Server, serving bool) {
	r.Project.SetServing(server.PrivateAddresses()[0], serving)
}

// newSetRig has the Machine as the one healthy member of a monitored pool, in a set that wants two.
func newSetRig(t *testing.T) (*rig, *machinev1.MachineSet) {
	r := newRig(t)
	set := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: testbed.Namespace, Name: "infra"}}
	set.Spec.Replicas, set.Spec.Template.Spec = new(int32(2)), r.Edit(name, inSet).Spec
	require.NoError(t, r.Client.Create(r.Ctx, set))
	r.Project.AddHealthMonitor(r.pool.UUID)
	r.serve(r.server, true)
	require.Equal(t, "True", r.reconcile())
	return r, set
}

func TestMachinesLeaveAPoolOneAtATime(t *testing.T) {
	r := newRig(t)
	r.reconcile()
	r.join(peer)
	r.Delete(name)
	r.Delete(peer)
	r.reconcile()
	r.restart()
	require.Equal(t, "Waiting", r.later(peer))
	assert.Equal(t, []string{"router:443 disabled", "peer:443"}, r.states(r.pool))

	require.Equal(t, "Left", r.reconcile())
	require.Equal(t, "Waiting", r.later(peer))
	assert.Equal(t, []string{"peer:443 disabled"}, r.states(r.pool))
	assert.Equal(t, "Left", r.later(peer))
}

func TestAMachineThatCannotLeaveHoldsOthersUpForABoundedTime(t *testing.T) {
	t.Parallel()
	for route, wait := range map[string]time.Duration{changeMember: 0, removeMember: hold} {
		t.Run(route, func(t *testing.T) {
			r := newRig(t)
			r.reconcile()
			r.join(peer)
			accept := r.Cloud.Inject(cloudsim.Fault{Status: 400}.On(route))
			r.Delete(name)
			r.reconcile()
			require.Equal(t, "Refused", r.later(name))
			accept()

			r.Clock.Step(wait)
			r.Delete(peer)
			r.reconcileMachine(peer)
			assert.Contains(t, r.states(r.pool), "peer:443 disabled")
		})
	}
}

func TestConnectionsGetTheirTimeAfterALostReply(t *testing.T) {
	r := newRig(t)
	r.reconcile()
	r.Delete(name)
	r.Cloud.Inject(cloudsim.LostReply().On(changeMember))
	require.Equal(t, "CloudUnavailable", r.reconcile())
	require.Equal(t, "Waiting", r.later(name))
	assert.Equal(t, []string{"router:443 disabled"}, r.states(r.pool))
	assert.Equal(t, "Left", r.later(name))
}

func TestAPoolThatIsWantedAgainGetsBackOnlyWhatTheProviderDisabled(t *testing.T) {
	t.Parallel()
	for reason, byHand := range map[string]bool{"True": false, "MemberDisabled": true} {
		t.Run(reason, func(t *testing.T) {
			r := newRig(t)
			r.reconcile()
			member := r.members()[0]
			r.Project.SetMemberEnabled(member.UUID, !byHand)
			r.Edit(name, inPools())
			require.Equal(t, "Waiting", r.reconcile())
			require.False(t, r.members()[0].Enabled)

			r.restart()
			r.Edit(name, inPools(at443(r.pool)))
			assert.Equal(t, reason, r.later(name))
			assert.Equal(t, []any{member.UUID, !byHand}, []any{r.members()[0].UUID, r.members()[0].Enabled})
			assert.Empty(t, machines.PoolRecordOf(r.Machine(name)).Leaving)
		})
	}
}

func TestTheLastHealthyMemberStaysUntil(t *testing.T) {
	t.Parallel()
	for end, cause := range map[string]func(*rig, *machinev1.MachineSet, cloudsim.Server){
		"another is healthy": func(r *rig, _ *machinev1.MachineSet, other cloudsim.Server) { r.serve(other, true) },
		"it is down itself":  func(r *rig, _ *machinev1.MachineSet, _ cloudsim.Server) { r.serve(r.server, false) },
		"time is up":         func(r *rig, _ *machinev1.MachineSet, _ cloudsim.Server) { r.Clock.Step(time.Minute) },
		"the hook is gone":   func(r *rig, _ *machinev1.MachineSet, _ cloudsim.Server) { r.Edit(name, unhook) },
		"the set is at zero": func(r *rig, set *machinev1.MachineSet, _ cloudsim.Server) {
			set.Spec.Replicas = new(int32(0))
			require.NoError(r.T, r.Client.Update(r.Ctx, set))
		},
		"the set is gone": func(r *rig, set *machinev1.MachineSet, _ cloudsim.Server) {
			require.NoError(r.T, r.Client.Delete(r.Ctx, set))
		},
	} {
		t.Run(end, func(t *testing.T) {
			r, set := newSetRig(t)
			other := r.join(peer, inSet)
			r.Delete(name)
			require.Equal(t, "LastHealthyMember", r.reconcile())
			r.restart()
			r.Clock.Step(hold - time.Minute)
			require.Equal(t, "LastHealthyMember", r.reconcile())
			require.Equal(t, []string{"router:443", "peer:443"}, r.states(r.pool))
			require.Len(t, r.Events.Messages("PoolMembershipBlocked"), 1)

			cause(r, set, other)
			r.Clock.Step(10 * time.Second)
			r.reconcile()
			assert.Equal(t, "Left", r.later(name))
			assert.Equal(t, []string{"peer:443"}, r.states(r.pool))
			assert.Equal(t, end == "time is up", len(r.Events.Messages("LastPoolMemberLeaves")) == 1)
		})
	}
}

func TestAMachineLeavesAllItsPoolsOrNone(t *testing.T) {
	r, _ := newSetRig(t)
	plain := r.Project.AddPool(r.pool.LoadBalancerUUID, "http")
	r.Project.AddMember(plain.UUID, cloudsim.MemberSeed{Name: "theirs", Address: "10.255.0.9", ProtocolPort: 443})
	r.Edit(name, inPools(at443(r.pool), at443(plain)))
	require.Equal(t, "True", r.later(name))
	r.Delete(name)
	assert.Equal(t, "LastHealthyMember", r.reconcile())
	assert.Equal(t, []string{"theirs", "router:443"}, r.states(plain))
}

func TestWithoutAMonitorOnlyAReadyNodeCountsAsHealthy(t *testing.T) {
	r, _ := newSetRig(t)
	r.pool = r.Project.AddPool(r.pool.LoadBalancerUUID, "unmonitored")
	r.join("first", inSet)
	r.join("second", inSet)
	r.SetNode("second", corev1.ConditionUnknown)
	r.Delete("first")
	require.Equal(t, "LastHealthyMember", r.later("first"))
	r.SetNode("first", corev1.ConditionUnknown)
	r.later("first")
	assert.Equal(t, "Left", r.later("first"))
}

func TestAnEditTakesTheLastHealthyMemberOnlyIfTheTemplateAgrees(t *testing.T) {
	r, set := newSetRig(t)
	edited := r.Edit(name, inPools())
	require.Equal(t, "LastHealthyMember", r.later(name))
	set.Spec.Template.Spec.ProviderSpec = edited.Spec.ProviderSpec
	require.NoError(t, r.Client.Update(r.Ctx, set))
	require.Equal(t, "Waiting", r.later(name))
	assert.Equal(t, "none", r.later(name))
	assert.Empty(t, r.members())
}

func TestAPoolIsLeftOnlyOnceTheNewOneIsJoined(t *testing.T) {
	r := newRig(t)
	r.reconcile()
	r.Edit(name, inPool("618a6cc8-d757-4fab-aa10-d49dc47e667b", 443))
	require.Equal(t, "LoadBalancer", r.reconcile())
	require.Equal(t, "LoadBalancer", r.later(name))
	require.Equal(t, []string{"router:443"}, r.states(r.pool))

	next := r.Project.AddPool(r.pool.LoadBalancerUUID, "next")
	r.SetNode(name, corev1.ConditionFalse)
	r.Edit(name, inPools(at443(next)))
	require.Equal(t, "NodeNotReady", r.later(name))
	require.Equal(t, []string{"router:443"}, r.states(r.pool))

	r.SetNode(name, corev1.ConditionTrue)
	require.Equal(t, "True", r.reconcile())
	require.Equal(t, "True", r.later(name))
	assert.Empty(t, r.members())
	assert.Equal(t, []string{next.UUID}, machines.PoolRecordOf(r.Machine(name)).Pools)
}

func TestAHealthyPortStaysUntilTheNewOneIsHealthy(t *testing.T) {
	r := newRig(t)
	r.Project.AddHealthMonitor(r.pool.UUID)
	r.serve(r.server, true)
	r.reconcile()
	r.Project.SetClosedPorts(8443)
	r.Edit(name, inPool(r.pool.UUID, 8443))
	r.later(name)
	r.later(name)
	require.Equal(t, []string{"router:443", "router:8443"}, r.states(r.pool))
	assert.Equal(t, "MemberDown", r.shown(name, machines.PoolsHealthy))

	r.Project.SetClosedPorts()
	r.later(name)
	r.later(name)
	assert.Equal(t, []string{"router:8443"}, r.states(r.pool))
}

func TestANewMonitorPortReplacesTheMemberAfterItsConnections(t *testing.T) {
	r := newRig(t)
	r.reconcile()
	r.Edit(name, inPools(providerspec.LoadBalancerPool{UUID: r.pool.UUID, Port: 443, MonitorPort: 1936}))
	require.Equal(t, "Waiting", r.reconcile())
	require.Equal(t, []string{"router:443 disabled"}, r.states(r.pool))
	require.Equal(t, "Waiting", r.later(name))
	require.Equal(t, "True", r.later(name))
	require.Len(t, r.members(), 1)
	assert.Equal(t, 1936, r.members()[0].MonitorPort)
}

func TestTheMachineShowsTheMonitorsVerdictAtOneCallAMinute(t *testing.T) {
	r := newRig(t)
	r.reconcile()
	r.later(name)
	assert.Equal(t, "none", r.shown(name, machines.PoolsHealthy), "nothing has been checked")

	r.Project.AddHealthMonitor(r.pool.UUID)
	r.Cloud.ResetRequests()
	for _, verdict := range []string{"MemberDown", "True"} {
		r.serve(r.server, verdict == "True")
		require.Equal(t, "True", r.later(name))
		require.Equal(t, "True", r.reconcile())
		assert.Equal(t, verdict, r.shown(name, machines.PoolsHealthy))
	}
	assert.Equal(t, 2, r.Cloud.Count(listMembers))

	r.Delete(name)
	r.reconcile()
	r.reconcile()
	assert.Equal(t, "none", r.shown(name, machines.PoolsHealthy))
}
