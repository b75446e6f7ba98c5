package pools_test

import (
	"cmp"
	"sync/atomic"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/pools"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	name         = "router"
	addMember    = "POST /v1/load-balancers/pools/{uuid}/members"
	settleWindow = 5 * time.Minute
)

// rig is a Running Machine whose spec names one pool.
type rig struct {
	*testbed.Bed
	controller                *pools.Controller
	pool                      cloudsim.Pool
	server                    cloudsim.Server
	added, removed, abandoned int
}

func (r *rig) PoolMemberAdded()     { r.added++ }
func (r *rig) PoolMemberRemoved()   { r.removed++ }
func (r *rig) FloatingIPAbandoned() { r.abandoned++ }

func inPool(uuid string, port int) testbed.Edit {
	return testbed.Spec(func(spec *providerspec.Spec) {
		spec.LoadBalancerPools = []providerspec.LoadBalancerPool{{UUID: uuid, Port: port}}
	})
}

func newRig(t *testing.T) *rig {
	r := &rig{Bed: testbed.New(t)}
	r.pool = r.Project.AddPool(r.Project.AddLoadBalancer("ingress").UUID, "https")
	_, r.server = r.RunningMachine(name, inPool(r.pool.UUID, 443))
	r.controller = pools.NewController(r.options())
	return r
}

func (r *rig) options() pools.Options {
	return pools.Options{
		Client: r.Client, Live: r.Client, Events: r.Events, Clock: r.Clock, Observer: r,
		Projects: r.Projects, Guard: r.Guard, Switches: r.Switches,
		CheckInterval: timing.DefaultInventory, RetryInterval: timing.DefaultRetry, SettleWindow: settleWindow,
	}
}

// reconcile returns the status or reason of the Machine's condition afterwards.
func (r *rig) reconcile() string { return r.reconcileMachine(name) }

func (r *rig) reconcileMachine(name string) string {
	_, err := r.controller.Reconcile(r.Ctx, reconcile.Request{NamespacedName: testbed.Key(name)})
	require.NoError(r.T, err)
	return r.shown(name, machines.PoolsJoined)
}

func (r *rig) shown(name string, kind machinev1.ConditionType) string {
	condition := conditions.Get(r.Machine(name), kind)
	if condition == nil {
		return "none"
	}
	return cmp.Or(condition.Reason, string(condition.Status))
}

func (r *rig) members() []cloudsim.Member { return r.Project.Members(r.pool.UUID) }
func (r *rig) hooked() bool               { return len(r.Machine(name).Spec.LifecycleHooks.PreDrain) > 0 }

func TestAMachineJoinsOnceReadyAndLeavesBeforeItsDrain(t *testing.T) {
	r := newRig(t)
	theirs := r.Project.AddMember(r.pool.UUID, cloudsim.MemberSeed{
		Name: "theirs", Address: r.server.PrivateAddresses()[0], ProtocolPort: 80,
	})
	r.SetNode(name, corev1.ConditionFalse)
	require.Equal(t, "NodeNotReady", r.reconcile())
	require.Empty(t, r.Cloud.Writes())

	r.SetNode(name, corev1.ConditionTrue)
	require.Equal(t, "True", r.reconcile())
	require.Equal(t, "True", r.reconcile())
	assert.Len(t, r.members(), 2)
	assert.True(t, r.hooked())

	r.Delete(name)
	require.Equal(t, "Waiting", r.reconcile())
	r.Clock.Step(grace - time.Second)
	r.restart()
	require.Equal(t, "Waiting", r.reconcile())
	assert.Equal(t, []string{"theirs", "router:443 disabled"}, r.states(r.pool))
	assert.True(t, r.hooked())

	r.Clock.Step(time.Second)
	assert.Equal(t, "Left", r.reconcile())
	assert.Equal(t, []cloudsim.Member{theirs}, r.members())
	assert.False(t, r.hooked())
	assert.Equal(t, []string{"PoolJoined", "PoolMemberDisabled", "PoolLeft"}, r.Events.Reasons())
	assert.Equal(t, []int{1, 1}, []int{r.added, r.removed})
}

func TestTheHookIsStoredBeforeAMemberIsAskedFor(t *testing.T) {
	r := newRig(t)
	var hooked atomic.Bool
	r.Cloud.Hook(func(request cloudsim.Request, phase cloudsim.Phase) {
		if request.Route == addMember && phase == cloudsim.Before {
			hooked.Store(r.hooked())
		}
	})
	r.reconcile()
	assert.True(t, hooked.Load())
}

func TestALostReplyLeavesOneMember(t *testing.T) {
	r := newRig(t)
	r.Cloud.Inject(cloudsim.LostReply().On(addMember).Once())
	require.Equal(t, "CloudUnavailable", r.reconcile())
	r.Outwait()
	assert.Equal(t, "True", r.reconcile())
	assert.Equal(t, 1, r.Cloud.Count(addMember))
}

func TestTheHookStaysWhileAnUnansweredRequestMayAddAMember(t *testing.T) {
	r := newRig(t)
	r.Cloud.Inject(cloudsim.Fault{Drop: true}.On(addMember).Once())
	r.reconcile()
	r.Delete(name)
	require.Equal(t, "Waiting", r.reconcile())
	assert.True(t, r.hooked())
	r.Clock.Step(settleWindow + time.Second)
	assert.Equal(t, "Left", r.reconcile())
	assert.False(t, r.hooked())
}

func TestARefusalBacksOffUntilTheSpecChanges(t *testing.T) {
	r := newRig(t)
	accept := r.Cloud.Inject(cloudsim.Fault{Status: 400}.On(addMember))
	for range 3 {
		require.Equal(t, "Refused", r.reconcile())
	}
	assert.Equal(t, 1, r.Cloud.Count(addMember))
	assert.Equal(t, []string{"PoolMembershipBlocked"}, r.Events.Reasons())

	accept()
	r.Edit(name, inPool(r.pool.UUID, 8443))
	assert.Equal(t, "True", r.reconcile())
}

func TestANewPortIsJoinedBeforeTheOldIsLeft(t *testing.T) {
	r := newRig(t)
	r.reconcile()
	r.Edit(name, inPool(r.pool.UUID, 8443))
	require.Equal(t, "True", r.reconcile())
	r.Clock.Step(grace)
	require.Equal(t, "True", r.reconcile())
	assert.Equal(t, []string{"PoolJoined", "PoolJoined", "PoolMemberDisabled", "PoolLeft"}, r.Events.Reasons())
	require.Len(t, r.members(), 1)
	assert.Equal(t, 8443, r.members()[0].ProtocolPort)
}

func TestNoPoolIsJoined(t *testing.T) {
	t.Parallel()
	for why, c := range map[string]struct {
		prepare func(*rig)
		reason  string
	}{
		"while frozen": {func(r *rig) { r.Freeze(true) }, "Frozen"},
		"by the control plane": {
			func(r *rig) { r.Edit(name, testbed.Label(machines.RoleLabel, "master")) }, "ControlPlane",
		},
		"that does not exist": {func(r *rig) { r.Project.DeletePool(r.pool.UUID) }, "LoadBalancer"},
		"with another's server": {
			func(r *rig) { r.Project.SetServerTags(r.server.UUID, testbed.Tags("somebody-else")) }, "Ownership",
		},
		"that a Service claims": {func(r *rig) {
			require.NoError(r.T, r.Client.Create(r.Ctx, &corev1.Service{ObjectMeta: metav1.ObjectMeta{
				Namespace: "shop", Name: "web",
				Annotations: map[string]string{"k8s.cloudscale.ch/loadbalancer-uuid": r.pool.LoadBalancerUUID},
			}}))
		}, "LoadBalancer"},
	} {
		t.Run(why, func(t *testing.T) {
			r := newRig(t)
			c.prepare(r)
			assert.Equal(t, c.reason, r.reconcile())
			assert.Empty(t, r.Cloud.Writes())
			assert.False(t, r.hooked())
		})
	}
}

func TestADeletionThatSkippedTheHookRemovesTheMemberAndWarnsOnceOfAFloatingIP(t *testing.T) {
	r := newRig(t)
	r.reconcile()
	r.Project.AddFloatingIP(r.server.UUID)
	machine, deletion := r.Delete(name), pools.NewDeletion(r.options())
	entry, servers := r.Open(machine)
	err := deletion.RemoveMembers(r.Ctx, machine, entry.Project, servers.Get(r.server.UUID))
	require.ErrorContains(t, err, "is leaving pool", "while the hook is there, the controller does it")
	require.Len(t, r.members(), 1)

	machine = r.Edit(name, unhook)
	for range 2 {
		require.NoError(t, deletion.RemoveMembers(r.Ctx, machine, entry.Project, servers.Get(r.server.UUID)))
		require.NoError(t, deletion.WarnOfFloatingIPs(r.Ctx, machine, entry.Project, servers.Get(r.server.UUID)))
	}
	assert.Empty(t, r.members())
	assert.Equal(t, []string{"PoolJoined", "PoolLeft", "FloatingIPAssigned"}, r.Events.Reasons())
	assert.Equal(t, 1, r.abandoned)
}
