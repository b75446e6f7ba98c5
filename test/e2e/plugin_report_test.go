package e2e

import (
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

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed/past"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// The figures and findings are tested beside pkg/report.
func TestPluginReportsOnAMonthOfThreeClusters(t *testing.T) {
	t.Parallel()
	p := pluginOf(t, scenario.New(t, scenario.WithProviderStopped()))
	september := []string{
		"report", "--prometheus", past.Serve(t, past.September(3, 30).String()), "--to", "2026-10-01",
		"--price-vcpu-hour", "0.02", "--price-memory-gb-hour", "0.01",
	}

	result := pluginJSON[reportJSON[answersJSON]](p, 1, append(september, "--exit-code")...)
	require.Equal(t, []any{past.Start, 3600.0, 3}, []any{result.From, result.StepSeconds, len(result.Clusters)})
	require.Equal(t, "Likely a cloud outage: 3 clusters had trouble at once", result.Findings[0].Title)

	text := p.run(0, september...).stdout
	require.Contains(t, text, "Scaling down saved 15,744 vCPU-hours, or CHF 945")
	require.NotContains(t, text, "Query:")
	details := p.run(0, append(september, "--details", "--anonymous")...).stdout
	require.Contains(t, details, "Query:")
	require.NotRegexp(t, `heron|ibis|wren|127\.0\.0\.1`, details)

	file := filepath.Join(t.TempDir(), "report.html")
	require.Empty(t, p.run(0, append(september, "--file", file)...).stdout)
	page, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, 3*4, strings.Count(string(page), "<figure"))
}

// pluginHostileName is a label value that would break out of a page, a query or a terminal.
const pluginHostileName = `"}</pre><script>alert(1)</script>\` + "\x1b[2J"

// pluginMinutes is a sample a minute from 2026-09-01 00:00. A negative value is a missing sample.
func pluginMinutes(out *strings.Builder, metric, labels string, values ...float64) {
	for minute, value := range values {
		if value >= 0 {
			stamp := past.Start.Add(time.Duration(minute) * time.Minute)
			fmt.Fprintf(out, "%s{%s} %g %d\n", metric, labels, value, stamp.Unix())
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
	prometheus := past.Serve(t, samples.String())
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
	require.Contains(t, empty, "There is no data of the provider in this range.")
	require.Equal(t, strings.Count(empty, "?"), strings.Count(empty, "  no data\n"), empty)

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
