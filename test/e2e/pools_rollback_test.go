package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// poolsRunFromDocs runs the first shell block under a heading of the manual, against the scenario's namespace.
func poolsRunFromDocs(s *scenario.Scenario, page, heading string, variables ...string) {
	s.T.Helper()
	path, err := cluster.RepoPath("docs", page)
	require.NoError(s.T, err)
	text, err := os.ReadFile(path)
	require.NoError(s.T, err)
	_, section, _ := strings.Cut(string(text), "# "+heading+"\n")
	_, block, _ := strings.Cut(section, "```sh\n")
	script, _, found := strings.Cut(block, "```")
	require.True(s.T, found, "%s has no commands under %q", page, heading)

	kubectl, err := cluster.Tool("kubectl")
	require.NoError(s.T, err)
	kubeconfig, err := s.Cluster.WriteKubeconfig(s.Cluster.Config, s.Namespace)
	require.NoError(s.T, err)
	shell := exec.CommandContext(s.Ctx, "/bin/sh", "-ec", `oc() { "$KUBECTL" "$@"; }; `+strings.ReplaceAll(script, cluster.InstallNamespace, s.Namespace))
	shell.Env = append(variables, "KUBECTL="+kubectl, "KUBECONFIG="+kubeconfig, "HOME="+s.T.TempDir())
	output, err := shell.CombinedOutput()
	require.NoError(s.T, err, "%s", output)
}

func TestPoolsHookIsRemovedByTheRollbackSteps(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	pool := poolsNew(s, "ingress")
	alone, shared := s.NewMachine("alone", poolsServe(pool)), s.NewMachine("shared", poolsServe(pool), scenario.PreDrainHooks("MoveData"))
	s.NewMachine("plain")
	poolsWaitJoined(s, alone)
	poolsWaitJoined(s, shared)
	s.Provider.Kill()

	poolsRunFromDocs(s, "load-balancer-pools.md", "Rolling back")
	assert.Empty(t, s.Machine(alone).Spec.LifecycleHooks.PreDrain)
	kept := s.Machine(shared).Spec.LifecycleHooks.PreDrain
	require.Len(t, kept, 1)
	assert.Equal(t, "MoveData", kept[0].Name)

	// Swapping forward again picks the members up where they were left.
	s.RestartProvider()
	scenario.WaitFor(s, alone, "get its hook back", poolsHooked)
	assert.Len(t, s.Project.Members(pool), 2)
}
