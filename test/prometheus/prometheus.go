// Package prometheus runs a real Prometheus beside a local cluster, with the shipped rules and their
// durations shortened. The tests and the demo share it.
package prometheus

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"sigs.k8s.io/yaml"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/config/monitoring"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// Options configure a Prometheus.
type Options struct {
	// Namespace is the target label, as a ServiceMonitor would set it.
	Namespace string
	// Providers are the "host:port" of the providers' metrics.
	Providers []string
	// HealthChecks also scrapes upstream's health-check controller, and keeps the namespace's series.
	HealthChecks bool
	// Alerts names the alerts to load. Without any, all rules are loaded, the recording rules too.
	Alerts []string
	// FullWindows leaves ranges as shipped, and shortens only "for" and ages. Counts are then exact however
	// slow the machine is, but an alert takes minutes to resolve.
	FullWindows bool
	// Alertmanager is the "host:port" that alerts are sent to, if any.
	Alertmanager string
}

// Server is a running Prometheus. It ends with the cluster.
type Server struct {
	*cluster.Process
	// URL has no trailing slash.
	URL string
}

type object = map[string]any

// Start starts a Prometheus and waits until it answers.
func Start(ctx context.Context, c *cluster.Cluster, options Options) (*Server, error) {
	program, err := cluster.Tool("prometheus")
	if err != nil {
		return nil, err
	}
	address, err := c.FreeAddress()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(c.Dir, "prometheus-")
	if err != nil {
		return nil, err
	}
	rules, err := options.rules()
	if err != nil {
		return nil, err
	}
	for name, content := range map[string]any{"rules.yaml": rules, "prometheus.yaml": options.config(c)} {
		if err := writeYAML(filepath.Join(dir, name), content); err != nil {
			return nil, err
		}
	}
	process, err := c.StartProcess(program, []string{
		"--config.file=" + filepath.Join(dir, "prometheus.yaml"), "--storage.tsdb.path=" + filepath.Join(dir, "data"),
		"--web.listen-address=" + address, "--scrape.discovery-reload-interval=100ms", "--log.level=warn",
	}, nil)
	if err != nil {
		return nil, err
	}
	server := &Server{Process: process, URL: "http://" + address}
	return server, process.WaitServing(ctx, server.URL+"/-/ready")
}

func writeYAML(path string, content any) error {
	text, err := yaml.Marshal(content)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

func (o Options) rules() (monitoring.RuleFile, error) {
	groups, err := monitoring.Groups()
	missing := slices.Clone(o.Alerts)
	groups = monitoring.Select(groups, func(_ monitoring.Group, rule monitoring.Rule) bool {
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == rule.Alert })
		return len(o.Alerts) == 0 || slices.Contains(o.Alerts, rule.Alert)
	})
	if err == nil && len(missing) > 0 {
		err = fmt.Errorf("config/monitoring/rules has no alert %q", missing)
	}
	for _, group := range groups {
		for i, rule := range group.Rules {
			group.Rules[i] = shorten(rule, !o.FullWindows)
		}
	}
	return monitoring.RuleFile{Groups: groups}, err
}

func (o Options) config(c *cluster.Cluster) object {
	jobs := []object{{
		"job_name": cluster.ProviderName, "honor_labels": true,
		// A scrape has one second, and compressing is slow under the race detector.
		"enable_compression": false,
		"static_configs":     []object{{"targets": o.Providers, "labels": object{"namespace": o.Namespace}}},
	}}
	if o.HealthChecks {
		jobs = append(jobs, object{
			"job_name": "machine-api-controllers", "honor_labels": true,
			"static_configs":         []object{{"targets": []string{c.HealthCheckMetricsAddress}}},
			"metric_relabel_configs": []object{{"action": "keep", "source_labels": []string{"namespace"}, "regex": o.Namespace}},
		})
	}
	config := object{
		"global":     object{"scrape_interval": "1s", "evaluation_interval": "1s"},
		"rule_files": []string{"rules.yaml"}, "scrape_configs": jobs,
	}
	if o.Alertmanager != "" {
		config["alerting"] = object{"alertmanagers": []object{{"static_configs": []object{{"targets": []string{o.Alertmanager}}}}}}
	}
	return config
}

func (s *Server) get(ctx context.Context, path string, data any) error {
	body, err := cluster.Get(ctx, s.URL+path)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(body), &struct{ Data any }{data})
}

// Query returns the samples of an instant query.
func (s *Server) Query(ctx context.Context, query string) ([]cluster.Sample, error) {
	var data struct {
		Result []struct {
			Metric cluster.Labels
			Value  [2]any
		}
	}
	if err := s.get(ctx, "/api/v1/query?query="+url.QueryEscape(query), &data); err != nil {
		return nil, err
	}
	var samples []cluster.Sample
	for _, result := range data.Result {
		value, err := strconv.ParseFloat(fmt.Sprint(result.Value[1]), 64)
		if err != nil {
			return nil, err
		}
		samples = append(samples, cluster.Sample{Name: result.Metric["__name__"], Labels: result.Metric, Value: value})
	}
	return samples, nil
}

// Alert is a pending or firing alert.
type Alert struct {
	State       string
	Labels      cluster.Labels
	Annotations map[string]string
}

// Firing reports whether the alert is past pending.
func (a Alert) Firing() bool { return a.State == "firing" }

// Alerts returns the pending and firing alerts of that name which have the labels.
func (s *Server) Alerts(ctx context.Context, name string, labels cluster.Labels) ([]Alert, error) {
	var data struct{ Alerts []Alert }
	err := s.get(ctx, "/api/v1/alerts", &data)
	return slices.DeleteFunc(data.Alerts, func(alert Alert) bool {
		for label, value := range labels {
			if alert.Labels[label] != value {
				return true
			}
		}
		return alert.Labels["alertname"] != name
	}), err
}
