package e2e

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/config/monitoring"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/prometheus"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const exporterMonitorCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: ServiceMonitor, plural: servicemonitors}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// exporterStandIn answers like windows_exporter, on loopback, and only to the holder of the client certificate.
type exporterStandIn struct {
	*httptest.Server
	clientCert, clientKey []byte
	broken                atomic.Bool
}

func exporterStart(t *testing.T) *exporterStandIn {
	t.Helper()
	e := &exporterStandIn{}
	var err error
	e.clientCert, e.clientKey, err = cert.GenerateSelfSignedCertKey("prometheus", nil, nil)
	require.NoError(t, err)
	wanted, _ := pem.Decode(e.clientCert)
	var scrapes atomic.Int64
	e.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if e.broken.Load() || r.URL.Path != "/host/metrics" || !bytes.Equal(r.TLS.PeerCertificates[0].Raw, wanted.Bytes) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		_, _ = fmt.Fprintf(w, `windows_cpu_time_total{core="0,0",mode="idle"} %[1]d
windows_cpu_time_total{core="0,0",mode="user"} %[1]d
windows_memory_physical_total_bytes 16000
windows_memory_available_bytes 4000
windows_logical_disk_size_bytes{volume="C:"} 1000
windows_logical_disk_free_bytes{volume="C:"} 300
windows_net_bytes_received_total{nic="Ethernet"} %[1]d
windows_net_bytes_sent_total{nic="Ethernet"} %[1]d
`, scrapes.Add(1))
	}))
	e.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	e.StartTLS()
	t.Cleanup(e.Close)
	return e
}

// exporterJob does the Prometheus operator's part: it makes a scrape job of the ServiceMonitor. Its last
// rules keep the discovered address as a label, and send every scrape to the stand-in on loopback.
func exporterJob(s *scenario.Scenario, name, role, standIn string) scenario.Object {
	s.T.Helper()
	type fromSecret struct{ Secret corev1.SecretKeySelector }
	var monitor struct {
		Spec struct {
			Selector  struct{ MatchLabels map[string]string }
			Endpoints []struct {
				Port, Path, Scheme, Interval string
				TLSConfig                    struct {
					CA, Cert   fromSecret
					KeySecret  corev1.SecretKeySelector
					ServerName string
				}
				Relabelings []struct {
					Action, Regex, TargetLabel, Replacement string
					SourceLabels                            []string
				}
			}
		}
	}
	require.NoError(s.T, yaml.Unmarshal([]byte(s.Kubectl("get", "servicemonitor", name, "-o", "json")), &monitor))
	require.Len(s.T, monitor.Spec.Endpoints, 1)
	endpoint := monitor.Spec.Endpoints[0]
	content := func(key corev1.SecretKeySelector) string {
		var secret corev1.Secret
		s.Get(key.Name, &secret)
		return string(secret.Data[key.Key])
	}

	portLabel := map[string]string{"endpointslice": "__meta_kubernetes_endpointslice_port_name", "endpoints": "__meta_kubernetes_endpoint_port_name"}[role]
	rules := []scenario.Object{
		{"action": "keep", "source_labels": []string{portLabel}, "regex": endpoint.Port},
		{"source_labels": []string{"__meta_kubernetes_namespace"}, "target_label": "namespace"},
	}
	for label, value := range monitor.Spec.Selector.MatchLabels {
		source := "__meta_kubernetes_service_label_" + strings.NewReplacer("-", "_", "/", "_", ".", "_").Replace(label)
		rules = append(rules, scenario.Object{"action": "keep", "source_labels": []string{source}, "regex": value})
	}
	for _, r := range endpoint.Relabelings {
		rule := scenario.Object{"action": r.Action, "source_labels": r.SourceLabels, "target_label": r.TargetLabel, "replacement": r.Replacement}
		if r.Regex != "" {
			rule["regex"] = r.Regex
		}
		rules = append(rules, rule)
	}
	rules = append(rules,
		scenario.Object{"target_label": "role", "replacement": role},
		scenario.Object{"source_labels": []string{"__address__"}, "target_label": "discovered"},
		scenario.Object{"target_label": "__address__", "replacement": standIn})

	kubeconfig, err := s.Cluster.WriteKubeconfig(s.Cluster.Config, s.Namespace)
	require.NoError(s.T, err)
	return scenario.Object{
		"job_name": role, "scheme": endpoint.Scheme, "metrics_path": endpoint.Path, "scrape_interval": endpoint.Interval, "relabel_configs": rules,
		"kubernetes_sd_configs": []scenario.Object{{"role": role, "kubeconfig_file": kubeconfig, "namespaces": scenario.Object{"names": []string{s.Namespace}}}},
		"tls_config": scenario.Object{
			"ca": content(endpoint.TLSConfig.CA.Secret), "cert": content(endpoint.TLSConfig.Cert.Secret),
			"key": content(endpoint.TLSConfig.KeySecret), "server_name": endpoint.TLSConfig.ServerName,
		},
	}
}

// exporterPrometheus scrapes the provider and the jobs, with the shipped rules for host exporters.
func exporterPrometheus(s *scenario.Scenario, jobs ...scenario.Object) *prometheus.Server {
	s.T.Helper()
	groups, err := monitoring.Groups()
	require.NoError(s.T, err)
	groups = monitoring.Select(groups, func(group monitoring.Group, _ monitoring.Rule) bool { return group.Area == "exporters" })
	for _, group := range groups {
		for i := range group.Rules {
			if group.Rules[i].For != "" {
				group.Rules[i].For = "1s"
			}
		}
	}
	dir := s.T.TempDir()
	jobs = append(jobs, scenario.Object{"job_name": "provider", "static_configs": []scenario.Object{{"targets": []string{s.Provider.MetricsAddress}}}})
	for name, content := range map[string]any{"rules.yaml": monitoring.RuleFile{Groups: groups}, "prometheus.yaml": scenario.Object{
		"global": scenario.Object{"scrape_interval": "2s", "evaluation_interval": "1s"}, "rule_files": []string{"rules.yaml"}, "scrape_configs": jobs,
	}} {
		text, err := yaml.Marshal(content)
		require.NoError(s.T, err)
		require.NoError(s.T, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	program, err := cluster.Tool("prometheus")
	require.NoError(s.T, err)
	address, err := s.Cluster.FreeAddress()
	require.NoError(s.T, err)
	process, err := s.Cluster.StartProcess(program, []string{
		"--config.file=" + filepath.Join(dir, "prometheus.yaml"), "--storage.tsdb.path=" + filepath.Join(dir, "data"),
		"--web.listen-address=" + address, "--scrape.discovery-reload-interval=100ms",
	}, nil)
	require.NoError(s.T, err)
	s.T.Cleanup(process.Kill)
	ctx, cancel := context.WithTimeout(s.Ctx, scenario.Timeout)
	defer cancel()
	require.NoError(s.T, process.WaitServing(ctx, "http://"+address+"/-/ready"))
	return &prometheus.Server{Process: process, URL: "http://" + address}
}

func TestExporterOnAHostIsScrapedThroughItsEndpointSlice(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithMonitoring(),
		scenario.WithDedicatedCluster(cluster.Options{}), scenario.WithAPIProxy())
	exporter, alerts := exporterStart(t), s.Monitor("CloudscaleHostExporterMisconfigured")
	s.NewMachineSet("win", 1)
	exporterSet(s, "win", "", "windows", "-path", "/host/metrics", "-interval", "2s",
		"-ca-secret", "exporter-ca", "-client-secret", "exporter-client", "-server-name", "example.com")
	first := s.WaitRunning("win", 1)[0]

	driftWaitSet(s, "win", exporterCondition, "NoServiceMonitorCRD", "")
	exporterWaitListed(s, "win", 9182, first)
	alerts.WaitFiring("CloudscaleHostExporterMisconfigured", cluster.Labels{"machineset": "win"})
	crd := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(exporterMonitorCRD), &crd.Object))
	s.Create(crd)
	driftWaitSet(s, "win", exporterCondition, "SecretMissing", "exporter-ca")
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: exporter.Certificate().Raw})
	s.Create(&corev1.Secret{ObjectMeta: s.Meta("exporter-ca"), Data: map[string][]byte{"ca.crt": ca}})
	s.Create(&corev1.Secret{ObjectMeta: s.Meta("exporter-client"), Data: map[string][]byte{"tls.crt": exporter.clientCert, "tls.key": exporter.clientKey}})
	s.WaitEvent("win", "HostExporterPublished")
	writes := len(exporterRequests(s.Proxy.Writes()))

	const name = "host-exporter-win"
	loopback := exporter.Listener.Addr().String()
	server := exporterPrometheus(s, exporterJob(s, name, "endpointslice", loopback), exporterJob(s, name, "endpoints", loopback))
	waitFor := func(query string, samples int) {
		t.Helper()
		s.Eventually(fmt.Sprintf("%d samples of %s", samples, query), func() error {
			found, err := server.Query(s.Ctx, query)
			if err == nil && len(found) != samples {
				up, _ := server.Query(s.Ctx, "up")
				return fmt.Errorf("it gives %v, and the targets are %v", found, up)
			}
			return err
		})
	}
	scraped := func(role, machine string) string {
		return fmt.Sprintf(`up{job="machine-host-exporter", role=%q, machineset="win", instance=%q, discovered="%s:9182"} == 1`,
			role, machine, s.Server(machine).PrivateAddresses()[0])
	}
	waitFor(scraped("endpointslice", first), 1)
	waitFor(scraped("endpoints", first), 1)
	waitFor(fmt.Sprintf(`node_memory_MemTotal_bytes{instance=%q} == 16000`, first), 1)
	waitFor(fmt.Sprintf(`instance:node_cpu:rate:sum{instance=%q} > 0`, first), 1)
	rows, err := monitoring.Rows()
	require.NoError(t, err)
	for _, panel := range rows[slices.IndexFunc(rows, func(row monitoring.Row) bool { return row.Area == "exporters" })].Panels {
		for _, query := range panel.Queries {
			waitFor(query.Expr, 1)
		}
	}
	alerts.WaitResolved("CloudscaleHostExporterMisconfigured")

	exporter.broken.Store(true)
	waitFor(fmt.Sprintf(`ALERTS{alertname=%q, alertstate="firing", node=%q}`, "CloudscaleHostExporterDown", first), 1)
	exporter.broken.Store(false)
	waitFor(fmt.Sprintf(`ALERTS{alertname=%q}`, "CloudscaleHostExporterDown"), 0)
	assert.Len(t, exporterRequests(s.Proxy.Writes()), writes, "no write at rest")

	s.DeleteMachine(first)
	s.WaitGone(first)
	waitFor(scraped("endpointslice", s.WaitRunning("win", 1)[0]), 1)

	exporterSet(s, "win", "", "")
	s.WaitEvent("win", "HostExporterRemoved")
	assert.Empty(t, s.Kubectl("get", "servicemonitors,endpointslices,services", "-o", "name"))
}
