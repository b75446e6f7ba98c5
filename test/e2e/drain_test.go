package e2e

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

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

func TestDrainsRunSideBySideWithinTheirBudgetAndSpareTheControlPlane(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithWorkloads())
	s.NewMachineSet("app", 5)
	names := s.WaitRunning("app", 5)
	budgeted, masters := names[:3], names[3:]
	for _, name := range budgeted {
		s.NewPod("web-"+name, name, map[string]string{"app": "web"})
	}
	s.NewBudget("web", 2)
	scenario.WaitFor(s, "web", "allow one eviction", func(b *policyv1.PodDisruptionBudget) bool {
		return b.Status.DisruptionsAllowed == 1
	})
	for _, name := range masters {
		scenario.Update(s, name, func(node *corev1.Node) { node.Labels["node-role.kubernetes.io/master"] = "" })
	}
	worst := s.WatchWorst("web")

	s.Scale("app", 0)
	s.WaitUntil("one Node to be gone and two to be cordoned", func() bool {
		gone, cordoned := 0, 0
		for _, name := range budgeted {
			if node := (&corev1.Node{}); !s.Exists(name, node) {
				gone++
			} else if node.Spec.Unschedulable {
				cordoned++
			}
		}
		return gone == 1 && cordoned == 2
	})
	assert.NotContains(t, s.Provider.Logs(), "drain failed", "a drain waited for another's attempt to end")
	assert.Equal(t, 2, worst().ReadyPods)
	for _, name := range masters {
		s.WaitEvent(name, "ControlPlaneRefused")
		assert.False(t, s.Node(name).Spec.Unschedulable)
	}

	require.NoError(t, s.Client.Delete(s.Ctx, &policyv1.PodDisruptionBudget{ObjectMeta: s.Meta("web")}))
	for _, name := range budgeted {
		s.WaitGone(name)
	}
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
