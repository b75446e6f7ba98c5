package e2e

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestDrainRespectsADisruptionBudget(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithWorkloads(), scenario.WithAPIProxy())
	leaving, staying := s.NewMachine("leaving"), s.NewMachine("staying")
	s.WaitPhase(leaving, scenario.Running)
	s.WaitPhase(staying, scenario.Running)
	web := map[string]string{"app": "web"}
	s.NewPod("web-1", leaving, web)
	s.NewBudget("web", 1)

	s.DeleteMachine(leaving)
	s.WaitUntil("an eviction to be refused", func() bool {
		return slices.ContainsFunc(s.Proxy.Writes(), func(r cluster.APIRequest) bool {
			return r.Subresource == "eviction" && r.Status == http.StatusTooManyRequests
		})
	})
	assert.True(t, s.Node(leaving).Spec.Unschedulable)
	assert.True(t, s.Exists("web-1", &corev1.Pod{}))
	assert.Zero(t, s.Cloud.Count(deleteServer))

	s.NewPod("web-2", staying, web)
	s.WaitGone(leaving)
	assert.False(t, s.Exists("web-1", &corev1.Pod{}))
	assert.True(t, s.Exists("web-2", &corev1.Pod{}))
	assert.False(t, s.Exists(leaving, &corev1.Node{}))
	assert.Empty(t, s.ServersOf(leaving))
}

func TestLifecycleHooksHoldTheDrainAndThenTheServer(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := s.NewMachine("app", scenario.PreDrainHooks("MoveData"), scenario.PreTerminateHooks("Backup"))
	s.WaitPhase(name, scenario.Running)
	s.NewPod("workload", name, nil)
	waitBlockedBy := func(cause string) {
		s.WaitMetricAtLeast("mapi_cloudscale_machine_deletion_timestamp_seconds", cluster.Labels{"machine": name, "blocked_by": cause}, 1)
	}

	s.DeleteMachine(name)
	s.WaitEvent(name, "DrainBlocked")
	s.WaitCondition(name, "Drainable", corev1.ConditionFalse, "HookPresent")
	waitBlockedBy("pre_drain_hook")
	assert.True(t, s.Exists("workload", &corev1.Pod{}))
	assert.False(t, s.Node(name).Spec.Unschedulable)

	s.EditMachine(name, scenario.PreDrainHooks())
	s.WaitDeleted("workload", &corev1.Pod{})
	s.WaitCondition(name, "Drained", corev1.ConditionTrue, "")
	s.WaitCondition(name, "Terminable", corev1.ConditionFalse, "HookPresent")
	waitBlockedBy("pre_terminate_hook")
	s.Reconcile(name)
	assert.Zero(t, s.Cloud.Count(deleteServer))

	s.EditMachine(name, scenario.PreTerminateHooks())
	s.WaitGone(name)
	assert.Empty(t, s.Project.Servers())
}
