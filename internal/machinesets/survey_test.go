package machinesets_test

import (
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

func TestAServerOutOfSightIsNeitherOutdatedNorCurrent(t *testing.T) {
	bed := testbed.New(t)
	machine, _ := bed.RunningMachine("app")
	edited := machine.DeepCopy()
	testbed.Spec(func(spec *providerspec.Spec) { spec.Flavor = "plus-32-8" })(edited)
	set := &machinev1.MachineSet{}
	set.Spec.Template.Spec.ProviderSpec = edited.Spec.ProviderSpec
	survey := func() machinesets.Finding {
		bed.Open(machine)
		return machinesets.Survey(bed.Ctx, bed.Projects, set, []*machinev1.Machine{machine})[0]
	}

	found := survey()
	assert.True(t, found.Current)
	assert.Equal(t, []string{"flavor"}, found.Drift.Outdated().Fields())

	bed.SetToken(testbed.ForeignToken)
	found = survey()
	assert.False(t, found.Current || found.Complete)
	assert.Empty(t, found.Drift.Outdated())
	assert.Equal(t, []string{"flavor"}, found.Drift.Fields(), "the specs still differ")

	machine = bed.Delete("app")
	assert.False(t, survey().Current, "a deletion proves nothing")

	machine.DeletionTimestamp, machine.Status.Phase = nil, new(machinev1.PhaseFailed)
	assert.True(t, survey().Current, "a Failed Machine's server is proven gone")
}
