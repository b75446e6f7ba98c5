package actuator_test

import (
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestANewMachineWaitsOutAnEmptyCatalogue(t *testing.T) {
	for path, class := range map[string]fault.Class{
		"flavors": fault.CloudUnavailable, "custom-images": fault.NotFound, "networks": fault.NotFound,
	} {
		t.Run(path, func(t *testing.T) {
			r := newRig(t)
			r.RunningMachine("sibling")
			restore := r.Cloud.Inject(cloudsim.Fault{Body: "[]"}.On("GET /v1/" + path))
			r.add("app")
			r.later("app")
			r.requireState("app", machinev1.PhaseProvisioning, class)
			assert.Empty(t, r.Cloud.Writes())

			restore()
			r.later("app")
			r.requireState("app", machinev1.PhaseProvisioned, "")
		})
	}
}
