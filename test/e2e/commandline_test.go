package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const leaseName = "3a21cedd.appuio.io"

func requireProbesPass(t *testing.T, s *scenario.Scenario) {
	t.Helper()
	for _, probe := range []string{"/healthz", "/readyz"} {
		_, err := cluster.Get(s.Ctx, "http://"+s.Provider.ProbeAddress+probe)
		require.NoError(t, err)
	}
}

func TestAPPUiOsCommandLineIsAccepted(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	s.StartProvider("-target=manager", "-leader-elect=true", "--kubeconfig="+s.Provider.Kubeconfig,
		"-feature-gates=MachineAPIMigration=true", "-zap-devel=false", "-zap-encoder=json",
		"-zap-stacktrace-level=error", "--zap-time-encoding=iso8601")

	// With the migration gate applied, and not just parsed, no Machine would get anywhere.
	s.WaitPhase(s.NewMachine("app"), scenario.Running)
	assert.True(t, s.Exists(leaseName, &coordinationv1.Lease{}))
	assert.Zero(t, s.StopProvider(), "exit code after SIGTERM")
	for line := range strings.Lines(s.Provider.Logs()) {
		require.True(t, json.Valid([]byte(line)), "a log line in another format: %s", line)
	}
}

func TestWrongCommandLineExitsWithAMessage(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	for argument, want := range map[string]string{
		"-target=nonsense":            "nonsense",
		"-target=termination-handler": "termination-handler",
		"-no-such-flag":               "no-such-flag",
		"-max-concurrent-creates=0":   "max-concurrent-creates",
		"-max-concurrent-drains=0":    "max-concurrent-drains",
		"-create-settle-window=1s":    "create-settle-window",
	} {
		code, output := s.RunProvider(argument)
		assert.Positive(t, code, argument)
		assert.Contains(t, output, want)
		if strings.HasPrefix(argument, "-target=") {
			assert.Equal(t, 1, code, argument)
		}
	}
}

func TestSecondTargetRefusesToRunWithoutANamespace(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	code, output := s.RunProvider("-target=machine-api-controllers-manager", "-namespace=")
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "machine-api-controllers-manager")
}

func TestVersionIsPrinted(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	code, output := s.RunProvider("-version")
	assert.Zero(t, code)
	assert.Contains(t, output, cluster.ProviderName)
}

func TestProviderWaitsForAPPUiOsLeaseWithPassingProbes(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped(), scenario.WithAPIProxy())
	s.Create(&coordinationv1.Lease{ObjectMeta: s.Meta(leaseName), Spec: coordinationv1.LeaseSpec{
		HolderIdentity: ptr.To("the-old-pod"), LeaseDurationSeconds: ptr.To[int32](3600), RenewTime: ptr.To(metav1.NowMicro()),
	}})
	name := s.NewMachine("app")

	s.StartProvider("-leader-elect=true")
	s.WaitUntil("a second try for the Lease", func() bool {
		return len(slices.DeleteFunc(s.Proxy.Requests(), func(r cluster.APIRequest) bool { return r.Name != leaseName })) >= 2
	})
	requireProbesPass(t, s)
	assert.Empty(t, s.Proxy.Writes())
	assert.Empty(t, s.CloudWrites())

	scenario.Update(s, leaseName, func(lease *coordinationv1.Lease) { lease.Spec.HolderIdentity = nil })
	s.WaitPhase(name, scenario.Running)
}

func TestProbesIgnoreTheCloudAndTheToken(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := s.NewMachine("app")
	s.WaitPhase(name, scenario.Running)

	endOutage := s.Cloud.Inject(cloudsim.Unavailable())
	s.WaitMetricAtLeast("mapi_cloudscale_cloud_requests_total", cluster.Labels{"status": "503"}, 1)
	requireProbesPass(t, s)

	s.Cloud.RevokeToken(s.Token)
	endOutage()
	s.RestartProvider()
	s.WaitCondition(name, "CloudReconciled", corev1.ConditionFalse, "Credentials")
	requireProbesPass(t, s)
	requireNever(t, s, name, scenario.Failed)
}

func TestOtherNamespacesAreLeftAlone(t *testing.T) {
	t.Parallel()
	s, other := scenario.New(t), scenario.New(t, scenario.WithProviderStopped())
	unwatched := other.NewMachine("app")

	s.WaitPhase(s.NewMachine("app"), scenario.Running)
	assert.Empty(t, other.Machine(unwatched).Finalizers)
}
