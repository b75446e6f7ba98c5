package images

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestListShowsTheWinnerAcrossZonesAndWhoUsesEachImage(t *testing.T) {
	w := newWorld(t)
	old := w.addImage("old", "rhcos", 300*day)
	w.NewMachine("app-1", boots("custom:rhcos"), runsOn(w.addServer("app-1", "custom:rhcos", 200*day).UUID))
	w.addServer("sister-1", "custom:rhcos", 100*day)
	w.addServer("bastion", "debian-13", day)
	w.addImage("new", "rhcos", 10*day, "rma1")
	w.addSet("pinned", boots(old))
	w.NewMachine("app-2", boots("custom:rhcos"))

	images := w.listed()
	assert.False(t, images["old"].WinsSlug)
	assert.Equal(t, []string{"lpg1", "rma1"}, images["old"].Zones)
	assert.WithinDuration(t, w.ago(300*day), images["old"].CreatedAt, 1e9)
	assert.Equal(t, "MachineSet pinned; Machine app-1; server sister-1", images["old"].UsedBy.String())
	assert.True(t, images["new"].WinsSlug)
	assert.Equal(t, "MachineSet app; Machine app-2", images["new"].UsedBy.String())

	listing, err := w.List(w.Ctx)
	require.NoError(t, err)
	require.Len(t, listing.Projects[0].Warnings, 1)
	assert.Contains(t, listing.Projects[0].Warnings[0], "MachineSet app uses custom:rhcos in zone lpg1, but the newest")
	assert.Empty(t, w.Cloud.Writes())
}

func TestTokensOfOneProjectAreListedOnceAndOtherProjectsApart(t *testing.T) {
	w := newWorld(t)
	w.addImage("ours", "rhcos", day)
	w.Project.AddToken("second-token")
	w.SetSecret("second", projects.TokenKey, "second-token")
	w.addSet("same", boots("custom:rhcos"), withToken("second"))
	other := w.Cloud.AddProject("other")
	other.AddToken("third-token")
	other.SeedCustomImage(cloudsim.CustomImage{Name: "theirs", Slug: "rhcos", CreatedAt: w.ago(day)})
	w.SetSecret("third", projects.TokenKey, "third-token")
	w.addSet("apart", boots("custom:rhcos"), withToken("third"))

	listing, err := w.List(w.Ctx)
	require.NoError(t, err)
	assert.Len(t, listing.Projects, 2)
	assert.Equal(t, []string{"app", "same"}, w.listed()["ours"].UsedBy.MachineSets)
	assert.Equal(t, []string{"apart"}, w.listed()["theirs"].UsedBy.MachineSets)

	_, err = w.tryPlan(ImportOptions{})
	require.ErrorContains(t, err, "2 projects; choose one with --token-secret")
	w.TokenSecret = "third"
	require.NoError(t, w.Import(w.Ctx, w.plan(ImportOptions{}), day))
	assert.Len(t, other.CustomImages(), 2)
}

func TestAListThatFailsIsNeverTakenForAnEmptyOne(t *testing.T) {
	w := newWorld(t)
	for _, route := range []string{"GET /v1/servers", "GET /v1/custom-images", "GET /v1/custom-images/import"} {
		w.Cloud.Inject(cloudsim.NullBody().On(route).Once())
		_, err := w.PlanPruning(w.Ctx, PruneOptions{})
		assert.ErrorContains(t, err, "Secret "+testbed.TokenSecret+": "+route)
	}
}
