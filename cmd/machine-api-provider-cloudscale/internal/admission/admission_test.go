package admission

import (
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

func TestAServerNameThatMayBeRefusedIsAcceptedWithAWarning(t *testing.T) {
	bed := testbed.New(t)
	machine := bed.NewMachine("app", testbed.Spec(func(spec *providerspec.Spec) {
		spec.BaseDomain = strings.Repeat("a", 60) + ".net"
	}))
	set := &machinev1.MachineSet{ObjectMeta: machine.ObjectMeta}
	set.Spec.Template.Spec = machine.Spec
	set.Spec.Template.Labels, set.Spec.Selector.MatchLabels = machine.Labels, machine.Labels

	v := new(Validator)
	for _, response := range []admission.Response{v.machineSet(bed.Ctx, nil, set), v.machine(bed.Ctx, nil, machine)} {
		assert.True(t, response.Allowed)
		assert.Contains(t, strings.Join(response.Warnings, "\n"), "metadata.name: gives the server name")
	}
	assert.Empty(t, v.machineSet(bed.Ctx, set, set).Warnings, "scaling is left alone")
}

func TestARunningMachineWithAnOldErrorCanStillChangeItsSettings(t *testing.T) {
	bed := testbed.New(t)
	old, _ := bed.RunningMachine("adopted", testbed.Spec(func(spec *providerspec.Spec) { spec.Image = "" }))
	allows := func(change func(*providerspec.Spec)) bool {
		edited := old.DeepCopy()
		testbed.Spec(change)(edited)
		return new(Validator).machine(bed.Ctx, old, edited).Allowed
	}
	assert.True(t, allows(func(spec *providerspec.Spec) { spec.Tags = map[string]string{"team": "a"} }))
	assert.False(t, allows(func(spec *providerspec.Spec) { spec.TokenSecret.Name = "No Name" }), "a new error")
	assert.False(t, allows(func(spec *providerspec.Spec) { spec.Flavor = "plus-32-8" }), "no setting")
}
