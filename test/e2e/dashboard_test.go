package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/prometheus"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestQuestionsAndDashboardHaveAnswersFromARealFleet(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithMonitoring())
	m := s.MonitorWith(prometheus.Options{HealthChecks: true, FullWindows: true})
	m.WaitValue("mapi_cloudscale_leader", 1) // A rate needs a sample from before the steps.

	s.NewMachineSet("app", 2)
	held := s.NewMachine("held", scenario.Label(scenario.MachineSetLabel, "adopted"), scenario.PreTerminateHooks("backup"))
	victim := s.WaitRunning("app", 2)[0]
	s.WaitPhase(held, scenario.Running)
	s.DeleteMachine(held)
	s.NewHealthCheck("app", intstr.FromInt32(1))
	s.Project.SetStatus(s.Server(victim).UUID, cloudsim.StatusStopped)
	s.WaitGone(victim)
	s.WaitRunning("app", 2)
	s.NewMachineSet("broken", 2, scenario.Unset("image"))
	s.WaitMachines("broken", 2, scenario.Failed)
	s.Scale("broken", 1)

	m.WaitData("mapi_cloudscale:remediations:increase1h >= 1") // Upstream may count one deletion twice.
	m.WaitValue("mapi_cloudscale:remediation_short_circuited:max", 0)
	m.WaitValue("mapi_cloudscale:nodes_covered:max", 2)
	m.WaitValue(`mapi_cloudscale:silent_cleanups:increase1h{machineset="broken"}`, 1)
	m.WaitValue(`mapi_cloudscale:scale_events:increase1h{machineset="app", direction="up"}`, 3)
	m.WaitValue(`mapi_cloudscale:scale_events:increase1h{machineset="app", direction="down"}`, 1)
	m.WaitData(`mapi_cloudscale:scale_failures:increase1h{machineset="broken", reason="invalid_spec"} >= 2`)
	m.WaitValue("mapi_cloudscale:old_deletions:ratio", 0)
	m.WaitValue(`mapi_cloudscale:machinesets_by_flavor:count{flavor="flex-16-4"}`, 2)
	m.WaitValue("mapi_cloudscale:machines_by_set:sum", 4)
	m.WaitValue("mapi_cloudscale:machines_outside_sets:sum", 1)
	m.WaitValue("mapi_cloudscale:autoscaler_unused:bool", 0)
	m.WaitPanels("overview", "scaling", "health", "cloud", "inventory")
	for _, dashboard := range []string{"dashboard", "machineset", "fleet"} {
		for _, query := range openQueries(t, dashboard) {
			// A tile says "No data" with -1.
			m.WaitData("(" + strings.ReplaceAll(query, "$machineset", "app") + ") >= 0")
		}
	}

	const usage = `{__name__=~"mapi_cloudscale_usage:.*"}`
	m.WaitValue("count("+usage+")", 8)
	samples, err := m.Query(s.Ctx, "last_over_time("+usage+"[1h])")
	require.NoError(t, err)
	assert.Len(t, samples, 8)
	for _, sample := range samples {
		assert.Equal(t, cluster.Labels{"__name__": sample.Name}, sample.Labels)
	}

	external, err := os.ReadFile("../../config/monitoring/external-metrics.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(external)) {
		if strings.HasPrefix(line, "mapi_") {
			m.WaitData(strings.TrimSpace(line))
		}
	}
	s.Eventually("every rule to evaluate", func() error {
		rules, err := cluster.Get(s.Ctx, m.URL+"/api/v1/rules")
		if _, failure, failed := strings.Cut(rules, `"lastError":`); failed {
			return fmt.Errorf("%.500s", failure)
		}
		return err
	})
}

// openQueries returns the queries of a shipped dashboard, but for those in folded rows, which Grafana nests.
func openQueries(t *testing.T, name string) (queries []string) {
	t.Helper()
	text, err := os.ReadFile("../../config/monitoring/components/grafana/" + name + ".json")
	require.NoError(t, err)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal(text, &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	require.NotEmpty(t, queries)
	return queries
}
