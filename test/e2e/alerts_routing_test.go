package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/config/monitoring"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/prometheus"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// alertsStartAlertmanager runs the shipped routing. notified returns the alert of each notification so far.
func alertsStartAlertmanager(t *testing.T, s *scenario.Scenario) (address string, notified func() []string) {
	t.Helper()
	var (
		mu    sync.Mutex
		names []string
	)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notification struct{ GroupLabels map[string]string }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&notification))
		mu.Lock()
		defer mu.Unlock()
		names = append(names, notification.GroupLabels["alertname"])
	}))
	t.Cleanup(receiver.Close)

	shipped, err := os.ReadFile("../../config/monitoring/alertmanager.yaml")
	require.NoError(t, err)
	dir := t.TempDir()
	config := strings.NewReplacer(
		"https://alerts.example.net/machine-api", receiver.URL,
		"group_wait: 1m", fmt.Sprintf("group_wait: %dms", prometheus.Shorten(time.Minute).Milliseconds()),
	).Replace(string(shipped))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600))

	program, err := cluster.Tool("alertmanager")
	require.NoError(t, err)
	address, err = s.Cluster.FreeAddress()
	require.NoError(t, err)
	process, err := s.Cluster.StartProcess(program, []string{
		"--config.file=" + filepath.Join(dir, "config.yaml"), "--storage.path=" + dir, "--web.listen-address=" + address, "--cluster.listen-address=",
	}, nil)
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	require.NoError(t, process.WaitServing(s.Ctx, "http://"+address+"/-/ready"))
	return address, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(names)
	}
}

func alertsWaitBody(s *scenario.Scenario, url, text string) {
	s.T.Helper()
	s.Eventually(text+" at "+url, func() error {
		body, err := cluster.Get(s.Ctx, url)
		if err == nil && !strings.Contains(body, text) {
			return fmt.Errorf("it answers %.500s", body)
		}
		return err
	})
}

func TestOneCloudOutageIsOneNotification(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithMonitoring())
	for _, set := range []string{"app", "infra"} {
		s.NewMachineSet(set, 1)
		s.WaitMetric("mapi_cloudscale_machineset_ready_replicas", cluster.Labels{"machineset": set}, 1)
		s.WaitRunning(set, 1)
	}
	s.WaitMetric("mapi_cloudscale_machines", cluster.Labels{"phase": scenario.Running}, 2)

	groups, err := monitoring.Groups()
	require.NoError(t, err)
	var alerts []string
	for _, group := range groups {
		for _, rule := range group.Rules {
			// Shortened, the alert on a provider that is down takes four slow scrapes for an outage of its own.
			if slices.Contains([]string{"provider", "machines", "stock"}, group.Area) && rule.Alert != "CloudscaleProviderDown" {
				alerts = append(alerts, rule.Alert)
			}
		}
	}
	alertmanager, notified := alertsStartAlertmanager(t, s)
	m := s.MonitorWith(prometheus.Options{Alerts: alerts, FullWindows: true, Alertmanager: alertmanager})
	alertsWaitBody(s, m.URL+"/api/v1/alertmanagers", alertmanager)

	s.Cloud.Inject(cloudsim.Unavailable())
	s.WaitUntil("a notification", func() bool { return len(notified()) > 0 })
	s.Scale("app", 2)
	s.DeleteMachine(s.Machines("infra")[0].Name)
	symptoms := []string{"CloudscaleSweepStale", "MachineWithNoRunningPhase", "MachineWithOldDeletionTimestamp"}
	for _, symptom := range symptoms {
		alertsWaitBody(s, "http://"+alertmanager+"/api/v2/alerts?active=false&inhibited=true", symptom)
	}

	// An alert that arrives last and waits as long shows that the symptoms have had their turn.
	marker, err := http.Post("http://"+alertmanager+"/api/v2/alerts", "application/json",
		strings.NewReader(`[{"labels": {"alertname": "MachineMarker", "service": "machine-api-provider-cloudscale"}}]`))
	require.NoError(t, err)
	require.NoError(t, marker.Body.Close())
	s.WaitUntil("the marker's notification", func() bool { return slices.Contains(notified(), "MachineMarker") })
	assert.Equal(t, []string{"CloudscaleAPIFailing", "MachineMarker"}, notified())
}
