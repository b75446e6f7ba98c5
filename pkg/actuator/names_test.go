package actuator_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func baseDomain(domain string) testbed.Edit {
	return testbed.Spec(func(spec *providerspec.Spec) { spec.BaseDomain = domain })
}

func TestAMachineWithADottedNameListsItOnceAsInternalDNS(t *testing.T) {
	r := newRig(t)
	for name, c := range map[string]struct {
		domain string
		want   []string
	}{
		"app-4.19-a": {"example.net", []string{"app-4.19-a.example.net", "app-4", "app-4.19-a"}},
		"app-4.19-b": {"", []string{"app-4.19-b", "app-4"}},
		"app":        {"example.net", []string{"app.example.net", "app"}},
	} {
		r.provision(name, baseDomain(c.domain))
		var names []string
		for _, address := range r.Machine(name).Status.Addresses {
			if address.Type == corev1.NodeInternalDNS {
				names = append(names, address.Address)
			}
		}
		assert.Equal(t, c.want, names)
	}
}

func TestANameThatMayBeRefusedIsFlaggedBeforeTheCreateAndStillTried(t *testing.T) {
	r := newRig(t)
	warned := make(chan []string, 1)
	r.Cloud.Hook(func(request cloudsim.Request, phase cloudsim.Phase) {
		if request.Route == post && phase == cloudsim.Before {
			warned <- r.Events.Messages("SpecWarning")
		}
	})
	r.provision(strings.Repeat("a", 52), baseDomain("example.net"))
	assert.Contains(t, strings.Join(<-warned, ""), "the cloud may refuse more than 63")
	assert.Len(t, r.Events.Messages("SpecWarning"), 1)
}
