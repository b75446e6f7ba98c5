package e2e

import (
	"fmt"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// wrongSpecs are keyed by the field that the message has to name.
var wrongSpecs = map[string]scenario.Edit{
	"rootVolumeSizeGB": scenario.Set("rootVolumeSizeGB", "large"),
	"image":            scenario.Unset("image"),
	"flavor":           scenario.Set("flavor", "flex-16-400"),
	"interfaces":       scenario.Set("interfaces", "private"),
}

func TestWrongSpecFailsANewMachineAndNamesTheField(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	for field, edit := range wrongSpecs {
		// The name must not give the field away, as messages may hold it.
		name := s.NewMachine(fmt.Sprintf("wrong-%x", field[:2]), edit)

		machine := s.WaitPhase(name, scenario.Failed)
		assert.Equal(t, ptr.To(machinev1.InvalidConfigurationMachineError), machine.Status.ErrorReason)
		assert.Contains(t, ptr.Deref(machine.Status.ErrorMessage, ""), field)
		assert.Contains(t, s.WaitEvent(name, "InvalidSpec").Message, field)

		s.DeleteMachine(name)
		s.WaitGone(name)
	}
	assert.Empty(t, s.Project.History())
}

func TestWrongSpecNeitherFailsARunningMachineNorBlocksItsDeletion(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	for field, edit := range wrongSpecs {
		name := s.NewMachine(fmt.Sprintf("edited-%x", field[:2]))
		s.WaitPhase(name, scenario.Running)

		s.EditMachine(name, edit)
		// Only the cloud knows its flavors, and it is asked at create only.
		if field != "flavor" {
			assert.Contains(t, s.WaitCondition(name, "ProviderSpecValid", corev1.ConditionFalse, "").Message, field)
		}
		s.Reconcile(name)
		assert.Equal(t, scenario.Running, scenario.Phase(s.Machine(name)))

		s.DeleteMachine(name)
		s.WaitGone(name)
		requireNever(t, s, name, scenario.Failed)
	}
	assert.Empty(t, s.Project.Servers())
}

func TestLikelyTypoGivesAWarningWithTheRightName(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := s.NewMachine("app", scenario.Set("antiAfinityKey", "web"))

	warning := s.WaitEvent(name, "SpecWarning")
	assert.Equal(t, corev1.EventTypeWarning, warning.Type)
	assert.Contains(t, warning.Message, "antiAfinityKey")
	assert.Contains(t, warning.Message, "antiAffinityKey")
	s.WaitPhase(name, scenario.Running)
}

func TestMisspeltInterfacesNeverPutsANodeOnThePublicNetwork(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	for _, typo := range []string{"interface", "interfcaes"} {
		name := s.NewMachine(typo, func(m *scenario.Template) { m.ProviderSpec[typo] = m.ProviderSpec["interfaces"] }, scenario.Unset("interfaces"))

		machine := s.WaitPhase(name, scenario.Failed)
		assert.Contains(t, ptr.Deref(machine.Status.ErrorMessage, ""), "interfaces")
	}
	assert.Empty(t, s.CloudWrites())
}
