package scenario

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// ocScript stands in for oc, which is kubectl with further commands. The docs use none of those.
const ocScript = `oc() { if [ "$1" = cloudscale ]; then shift; "$PLUGIN" "$@"; else "$KUBECTL" "$@"; fi; }
`

// placeholder matches a word in capitals that stands for a name, and leaves out the titles of custom columns.
var placeholder = regexp.MustCompile(`\b[A-Z][A-Z_]{2,}\b:?`)

// Shell runs the docs' commands as a person would paste them, with bash, in one folder.
type Shell struct {
	s *Scenario
	// Dir is the working directory.
	Dir string
	// Names replace the placeholders, such as MACHINE. Each is a shell variable too.
	Names map[string]string
	env   []string
}

// NewShell returns a shell that is logged in as administrator. Its commands go to the scenario's namespace.
func (s *Scenario) NewShell() *Shell {
	s.T.Helper()
	kubectl, err := cluster.Tool("kubectl")
	require.NoError(s.T, err)
	plugin, err := s.Cluster.Binary("kubectl-cloudscale")
	require.NoError(s.T, err)
	kubeconfig, err := s.Cluster.WriteKubeconfig(s.Cluster.Config, "default")
	require.NoError(s.T, err)
	dir := s.T.TempDir()
	config, err := cluster.RepoPath("config")
	require.NoError(s.T, err)
	require.NoError(s.T, os.CopyFS(filepath.Join(dir, "config"), os.DirFS(config)))
	return &Shell{s: s, Dir: dir, Names: map[string]string{}, env: []string{
		"KUBECTL=" + kubectl, "PLUGIN=" + plugin, "KUBECONFIG=" + kubeconfig, "HOME=" + dir,
		"PATH=" + os.Getenv("PATH"), "CLOUDSCALE_API_URL=" + s.Cloud.URL(), "KUBE_EDITOR=true",
	}}
}

// Run answers every question with yes. It fails the test on a placeholder that has no name, and returns the error of
// the first command that fails or uses an unset variable.
func (sh *Shell) Run(script string) (output string, err error) {
	sh.s.T.Helper()
	script = placeholder.ReplaceAllStringFunc(script, func(word string) string {
		if strings.HasSuffix(word, ":") {
			return word
		}
		require.Contains(sh.s.T, sh.Names, word, "a placeholder in: %s", script)
		return sh.Names[word]
	})
	script = strings.ReplaceAll(script, cluster.InstallNamespace, sh.s.Namespace)
	shell := exec.CommandContext(sh.s.Ctx, "bash", "-euo", "pipefail", "-c", ocScript+script)
	shell.Dir, shell.Env, shell.Stdin = sh.Dir, sh.env, strings.NewReader("yes\n")
	for name, value := range sh.Names {
		shell.Env = append(shell.Env, name+"="+value)
	}
	text, err := shell.CombinedOutput()
	return string(text), err
}

// RunDocumented runs the first shell block of a page under docs/ that holds the text, and returns its output.
// The names are "NAME=value".
func (s *Scenario) RunDocumented(page, text string, names ...string) string {
	s.T.Helper()
	shell := s.NewShell()
	for _, pair := range names {
		name, value, _ := strings.Cut(pair, "=")
		shell.Names[name] = value
	}
	output, err := shell.Run(s.Documented(page, text))
	require.NoError(s.T, err, "%s", cmp.Or(output, "no output"))
	return output
}

// Documented returns the first shell block of a page under docs/ that holds the text.
func (s *Scenario) Documented(page, text string) string {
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
