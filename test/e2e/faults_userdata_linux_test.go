package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// faultsWithTemplate makes a Machine with a user data Secret of its own, whose key password holds a marker.
func faultsWithTemplate(s *scenario.Scenario, name, jsonnet string) string {
	s.T.Helper()
	s.SetSecret(name, map[string]string{"userData": jsonnet, "password": s.NewMarker()})
	return s.NewMachine(name, scenario.Set("userDataSecret", scenario.Object{"name": name}))
}

func TestJsonnetErrorsShowOnlyTheirKindAndPlace(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	file := filepath.Join(t.TempDir(), "local.json")
	require.NoError(t, os.WriteFile(file, []byte(strconv.Quote(s.NewMarker())), 0o600))
	const password = "std.extVar('context').data.password"
	expected := map[string]string{
		faultsWithTemplate(s, "syntax", "{\n  a: "+s.NewMarker()+" b\n}"):                   "syntax error.* at line 2, column",
		faultsWithTemplate(s, "runtime", "\n\nerror std.trace("+password+", "+password+")"): "runtime error at line 3, column",
	}
	for _, keyword := range []string{"import", "importstr", "importbin"} {
		expected[faultsWithTemplate(s, keyword, fmt.Sprintf("{ a: %s %q }", keyword, file))] = "imports are not allowed"
	}

	for name, message := range expected {
		assert.Regexp(t, message, faultsWaitBlocked(s, name, fault.UserData))
	}
	assert.Empty(t, s.CloudWrites())
}

// faultsMemoryOf returns the memory that a container could not reclaim from a process: all but its code.
// It is zero once the process is gone.
func faultsMemoryOf(pid string) int {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, value, _ := strings.Cut(string(status), "RssAnon:")
	var kibibytes int
	_, _ = fmt.Sscan(value, &kibibytes)
	return kibibytes << 10
}

// faultsPeaks is the most memory seen in the provider, and in its renderers together.
type faultsPeaks struct{ provider, renderers int }

func faultsWatchMemory(ctx context.Context, pid int) (peaks faultsPeaks) {
	for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-tick {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
		held := 0
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for child := range strings.FieldsSeq(string(children)) {
				// Until it has replaced its program, a child shows its parent's memory.
				if command, _ := os.ReadFile("/proc/" + child + "/cmdline"); bytes.Contains(command, []byte("user data renderer")) {
					held += faultsMemoryOf(child)
				}
			}
		}
		peaks = faultsPeaks{max(peaks.provider, faultsMemoryOf(strconv.Itoa(pid))), max(peaks.renderers, held)}
	}
	return peaks
}

func TestEndlessOrExplodingJsonnetHarmsOnlyItsOwnMachine(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutRaceDetector())
	pid := s.Provider.PID()
	watching, stopWatching := context.WithCancel(t.Context())
	defer stopWatching()
	watched := make(chan faultsPeaks, 1)
	go func() { watched <- faultsWatchMemory(watching, pid) }()

	const double = "local double(s, n) = if n == 0 then s else double(s + s, n - 1) tailstrict;\n"
	limits := map[string]string{
		faultsWithTemplate(s, "endless", "local spin(n) = if n == 0 then 0 else spin(n - 1) + spin(n - 1); spin(60)"): "CPU time limit",
		faultsWithTemplate(s, "recursive", "local f(n) = 1 + f(n + 1); f(0)"):                                         "stack depth limit",
		faultsWithTemplate(s, "growing", double+"std.md5(double('x', 30))"):                                           "memory limit",
		faultsWithTemplate(s, "allocating", "std.length(std.range(1, 50000000))"):                                     "memory limit",
		faultsWithTemplate(s, "verbose", double+"local s = double('x', 14); [s for _ in std.range(1, 65)]"):           "output limit",
	}
	faultsRunning(s, "beside")
	for name, limit := range limits {
		assert.Contains(t, faultsWaitBlocked(s, name, fault.UserData), limit)
	}
	faultsRunning(s, "after")
	assert.Equal(t, []string{createServer, createServer}, s.CloudWrites())

	require.True(t, s.Provider.Running())
	stopWatching()
	peaks := <-watched
	t.Logf("peak memory: provider %d MiB, renderer %d MiB", peaks.provider>>20, peaks.renderers>>20)
	require.Positive(t, peaks.provider)
	require.Positive(t, peaks.renderers)
	assert.Less(t, peaks.provider+peaks.renderers, 128<<20)

	s.SetSecret("endless", map[string]string{"userData": "{}"})
	faultsWaitHealthy(s, s.Name("endless"))
}

func TestLargeSelectedSecretsKeepManyNewMachinesWithinTheMemoryLimit(t *testing.T) {
	t.Parallel()
	const machines, secretSize = 30, 200_000
	for what, secrets := range map[string]int{"above the input limit": 30, "just below it": 7} {
		t.Run(what, func(t *testing.T) {
			s := scenario.New(t, scenario.WithoutRaceDetector(), scenario.WithoutKubelets(),
				scenario.WithProviderStopped())
			for i := range secrets {
				secret := &corev1.Secret{ObjectMeta: s.Meta(fmt.Sprint("large-", i))}
				secret.Labels = map[string]string{"large": "yes"}
				secret.Data = map[string][]byte{"content": bytes.Repeat([]byte("x"), secretSize)}
				s.Create(secret)
			}
			s.SetUserData("{ secrets: std.length(std.extVar('context').secrets) }")
			s.NewMachineSet("app", machines,
				scenario.Set("userDataSecretSelector", scenario.Object{"matchLabels": scenario.Object{"large": "yes"}}))
			s.WaitUntil("the Machines", func() bool { return len(s.Machines("app")) == machines })

			// Each try lists the Secrets, and every other test shares the API server.
			s.StartProvider(fmt.Sprint("-max-concurrent-creates=", machines),
				"-retry-interval=5m", "-zap-log-level=info")
			watching, stopWatching := context.WithCancel(t.Context())
			defer stopWatching()
			pid, watched := s.Provider.PID(), make(chan faultsPeaks, 1)
			go func() { watched <- faultsWatchMemory(watching, pid) }()
			for _, machine := range s.Machines("app") {
				if secrets*secretSize > userdata.MaxInput {
					held := s.WaitCondition(machine.Name, "CloudReconciled", corev1.ConditionFalse,
						fault.UserData.Reason())
					assert.Contains(t, held.Message, "exceed the input limit")
				} else {
					s.WaitPhase(machine.Name, scenario.Provisioned)
					assert.JSONEq(t, fmt.Sprintf(`{"secrets": %d}`, secrets), s.Server(machine.Name).UserData)
				}
			}
			stopWatching()
			peaks := <-watched
			s.Provider.Kill()
			t.Logf("peak memory: provider %d MiB, renderer %d MiB", peaks.provider>>20, peaks.renderers>>20)
			require.Positive(t, peaks.provider)
			assert.Less(t, peaks.provider+peaks.renderers, 96<<20)
		})
	}
}
