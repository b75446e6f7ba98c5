package machines

import (
	"fmt"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime"
)

func machineNamed(name, baseDomain string) *machinev1.Machine {
	machine := &machinev1.Machine{}
	machine.Name = name
	machine.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"baseDomain": %q}`, baseDomain)}
	return machine
}

func TestOnlyANameThatMayBeRefusedGetsAWarning(t *testing.T) {
	for _, c := range []struct{ name, baseDomain, warning string }{
		{"app-4.19-x7k2p", "example.net", ""},
		{strings.Repeat("a", 63), "", ""},
		{strings.Repeat("a", 51), "example.net", ""},
		{strings.Repeat("a", 52), "example.net", "of 64 characters; the cloud may refuse"},
		{strings.Repeat("a", 64), "", "has 64 characters; a kubelet cannot register"},
		{"app", "-example.net", "no host name"},
		{"app", "example.net-", "no host name"},
	} {
		machine := machineNamed(c.name, c.baseDomain)
		if c.warning == "" {
			assert.Empty(t, NameWarnings(machine))
			continue
		}
		assert.Contains(t, NameWarnings(machine).String(), c.warning)
		machine.Spec.ProviderID = new("cloudscale://a")
		assert.Empty(t, NameWarnings(machine), "the cloud has taken the name")
	}
}

func TestALongSetNameIsCutAsTheAPIServerCutsIt(t *testing.T) {
	set := &machinev1.MachineSet{}
	set.Name = strings.Repeat("a", 63)
	assert.Equal(t, strings.Repeat("a", 58)+"xxxxx", FromTemplate(set).Name)
}
