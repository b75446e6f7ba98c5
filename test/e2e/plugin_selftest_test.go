package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func selfTestScenario(t *testing.T) (s *scenario.Scenario, p *plugin, file string) {
	t.Parallel()
	s = scenario.New(t, scenario.WithProviderStopped(), scenario.WithoutKubelets())
	s.NewMachineSet("app", 0)
	return s, pluginOf(t, s), filepath.Join(t.TempDir(), "selftest.json")
}

func TestSelfTestAsksMeasuresAndLeavesOnlyAFile(t *testing.T) {
	s, p, file := selfTestScenario(t)
	s.Cloud.Configure(func(o *cloudsim.Options) { o.CreateLatency = time.Second })

	require.Contains(t, p.run(1, "selftest", "--file", file).stderr, "Not confirmed")
	require.Contains(t, p.run(2, "selftest", "--yes", "--file", filepath.Join(file, "below")).stderr, "another --file")
	require.Contains(t, p.run(0, "selftest", "--cleanup").stdout, "nothing to remove")
	p.freeze(true)
	require.Contains(t, p.run(2, "selftest", "--yes", "--file", file).stderr, "cloud writes are frozen")
	p.freeze(false)
	require.Empty(t, s.Cloud.Writes())
	require.NoFileExists(t, file)

	run := p.expect(0, p.answer("y\n", func() { require.Empty(t, s.Cloud.Writes()) }, "selftest", "--file", file))
	require.Contains(t, run.stderr, "Creates:  7 servers (flex-4-1, debian-13, 10 GB disk)")
	require.Contains(t, run.stdout, "No flag to set")
	require.Contains(t, run.stdout, "Removed 9 resources. Nothing is left.")
	require.Empty(t, s.Project.Servers())
	saved, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, p.finish(nil, string(saved), "").stdout, `"id": "token-writes"`)
}

func TestSelfTestRemovesEverythingAfterCtrlC(t *testing.T) {
	s, p, file := selfTestScenario(t)
	s.Cloud.Configure(func(o *cloudsim.Options) { o.CreateLatency = 2 * time.Second })
	command := p.command(p.binary, "selftest", "--yes", "--file", file, "-n", s.Namespace)
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	require.NoError(t, command.Start())
	s.WaitUntil("the first create", func() bool { return s.Cloud.Count(createServer) > 0 })
	require.NoError(t, command.Process.Signal(os.Interrupt))

	err := command.Wait()
	run := p.expect(2, p.finish(err, stdout.String(), stderr.String()))
	require.Contains(t, run.stderr, "Interrupted.")
	require.Contains(t, run.stdout, "Nothing is left.")
	require.Empty(t, s.Project.Servers())
	require.Empty(t, s.Project.ServerGroups())
	require.FileExists(t, file)
}
