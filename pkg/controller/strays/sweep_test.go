package strays_test

import (
	"maps"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/placement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/strays"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// rig is a cluster with one Running Machine.
type rig struct {
	*testbed.Bed
	controller *strays.Controller
	server     cloudsim.Server
}

func newRig(t *testing.T) *rig {
	r := &rig{Bed: testbed.New(t)}
	_, r.server = r.RunningMachine("app")
	durations := timing.Of(timing.Intervals{})
	r.controller = strays.NewController(strays.Options{
		Reader: r.Client, Projects: r.Projects, Placement: placement.New(), Clock: r.Clock, Events: r.Events,
		Interval: durations.Sweep, PoolScan: durations.PoolScan, RetryInterval: durations.LongestRetry,
	})
	return r
}

// sweep returns the kinds that have orphans, with their counts.
func (r *rig) sweep() map[string]int {
	r.Outwait()
	require.NoError(r.T, r.controller.Sweep(r.Ctx))
	counts := r.controller.Counts()
	require.NotNil(r.T, counts)
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count == 0 })
	return counts
}

func (r *rig) addGroup(key, clusterID string) cloudsim.ServerGroup {
	return r.Project.AddServerGroup(cloudsim.ServerGroupSeed{
		Name: key, Zone: cloudsim.ExampleZone,
		Tags: map[string]string{machines.GroupTag: key, machines.ClusterTag: clusterID},
	})
}

func TestOrphansAreReportedOnceAndNeverDeleted(t *testing.T) {
	r := newRig(t)
	r.Project.AddServer(cloudsim.ServerSeed{Name: "gone", Tags: testbed.Tags("gone")})
	r.Project.AddServer(cloudsim.ServerSeed{Name: "app", Tags: testbed.Tags("app")})
	r.Project.AddServer(cloudsim.ServerSeed{Name: "bastion"})
	r.Project.AddServer(cloudsim.ServerSeed{
		Name: "theirs", Tags: map[string]string{machines.NameTag: "theirs", machines.ClusterTag: "c-sister"},
	})
	pool := r.Project.AddPool(r.Project.AddLoadBalancer("ingress").UUID, "https")
	r.Project.AddMember(pool.UUID, cloudsim.MemberSeed{
		Name: "gone:443", Address: r.server.PrivateAddresses()[0], ProtocolPort: 443, Tags: testbed.Tags("gone"),
	})
	for range 2 {
		assert.Equal(t, map[string]int{"server": 1, "duplicate_server": 1, "pool_member": 1}, r.sweep())
	}
	assert.Equal(t, []string{"StrayServer", "StrayServer", "LeftoverPoolMember"}, r.Events.Reasons())
	assert.Empty(t, r.Cloud.Writes())
}

func (r *rig) forceOff(name string) {
	r.Edit(name, func(machine *machinev1.Machine) { machine.Finalizers = nil })
	require.NoError(r.T, r.Client.Delete(r.Ctx, r.Machine(name)))
}

func (r *rig) deleteNode(name string) {
	require.NoError(r.T, r.Client.Delete(r.Ctx, r.SetNode(name, corev1.ConditionTrue)))
}

// addSet creates a set without Machines.
func (r *rig) addSet(name string, edits ...testbed.Edit) {
	machine := r.NewMachine(name, edits...)
	r.forceOff(name)
	set := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: testbed.Namespace, Name: name}}
	set.Spec.Template.Labels, set.Spec.Template.Spec = machine.Labels, machine.Spec
	require.NoError(r.T, r.Client.Create(r.Ctx, set))
}

func TestTheServerOfAMachineThatWasForcedOffIsOfferedForAdoptionUntilItsNodeGoes(t *testing.T) {
	r := newRig(t)
	require.Empty(t, r.sweep())
	r.forceOff("app")
	assert.Equal(t, map[string]int{"adoptable_server": 1}, r.sweep())
	r.deleteNode("app")
	assert.Equal(t, map[string]int{"server": 1}, r.sweep())
	assert.Equal(t, []string{"NodeWithoutMachine", "StrayServer"}, r.Events.Reasons())

	r.Project.DeleteServer(r.server.UUID)
	assert.Empty(t, r.sweep())
}

func TestAFailedSweepKeepsItsLastResultAndItsAge(t *testing.T) {
	r := newRig(t)
	r.Project.AddServer(cloudsim.ServerSeed{Name: "gone", Tags: testbed.Tags("gone")})
	r.sweep()
	sweptAt := r.controller.SweptAt()
	r.Cloud.Inject(cloudsim.Unavailable())
	r.Outwait()
	require.Error(t, r.controller.Sweep(r.Ctx))
	assert.Equal(t, 1, r.controller.Counts()["server"])
	assert.Equal(t, sweptAt, r.controller.SweptAt())
}

func TestNothingIsCountedBeforeASweepHasSeenTheCloud(t *testing.T) {
	r := newRig(t)
	r.Cloud.Inject(cloudsim.Unavailable())
	require.Error(t, r.controller.Sweep(r.Ctx))
	assert.Nil(t, r.controller.Counts())
}

func TestOnlyOurOwnEmptyGroupsThatNoMachineAwaitsAreRemoved(t *testing.T) {
	r := newRig(t)
	r.addGroup("empty", testbed.ClusterID)
	kept := []cloudsim.ServerGroup{
		r.addGroup("awaited", testbed.ClusterID), r.addGroup("appuio", ""), r.addGroup("sister", "c-sister"),
	}
	r.NewMachine("pending", testbed.Spec(func(spec *providerspec.Spec) { spec.AntiAffinityKey = "awaited" }))
	r.Freeze(true)
	assert.Equal(t, map[string]int{"server_group": 1}, r.sweep())

	r.Freeze(false)
	assert.Empty(t, r.sweep())
	assert.ElementsMatch(t, kept, r.Project.ServerGroups())
}

func TestAServerThatOnlySharesItsNameWithAnotherServersNodeIsAnOrphan(t *testing.T) {
	r := newRig(t)
	r.Project.AddServer(cloudsim.ServerSeed{Name: "app", Tags: testbed.Tags("earlier")})
	r.Project.AddServer(cloudsim.ServerSeed{Name: "bastion", Tags: testbed.Tags("bastion")})
	node := r.SetNode("bastion", corev1.ConditionTrue)
	node.Spec.ProviderID = providerspec.ProviderID(r.Project.AddServer(cloudsim.ServerSeed{Name: "other"}).UUID)
	require.NoError(t, r.Client.Update(r.Ctx, node))
	assert.Equal(t, map[string]int{"server": 2}, r.sweep())
}

func TestNothingOfASisterClusterIsReportedOrRemovedForACopiedSet(t *testing.T) {
	r := newRig(t)
	ofSister := testbed.Label(machinev1.MachineClusterIDLabel, "c-sister")
	theirs := map[string]string{machines.NameTag: "theirs", machines.ClusterTag: "c-sister"}
	r.Project.AddServer(cloudsim.ServerSeed{Name: "theirs", Tags: theirs})
	r.addGroup("theirs", "c-sister")
	pool := r.Project.AddPool(r.Project.AddLoadBalancer("ingress").UUID, "https")
	r.Project.AddMember(pool.UUID, cloudsim.MemberSeed{
		Address: r.server.PrivateAddresses()[0], ProtocolPort: 443, Tags: theirs,
	})
	r.addSet("copied", ofSister)
	assert.Empty(t, r.sweep())

	_, server := r.RunningMachine("copied-a", ofSister)
	r.Project.SetServerTags(server.UUID, map[string]string{
		machines.NameTag: "copied-a", machines.ClusterTag: "c-sister",
	})
	assert.Empty(t, r.sweep(), "once it is scaled up")
	assert.Empty(t, r.Events.Reasons())

	r.forceOff("copied-a")
	r.deleteNode("copied-a")
	for range 2 {
		assert.Equal(t, map[string]int{"server": 1}, r.sweep(), "its own server is not lost track of")
	}
	assert.Contains(t, r.Events.Messages("StrayServer")[0], server.UUID)
	assert.Empty(t, r.Cloud.Writes())
}

func TestAnEmptyGroupThatASetOrMachineNamesIsKept(t *testing.T) {
	r := newRig(t)
	naming := func(uuid string) testbed.Edit {
		return testbed.Spec(func(spec *providerspec.Spec) { spec.ServerGroups = []string{uuid} })
	}
	kept := []cloudsim.ServerGroup{r.addGroup("a", testbed.ClusterID), r.addGroup("b", testbed.ClusterID)}
	r.addGroup("unnamed", testbed.ClusterID)
	r.addSet("idle", naming(strings.ToUpper(kept[0].UUID)))
	r.NewMachine("pending", naming(kept[1].UUID))
	assert.Empty(t, r.sweep())
	assert.ElementsMatch(t, kept, r.Project.ServerGroups())
}
