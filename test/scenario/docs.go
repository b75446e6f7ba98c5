package scenario

import (
	"os"
	"os/exec"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// RunDocumented runs the first shell block of a page under docs/ that holds the text, and returns its output.
// The block runs in the scenario's namespace, with kubectl as oc and with these "NAME=value" variables.
func (s *Scenario) RunDocumented(page, text string, variables ...string) string {
	s.T.Helper()
	script := strings.ReplaceAll(s.documented(page, text), cluster.InstallNamespace, s.Namespace)
	kubectl, err := cluster.Tool("kubectl")
	require.NoError(s.T, err)
	kubeconfig, err := s.Cluster.WriteKubeconfig(s.Cluster.Config, s.Namespace)
	require.NoError(s.T, err)

	shell := exec.CommandContext(s.Ctx, "/bin/sh", "-ec", `oc() { "$KUBECTL" "$@"; }; `+script)
	shell.Env = append([]string{"KUBECTL=" + kubectl, "KUBECONFIG=" + kubeconfig, "HOME=" + s.Cluster.Dir}, variables...)
	output, err := shell.CombinedOutput()
	require.NoError(s.T, err, "%s", output)
	return string(output)
}

func (s *Scenario) documented(page, text string) string {
	s.T.Helper()
	path, err := cluster.RepoPath("docs", page)
	require.NoError(s.T, err)
	content, err := os.ReadFile(path)
	require.NoError(s.T, err)
	for _, rest := range strings.Split(string(content), "```sh\n")[1:] {
		if block, _, _ := strings.Cut(rest, "```"); strings.Contains(block, text) {
			return block
		}
	}
	s.T.Fatalf("docs/%s has no shell block with %q", page, text)
	return ""
}
