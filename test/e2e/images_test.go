package e2e

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestAnOldBootImageAlertsAndIsReplacedAndPruned(t *testing.T) {
	t.Parallel()
	const (
		alert   = "CloudscaleBootImageOld"
		created = "mapi_cloudscale_machineset_image_created_timestamp_seconds"
		signed  = "https://images.invalid/rhcos.qcow2?signature=hunter2hunter2"
	)
	s := scenario.New(t, scenario.WithMonitoring(), scenario.WithoutKubelets())
	p, m, app := pluginOf(t, s), s.Monitor(alert), cluster.Labels{"machineset": "app"}
	old := s.Project.SeedCustomImage(
		cloudsim.CustomImage{Name: "first", Slug: "rhcos", CreatedAt: time.Now().AddDate(0, 0, -400)})
	s.NewMachineSet("app", 0, scenario.Set("image", "custom:rhcos"))
	s.WaitMetric(created, app, float64(old.CreatedAt.Unix()))
	require.Regexp(t, `rhcos +yes +first +`+old.UUID+` +400d +lpg1,rma1 +MachineSet app\n`,
		p.run(0, "images", "list").stdout)

	importing := func(code int, args ...string) pluginRun {
		command := p.command(p.binary, append([]string{"images", "import", "-", "-n", s.Namespace}, args...)...)
		command.Stdin = strings.NewReader(signed + "\n")
		run := p.expect(code, p.execute(command))
		require.NotContains(t, run.stdout+run.stderr, "hunter2")
		return run
	}
	require.Contains(t, importing(1).stderr, "Not confirmed")
	require.Contains(t, importing(1, "--yes", "--zone", "rma1").stdout, "Zone lpg1 would lose custom:rhcos")
	p.freeze(true)
	require.Contains(t, importing(0, "--dry-run").stdout, "every token of this project")
	require.Contains(t, importing(2, "--yes").stderr, "frozen")
	p.freeze(false)
	require.Empty(t, s.Cloud.Writes())
	m.WaitFiring(alert, app)

	var imported struct{ Import struct{ UUID, Status string } }
	require.NoError(t, json.Unmarshal([]byte(importing(0, "--yes", "-o", "json").stdout), &imported))
	require.Equal(t, "success", imported.Import.Status)
	s.EditMachineSet("app", scenario.Set("image", imported.Import.UUID))
	s.WaitMetricAtLeast(created, app, float64(time.Now().Add(-time.Hour).Unix()))

	prune := []string{"images", "prune", "--grace", "0"}
	require.Contains(t, p.run(0, append(prune, "--dry-run")...).stdout, "1 image to delete")
	p.expect(1, p.answer("n\n", func() {}, prune...))
	p.expect(2, p.answer("y\n", func() { p.freeze(true) }, prune...))
	require.Len(t, s.Cloud.Writes(), 1)
	p.freeze(false)
	require.Contains(t, p.expect(0, p.answer("y\n", func() {}, prune...)).stdout, "1 image deleted")
	require.Equal(t, old.UUID, s.Cloud.Writes()[1].UUID)
}
