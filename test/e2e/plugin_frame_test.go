package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestPluginRunsAndCompletesUnderKubectl(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	p := pluginOf(t, s)
	machine := s.NewMachine("app")
	kubectl, err := cluster.Tool("kubectl")
	require.NoError(t, err)
	links := t.TempDir()
	for _, name := range []string{"kubectl-cloudscale", "kubectl_complete-cloudscale"} {
		require.NoError(t, os.Symlink(p.binary, filepath.Join(links, name)))
	}
	underKubectl := func(args ...string) string {
		command := p.command(kubectl, args...)
		command.Env = append(command.Env, "PATH="+links)
		return p.expect(0, p.execute(command)).stdout
	}

	require.Contains(t, underKubectl("cloudscale", "status", "--namespace", s.Namespace, "-o", "yaml"), "name: "+machine)
	require.Contains(t, p.execute(p.command(p.binary, "explain", machine)).stderr, "namespace openshift-machine-api has no Machine")
	require.Contains(t, underKubectl("__complete", "cloudscale", "explain", "-n", s.Namespace, "ap"), machine+"\n")

	for want, args := range map[string][]string{
		"use one of text, json, yaml":    {"status", "-o", "wide"},
		`unknown command "staus"`:        {"staus"},
		`has no Machine "nobody"`:        {"explain", "nobody"},
		`has no MachineSet "nothing"`:    {"status", "nothing"},
		`context "other" does not exist`: {"status", "--context", "other"},
		"is forbidden":                   {"status", "--as", "nobody"},
		"give --prometheus URL":          {"report"},
	} {
		run := p.run(2, args...)
		require.Contains(t, run.stderr, want)
		require.Empty(t, run.stdout)
	}
}

func TestPluginValidateAgreesWithTheProvider(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	p := pluginOf(t, s)
	s.NewMachineSet("app", 0, scenario.Set("ticket", "OPS-1"))
	s.NewMachine("good")
	exported := func() string { return s.Kubectl("get", "machinesets,machines,secrets", "-o", "yaml") }

	run := p.run(0, "validate", "-f", p.file("export.yaml", exported()))
	require.Contains(t, run.stdout, "warning: MachineSet/app: spec.template.spec.providerSpec.value.ticket: unknown field")
	require.Contains(t, run.stdout, "User data rendered for 2.")
	p.run(1, "validate", "--strict", "-f", p.file("export.yaml", exported()))

	bad := s.NewMachine("bad", scenario.Set("rootVolumeSizeGB", 5))
	const fault = "rootVolumeSizeGB: must be at least 10, not 5"
	require.Contains(t, *s.WaitPhase(bad, scenario.Failed).Status.ErrorMessage, fault)
	s.SetUserData(`error std.extVar('context').data.ignitionCA`)

	// Neither the cluster nor the cloud is needed.
	command := p.command(p.binary, "validate", "-f", "-", "--kubeconfig", filepath.Join(t.TempDir(), "absent"))
	command.Stdin = strings.NewReader(exported())
	run = p.expect(1, p.execute(command))
	require.Contains(t, run.stdout, "error: Machine/"+bad+": spec.providerSpec.value."+fault)
	require.Contains(t, run.stdout, "does not render: Jsonnet runtime error at line 1")
	for _, request := range s.Cloud.Requests() {
		require.NotContains(t, request.Header.Get("User-Agent"), "kubectl-cloudscale")
	}
}
