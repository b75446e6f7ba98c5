package templatesync_test

import (
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/pools"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// routers is a set that serves port 443 in a monitored pool, with the real pools controller.
type routers struct {
	*rig
	pool   string
	joiner *pools.Controller
}

func newRouters(t *testing.T, size int) *routers {
	r := &routers{rig: newRig(t, size)}
	r.pool = r.Project.AddPool(r.Project.AddLoadBalancer("ingress").UUID, "https").UUID
	r.Project.AddHealthMonitor(r.pool)
	for _, server := range r.servers {
		r.Project.SetServing(server.PrivateAddresses()[0], true)
	}
	r.joiner = pools.NewController(pools.Options{
		Client: r.Client, Live: r.Client, Events: r.Events, Clock: r.Clock, Projects: r.Projects, Guard: r.Guard,
		Switches: r.Switches, Observer: metrics.NewRecorder(prometheus.NewRegistry(), nil),
		CheckInterval: timing.DefaultInventory, RetryInterval: timing.DefaultRetry, SettleWindow: time.Minute,
	})
	r.editTemplate(r.ports(443, 0))
	require.Equal(t, "InSync", r.serve(3))
	require.Equal(t, size, r.up())
	return r
}

// ports gives the template its one entry, or none for port zero.
func (r *routers) ports(port, monitorPort int) testbed.Edit {
	return testbed.Spec(func(spec *providerspec.Spec) {
		spec.LoadBalancerPools = nil
		if port > 0 {
			spec.LoadBalancerPools = []providerspec.LoadBalancerPool{{UUID: r.pool, Port: port,
				MonitorPort: monitorPort}}
		}
	})
}

func (r *routers) serve(minutes int) (reason string) {
	for range minutes {
		reason = r.run(1)
		for _, name := range r.names {
			_, err := r.joiner.Reconcile(r.Ctx, reconcile.Request{NamespacedName: testbed.Key(name)})
			require.NoError(r.T, err)
		}
	}
	return reason
}

func (r *routers) up() int {
	history := r.Project.UpHistory(r.pool)
	return history[len(history)-1].Up
}

func (r *routers) assertNeverEmpty() {
	for _, count := range r.Project.UpHistory(r.pool)[1:] {
		assert.NotZero(r.T, count.Up)
	}
}

func TestNewPortsReachEveryMemberWithoutAGap(t *testing.T) {
	r := newRouters(t, 2)
	for _, ports := range [][2]int{{8443, 0}, {8443, 1936}} {
		r.editTemplate(r.ports(ports[0], ports[1]))
		assert.Equal(t, "InSync", r.serve(15))
		require.Len(t, r.Project.Members(r.pool), 2)
		for _, member := range r.Project.Members(r.pool) {
			assert.Equal(t, ports, [2]int{member.ProtocolPort, member.MonitorPort})
		}
	}
	r.assertNeverEmpty()
}

func TestAWrongPortNeverEmptiesThePool(t *testing.T) {
	for reason, ports := range map[string][2]int{"InSync": {9, 0}, "Waiting": {443, 9}} {
		t.Run(reason, func(t *testing.T) {
			r := newRouters(t, 2)
			r.Project.SetClosedPorts(9)
			r.editTemplate(r.ports(ports[0], ports[1]))
			assert.Equal(t, reason, r.serve(40), "longer than the pools controller holds a last member")
			r.assertNeverEmpty()
		})
	}
}

func TestADroppedPoolKeepsItsLastHealthyMemberUntilAPersonActs(t *testing.T) {
	for name, act := range map[string]func(*routers){
		"another member": func(r *routers) {
			address := r.Project.AddServer(cloudsim.ServerSeed{Name: "other"}).PrivateAddresses()[0]
			r.Project.SetServing(address, true)
			r.Project.AddMember(r.pool, cloudsim.MemberSeed{Address: address, ProtocolPort: 443})
		},
		"the pool is deleted":   func(r *routers) { r.Project.DeletePool(r.pool) },
		"the Machine is edited": func(r *routers) { r.Edit("app-3", r.ports(0, 0)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRouters(t, 3)
			r.editTemplate(r.ports(0, 0))
			assert.Equal(t, "Blocked", r.serve(8))
			assert.Contains(t, r.message(), "app-3 is the last healthy member of pool "+r.pool)
			assert.Equal(t, 1, r.up())

			act(r)
			assert.Equal(t, "InSync", r.serve(5))
			assert.Empty(t, r.spec("app-3").LoadBalancerPools)
			assert.Equal(t, machinev1.LifecycleHooks{}, r.Machine("app-3").Spec.LifecycleHooks)
		})
	}
}

func TestTheLastRouterIsTaintedOnlyIfItsPodsStay(t *testing.T) {
	r := newRouters(t, 1)
	r.addSpareNode("spare", "4")
	router := r.addPod("router", "app-1")
	r.editTemplate(taints(noExecute))
	assert.Equal(t, "Blocked", r.serve(2))
	assert.Contains(t, r.message(), "last healthy member")

	r.removePod(router)
	r.addPod("router", "app-1", tolerating(nil))
	r.requireInSync()
}
