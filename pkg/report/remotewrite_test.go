package report

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed/past"
)

const ourService = "machine-api-provider-cloudscale"

// keptBy returns whether a shipped remote-write list keeps a series of that name and service.
func keptBy(t *testing.T, file string) func(name, service string) bool {
	t.Helper()
	var config struct {
		PrometheusK8s struct {
			RemoteWrite []struct {
				WriteRelabelConfigs []struct {
					Action, Regex string
					SourceLabels  []string
				}
			}
		}
	}
	text, err := os.ReadFile("../../config/monitoring/" + file)
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &config))
	keep := config.PrometheusK8s.RemoteWrite[0].WriteRelabelConfigs[0]
	require.Equal(t, "keep", keep.Action)
	// Prometheus joins the source labels with semicolons, and anchors the pattern.
	pattern := regexp.MustCompile("^(?s:" + keep.Regex + ")$")
	return func(name, service string) bool {
		values := strings.NewReplacer("__name__", name, "service", service)
		return pattern.MatchString(values.Replace(strings.Join(keep.SourceLabels, ";")))
	}
}

func sent(h *past.History, kept func(name, service string) bool) *past.History {
	serviceLabel := regexp.MustCompile(`service="([^"]*)"`)
	remote := &past.History{Skipped: h.Skipped, Hours: h.Hours}
	verdicts := map[string]bool{}
	for line := range strings.Lines(h.String()) {
		series, _, _ := strings.Cut(line, " ")
		if _, known := verdicts[series]; !known {
			name, _, _ := strings.Cut(series, "{")
			verdicts[series] = kept(name, append(serviceLabel.FindStringSubmatch(series), "", "")[1])
		}
		if verdicts[series] {
			remote.WriteString(line)
		}
	}
	return remote
}

func TestTheReportNeedsNothingOutsideTheFleetsRemoteWrite(t *testing.T) {
	t.Parallel()
	kept, h := keptBy(t, "remote-write-fleet.yaml"), past.September(5, 14)
	local := build(t, serve(t, h))

	metric := regexp.MustCompile(`\b(mapi_|cluster_autoscaler_|ALERTS)[\w:]*`)
	names := metric.FindAllString(strings.Join(local.Queries, " "), -1)
	require.Contains(t, names, "mapi_cloudscale_usage:remediations:sum")
	for _, name := range append(names, "mapi_cloudscale:old_deletions:ratio") {
		assert.True(t, kept(name, ourService), name)
	}
	assert.False(t, kept("ALERTS", "another"))
	assert.False(t, kept("mapi_cloudscale_machine_drift", ourService), "it names Machines")
	assert.False(t, kept("go_goroutines", ourService))

	remote := build(t, serve(t, sent(h, kept)))
	assert.Equal(t, local.Fleet.AlertEpisodes-1, remote.Fleet.AlertEpisodes, "one alert lacks the label service")
	remote.Alerts, remote.Fleet.AlertEpisodes = local.Alerts, local.Fleet.AlertEpisodes
	remote.Clusters[1].Answers.AlertEpisodes++
	assert.JSONEq(t, toJSON(t, local), toJSON(t, remote))
}

func TestTheUsageSeriesAloneGiveAReportThatSaysWhatItCannotTell(t *testing.T) {
	t.Parallel()
	h := &past.History{Hours: 48}
	// The controller misses its scrapes in hours 10 and 11, loses a health check in hour 20, and restarts in hour 30.
	remediated := past.During(0, 9).Times(40).Plus(past.During(12, 14).Times(40)).Plus(past.During(15, 19).Times(42)).
		Plus(past.During(20, 29).Times(30)).Plus(past.During(35, 48).Times(4))
	past.Cluster{History: h, Name: "busy"}.Usage(past.Usage{
		Machines: past.Always(9), Sets: past.Always(2), MachineAutoscalers: past.Always(1),
		HealthChecks: past.Always(2), Covered: past.Always(6), Remediations: remediated,
		ScaleUps: past.During(5, 48).Times(3).Plus(past.Always(100)), ScaleDowns: past.During(9, 48),
	})
	past.Cluster{History: h, Name: "idle"}.Usage(past.Usage{
		Machines: past.Always(3), MachineAutoscalers: past.Always(1), HealthChecks: past.Always(2),
		Remediations: past.During(35, 48).Times(3),
	})
	past.Cluster{History: h, Name: "unguarded"}.Usage(past.Usage{Machines: past.Always(2)})
	r := build(t, serve(t, sent(h, keptBy(t, "remote-write.yaml"))))

	busy := r.Clusters[0]
	a := busy.Answers
	assert.Equal(t, []any{true, 1.0}, []any{busy.UsageOnly, busy.Coverage})
	assert.Equal(t, []Figure{9, 2, 2, 6, 2 + 4, 3, 1, 0}, []Figure{
		a.Machines, a.MachineSets, a.HealthChecks, a.NodesCovered, a.Remediations, a.AutoscalerUps, a.AutoscalerDowns,
		a.UnusedAutoscalers,
	})
	for name, figure := range map[string]Figure{
		"short circuits": a.ShortCircuited, "clean-ups": a.SilentCleanups, "the autoscaler's": a.AutoscalerCleanups,
		"failures": a.FailedTries, "deletions": a.OldDeletions, "outside sets": a.MachinesOutsideSets,
		"savings": r.Fleet.VCPUHoursSaved, "alerts": a.AlertEpisodes, "outcomes": a.decided(),
	} {
		assert.False(t, figure.Known(), name)
	}
	assert.Equal(t, []string{
		"warning [busy idle] 2 clusters remediated many Nodes at once",
		"info [idle] The autoscaler is idle, or is not scraped",
		"info [unguarded] No health check replaces failed Nodes",
	}, titles(r.Findings))
	require.Len(t, r.Caveats, 1)
	assert.Contains(t, r.Caveats[0], "busy, idle, unguarded: only the eight usage series were found. They cannot tell")
	assert.Regexp(t, `How many scale events\? +autoscaler: 3 up, 1 down`, rendered(t, r.WriteText))
}
