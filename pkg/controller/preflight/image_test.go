package preflight

import (
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestEachSetReportsWhenItsImageWasImportedAtNoFurtherCall(t *testing.T) {
	bed := testbed.New(t)
	const first, second, third = 1_600_000_000, 1_700_000_000, 1_750_000_000
	imported := func(at int64) cloudsim.CustomImage {
		return bed.Project.SeedCustomImage(cloudsim.CustomImage{Slug: "rhcos", CreatedAt: time.Unix(at, 0)})
	}
	old := imported(first)
	imported(second)
	addSet := func(name, image string) {
		machine := bed.NewMachine(name, testbed.Spec(func(spec *providerspec.Spec) { spec.Image = image }))
		set := &machinev1.MachineSet{ObjectMeta: machine.ObjectMeta}
		set.ResourceVersion, set.Spec.Template.Labels, set.Spec.Template.Spec = "", machine.Labels, machine.Spec
		require.NoError(t, bed.Client.Create(bed.Ctx, set))
	}
	addSet("slug", "custom:rhcos")
	addSet("pinned", old.UUID)
	addSet("stock", "debian-13")
	c := NewController(Options{
		Reader: bed.Client, Events: bed.Events,
		Checker: speccheck.SetChecker{Projects: bed.Projects, Secrets: bed.Secrets},
	})
	round := func() map[string]int64 {
		_ = c.round(bed.Ctx) // It fails during the outage.
		reported := map[string]int64{}
		for _, result := range c.Results() {
			if !result.ImageCreatedAt.IsZero() {
				reported[result.Set.Name] = result.ImageCreatedAt.Unix()
			}
		}
		return reported
	}

	for range 3 {
		assert.Equal(t, map[string]int64{"slug": second, "pinned": first}, round())
	}
	assert.Equal(t, 1, bed.Cloud.Count("GET /v1/custom-images"))

	imported(third)
	bed.Clock.Step(time.Hour)
	endOutage := bed.Cloud.Inject(cloudsim.Unavailable())
	assert.Equal(t, map[string]int64{"slug": second, "pinned": first}, round())
	endOutage()
	bed.Clock.Step(time.Hour)
	addSet("missing", "custom:gone")
	assert.Equal(t, map[string]int64{"slug": third, "pinned": first}, round())
}
