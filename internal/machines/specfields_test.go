package machines_test

import (
	"encoding/json"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

func withRawSpec(raw string) *machinev1.Machine {
	machine := &machinev1.Machine{}
	machine.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: []byte(raw)}
	return machine
}

func TestSettingASpecFieldKeepsAllElse(t *testing.T) {
	for _, test := range []struct{ name, before, read, value, after string }{
		{"other case", `{"Flavor":"a","x":{"big":12345678901234567890,"n":1.10},"y":null}`, `"a"`, `"b"`,
			`{"Flavor":"b","x":{"big":12345678901234567890,"n":1.10},"y":null}`},
		{"unset", `{"Image":"i"}`, "", `"b"`, `{"Image":"i","flavor":"b"}`},
		{"two spellings", `{"FLAVOR":"x","flavor":"a"}`, `"a"`, `"b"`, `{"flavor":"b"}`},
		{"a null twin", `{"FLAVOR":"a","flavor":null}`, `"a"`, `"b"`, `{"FLAVOR":"b"}`},
		{"removal", `{"FLAVOR":"a","flavor":"a","image":"i"}`, `"a"`, "", `{"image":"i"}`},
	} {
		t.Run(test.name, func(t *testing.T) {
			machine := withRawSpec(test.before)
			shared := machine.Spec.ProviderSpec.Value
			assert.Equal(t, test.read, string(machines.SpecField(machine, "flavor")))
			var value json.RawMessage
			if test.value != "" {
				value = json.RawMessage(test.value)
			}
			require.NoError(t, machines.SetSpecField(machine, "flavor", value))
			assert.Equal(t, test.after, string(machine.Spec.ProviderSpec.Value.Raw))
			assert.Equal(t, test.value, string(machines.SpecField(machine, "flavor")))
			assert.Equal(t, test.before, string(shared.Raw))
		})
	}
}

func TestASpecThatIsNoObjectHasNoFieldsAndTakesNone(t *testing.T) {
	for _, machine := range []*machinev1.Machine{{}, withRawSpec(`null`), withRawSpec(`[1]`), withRawSpec(`{`)} {
		assert.Nil(t, machines.SpecField(machine, "flavor"))
		assert.ErrorContains(t, machines.SetSpecField(machine, "flavor", json.RawMessage(`"a"`)), "not a JSON object")
	}
	machine := withRawSpec(`{"flavor":"a"}`)
	assert.ErrorContains(t, machines.SetSpecField(machine, "flavor", json.RawMessage(`b`)), "not valid JSON")
	assert.Equal(t, `"a"`, string(machines.SpecField(machine, "flavor")))
}
