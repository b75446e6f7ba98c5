package promise

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/config/monitoring"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// No one scrape has every metric, so the definitions give the complete list.
func TestMetricsKeepTheirNamesTypesLabelsAndGates(t *testing.T) {
	seen := facts{}
	for _, metric := range metrics.Definitions() {
		seen.add(metric.Name, "type", string(metric.Type))
		seen.add(metric.Name, "gate", metric.Family.Gate)
		for _, label := range metric.Labels {
			seen.add(metric.Name, "label", label)
		}
	}
	golden("metrics").require(t, seen)
}

func TestRulesKeepTheirNames(t *testing.T) {
	groups, err := monitoring.Groups()
	require.NoError(t, err)
	seen := facts{}
	for _, group := range groups {
		for _, rule := range group.Rules {
			if rule.Alert != "" {
				seen.add("alert", rule.Alert)
			} else {
				seen.add("record", rule.Record)
			}
		}
	}
	golden("rules").require(t, seen)
}

func TestErrorClassesKeepTheirLabelsAndReasons(t *testing.T) {
	seen := facts{}
	for _, class := range fault.Classes() {
		seen.add(string(class), "condition="+class.Reason(), "event="+class.EventReason())
	}
	golden("error-classes").require(t, seen)
}

// fixedLabels take their values from a list in the provider, on which queries depend.
var fixedLabels = []string{"verb", "outcome", "result", "reason", "direction", "step", "event", "kind", "change"}

func seriesIn(scrape *cluster.Metrics) facts {
	const prefix = "mapi_cloudscale_"
	seen := facts{}
	for name, family := range scrape.Families {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		seen.add(name, "type", strings.ToLower(family.GetType().String()))
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				if slices.Contains(fixedLabels, label.GetName()) {
					seen.add(name, "label", label.GetName(), label.GetValue())
				} else {
					seen.add(name, "label", label.GetName())
				}
			}
		}
	}
	return seen
}

func TestAChangedSeriesIsNoticed(t *testing.T) {
	read := func(text string) facts {
		scrape, err := cluster.ParseMetrics(text)
		require.NoError(t, err)
		return seriesIn(scrape)
	}
	const scrape = "# TYPE mapi_cloudscale_blocked gauge\n" +
		"mapi_cloudscale_blocked{machineset=\"app\",reason=\"quota\"} 1\n"
	requireNoticed(t, read, scrape, map[string]string{
		"blocked{": "held{", "gauge": "counter", "machineset": "set", "quota": "over_quota",
	})
}

func TestAProviderAtRestServesItsRoutesAndSeries(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	webhook, err := s.Cluster.FreeAddress()
	require.NoError(t, err)
	profiles, err := s.Cluster.FreeAddress()
	require.NoError(t, err)
	certDir, client := selfSigned(t)
	s.NewMachineSet("idle", 0)
	annotateSet(s, "idle", map[string]string{rolloutMode: "enabled"})
	s.StartProvider("-webhook-bind-address="+webhook, "-webhook-cert-dir="+certDir, "-pprof-bind-address="+profiles)
	waitSetCondition(s, "idle", "RollingReplacement", "UpToDate")
	s.WaitMetric("mapi_cloudscale_machineset_preflight_passed", nil, 1)
	s.WaitInventory()
	golden("series").await(s, func() facts { return seriesIn(s.Metrics()) })

	routes := []struct{ listener, method, origin, path string }{
		{"health-probe", http.MethodGet, "http://" + s.Provider.ProbeAddress, "/healthz"},
		{"health-probe", http.MethodGet, "http://" + s.Provider.ProbeAddress, "/readyz"},
		{"metrics", http.MethodGet, "http://" + s.Provider.MetricsAddress, "/metrics"},
		{"pprof", http.MethodGet, "http://" + profiles, "/debug/pprof/"},
		{"webhook", http.MethodPost, "https://" + webhook, "/validate"},
	}
	golden("routes").await(s, func() facts {
		seen := facts{}
		for _, route := range routes {
			request, err := http.NewRequestWithContext(t.Context(), route.method, route.origin+route.path, nil)
			require.NoError(t, err)
			if response, err := client.Do(request); err == nil {
				require.NoError(t, response.Body.Close())
				seen.add(route.listener, route.method, route.path, response.Status)
			}
		}
		return seen
	})
}

// selfSigned returns a directory with a certificate for loopback, and a client that trusts it.
func selfSigned(t *testing.T) (dir string, client *http.Client) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	dir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
	trusted := x509.NewCertPool()
	require.True(t, trusted.AppendCertsFromPEM(certificate))
	return dir, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}}
}
