package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/workload"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestPluginPlansSteersAndFollowsARolloutUnderSelfHeal(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.NewMachineSet("app", 2)
	old := s.WaitRunning("app", 2)
	s.NewPod("batch", old[0], map[string]string{"app": "batch"})
	budget := workload.Budget(s.Meta("batch"), 1)
	s.Create(budget)
	protect := func(value string) {
		scenario.Update(s, "batch", func(pod *corev1.Pod) {
			pod.Annotations = map[string]string{"machine-api-provider-cloudscale/do-not-disrupt": value}
		})
	}
	protect("true")
	p := pluginOf(t, s)
	assert.Contains(t, p.run(0, "rollout", "plan", "app").stdout, "No Machine would be replaced")
	assert.Contains(t, p.run(2, "rollout", "pause", "app").stderr, "has not opted in")
	assert.Contains(t, p.run(2, "rollout", "status", "absent").stderr, `no MachineSet "absent"`)

	s.EditMachineSet("app", scenario.Set("flavor", driftNewFlavor))
	plan := p.run(1, "rollout", "plan", "app").stdout
	t.Log(plan)
	for _, text := range []string{
		"2 Machines would be replaced", "flavor (template plus-32-8",
		"/batch on Node " + old[0] + " is marked do-not-disrupt",
		"PodDisruptionBudget batch allows no eviction", "has no controller",
	} {
		assert.Contains(t, plan, text)
	}
	assert.Len(t, s.CloudWrites(), 2, "a plan changes nothing")

	selfHeal := func() { rolloutSet(s, "app", "", "enabled", "-settle-time", "1s") }
	s.Kubelets.RunOn(rolloutOldFlavorOnly)
	selfHeal()
	rolloutWait(s, "app", "Replacing", "has no Node")
	assert.Contains(t, p.run(0, "status").stdout, "app (candidate)")
	assert.Contains(t, p.run(0, "explain", old[0]).stdout, "is marked do-not-disrupt")
	p.run(0, "rollout", "pause", "app")
	selfHeal()
	rolloutWait(s, "app", "Paused", "")
	assert.Contains(t, p.run(1, "rollout", "restart", "app", "--yes").stderr, "Resume it first")
	p.run(0, "rollout", "abort", "machineset.machine.openshift.io/app")
	selfHeal()
	s.WaitUntil("the candidate to go", func() bool { return len(s.Machines("")) == 2 })
	assert.Contains(t, p.run(1, "rollout", "status").stdout, "app: Aborted, 0 of 2 up to date")
	rolloutRequireUntouched(s, old...)

	s.Kubelets.RunOn(nil)
	protect("false")
	require.NoError(t, s.Client.Delete(s.Ctx, budget))
	p.run(0, "rollout", "resume", "app")
	watched := p.run(0, "rollout", "status", "--watch", "app").stdout
	t.Log(watched)
	assert.Contains(t, watched, "app: UpToDate, 2 of 2 up to date")
	assert.Zero(t, rolloutRemaining(s, old))

	rolled := s.WaitRunning("app", 2)
	p.run(1, "rollout", "restart", "app")
	p.expect(0, p.answer("y\n", func() {}, "rollout", "restart", "app"))
	rolloutWaitReplaced(s, "app", rolled)
}
