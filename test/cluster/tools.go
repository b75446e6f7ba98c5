package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// ProviderName is the name of the provider's binary.
const ProviderName = "machine-api-provider-cloudscale"

var repoRoot = sync.OnceValues(func() (string, error) {
	gomod, err := goCommand("", "env", "GOMOD")
	if err != nil {
		return "", err
	}
	if gomod == "" || gomod == os.DevNull {
		return "", errors.New("the local cluster must be started from inside the repository")
	}
	return filepath.Dir(gomod), nil
})

// RepoPath returns the absolute path of a file in this repository.
func RepoPath(elem ...string) (string, error) {
	root, err := repoRoot()
	if err != nil {
		return "", err
	}
	return filepath.Join(root, filepath.Join(elem...)), nil
}

// Tool returns the path of a program that `make tools` installs: etcd, kube-apiserver, kube-scheduler,
// kube-controller-manager, kubectl, prometheus, promtool, alertmanager, otlp-receiver or first-release.
func Tool(name string) (string, error) {
	dir, advice := filepath.Join(cmp.Or(os.Getenv("CACHE_DIR"), ".cache"), "bin"), "run `make tools`"
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		switch name {
		case "etcd", "kube-apiserver", "kubectl":
			dir, advice = assets, "check KUBEBUILDER_ASSETS"
		case "kube-scheduler", "kube-controller-manager":
			// envtest's own archives have neither.
			if path, err := findTool(assets, name); err == nil {
				return path, nil
			}
		}
	}
	path, err := findTool(dir, name)
	if err != nil {
		return "", fmt.Errorf("%s is not installed, %s: %w", name, advice, err)
	}
	return path, nil
}

func findTool(dir, name string) (path string, err error) {
	path = filepath.Join(dir, name)
	if !filepath.IsAbs(path) {
		if path, err = RepoPath(path); err != nil {
			return "", err
		}
	}
	return exec.LookPath(path)
}

// Binary builds the program cmd/<name>, once per cluster, and returns its path.
// For the provider, the variable PROVIDER_BINARY may name a prebuilt one.
func (c *Cluster) Binary(name string) (string, error) { return c.binary(program{name: name}) }

// program is one build of cmd/<name>.
type program struct {
	name string
	race bool
}

func (c *Cluster) binary(p program) (string, error) {
	if prebuilt := os.Getenv("PROVIDER_BINARY"); prebuilt != "" && p.name == ProviderName {
		return exec.LookPath(prebuilt)
	}
	build, _ := c.binaries.LoadOrStore(p, sync.OnceValues(func() (string, error) { return p.buildInto(c.Dir) }))
	return build.(func() (string, error))()
}

// buildInto builds into bin/, where an unchanged program is not linked again, and copies the result
// so that another test run's build cannot replace it.
func (p program) buildInto(dir string) (string, error) {
	root, err := repoRoot()
	if err != nil {
		return "", err
	}
	declareSourcesAsTestInput(root)

	bin := filepath.Join(root, "bin")
	if p.race {
		bin, dir = filepath.Join(bin, "race"), filepath.Join(dir, "race")
	}
	if err := errors.Join(os.MkdirAll(bin, 0o755), os.MkdirAll(dir, 0o700)); err != nil {
		return "", err
	}
	lock, err := os.Open(bin)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}

	if _, err := goCommand(root, "build", fmt.Sprint("-race=", p.race), "-o", bin+"/", "./cmd/"+p.name); err != nil {
		return "", err
	}
	// Not io.Copy: a concurrent fork would inherit the open file and make it "busy" to execute.
	if out, err := exec.Command("cp", filepath.Join(bin, p.name), dir).CombinedOutput(); err != nil {
		return "", fmt.Errorf("copying %s: %w: %s", p.name, err, out)
	}
	return filepath.Join(dir, p.name), nil
}

// declareSourcesAsTestInput keeps `go test` from replaying a cached pass after the provider has
// changed: it tracks the directories that a test reads, but not what a subprocess compiles.
func declareSourcesAsTestInput(root string) {
	for _, dir := range []string{"cmd", "internal", "pkg"} {
		_ = filepath.WalkDir(filepath.Join(root, dir), func(string, fs.DirEntry, error) error { return nil })
	}
}

func goCommand(dir string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
