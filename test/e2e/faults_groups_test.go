package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func faultsGroupSizes(s *scenario.Scenario) []int {
	var sizes []int
	for _, group := range s.Project.ServerGroups() {
		sizes = append(sizes, len(group.Servers))
	}
	return sizes
}

func faultsSeedGroup(s *scenario.Scenario, tags map[string]string) cloudsim.ServerGroup {
	return s.Project.AddServerGroup(cloudsim.ServerGroupSeed{Name: tags[scenario.AntiAffinityTag], Tags: tags})
}

func TestBurstFillsGroupsOfFourWithoutARefusal(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets(), scenario.WithCloud(cloudsim.Options{CreateLatency: 200 * time.Millisecond}))
	s.NewMachineSet("app", 13, scenario.Set("antiAffinityKey", "app"))

	s.WaitMachines("app", 13, scenario.Provisioned)
	assert.ElementsMatch(t, []int{4, 4, 4, 1}, faultsGroupSizes(s))
	assert.Equal(t, 13, s.Cloud.Count(createServer))
	s.WaitEvent("", "ServerGroupCreated")
	assert.Zero(t, s.Metric("mapi_cloudscale_scale_failures_total", nil))
}

func TestGroupThatFillsUpMeanwhileIsLeftForAnother(t *testing.T) {
	t.Parallel()
	// Whatever the refusal says, even if it speaks of capacity, a full group is not a lack of quota.
	s := scenario.New(t, scenario.WithoutKubelets(), scenario.WithCloud(cloudsim.Options{Guesses: cloudsim.Guesses{
		GroupFull: cloudsim.Refusal{Status: http.StatusBadRequest, Body: `{"detail":"The group is at capacity."}`},
	}}))
	group := faultsSeedGroup(s, map[string]string{scenario.AntiAffinityTag: "app"})
	join := func(name string) { s.Project.AddServer(cloudsim.ServerSeed{Name: name, Groups: []string{group.UUID}}) }
	for _, name := range []string{"first", "second", "third"} {
		join(name)
	}
	faultsBeforeFirstCreate(s, group.UUID, func() { join("fourth") })

	s.NewMachineSet("app", 3, scenario.Set("antiAffinityKey", "app"))
	s.WaitMachines("app", 3, scenario.Provisioned)
	assert.Equal(t, []int{4, 3}, faultsGroupSizes(s))
	assert.Equal(t, 4, s.Cloud.Count(createServer), "more than one create went for the last place")
	s.WaitMetricAtLeast(faultsOperations, cluster.Labels{"verb": "create", "outcome": "group_full"}, 1)
	assert.Zero(t, s.Metric(faultsOperations, cluster.Labels{"outcome": "quota"}))
}

func TestOpenCreateKeepsItsPlaceInAGroupAcrossARestart(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	group := faultsSeedGroup(s, map[string]string{scenario.AntiAffinityTag: "app"})
	for _, name := range []string{"first", "second", "third"} {
		s.Project.AddServer(cloudsim.ServerSeed{Name: name, Groups: []string{group.UUID}})
	}
	faultsOnCreateOf(s, "open", cloudsim.Fault{Drop: true})
	faultsWaitBlocked(s, s.NewMachine("open", scenario.Set("antiAffinityKey", "app")), fault.CreateUnknown)

	s.RestartProvider()
	s.WaitPhase(s.NewMachine("next", scenario.Set("antiAffinityKey", "app")), scenario.Provisioned)
	assert.Equal(t, []int{3, 1}, faultsGroupSizes(s))
}

func TestGroupWhoseCreateLostItsReplyIsReused(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.Cloud.Inject(cloudsim.LostReply().On(faultsCreateGroup).Once())

	faultsRunning(s, "app", scenario.Set("antiAffinityKey", "app"))
	assert.Equal(t, []int{1}, faultsGroupSizes(s))
	assert.Equal(t, []string{faultsCreateGroup, createServer}, s.CloudWrites())
}

func TestGroupThatVanishesBeforeTheCreateIsReplaced(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	faultsBeforeFirstCreate(s, s.Name("app"), func() { s.Project.DeleteServerGroup(s.Project.ServerGroups()[0].UUID) })

	name := faultsRunning(s, "app", scenario.Set("antiAffinityKey", "app"))
	assert.Equal(t, []int{1}, faultsGroupSizes(s))
	assert.Equal(t, 1, faultsCreates(s, name))
}

func TestOnlyThisClustersOwnEmptyGroupsAreRemoved(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	foreign := []cloudsim.ServerGroup{
		faultsSeedGroup(s, map[string]string{scenario.AntiAffinityTag: "of-appuio"}),
		faultsSeedGroup(s, map[string]string{scenario.AntiAffinityTag: "app", scenario.ClusterTag: "c-other"}),
	}
	s.NewMachineSet("app", 1, scenario.Set("antiAffinityKey", "app"))
	s.WaitEvent(s.WaitRunning("app", 1)[0], "ServerGroupCreated")
	assert.Equal(t, []int{0, 0, 1}, faultsGroupSizes(s))

	mend := s.Cloud.Inject(cloudsim.Fault{Route: "DELETE /v1/server-groups/{uuid}", Status: http.StatusInternalServerError})
	s.Scale("app", 0)
	s.WaitMetric(faultsOrphans, cluster.Labels{"kind": "server_group"}, 1)
	mend()
	s.WaitUntil("the group to go", func() bool { return len(s.Project.ServerGroups()) < 3 })
	s.WaitMetric(faultsOrphans, cluster.Labels{"kind": "server_group"}, 0)
	assert.Equal(t, foreign, s.Project.ServerGroups())
}
