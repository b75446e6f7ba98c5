package e2e

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func requireAnswers(t *testing.T, want string, answers json.RawMessage) {
	t.Helper()
	require.JSONEq(t, want, string(answers))
}

func TestPluginReportsOnAMonthOfThreeClusters(t *testing.T) {
	t.Parallel()
	p := pluginOf(t, scenario.New(t, scenario.WithProviderStopped()))
	var samples strings.Builder
	pluginHistory(&samples)
	prometheus := p.servePast(samples.String())
	september := []string{"report", "--prometheus", prometheus, "--to", "2026-10-01", "--price-vcpu-hour", "0.02", "--price-memory-gb-hour", "0.005"}

	result := pluginJSON[reportJSON[json.RawMessage]](p, 1, append(september, "--exit-code")...)
	require.Equal(t, []any{pluginHistoryStart, 3600.0, 3}, []any{result.From, result.StepSeconds, len(result.Clusters)})
	// 22 weekdays × 8 workers; 500 hours at 48 vCPUs and 220 at 80.
	requireAnswers(t, `{
		"remediations": 6, "shortCircuited": 0, "shortCircuitedHours": 2, "nodesCovered": 6, "healthChecks": 1,
		"silentCleanups": 0, "autoscalerCleanups": 0, "serversMade": 176, "serversRemoved": 176, "autoscalerUps": 176, "autoscalerDowns": 176,
		"failedTries": 30, "failedTriesByCause": {"autoscaler CpuResourceLimit": 30}, "oldDeletions": 0, "oldDeletionShare": 0,
		"machines": 9, "machineSets": 2, "machinesOutsideSets": 0, "machinesByFlavor": {"flex-16-4": 6, "plus-32-8": 3},
		"autoscalers": 1, "unusedAutoscalers": 0,
		"peakVCPUs": 80, "vcpuHoursUsed": 41600, "vcpuHoursSaved": 16000, "memoryGBHoursSaved": 64000, "moneySaved": 640}`, result.Clusters[0].Answers)
	// A clean-up every 6 hours from hour 480 to hour 600.
	requireAnswers(t, `{
		"remediations": 2, "shortCircuited": 0, "shortCircuitedHours": 0, "nodesCovered": 4, "healthChecks": 2,
		"silentCleanups": 21, "autoscalerCleanups": 0, "serversMade": 21, "serversRemoved": 21, "autoscalerUps": 0, "autoscalerDowns": 0,
		"failedTries": 0, "failedTriesByCause": {}, "oldDeletions": 1, "oldDeletionShare": 0.2,
		"machines": 5, "machineSets": 2, "machinesOutsideSets": 1, "machinesByFlavor": {"flex-16-4": 5},
		"autoscalers": 1, "unusedAutoscalers": 1,
		"peakVCPUs": 20, "vcpuHoursUsed": 14400, "vcpuHoursSaved": 0, "memoryGBHoursSaved": 0, "moneySaved": 0}`, result.Clusters[1].Answers)
	// 469 hours with data, 144 of them on three weekends at 8 vCPUs in place of 32.
	requireAnswers(t, `{
		"remediations": null, "shortCircuited": null, "shortCircuitedHours": null, "nodesCovered": null, "healthChecks": 1,
		"silentCleanups": 0, "autoscalerCleanups": null, "serversMade": 18, "serversRemoved": 18, "autoscalerUps": null, "autoscalerDowns": null,
		"failedTries": 12, "failedTriesByCause": {"quota": 12}, "oldDeletions": 0, "oldDeletionShare": 0,
		"machines": 8, "machineSets": 1, "machinesOutsideSets": 0, "machinesByFlavor": {"flex-16-4": 8},
		"autoscalers": 0, "unusedAutoscalers": 0,
		"peakVCPUs": 32, "vcpuHoursUsed": 11552, "vcpuHoursSaved": 3456, "memoryGBHoursSaved": 13824, "moneySaved": 138.24}`, result.Clusters[2].Answers)
	requireAnswers(t, `{
		"remediations": 8, "shortCircuited": 0, "shortCircuitedHours": 2, "nodesCovered": 10, "healthChecks": 4,
		"silentCleanups": 21, "autoscalerCleanups": 0, "serversMade": 215, "serversRemoved": 215, "autoscalerUps": 176, "autoscalerDowns": 176,
		"failedTries": 42, "failedTriesByCause": {"autoscaler CpuResourceLimit": 30, "quota": 12}, "oldDeletions": 1, "oldDeletionShare": 0.045455,
		"machines": 22, "machineSets": 5, "machinesOutsideSets": 1, "machinesByFlavor": {"flex-16-4": 19, "plus-32-8": 3},
		"autoscalers": 2, "unusedAutoscalers": 1,
		"peakVCPUs": 132, "vcpuHoursUsed": 67552, "vcpuHoursSaved": 19456, "memoryGBHoursSaved": 77824, "moneySaved": 778.24}`, result.Fleet)
	require.InDelta(t, 469.0/720, result.Clusters[2].Coverage, 1e-9)

	var findings []string
	for _, finding := range result.Findings {
		findings = append(findings, fmt.Sprintf("%s %v %s", finding.Severity, finding.Clusters, finding.Title))
		for query := range strings.SplitSeq(finding.Query, "\n") {
			answer, err := cluster.Get(t.Context(), prometheus+"/api/v1/query?"+url.Values{"query": {query}, "time": {finding.QueryTime.Format(time.RFC3339)}}.Encode())
			require.NoError(t, err, query)
			require.Contains(t, answer, `"value":[`, "the answer to %s", query)
		}
	}
	// Heron's 40 errors in hour 222 were its own, and are no outage.
	require.Equal(t, []string{
		"critical [heron-prod ibis-stage wren-dev] Likely a cloud outage: 3 clusters had trouble at once",
		"warning [heron-prod] The autoscaler's CPU limit blocks scaling",
		"warning [ibis-stage] Health check ceph-check covers nothing",
		"warning [ibis-stage] MachineSet gpu-batch keeps failing silently",
		"warning [ibis-stage] The autoscaler is idle",
		"warning [ibis-stage] Deletions are stuck",
		"warning [wren-dev] The cloud's quota blocks scaling",
		"info [heron-prod] Scaling down saved 16,000 vCPU-hours, or CHF 640.00",
		"info [wren-dev] Scaling down saved 3,456 vCPU-hours, or CHF 138.24",
	}, findings)
	require.Contains(t, result.Findings[0].Evidence, "Between 17 Sep 2026 15:00 and 17 Sep 2026 17:00, heron-prod had 4 remediations and 500 cloud errors; "+
		"ibis-stage had 2 remediations and 150 cloud errors; wren-dev had 60 cloud errors.")

	text := p.run(0, september...).stdout
	require.Regexp(t, `How many remediations\?\n +Fleet +8 \(data from 2 of 3 clusters\)\n +heron-prod +6\n +ibis-stage +2\n +wren-dev +no data\n`, text)
	require.Contains(t, text, "wren-dev: there is data for 65.1% of the range")
	require.NoError(t, os.WriteFile(filepath.Join(t.ArtifactDir(), "report.txt"), []byte(text), 0o600))

	file := filepath.Join(t.ArtifactDir(), "report.html")
	require.Empty(t, p.run(0, append(september, "--file", file)...).stdout)
	page, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, 3*4, strings.Count(string(page), "<figure"))
	require.Contains(t, string(page), `<b class="none">no data</b>`)
	require.NotRegexp(t, `(?i)<script|<link|\b(src|href)=|https?://|@import|NaN|ZgotmplZ`, string(page))

	for _, format := range []string{"json", "html"} {
		anonymous := p.run(0, append(september, "--anonymous", "-o", format)...).stdout
		require.Contains(t, anonymous, "MachineSet set-1 keeps failing silently")
		require.NotRegexp(t, `heron|ibis|wren|shop-|routers|stage-|gpu-batch|ceph|builders|openshift-machine-api|127\.0\.0\.1|10\.0\.0\.`, anonymous)
	}
}

// pluginHostileName is a label value that would break out of a page, a query or a terminal.
const pluginHostileName = `"}</pre><script>alert(1)</script>\` + "\x1b[2J"

// pluginMinutes is a sample a minute from 2026-09-01 00:00. A negative value is a missing sample.
func pluginMinutes(out *strings.Builder, metric, labels string, values ...float64) {
	for minute, value := range values {
		if value >= 0 {
			fmt.Fprintf(out, "%s{%s} %g %d\n", metric, labels, value, pluginHistoryStart.Add(time.Duration(minute)*time.Minute).Unix())
		}
	}
}

// pluginAwkwardCounters returns ten minutes of clusters, and how many servers each made.
func pluginAwkwardCounters(out *strings.Builder) map[string]float64 {
	const none = -1
	throughout := slices.Repeat([]float64{1}, 11)
	made := map[string]float64{}
	add := func(name, further string, want float64, scraped []float64, counter ...float64) {
		labels := `site="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(name) + `",instance="a"` + further
		pluginMinutes(out, "mapi_cloudscale_build_info", labels, scraped...)
		pluginMinutes(out, "mapi_cloudscale_scale_events_total", labels+`,direction="up"`, counter...)
		made[name] = want
	}
	add("reset-within-a-step", "", 2+9+1, throughout, 5, 6, 7, 0, 4, 9, 9, 9, 9, 9, 10)
	add("reset-between-steps", "", 1+8, throughout, 5, 5, 5, 5, 5, 6, 2, 7, 8, 8, 8)
	add("born-above-zero", "", 4, throughout, none, none, 3, 3, 3, 3, 4, 4, 4, 4, 4)
	add("gone-and-back", "", 7, throughout, 5, none, none, none, none, none, 6, 7, 7, 7, 7)
	add("data-begins-late", "", 3, []float64{none, none, 1, 1, 1, 1, 1, 1, 1, 1, 1}, none, none, 500, 501, 501, 502, 502, 502, 502, 502, 503)
	add("born-in-the-first-step", "", 3, []float64{none, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, none, none, none, 2, 2, 2, 3, 3, 3, 3, 3)
	add("two-replicas", `,prometheus_replica="0"`, 2, throughout, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3)
	add("two-replicas", `,prometheus_replica="1"`, 2, throughout, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3)
	add(pluginHostileName, "", 3, throughout, 1, 2, 0, 1, 1, 1, 1, 1, 1, 1, 2)
	return made
}

func TestPluginReportOnAwkwardDataAndEndpoints(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	p := pluginOf(t, s)
	var samples strings.Builder
	want := pluginAwkwardCounters(&samples)
	check := `site="checks",name="<img src=x onerror=alert(1)>"`
	pluginMinutes(&samples, "mapi_machinehealthcheck_nodes_covered", check, slices.Repeat([]float64{3}, 11)...)
	pluginMinutes(&samples, "mapi_machinehealthcheck_short_circuit", check, slices.Repeat([]float64{1}, 11)...)
	prometheus := p.servePast(samples.String())
	over := func(further ...string) []string {
		return append([]string{"report", "--cluster-label=site", "--from=2026-09-01T02:00:00+02:00", "--to=2026-09-01 00:10", "--step=5m"}, further...)
	}

	got := map[string]float64{}
	for _, c := range pluginJSON[reportJSON[answersJSON]](p, 0, over("--prometheus", prometheus)...).Clusters {
		if c.Answers.ServersMade != nil {
			got[c.Name] = *c.Answers.ServersMade
		}
	}
	require.Equal(t, want, got)

	page := p.run(0, over("--prometheus", prometheus, "-o", "html")...).stdout
	require.NotRegexp(t, `<script|<img`, page)
	require.Contains(t, html.UnescapeString(page), "Health check <img src=x onerror=alert(1)> has stopped remediating")
	require.Contains(t, html.UnescapeString(page), pluginHostileName)
	require.NotContains(t, p.run(0, over("--prometheus", prometheus)...).stdout, "\x1b")

	empty := p.run(2, "report", "--prometheus", "lab="+prometheus, "--to", "2020-01-01", "--since", "1h", "--exit-code").stdout
	require.Equal(t, 10, strings.Count(empty, "lab   no data\n"), empty)

	// A second endpoint wants a token, and is the same Prometheus.
	target, err := url.Parse(prometheus)
	require.NoError(t, err)
	guarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+s.Token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer guarded.Close()
	withPassword := strings.Replace(guarded.URL, "://", "://user:"+s.BannerMarker+"@", 1)
	partial := pluginJSON[reportJSON[answersJSON]](
		p,
		2,
		over("--prometheus", prometheus, "--prometheus", "second="+withPassword)...)
	require.Len(t, partial.Clusters, len(want)+1)
	require.Regexp(t, `^second: .*access was refused \(401\)`, partial.Unread[0])
	require.NotContains(
		t,
		p.run(2, over("--prometheus", prometheus, "--prometheus", "second="+guarded.URL, "--anonymous")...).stdout,
		"127.0.0.1",
	)
	both := pluginJSON[reportJSON[answersJSON]](
		p,
		0,
		over(
			"--prometheus",
			prometheus,
			"--prometheus",
			"second="+guarded.URL,
			"--prometheus-token-file",
			"second="+p.file("token", s.Token+"\r\n"),
		)...)
	require.NotNil(t, both.Fleet.ServersMade)
	require.Equal(t, partial.Fleet.ServersMade, both.Fleet.ServersMade, "a cluster in two endpoints counts once")

	for cause, args := range map[string][]string{
		"is not a time such as":      {"--from", "01/02/2026"},
		"is not a duration":          {"--since", "30"},
		"the range is empty":         {"--from", "2026-02-01", "--to", "2026-01-01"},
		"limit of 3 years":           {"--since", "10y"},
		"at most 10000 steps":        {"--step", "1s"},
		"is not the name of a label": {"--cluster-label", "a) or (b"},
		"a price must be":            {"--price-vcpu-hour", "NaN"},
		"is not of the form":         {"--prometheus", "localhost:9090"},
	} {
		require.Contains(t, p.run(2, append([]string{"report", "--prometheus", prometheus}, args...)...).stderr, cause)
	}
}
