package e2e

import (
	"slices"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func templateSyncSet(s *scenario.Scenario, name, mode string) {
	scenario.Update(s, name, func(set *machinev1.MachineSet) {
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, "machine-api-provider-cloudscale/template-sync", mode)
	})
}

func templateSyncTaints(taints ...corev1.Taint) scenario.Edit {
	return func(template *scenario.Template) { template.Spec.Taints = taints }
}

func TestTemplateSyncReachesNodesAndServersAndAlertsWhenStuck(t *testing.T) {
	t.Parallel()
	const alert, rack = "CloudscaleTemplateSyncStuck", "example.net/rack"
	s := scenario.New(t, scenario.WithMonitoring())
	monitor := s.Monitor(alert)
	s.NewMachineSet("typo", 0)
	templateSyncSet(s, "typo", "enabeld")
	dropped := corev1.Taint{Key: "dropped", Effect: corev1.TaintEffectNoSchedule}
	s.NewMachineSet("app", 2, scenario.NodeLabel(rack, "7"), templateSyncTaints(dropped),
		scenario.Set("tags", scenario.Object{"old": "a"}), scenario.PreDrainHooks("old"))
	names := s.WaitRunning("app", 2)
	templateSyncSet(s, "app", "enabled")
	driftWaitSet(s, "app", "TemplateSync", "InSync", "")
	s.EditMachine(names[0], scenario.NodeLabel("theirs", "kept"))

	added := corev1.Taint{Key: "added", Effect: corev1.TaintEffectNoExecute}
	s.EditMachineSet("app", func(template *scenario.Template) { delete(template.Spec.Labels, rack) },
		templateSyncTaints(added), scenario.Set("tags", scenario.Object{"new": "b"}), scenario.PreDrainHooks())
	for _, name := range names {
		s.WaitEvent(name, "NoExecuteTaintAdded")
		s.WaitUntil("the server to be retagged", func() bool { return s.Server(name).Tags["new"] == "b" })
	}
	s.WaitMetric("mapi_cloudscale_template_sync_state", cluster.Labels{"machineset": "app", "state": "InSync"}, 1)
	s.WaitMetric("mapi_cloudscale_template_sync_updates_total", cluster.Labels{"object": "machine"}, 4)
	for _, name := range names {
		node := s.Node(name)
		assert.NotContains(t, node.Labels, rack)
		assert.Equal(t, []bool{true, false},
			[]bool{slices.Contains(node.Spec.Taints, added), slices.Contains(node.Spec.Taints, dropped)})
		assert.NotContains(t, s.Server(name).Tags, "old")
		assert.Empty(t, s.Machine(name).Spec.LifecycleHooks.PreDrain)
	}
	assert.Equal(t, "kept", s.Node(names[0]).Labels["theirs"])

	monitor.WaitFiring(alert, cluster.Labels{"machineset": "typo"})
	templateSyncSet(s, "typo", "enabled")
	monitor.WaitResolved(alert)
}

func TestTemplateSyncEvictsPodsOnlyWithinTheirBudget(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithWorkloads())
	s.NewMachineSet("app", 1)
	old := s.WaitRunning("app", 1)[0]
	s.NewDeployment("web", 2)
	s.WaitPods("web", 2)
	s.NewBudget("web", 1)
	templateSyncSet(s, "app", "enabled")
	s.EditMachineSet("app", templateSyncTaints(corev1.Taint{Key: "storage", Effect: corev1.TaintEffectNoExecute}))
	driftWaitSet(s, "app", "TemplateSync", "Blocked", "no Node outside the set can take Pod")

	s.NewMachineSet("spare", 1)
	driftWaitSet(s, "app", "TemplateSync", "Waiting", "would evict 2 Pods of PodDisruptionBudget")
	assert.Empty(t, s.Machine(old).Spec.Taints)

	s.ScaleDeployment("web", 3)
	s.WaitEvent(old, "NoExecuteTaintAdded")
	driftWaitSet(s, "app", "TemplateSync", "InSync", "")
	assert.NotContains(t, s.WaitPods("web", 3), old)
}
