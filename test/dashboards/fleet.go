package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/prometheus"
)

// fleet is several sites, and a central store that holds what they would send it.
type fleet struct {
	cluster *cluster.Cluster
	sites   []*site
	store   *prometheus.Server
}

// site stands for one cluster: a namespace with a cloud, a provider and a Prometheus of its own.
type site struct {
	name       string
	cluster    *cluster.Cluster
	cloud      *cloudsim.Cloud
	project    *cloudsim.Project
	provider   *cluster.Provider
	prometheus *prometheus.Server
}

func (f *fleet) start(ctx context.Context) error {
	for i, name := range []string{"heron", "egret", "stork"} {
		s := &site{name: name, cluster: f.cluster}
		s.cloud = cloudsim.Start(cloudsim.Options{CreateLatency: 500 * time.Millisecond, BootTime: 3 * time.Second})
		f.sites = append(f.sites, s)
		if err := s.start(ctx, i); err != nil {
			return fmt.Errorf("starting %s: %w", name, err)
		}
	}
	return f.startStore(ctx)
}

func (s *site) start(ctx context.Context, number int) (err error) {
	s.project = s.cloud.AddProject(s.name)
	s.project.SeedExample(number)
	s.project.AddToken(cloudsim.ExampleToken)
	s.cluster.StartKubelets(s.project, cluster.KubeletOptions{})
	if err := s.cluster.EnsureNamespace(ctx, s.name); err != nil {
		return err
	}
	s.provider, err = s.cluster.NewProvider(cluster.ProviderOptions{
		CloudURL: s.cloud.URL(), Namespace: s.name,
		Args: []string{"-inventory-interval=2s", "-retry-interval=2s", "-server-group-gap=50ms"},
	})
	if err != nil {
		return err
	}
	if err := s.provider.Start(ctx); err != nil {
		return err
	}
	s.prometheus, err = prometheus.Start(ctx, s.cluster, prometheus.Options{
		Namespace: s.name, Providers: []string{s.provider.MetricsAddress}, HealthChecks: true,
		// Shortened, the alerts on ages fire at rest. The empty name selects the recording rules.
		Alerts: []string{"", "CloudscaleQuotaExceeded", "CloudscaleMachineSetDegraded", "CloudscaleProviderDown"},
	})
	return err
}

// apply applies a manifest of this repository to the site's namespace, after replacing each old text by the new.
func (s *site) apply(ctx context.Context, path string, oldNew ...string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	replacer := strings.NewReplacer(append(oldNew, "openshift-machine-api", s.name)...)
	file := filepath.Join(s.cluster.Dir, s.name+"-"+filepath.Base(path))
	if err := os.WriteFile(file, []byte(replacer.Replace(string(text))), 0o600); err != nil {
		return err
	}
	_, err = s.cluster.Kubectl(ctx, s.name, "apply", "-f", file)
	return err
}

const storeJob = `
- job_name: %[1]s
  metrics_path: /federate
  params: {"match[]": ['{__name__=~".+"}']}
  honor_labels: true
  honor_timestamps: false
  static_configs: [{targets: [%[2]q], labels: {cluster: %[1]s}}]
  metric_relabel_configs: [{action: keep, source_labels: [%[3]s], regex: %[4]q}]`

// startStore starts a Prometheus that federates from each site what the shipped remote-write list keeps.
func (f *fleet) startStore(ctx context.Context) error {
	labels, regex, err := fleetFilter()
	if err != nil {
		return err
	}
	config := "global: {scrape_interval: 2s}\nscrape_configs:"
	for _, s := range f.sites {
		address := strings.TrimPrefix(s.prometheus.URL, "http://")
		config += fmt.Sprintf(storeJob, s.name, address, strings.Join(labels, ", "), regex)
	}
	file := filepath.Join(f.cluster.Dir, "store.yaml")
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		return err
	}
	program, err := cluster.Tool("prometheus")
	if err != nil {
		return err
	}
	address, err := f.cluster.FreeAddress()
	if err != nil {
		return err
	}
	process, err := f.cluster.StartProcess(program, []string{
		"--config.file=" + file, "--storage.tsdb.path=" + filepath.Join(f.cluster.Dir, "store"),
		"--web.listen-address=" + address, "--scrape.discovery-reload-interval=100ms",
	}, nil)
	if err != nil {
		return err
	}
	f.store = &prometheus.Server{Process: process, URL: "http://" + address}
	return process.WaitServing(ctx, f.store.URL+"/-/ready")
}

func fleetFilter() (labels []string, regex string, err error) {
	const path = "config/monitoring/remote-write-fleet.yaml"
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, "", err
	}
	var config struct {
		PrometheusK8s struct {
			RemoteWrite []struct {
				WriteRelabelConfigs []struct {
					SourceLabels []string
					Regex        string
				}
			}
		}
	}
	if err := yaml.Unmarshal(text, &config); err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, err)
	}
	keep := config.PrometheusK8s.RemoteWrite[0].WriteRelabelConfigs[0]
	return keep.SourceLabels, keep.Regex, nil
}
