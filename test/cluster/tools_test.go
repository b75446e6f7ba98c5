package cluster

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// installControllers runs hack/tools.sh without micromamba, against a mirror whose programs hold their own
// name, then the tampering.
func installControllers(t *testing.T, tampering string) (bin, output string, err error) {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Regexp(t, `^/v1\.\d+\.\d+/bin/linux/\w+/kube-`, r.URL.Path)
		if program, isSum := strings.CutSuffix(path.Base(r.URL.Path), ".sha256"); isSum {
			fmt.Fprintf(w, "%x", sha256.Sum256([]byte(program)))
		} else {
			fmt.Fprint(w, program, tampering)
		}
	}))
	defer mirror.Close()

	// PATH keeps every program but micromamba.
	programs, cache := t.TempDir(), t.TempDir()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir) // PATH may name folders that do not exist.
		for _, entry := range entries {
			if name := entry.Name(); name != "micromamba" {
				_ = os.Symlink(filepath.Join(dir, name), filepath.Join(programs, name)) // The first of a name wins.
			}
		}
	}
	script, err := RepoPath("hack", "tools.sh")
	require.NoError(t, err)
	install := exec.CommandContext(t.Context(), script, "controllers")
	install.Env = append(os.Environ(), "PATH="+programs,
		"CACHE_DIR="+cache, "KUBEBUILDER_ASSETS=", "KUBERNETES_DOWNLOAD_URL="+mirror.URL)
	out, err := install.CombinedOutput()
	return filepath.Join(cache, "bin"), string(out), err
}

func TestControllersAreDownloadedWithoutMicromamba(t *testing.T) {
	bin, output, err := installControllers(t, "")
	require.NoError(t, err, output)
	for _, program := range []string{"kube-scheduler", "kube-controller-manager"} {
		installed, err := findTool(bin, program)
		require.NoError(t, err)
		content, err := os.ReadFile(installed)
		require.NoError(t, err)
		assert.Equal(t, program, string(content))
	}
}

func TestADownloadWithAWrongChecksumIsNotInstalled(t *testing.T) {
	bin, output, err := installControllers(t, "damage")
	require.Error(t, err)
	assert.Contains(t, output, "does not match its published checksum")
	installed, err := os.ReadDir(bin)
	require.NoError(t, err)
	assert.Empty(t, installed)
}
