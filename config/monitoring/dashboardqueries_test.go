package monitoring

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// scraped maps a series to its values, one a minute, in promtool's notation. Panels are read at the tenth minute.
type scraped map[string]string

// healthyAtRest has no series that is absent while there is nothing to report.
var healthyAtRest = scraped{
	`mapi_cloudscale_leader{}`:                                                       "1x10",
	`mapi_cloudscale_build_info{version="v1"}`:                                       "1x10",
	`mapi_cloudscale_objects{kind="Machine"}`:                                        "3x10",
	`mapi_cloudscale_usage:machines:count{}`:                                         "3x10",
	`mapi_cloudscale_inventory_up{}`:                                                 "1x10",
	`mapi_cloudscale_token_healthy{}`:                                                "1x10",
	`mapi_cloudscale_breaker_open{}`:                                                 "0x10",
	`mapi_cloudscale_orphaned_resources{kind="server"}`:                              "0x10",
	`mapi_cloudscale_cloud_requests_total{outcome="ok"}`:                             "0+2x10",
	`mapi_cloudscale_machineset_desired_replicas{machineset="app"}`:                  "3x10",
	`mapi_cloudscale_machineset_ready_replicas{machineset="app"}`:                    "3x10",
	`mapi_cloudscale_machineset_outdated_machines{machineset="app"}`:                 "0x10",
	`mapi_cloudscale_machineset_preflight_passed{machineset="app"}`:                  "1x10",
	`mapi_cloudscale_machine_outcomes_total{machineset="app",outcome="ready"}`:       "3x10",
	`mapi_cloudscale_machine_outcomes_total{machineset="app",outcome="refused"}`:     "0x10",
	`mapi_cloudscale_machine_outcomes_total{machineset="app",outcome="never_ready"}`: "0x10",
	`mapi_cloudscale_remediations_total{machineset="app",result="failed"}`:           "0x10",
}

func (s scraped) with(more ...scraped) scraped {
	all := maps.Clone(s)
	for _, other := range more {
		maps.Copy(all, other)
	}
	return all
}

func (s scraped) labelled(labels string) scraped {
	all := scraped{}
	for series, values := range s {
		all[strings.Replace(series, "{", "{"+labels+",", 1)] = values
	}
	return all
}

// stopped ends every series after the third minute.
func (s scraped) stopped() scraped {
	all := scraped{}
	for series, values := range s {
		all[series] = strings.Replace(values, "x10", "x3 stale", 1)
	}
	return all
}

func firingAlert(labels string) scraped {
	return scraped{`ALERTS{alertname="A",alertstate="firing",service="` + name + `",` + labels + `}`: "1x10"}
}

type panelSample struct {
	Labels string  `json:"labels"`
	Value  float64 `json:"value"`
}

type panelCheck struct {
	Expr    string        `json:"expr"`
	At      string        `json:"eval_time"`
	Samples []panelSample `json:"exp_samples"`
}

func gives(expr string, samples ...panelSample) panelCheck {
	return panelCheck{Expr: strings.ReplaceAll(expr, "$machineset", "app"), At: "10m", Samples: samples}
}

func shows(p boardPanel, value float64) panelCheck {
	return gives(p.expr(p.Queries[0]), panelSample{"{}", value})
}

// showsText checks a singlestat by the text of one of its levels.
func showsText(t *testing.T, p boardPanel, text string) panelCheck {
	t.Helper()
	i := slices.IndexFunc(p.levels(), func(l level) bool { return l.Text == text })
	require.GreaterOrEqual(t, i, 0, "%q never shows %q", p.Title, text)
	return shows(p, p.levels()[i].From)
}

// check has Prometheus' own engine evaluate the checks.
func (s scraped) check(t *testing.T, checks ...panelCheck) {
	t.Helper()
	require.NotEmpty(t, checks)
	type series struct {
		Series string `json:"series"`
		Values string `json:"values"`
	}
	var test struct {
		Input  []series     `json:"input_series"`
		Checks []panelCheck `json:"promql_expr_test"`
	}
	test.Checks = checks
	for name, values := range s {
		test.Input = append(test.Input, series{name, values})
	}
	text, err := yaml.Marshal(map[string][]any{"tests": {test}})
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "test.yaml")
	require.NoError(t, os.WriteFile(file, text, 0o600))
	promtool(t, "test", "rules", file)
}

func TestHealthyClusterFillsEveryOpenPanelAndIsGreen(t *testing.T) {
	boards := allBoards(t, "cluster")
	var checks []panelCheck
	for _, name := range []string{"overview", "machineset", "fleet"} {
		b := boards[name]
		b.Rows = slices.DeleteFunc(b.Rows, func(row boardRow) bool { return row.Folded })
		for _, p := range b.panels() {
			for _, query := range p.Queries {
				checks = append(checks, gives(fmt.Sprintf("group((%s) >= 0)", p.expr(query)), panelSample{"{}", 1}))
			}
			if i := slices.IndexFunc(p.Levels, func(l level) bool { return l.Tone == "good" }); i >= 0 {
				checks = append(checks, shows(*p, p.Levels[i].From))
			}
		}
	}
	healthyAtRest.labelled(`cluster="a"`).check(t, checks...)
}

func TestWithoutDataEveryPanelSaysSo(t *testing.T) {
	var checks []panelCheck
	for _, b := range allBoards(t, "cluster") {
		for _, p := range b.panels() {
			for _, query := range p.Queries {
				if p.Type == statPanel {
					checks = append(checks, shows(*p, noData.From))
				} else {
					checks = append(checks, gives(p.expr(query)))
				}
			}
		}
	}
	scraped{}.check(t, checks...)
}

func TestNothingStaysGreenOnceTheProviderIsGone(t *testing.T) {
	var checks []panelCheck
	for _, b := range allBoards(t, "cluster") {
		for _, p := range b.panels() {
			if p.Title == "Clusters gone quiet, last 24 h" {
				checks = append(checks, shows(*p, 1))
			} else if slices.ContainsFunc(p.Levels, func(l level) bool { return l.Tone == "good" }) {
				checks = append(checks, shows(*p, noData.From))
			}
		}
	}
	healthyAtRest.stopped().check(t, checks...)
	standby := scraped{`mapi_cloudscale_leader{pod="standby"}`: "0x10"}
	healthyAtRest.stopped().with(standby).check(t, checks...)
}

func TestStatusNamesTheWorstThing(t *testing.T) {
	const unready = `mapi_cloudscale_oldest_unready_timestamp_seconds{machineset="app"}`
	warning := firingAlert(`severity="warning"`)
	overview := allBoards(t, "cluster")["overview"]
	for situation, c := range map[string]struct {
		series        scraped
		status, cloud string
	}{
		"a scale-up": {
			scraped{unready: "300x10", `mapi_cloudscale_blocked{reason="queued"}`: "2x10"}, "All well", "Working",
		},
		"an alert for information": {firingAlert(`severity="info"`), "All well", "Working"},
		"someone else's alert": {
			scraped{`ALERTS{alertstate="firing",severity="critical"}`: "1x10"}, "All well", "Working",
		},
		"no rules are loaded": {scraped{`mapi_cloudscale_usage:machines:count{}`: "stale"}, "No data", "Working"},
		"an overdue Node":     {scraped{unready: "-300x10"}, "Take a look", "Working"},
		"a blocked Machine":   {scraped{`mapi_cloudscale_blocked{reason="quota"}`: "1x10"}, "Take a look", "Working"},
		"an orphan": {
			scraped{`mapi_cloudscale_orphaned_resources{kind="server"}`: "1x10"}, "Take a look", "Working",
		},
		"a failed list": {scraped{`mapi_cloudscale_inventory_up{}`: "0x10"}, "Take a look", "Failing"},
		"a freeze":      {scraped{`mapi_cloudscale_cloud_writes_frozen{}`: "1x10"}, "Take a look", "Writes frozen"},
		"a revoked token": {
			warning.with(scraped{`mapi_cloudscale_token_healthy{}`: "0x10"}), "Warning", "Token refused",
		},
		"provider down": {healthyAtRest.stopped().with(warning), "Warning", "No data"},
		"an open breaker": {
			warning.with(firingAlert(`severity="critical"`), scraped{`mapi_cloudscale_breaker_open{}`: "1x10"}),
			"Critical", "Breaker open",
		},
	} {
		t.Run(situation, func(t *testing.T) {
			healthyAtRest.with(c.series).check(t,
				showsText(t, panelOf(t, overview, "Status"), c.status),
				showsText(t, panelOf(t, overview, "Cloud API"), c.cloud))
		})
	}
}

func TestSetDashboardListsWhatHoldsUpItsOwnSet(t *testing.T) {
	p := panelOf(t, allBoards(t, "cluster")["machineset"], "What this set waits for")
	const deleting = `mapi_cloudscale_machine_deletion_timestamp_seconds{machineset="app",blocked_by="drain",`
	healthyAtRest.with(scraped{
		`mapi_cloudscale_blocked{machineset="app",reason="quota"}`:                      "3x10",
		`mapi_cloudscale_blocked{machineset="other",reason="credentials"}`:              "1x10",
		`mapi_cloudscale_machineset_preflight_problems{machineset="app",check="image"}`: "1x10",
		`mapi_cloudscale_rollout_blocked{machineset="app",cause="budget"}`:              "1x10",
		deleting + `machine="a"}`: "60x10",
		deleting + `machine="b"}`: "90x10",
	}).check(t, gives(p.expr(p.Queries[0]),
		panelSample{`{work="Machine",reason="quota"}`, 3}, panelSample{`{work="Deletion",reason="drain"}`, 2},
		panelSample{`{work="Preflight",reason="image"}`, 1}, panelSample{`{work="Rollout",reason="budget"}`, 1},
	))
}

func TestFleetTellsClustersApartAndCountsReplicasOnce(t *testing.T) {
	troubled := healthyAtRest.with(firingAlert(`severity="warning"`), scraped{
		`mapi_cloudscale_machineset_ready_replicas{machineset="app"}`:                "1x10",
		`mapi_cloudscale_machine_outcomes_total{machineset="app",outcome="refused"}`: "0x4 2x5",
	})
	fleet := allBoards(t, "site")["fleet"]
	clusters, alerts := panelOf(t, fleet, "Clusters"), panelOf(t, fleet, "Alerts firing")
	quiet := panelOf(t, fleet, "Clusters gone quiet")
	require.Equal(t, []string{"site"}, clusters.Columns)
	perSite := []panelSample{{`{site="well"}`, 0}, {`{site="ill"}`, 2}}
	healthyAtRest.labelled(`site="well"`).with(
		troubled.labelled(`site="ill",prometheus_replica="0"`), troubled.labelled(`site="ill",prometheus_replica="1"`),
		healthyAtRest.stopped().labelled(`site="quiet"`),
	).check(t,
		shows(panelOf(t, fleet, "Clusters reporting"), 2), shows(panelOf(t, fleet, "Clusters with alerts"), 1),
		gives(quiet.expr(quiet.Queries[0]), panelSample{`{site="quiet"}`, 7 * 60}),
		gives(alerts.expr(alerts.Queries[0]), panelSample{`{site="ill",alertname="A",severity="warning"}`, 1}),
		gives(clusters.expr(clusters.Queries[0]), perSite...), gives(clusters.expr(clusters.Queries[2]), perSite...),
	)
}
