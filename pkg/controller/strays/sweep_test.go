package strays_test

import (
	"maps"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func TestTheServerOfTheLastMachineIsReportedWhenItsFinalizerIsForcedOff(t *testing.T) {
	r := newRig(t)
	require.Empty(t, r.sweep())
	r.Edit("app", func(machine *machinev1.Machine) { machine.Finalizers = nil })
	require.NoError(t, r.Client.Delete(r.Ctx, r.Machine("app")))
	assert.Equal(t, map[string]int{"server": 1}, r.sweep())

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
