package report

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed/past"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// serve returns the options for a report on all of a history.
func serve(t *testing.T, h *past.History) Options {
	t.Helper()
	return Options{
		Sources: []Source{{Name: "thanos-zrh", URL: past.Serve(t, h.String())}},
		From:    h.Begin(), To: h.End(), Step: time.Hour,
	}
}

// build also checks that the query of every finding has a result.
func build(t *testing.T, options Options) *Report {
	t.Helper()
	r, err := Build(t.Context(), options)
	require.NoError(t, err)
	for _, finding := range r.Findings {
		for query := range strings.SplitSeq(finding.Query, "\n") {
			values := url.Values{"query": {query}, "time": {finding.QueryTime.Format(time.RFC3339)}}
			answer, err := cluster.Get(t.Context(), options.Sources[0].URL+"/api/v1/query?"+values.Encode())
			require.NoError(t, err, query)
			assert.Contains(t, answer, `"value":[`, "the answer to %s", query)
		}
	}
	return r
}

func rendered(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, write(&out))
	return out.String()
}

func toJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func titles(findings []Finding) []string {
	var titles []string
	for _, finding := range findings {
		titles = append(titles, fmt.Sprintf("%s %v %s", finding.Severity, finding.Clusters, finding.Title))
	}
	return titles
}

func TestAMonthOfFiveClusters(t *testing.T) {
	t.Parallel()
	options := serve(t, past.September(5, 30))
	r := build(t, options)

	// Heron's 40 errors in hour 222 were its own, and are no outage.
	assert.Equal(t, []string{
		"critical [heron-prod ibis-stage tern-data wren-dev] Likely a cloud outage: 4 clusters had trouble at once",
		"warning [tern-data] CloudscaleMachineSetDegraded is firing",
		"warning [tern-data] MachineSet ingest makes Nodes that are never Ready",
		"warning [ibis-stage] MachineSet gpu-batch keeps failing silently",
		"warning [wren-dev] The cloud's quota blocks scaling",
		"warning [heron-prod] The autoscaler's CPU limit blocks scaling",
		"warning [ibis-stage] Health check ceph-check covers nothing",
		"warning [ibis-stage] The autoscaler is idle",
		"warning [ibis-stage] Deletions are stuck",
		"warning [tern-data] Servers that do no work are being billed",
		"info [heron-prod] Scaling down saved 15,744 vCPU-hours, or CHF 630",
	}, titles(r.Findings))
	assert.Contains(t, r.Findings[0].Evidence, "Between 17 Sep 2026 15:00 and 17 Sep 2026 17:00, "+
		"heron-prod had 500 cloud errors and 4 remediations; ibis-stage had 150 cloud errors and 2 remediations;")
	assert.Equal(t, "They cost CHF 3.84 a day (orphaned server), CHF 38.40 so far.", r.Findings[9].Evidence)

	// 22 weekdays × 8 workers, 6 remediations and 3 routers. It had 6 workers for 500 hours, of which the first
	// 8 came before any peak, and 14 for 220.
	heron := r.Clusters[0].Answers
	heron.ReadyWithinSeconds, heron.MedianSecondsToReady, heron.P90SecondsToReady = nil, 0, 0
	assert.JSONEq(t, `{
		"remediations": 6, "shortCircuited": 0, "shortCircuitedHours": 2, "nodesCovered": 6, "healthChecks": 2,
		"silentCleanups": 0, "autoscalerCleanups": 0, "serversMade": 185, "serversRemoved": 185,
		"autoscalerUps": 176, "autoscalerDowns": 176, "autoscalers": 1, "unusedAutoscalers": 0,
		"failedTries": 30, "failedTriesByCause": {"autoscaler CpuResourceLimit": 30},
		"oldDeletions": 0, "oldDeletionShare": 0, "machineSetsCreated": 2, "machineSetsDeleted": 1,
		"machines": 9, "machineSets": 2, "machinesOutsideSets": 0, "machinesByFlavor": {"flex-16-4": 6, "plus-32-8": 3},
		"peakVCPUs": 80, "vcpuHoursUsed": 41600, "vcpuHoursSaved": 15744, "memoryGBHoursSaved": 62976,
		"moneySaved": null, "saved": {"CHF": 629.76}, "spent": {"CHF": 2052.8},
		"remediationsByResult": {"recovered": 6}, "machinesByOutcome": {"ready": 185},
		"removalsByReason": {"autoscaler": 176, "remediation": 6, "rollout": 3}, "alertEpisodes": 3,
		"readyWithinSeconds": null, "medianSecondsToReady": 0, "p90SecondsToReady": 0}`, toJSON(t, heron))
	// 469 hours with data, 144 of them on three weekends at 8 vCPUs in place of 32.
	assert.JSONEq(t, `{
		"remediations": null, "shortCircuited": null, "shortCircuitedHours": null, "nodesCovered": null,
		"healthChecks": 1, "silentCleanups": 0, "autoscalerCleanups": null, "serversMade": 18, "serversRemoved": 18,
		"autoscalerUps": null, "autoscalerDowns": null, "autoscalers": 0, "unusedAutoscalers": 0,
		"failedTries": 12, "failedTriesByCause": {"quota": 12},
		"oldDeletions": 0, "oldDeletionShare": 0, "machineSetsCreated": null, "machineSetsDeleted": null,
		"machines": 8, "machineSets": 1, "machinesOutsideSets": 0, "machinesByFlavor": {"flex-16-4": 8},
		"peakVCPUs": 32, "vcpuHoursUsed": 11552, "vcpuHoursSaved": 0, "memoryGBHoursSaved": 0, "moneySaved": null,
		"remediationsByResult": null, "machinesByOutcome": null, "removalsByReason": null, "alertEpisodes": null,
		"readyWithinSeconds": null, "medianSecondsToReady": null, "p90SecondsToReady": null}`,
		toJSON(t, r.Clusters[4].Answers))
	assert.InDelta(t, 469.0/720, r.Clusters[4].Coverage, 1e-9)

	// Ibis cleaned up every 6 hours from hour 480 to hour 600, across a move of its provider.
	fleet := r.Fleet
	assert.Equal(t, []Figure{21, 33, 31, 1, 1}, []Figure{
		fleet.SilentCleanups, fleet.Remediations, fleet.Machines, fleet.MachinesOutsideSets, fleet.UnusedAutoscalers,
	})
	assert.Equal(t, map[string]Figure{"ready": 191, "never_ready": 24}, fleet.MachinesByOutcome)
	assert.InDelta(t, 1.0/31, float64(fleet.OldDeletionShare), 1e-9)
	assert.JSONEq(t, `[{"CHF": 2744}, {"CHF": 38.4}]`, toJSON(t, []any{fleet.Spent, fleet.Wasted}))
	assert.JSONEq(t, `{"cluster": "heron-prod", "namespace": "openshift-machine-api", "machineSet": "routers",
		"currency": "CHF", "amount": 1080}`, toJSON(t, r.Costs[0]))

	assert.JSONEq(t, `[
		{"name": "CloudscaleMachineSetDegraded", "severity": "warning", "clusters": ["tern-data"], "firing": true,
			"episodes": 1, "hours": 12, "beganWith": [
				{"event": "remediations", "episodes": 1}, {"event": "scale-ups", "episodes": 1}]},
		{"name": "CloudscaleAPIFailing", "severity": "warning", "clusters": ["heron-prod", "ibis-stage"],
			"firing": false, "episodes": 3, "hours": 4, "beganWith": [
				{"event": "cloud errors", "episodes": 3}, {"event": "remediations", "episodes": 2}]},
		{"name": "CloudscaleDeletionStuck", "severity": "warning", "clusters": ["heron-prod"], "firing": false,
			"episodes": 1, "hours": 3, "beganWith": [{"event": "a rollout", "episodes": 1}]}]`, toJSON(t, r.Alerts))

	text := rendered(t, r.WriteDetailedText)
	assert.Regexp(t,
		`How many remediations\? +33 \[4/5\]\n +tern-data +24\n +heron-prod +6\n`, text)
	assert.Contains(t, text, "wren-dev: there is data for 65.1% of the range")

	options.Prices = Prices{VCPUHour: 0.01, MemoryGBHour: 0.005, Currency: "EUR"}
	options.Anonymous = true
	r = build(t, options)
	assert.JSONEq(t, `[472.32, {"EUR": 472.32}]`, toJSON(t, []any{r.Fleet.MoneySaved, r.Fleet.Saved}))
	for _, output := range []string{toJSON(t, r), rendered(t, r.WriteHTML), rendered(t, r.WriteDetailedText)} {
		assert.Contains(t, output, "MachineSet set-1 keeps failing silently")
		assert.NotRegexp(t, `heron|ibis|wren|tern-|lark|shop-|routers|stage-|gpu-batch|ceph|builders|ingest|`+
			`openshift-machine-api|thanos-zrh|127\.0\.0\.1|10\.0\.0\.`, output)
	}
	assert.Len(t, r.Findings, 11, "the names change no finding")
}

func TestTroubleComesFirstAndTheReportFitsAnyFleet(t *testing.T) {
	t.Parallel()
	for clusters, days := range map[int]int{1: 30, 7: 30, 30: 14} {
		t.Run(fmt.Sprint(clusters), func(t *testing.T) {
			t.Parallel()
			r := build(t, serve(t, past.September(clusters, days)))
			text, page, details := rendered(t, r.WriteText), rendered(t, r.WriteHTML), rendered(t, r.WriteDetailedText)
			for ending, content := range map[string]string{".txt": text, ".html": page, "-details.txt": details} {
				name := fmt.Sprint("report-", clusters, ending)
				require.NoError(t, os.WriteFile(filepath.Join(t.ArtifactDir(), name), []byte(content), 0o600))
			}

			lines := strings.Split(text, "\n")
			assert.Contains(t, lines[:6], "TROUBLE")
			assert.Less(t, len(lines), 140+clusters)
			for _, line := range lines {
				assert.LessOrEqual(t, utf8.RuneCountInString(line), textWidth, line)
			}
			assert.NotContains(t, text, "Query:")
			assert.GreaterOrEqual(t, strings.Count(details, "Query:"), len(r.Findings))

			assert.Less(t, strings.Index(page, `<article class="topic`), strings.Index(page, `<dl class="tiles"`))
			assert.Equal(t, strings.Count(page, "</summary><pre>"), strings.Count(page, "<pre>"), "queries are folded")
			assert.LessOrEqual(t, strings.Count(page, `<th scope="col"`), 17, "clusters are rows")
			assert.Equal(t, 4*clusters, strings.Count(page, "<figure"))
			assert.NotRegexp(t, `(?i)<script|<link|\b(src|href)=|https?://|@import|NaN|ZgotmplZ`, page)
			for _, finding := range r.Findings {
				assert.Contains(t, html.UnescapeString(page), finding.Evidence)
			}
		})
	}
}
