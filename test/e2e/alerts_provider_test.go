package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const (
	alertsFreeze  = "machine-api-provider-cloudscale/freeze-cloud-writes"
	alertsConfirm = "machine-api-provider-cloudscale/confirm-missing"
)

func alertsAnnotateState(s *scenario.Scenario, key, value string) {
	s.T.Helper()
	const name = "machine-api-provider-cloudscale-state"
	s.WaitUntil("the provider to make its ConfigMap", func() bool { return s.Exists(name, &corev1.ConfigMap{}) })
	scenario.Update(s, name, func(state *corev1.ConfigMap) { metav1.SetMetaDataAnnotation(&state.ObjectMeta, key, value) })
}

// alertsWaitNaming waits for an alert that has no label machineset to name the set in its text.
func alertsWaitNaming(s *scenario.Scenario, m *scenario.Monitor, alert string, labels cluster.Labels, set string) {
	s.T.Helper()
	s.WaitUntil(alert+" to name "+set, func() bool {
		return strings.HasSuffix(m.WaitFiring(alert, labels).Annotations["description"], " Held up: "+set+".")
	})
}

func TestAlertsSeeAStandbyWithoutALeader(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithMonitoring(), scenario.WithProviderStopped())
	lease := &coordinationv1.Lease{ObjectMeta: s.Meta("3a21cedd.appuio.io"), Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new("a-hung-pod"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro()),
	}}
	s.Create(lease)
	s.NewMachineSet("app", 1)
	s.StartProvider("-leader-elect=true")
	m := s.Monitor("CloudscaleProviderDown")
	m.WaitValue("up", 1)
	m.WaitFiring("CloudscaleProviderDown", nil)

	standby := s.Metrics()
	assert.Equal(t, []cluster.Sample{{Name: "mapi_cloudscale_leader", Labels: cluster.Labels{}}}, standby.Select("mapi_cloudscale_leader", nil))
	assert.Len(t, standby.Select("mapi_cloudscale_build_info", nil), 1)
	assert.Empty(t, standby.Select("mapi_cloudscale_objects", nil), "only the leader reports the fleet")

	require.NoError(t, s.Client.Delete(s.Ctx, lease))
	m.WaitResolved("CloudscaleProviderDown")
	m.WaitValue(`mapi_cloudscale_objects{kind="MachineSet"}`, 1)
}

func TestAlertsSeeAnOutageWhileNothingScales(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithMonitoring())
	s.NewMachineSet("app", 1)
	s.WaitRunning("app", 1)
	m := s.Monitor("CloudscaleAPIFailing", "CloudscaleSweepStale")

	endOutage := s.Cloud.Inject(cloudsim.Fault{Drop: true})
	m.WaitFiring("CloudscaleAPIFailing", cluster.Labels{"namespace": s.Namespace})
	m.WaitFiring("CloudscaleSweepStale", cluster.Labels{"namespace": s.Namespace})
	s.WaitMetricAtLeast("mapi_cloudscale_cloud_requests_total", cluster.Labels{"status": "none", "outcome": "network"}, 1)
	s.WaitMetricAtLeast("mapi_cloudscale_cloud_request_duration_seconds_count", cluster.Labels{"result": "no_answer"}, 1)
	s.WaitMetricAtLeast("mapi_cloudscale_inventory_age_seconds", cluster.Labels{"secret": scenario.TokenSecret}, 3)

	endOutage()
	m.WaitResolved("CloudscaleAPIFailing")
	m.WaitResolved("CloudscaleSweepStale")
}

func TestAlertsSeeAReadOnlyToken(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithMonitoring())
	m := s.Monitor("CloudscaleCredentialsUnusable")
	readOnly := s.NewMarker()
	s.Project.AddReadOnlyToken(readOnly)
	s.SetToken(readOnly)
	s.NewMachineSet("app", 1)
	s.WaitMetric("mapi_cloudscale_token_healthy", cluster.Labels{"secret": scenario.TokenSecret, "access": "write"}, 0)
	alertsWaitNaming(s, m, "CloudscaleCredentialsUnusable", cluster.Labels{"reason": "credentials"}, "app")

	s.SetToken(s.Token)
	s.WaitRunning("app", 1)
	m.WaitResolved("CloudscaleCredentialsUnusable")
}

func TestAlertsSeeTheSafetyStopsAndAStray(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithMonitoring())
	s.NewMachineSet("app", 3)
	s.WaitRunning("app", 3)
	m := s.Monitor("CloudscaleBreakerOpen", "CloudscaleWritesFrozen", "CloudscaleStrayServers",
		"CloudscaleNodeWithoutMachine")

	for _, server := range s.Project.Servers() {
		s.Project.DeleteServer(server.UUID)
	}
	stray := s.SeedServer("forgotten", cloudsim.ServerSeed{Status: cloudsim.StatusStopped})
	joined := s.SeedServer("joined", cloudsim.ServerSeed{})
	alertsAnnotateState(s, alertsFreeze, "true")
	m.WaitFiring("CloudscaleBreakerOpen", cluster.Labels{"namespace": s.Namespace, "severity": "critical"})
	m.WaitFiring("CloudscaleWritesFrozen", cluster.Labels{"namespace": s.Namespace})
	m.WaitFiring("CloudscaleStrayServers", cluster.Labels{"kind": "server"})
	m.WaitFiring("CloudscaleNodeWithoutMachine", cluster.Labels{"namespace": s.Namespace})

	alertsAnnotateState(s, alertsFreeze, "false")
	alertsAnnotateState(s, alertsConfirm, "true")
	s.Project.DeleteServer(stray.UUID)
	s.Project.DeleteServer(joined.UUID)
	m.WaitResolved("CloudscaleNodeWithoutMachine")
	m.WaitResolved("CloudscaleBreakerOpen")
	m.WaitResolved("CloudscaleWritesFrozen")
	m.WaitResolved("CloudscaleStrayServers")
}
