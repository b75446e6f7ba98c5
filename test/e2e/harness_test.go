package e2e

import (
	"debug/buildinfo"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// doomedTest is a test that is meant to fail. It collects its failures in place of reporting them.
type doomedTest struct {
	testing.TB
	failures []string
	cleanups []func()
}

func (d *doomedTest) Errorf(format string, args ...any) {
	d.failures = append(d.failures, fmt.Sprintf(format, args...))
}
func (d *doomedTest) Fatalf(format string, args ...any) { d.Errorf(format, args...); d.FailNow() }
func (d *doomedTest) FailNow()                          { runtime.Goexit() }
func (d *doomedTest) Cleanup(cleanup func())            { d.cleanups = append(d.cleanups, cleanup) }

// failuresOf runs a test and its cleanups, and returns what they reported.
func failuresOf(t *testing.T, test func(testing.TB)) string {
	doomed := &doomedTest{TB: t}
	run := func(step func()) {
		var running sync.WaitGroup
		running.Go(step)
		running.Wait()
	}
	run(func() { test(doomed) })
	for _, cleanup := range slices.Backward(doomed.cleanups) {
		run(cleanup)
	}
	return strings.Join(doomed.failures, "\n")
}

func TestProviderRunsUnderTheRaceDetector(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	build, err := buildinfo.ReadFile(fmt.Sprintf("/proc/%d/exe", s.Provider.PID()))
	require.NoError(t, err)
	assert.Contains(t, build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func TestADataRaceInAProviderFailsTheScenario(t *testing.T) {
	t.Parallel()
	racy := filepath.Join(t.TempDir(), "racy")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-race", "-o", racy, "./testdata/racy").CombinedOutput()
	require.NoError(t, err, "%s", out)

	assert.Contains(t, failuresOf(t, func(t testing.TB) {
		s := scenario.New(t, scenario.WithProviderStopped())
		provider := s.NewProvider(cluster.ProviderOptions{Binary: racy})
		_, err := provider.Launch()
		require.NoError(t, err)
		s.WaitExit(provider)
	}), "provider 2 has a data race")
}

func TestChecksForAnAbsenceFailOnAnUnknownName(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	pool := poolsNew(s, "ingress")
	for name, check := range map[string]func(){
		"History":     func() { s.History("typo") },
		"Phases":      func() { s.Phases("typo") },
		"Reconcile":   func() { s.Reconcile("typo") },
		"WaitGone":    func() { s.WaitGone("typo") },
		"WaitDeleted": func() { s.WaitDeleted("typo", &corev1.Pod{}) },
		"WaitRunning": func() { s.WaitRunning("typo", 0) },
		"Events":      func() { s.Events("typo") },
		"ServersOf":   func() { s.ServersOf("typo") },
		"MembersOf":   func() { s.MembersOf(pool, "typo") },
		"Metric":      func() { s.Metric("typo", nil) },
		"a label":     func() { s.Metric("mapi_cloudscale_build_info", cluster.Labels{"typo": "x"}) },
	} {
		assert.Contains(t, failuresOf(t, func(doomed testing.TB) {
			s.T = doomed
			defer func() { s.T = t }()
			check()
		}), "typo", name)
	}
}
