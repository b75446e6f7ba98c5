package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/config/monitoring"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/companions"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/preflight"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/report"
)

func useMetrics() {
	equal(slices.ContainsFunc(metrics.Definitions(), func(d metrics.Definition) bool {
		return d.Name == "mapi_cloudscale_machines" && d.Type == metrics.Gauge && d.Family.Gate == "MachineMetrics"
	}), true)
	equal(metrics.Gates{"PoolMetrics": false, "Misspelt": true}.Unknown(), []string{"Misspelt"})

	registry := prometheus.NewRegistry()
	recorder := metrics.NewRecorder(registry, nil)
	recorder.CloudRequest(cloud.Request{Route: "GET /v1/servers", Status: http.StatusOK, Outcome: cloud.OutcomeOK})
	recorder.PoolMemberAdded()
	recorder.RolloutStepped(types.NamespacedName{Namespace: "machines", Name: "app"}, metrics.StepReplaced)
	recorder.WatchRollouts(func() []metrics.Rollout { return []metrics.Rollout{{State: metrics.RolloutPaused}} })
	recorder.WatchDrift(func() []metrics.SetDrift { return []metrics.SetDrift{{Namespace: "machines", Set: "app"}} })
	recorder.WatchHostExporters(func() []metrics.HostExporter { return nil })
	recorder.WatchPreflight(func() []preflight.Result { return []preflight.Result{{Findings: nil}} })
	equal(total(registry, "mapi_cloudscale_cloud_requests_total"), 1)
	equal(total(registry, "mapi_cloudscale_pool_member_changes_total"), 1)
	equal(total(registry, "mapi_cloudscale_rollout_steps_total"), 1)

	registry = prometheus.NewRegistry()
	check(registry.Register(metrics.NewCompanions(nil, "machines", func(context.Context) (companions.Health, bool) {
		return companions.Health{Applied: true, Available: true}, true
	})))
	equal(total(registry, "mapi_cloudscale_companions_healthy"), 2)
}

func total(registry *prometheus.Registry, name string) (sum float64) {
	for _, family := range must(registry.Gather()) {
		for _, series := range family.GetMetric() {
			if family.GetName() == name {
				sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
			}
		}
	}
	return sum
}

func useMonitoring() {
	selected := monitoring.Select(must(monitoring.Groups()), func(group monitoring.Group, rule monitoring.Rule) bool {
		return group.Area != monitoring.StockArea && rule.Alert == "CloudscaleProviderDown"
	})
	equal(len(selected), 1)
	equal(must(monitoring.Rows())[0].Panels[0].Title != "", true)
	equal(len(must(monitoring.Generated())) > 0, true)
}

func useReport(ctx context.Context) {
	empty := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, `{"status": "success", "data": {"resultType": "matrix", "result": []}}`)
	}))
	defer empty.Close()
	end := time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC)
	result := must(report.Build(ctx, report.Options{
		Sources: []report.Source{{Name: "lab", URL: empty.URL}}, From: end.Add(-time.Hour), To: end,
		Prices: report.Prices{VCPUHour: 0.02, Currency: "CHF"},
	}))
	equal(result.Clusters[0].Name, "lab")
	equal(result.Fleet.ServersMade.Known(), false)
	equal(report.Figure(1234).String(), "1,234")
	var text, page strings.Builder
	check(result.WriteText(&text))
	check(result.WriteHTML(&page))
	equal(strings.Contains(text.String(), "lab") && strings.Contains(page.String(), "lab"), true)
}
