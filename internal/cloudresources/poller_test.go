package cloudresources_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/cloudresources"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	listServers = "GET /v1/servers"
	listVolumes = "GET /v1/volumes"
	listMembers = "GET /v1/load-balancers/pools/{uuid}/members"
)

type rig struct {
	*testbed.Bed
	poller  *cloudresources.Poller
	project *cloud.Project
	// eachPoll stands for the controllers.
	eachPoll func()
}

func newRig(t *testing.T) *rig {
	r := &rig{Bed: testbed.New(t), eachPoll: func() {}}
	machine, _ := r.RunningMachine("app")
	entry, _ := r.Open(machine)
	r.project = entry.Project
	r.poller = cloudresources.NewPoller(r.Projects, r.Clock, timing.Of(timing.Intervals{}))
	r.poller.Poll(r.Ctx)
	return r
}

// run lets the time pass at the default intervals, and returns the calls other than server lists.
func (r *rig) run(duration time.Duration) int {
	r.Cloud.ResetRequests()
	for range duration / timing.DefaultInventory {
		r.Clock.Step(timing.DefaultInventory)
		for _, entry := range r.Projects.Entries() {
			_, _ = entry.Project.Servers.Since(r.Ctx, time.Now()) // Some tests make it fail.
		}
		r.eachPoll()
		r.poller.Poll(r.Ctx)
	}
	return r.Cloud.Count("") - r.Cloud.Count(listServers)
}

func (r *rig) addPools(count int) (uuids []string) {
	balancer := r.Project.AddLoadBalancer("ingress")
	for i := range count {
		uuids = append(uuids, r.Project.AddPool(balancer.UUID, fmt.Sprint("pool-", i)).UUID)
	}
	return uuids
}

func (r *rig) snapshot() cloudresources.Snapshot { return r.poller.Of(r.project) }

func TestAStartMakesNoCallAndTheFirstListsFollowSoon(t *testing.T) {
	r := newRig(t)
	assert.Equal(t, r.Cloud.Count(listServers), r.Cloud.Count(""))
	assert.Equal(t, 5, r.run(150*time.Second))
	s := r.snapshot()
	assert.Equal(t, []bool{true, true, true, true, true},
		[]bool{s.Volumes.Known(), s.LoadBalancers.Known(), s.FloatingIPs.Known(), s.Subnets.Known(), s.Pools.Known()})
}

func TestCallsAtRestDoNotGrowWithPoolsOrTokens(t *testing.T) {
	r := newRig(t)
	r.addPools(40)
	r.SetSecret("second", projects.TokenKey, testbed.ForeignToken)
	_, err := r.Projects.For(r.Ctx, projects.Source{Namespace: testbed.Namespace, Secret: "second"})
	require.NoError(t, err)
	r.run(10 * time.Minute)
	assert.Equal(t, 90, r.run(3*time.Hour), "one call every two minutes")
	assert.Len(t, r.snapshot().Members, 40)
	assert.Empty(t, r.Cloud.Writes())
}

func TestManyPoolsDoNotStarveTheOtherLists(t *testing.T) {
	r := newRig(t)
	r.addPools(40)
	r.run(10 * time.Minute)
	for range 60 {
		r.run(time.Minute)
		require.LessOrEqual(t, r.Clock.Since(r.snapshot().Volumes.At), 20*time.Minute)
	}
}

func TestAPoolThatAControllerReadsCostsNoCallAndIsAsFreshAsItsList(t *testing.T) {
	r := newRig(t)
	pool := r.addPools(1)[0]
	member := r.Project.AddMember(pool, cloudsim.MemberSeed{Address: "10.0.0.5", ProtocolPort: 443})
	r.eachPoll = func() {
		_, err := r.project.Members(pool).Since(r.Ctx, time.Now())
		require.NoError(t, err)
	}
	r.run(time.Hour)
	assert.Equal(t, 120, r.Cloud.Count(listMembers), "the controller's own")

	r.Project.SetMemberEnabled(member.UUID, false)
	r.run(timing.DefaultInventory)
	assert.Equal(t, map[string]int{"up": 0, "down": 0, "disabled": 1}, r.snapshot().Members[pool].ByHealth)
}

func TestPollingFillsNoCacheOfTheControllers(t *testing.T) {
	r := newRig(t)
	pool := r.addPools(1)[0]
	r.run(10 * time.Minute)
	require.Contains(t, r.snapshot().Members, pool)
	assert.Nil(t, r.project.Members(pool).AtHand())
	assert.Nil(t, r.project.FloatingIPs().AtHand())
	assert.Nil(t, r.project.Pools().AtHand())
	assert.Nil(t, r.project.Volumes.AtHand())
}

func TestAFailingListKeepsItsLastResultAndHoldsUpNoOther(t *testing.T) {
	r := newRig(t)
	r.Project.AddVolume(cloudsim.VolumeSeed{})
	r.run(5 * time.Minute)
	before := r.snapshot().Volumes
	require.Len(t, before.Items, 1)

	r.Cloud.Inject(cloudsim.TruncatedJSON().On(listVolumes))
	r.Project.AddFloatingIP("")
	r.run(time.Hour)
	assert.Equal(t, 6, r.Cloud.Count(listVolumes))
	assert.Equal(t, before, r.snapshot().Volumes)
	assert.Len(t, r.snapshot().FloatingIPs.Items, 1)
}

func TestNothingIsListedDuringAnOutage(t *testing.T) {
	r := newRig(t)
	end := r.Cloud.Inject(cloudsim.Fault{Status: http.StatusInternalServerError})
	assert.Zero(t, r.run(time.Hour))
	end()
	assert.Equal(t, 5, r.run(5*time.Minute))
}

func TestADeletedPoolAndAReplacedTokenAreForgotten(t *testing.T) {
	r := newRig(t)
	pools := r.addPools(2)
	r.run(20 * time.Minute)
	require.Len(t, r.snapshot().Members, 2)
	r.Project.DeletePool(pools[0])
	r.run(20 * time.Minute)
	assert.NotContains(t, r.snapshot().Members, pools[0])
	assert.Contains(t, r.snapshot().Members, pools[1])

	r.SetToken(testbed.ForeignToken)
	require.NoError(t, r.Projects.Sync(r.Ctx, r.Client))
	r.run(time.Minute)
	assert.Zero(t, r.snapshot())
}

func TestOnlyDataVolumesAreKept(t *testing.T) {
	r := newRig(t)
	server := r.Project.Servers()[0]
	unlisted := r.Project.AddServer(cloudsim.ServerSeed{Name: "just-created"})
	r.Project.HideServers(unlisted.UUID)
	attached := r.Project.AddVolume(cloudsim.VolumeSeed{ServerUUID: server.UUID})
	r.run(time.Minute)
	volumes := r.snapshot().Volumes.Items
	require.Len(t, volumes, 1)
	assert.Equal(t, attached.UUID, volumes[0].UUID)

	root, _ := r.project.Servers.Current(r.Ctx)
	r.Cloud.Inject(cloudsim.Fault{Route: listVolumes, Body: fmt.Sprintf(
		`[{"uuid": %q, "server_uuids": [%q]}, {"uuid": "detached", "server_uuids": null}]`,
		root.Get(server.UUID).RootVolume().UUID, server.UUID)})
	r.run(20 * time.Minute)
	assert.Equal(t, []*cloud.DataVolume{{UUID: "detached"}}, r.snapshot().Volumes.Items, "without the field servers")
}
