package e2e

import (
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestTwoMachineSetsScaleAtOnce(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.NewMachineSet("growing", 1)
	s.NewMachineSet("shrinking", 3)
	s.WaitRunning("growing", 1)
	s.WaitRunning("shrinking", 3)

	s.Scale("growing", 3)
	s.Scale("shrinking", 0)
	remaining := s.WaitRunning("growing", 3)
	s.WaitRunning("shrinking", 0)

	scenario.WaitFor(s, "growing", "count its ready replicas", func(set *machinev1.MachineSet) bool {
		return set.Status.ReadyReplicas == 3
	})
	assert.Len(t, s.Project.Servers(), 3)
	for _, name := range remaining {
		assert.Equal(t, "cloudscale://"+s.Server(name).UUID, s.Node(name).Spec.ProviderID)
	}
}

func TestDeletedMachineIsReplaced(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.NewMachineSet("app", 2)
	before := s.WaitRunning("app", 2)

	s.DeleteMachine(before[0])
	s.WaitGone(before[0])
	assert.Contains(t, s.WaitRunning("app", 2), before[1])
	assert.Empty(t, s.ServersOf(before[0]))
	assert.Len(t, s.Project.Servers(), 2)
}

func TestDeletedMachineSetTakesItsServers(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithWorkloads())
	s.NewMachineSet("app", 2)
	s.WaitRunning("app", 2)

	s.DeleteMachineSet("app")
	s.WaitRunning("app", 0)
	assert.Empty(t, s.Project.Servers())
}

func TestMachineTaintsJoinTheNodesOwn(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := s.NewMachine("app")
	s.WaitPhase(name, scenario.Running)

	own := corev1.Taint{Key: "from-node", Value: "true", Effect: corev1.TaintEffectNoSchedule}
	added := corev1.Taint{Key: "from-machine", Value: "true", Effect: corev1.TaintEffectNoSchedule}
	scenario.Update(s, name, func(node *corev1.Node) { node.Spec.Taints = []corev1.Taint{own} })
	s.EditMachine(name, func(m *scenario.Template) { m.Spec.Taints = []corev1.Taint{added} })

	node := scenario.WaitFor(s, name, "have both taints", func(node *corev1.Node) bool { return len(node.Spec.Taints) == 2 })
	assert.ElementsMatch(t, []corev1.Taint{own, added}, node.Spec.Taints)
}
