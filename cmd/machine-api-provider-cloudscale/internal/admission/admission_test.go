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

func TestAnEditIsJudgedByTheErrorsThatItBrings(t *testing.T) {
	bed := testbed.New(t)
	old, _ := bed.RunningMachine("adopted", testbed.Spec(func(spec *providerspec.Spec) { spec.Image = "" }))
	setOf := func(machine *machinev1.Machine) *machinev1.MachineSet {
		set := &machinev1.MachineSet{ObjectMeta: machine.ObjectMeta}
		set.Spec.Template.Spec = machine.Spec
		set.Spec.Template.Labels, set.Spec.Selector.MatchLabels = machine.Labels, machine.Labels
		return set
	}
	for name, c := range map[string]struct {
		change  func(*providerspec.Spec)
		allowed bool
	}{
		"a tag":       {func(spec *providerspec.Spec) { spec.Tags = map[string]string{"team": "a"} }, true},
		"a flavor":    {func(spec *providerspec.Spec) { spec.Flavor = "plus-32-8" }, true},
		"a new error": {func(spec *providerspec.Spec) { spec.TokenSecret.Name = "No Name" }, false},
	} {
		edited, v := old.DeepCopy(), new(Validator)
		testbed.Spec(c.change)(edited)
		for _, response := range []admission.Response{
			v.machine(bed.Ctx, old, edited), v.machineSet(bed.Ctx, setOf(old), setOf(edited)),
		} {
			assert.Equal(t, c.allowed, response.Allowed, name)
			assert.Contains(t, strings.Join(response.Warnings, "\n"), "value.image", name)
			assert.NotContains(t, response.Result.Message, "value.image", name)
		}
	}
}
