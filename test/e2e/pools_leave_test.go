package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/workload"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// poolsForbidAbruptLeaving fails the test if a member is removed while enabled, or two are disabled at once.
func poolsForbidAbruptLeaving(s *scenario.Scenario, pool string) {
	s.Cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
		if r.Route != poolsRemoveMember && r.Route != poolsChangeMember {
			return
		}
		var disabled []string
		for _, member := range s.Project.Members(pool) {
			if !member.Enabled {
				disabled = append(disabled, member.Name)
			} else if r.Route == poolsRemoveMember && phase == cloudsim.Before {
				assert.NotContains(s.T, r.Path, member.UUID, "%s is removed while enabled", member.Name)
			}
		}
		assert.LessOrEqual(s.T, len(disabled), 1, "disabled together: %v", disabled)
	})
}

func TestPoolsKeepAHealthyMemberWhenEveryRouterIsDeleted(t *testing.T) {
	t.Parallel()
	// The last member is held for 30 retry intervals, which must outlast a slow test machine.
	s := scenario.New(t, scenario.WithWorkloads(), scenario.WithFlags("-retry-interval=4s"))
	pools := []string{s.NewMonitoredPool("https"), s.NewMonitoredPool("http")}
	s.NewMachineSet("infra", 2, poolsServe(pools...))
	old := s.WaitRunning("infra", 2)
	s.NewDeployment("router", 2, workload.Router)
	s.WaitPods("router", 2)
	s.NewBudget("router", 1)
	for _, pool := range pools {
		s.WaitMembersUp(pool, 2)
		poolsForbidAbruptLeaving(s, pool)
	}
	worst := s.WatchWorst("router", pools...)

	s.Kubelets.RunOn(func(server cloudsim.Server) bool {
		return server.Tags[scenario.NameTag] == old[0] || server.Tags[scenario.NameTag] == old[1]
	})
	s.DeleteMachine(old[0])
	s.DeleteMachine(old[1])
	s.WaitMembersUp(pools[0], 1)
	first, last := old[0], old[1]
	if members := s.MembersOf(pools[0], first); len(members) > 0 && members[0].Enabled {
		first, last = last, first
	}
	s.WaitGone(first)
	held := s.WaitCondition(last, poolsCondition, corev1.ConditionFalse, "LastHealthyMember")
	assert.Contains(t, held.Message, "MachineSet infra")
	assert.False(t, s.Node(last).Spec.Unschedulable)
	s.WaitMetric("mapi_cloudscale_pool_machines", cluster.Labels{"state": "blocked"}, 1)

	s.Kubelets.RunOn(nil)
	s.WaitGone(last)
	for _, name := range s.WaitRunning("infra", 2) {
		s.WaitCondition(name, "LoadBalancerPoolsHealthy", corev1.ConditionTrue, "")
	}
	assert.Equal(t, workload.Worst{ReadyPods: 1, MembersUp: 1}, worst())

	s.Scale("infra", 0)
	for _, pool := range pools {
		s.WaitUntil("a set that wants no Machines to leave", func() bool { return len(s.Project.Members(pool)) == 0 })
	}
}
