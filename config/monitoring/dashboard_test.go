package monitoring

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func allBoards(t *testing.T, clusterLabel string) map[string]board {
	t.Helper()
	boards, err := readBoards(clusterLabel)
	require.NoError(t, err)
	byName := map[string]board{}
	for _, b := range boards {
		byName[b.name] = b
	}
	require.Len(t, byName, 4)
	return byName
}

func panelOf(t *testing.T, b board, title string) boardPanel {
	t.Helper()
	i := slices.IndexFunc(b.panels(), func(p *boardPanel) bool { return p.Title == title })
	require.GreaterOrEqual(t, i, 0, "%s has no panel %q", b.name, title)
	return *b.panels()[i]
}

func TestEveryPanelIsOneThatAllFormatsCanDraw(t *testing.T) {
	for _, b := range allBoards(t, "cluster") {
		assert.LessOrEqual(t, len(b.id()), 40, "Grafana refuses a longer UID")
		for _, row := range b.Rows {
			assert.False(t, row.Folded && row.Title == "", "%s has a row that cannot be opened", b.name)
		}
		for _, p := range b.panels() {
			t.Run(b.name+"/"+p.Title, func(t *testing.T) { checkPanel(t, *p) })
		}
	}
}

func checkPanel(t *testing.T, p boardPanel) {
	assert.NotEmpty(t, p.Title)
	assert.Contains(t, []string{graphPanel, statPanel, tablePanel}, p.Type)
	assert.Contains(t, []string{"short", "s", "bytes", "percentunit"}, p.unit())
	assert.True(t, p.Span >= 1 && p.Span <= 12, "span")
	assert.True(t, len(p.Queries) == 1 || p.Type != statPanel && len(p.Queries) > 1, "number of queries")
	assert.Equal(t, p.Type == tablePanel, len(p.Columns) > 0, "only a table has columns")
	assert.Equal(t, p.Type == tablePanel && len(p.Queries) == 1, p.Value != "", "heading of the value")
	assert.True(t, p.Type == statPanel || len(p.Levels) == 0, "only a singlestat has levels")
	assert.Zero(t, p.levels()[1].From, "the first level")
	assert.True(t, slices.IsSortedFunc(p.levels(), func(a, b level) int { return cmp.Compare(a.From, b.From) }))
	assert.True(t, len(p.Tones) == 0 || p.Type == graphPanel && len(p.Tones) == len(p.Queries), "a tone for each query")
	assert.Subset(t, slices.Collect(maps.Keys(tones)), p.Tones)
	for _, l := range p.levels() {
		assert.Contains(t, tones, l.Tone)
	}
}

func TestOverviewAndSetFitOneScreen(t *testing.T) {
	for _, name := range []string{"overview", "machineset"} {
		lines := 0
		for _, row := range allBoards(t, "cluster")[name].Rows {
			if !row.Folded {
				_, lines = row.layout(lines)
			}
		}
		assert.LessOrEqual(t, lines, 20, "%s: 20 lines are 800 pixels", name)
	}
}

func TestMoneyIsOnlyInFoldedRows(t *testing.T) {
	for _, b := range allBoards(t, "cluster") {
		b.Rows = slices.DeleteFunc(b.Rows, func(row boardRow) bool { return row.Folded })
		for _, p := range b.panels() {
			for _, query := range p.Queries {
				assert.NotContains(t, query.Expr, "cost_per_hour", "without prices, %q would be empty", p.Title)
			}
		}
	}
}

func TestEveryFormatHasEveryQuery(t *testing.T) {
	files, err := dashboardFiles("cluster")
	require.NoError(t, err)
	for name, b := range allBoards(t, "cluster") {
		file := strings.Replace(name, "overview", "dashboard", 1)
		var console corev1.ConfigMap
		require.NoError(t, yaml.Unmarshal(files["components/console/"+file+".yaml"], &console))
		require.Len(t, console.Data, 1, "the console reads one key")
		assert.NotContains(t, console.Data[b.id()+".json"], "datasource", "the console would look for a plugin")
		resource, err := yaml.YAMLToJSON(files["components/perses/"+file+".yaml"])
		require.NoError(t, err)

		var want []string
		for _, p := range b.panels() {
			for _, query := range p.Queries {
				want = append(want, p.expr(query))
			}
		}
		for _, text := range []string{
			console.Data[b.id()+".json"], string(files["components/grafana/"+file+".json"]),
			string(files["components/perses/"+file+".json"]), string(resource),
		} {
			assert.ElementsMatch(t, want, queriesIn(t, text), name)
		}
	}
}

func queriesIn(t *testing.T, dashboard string) (queries []string) {
	t.Helper()
	field := regexp.MustCompile(`"(?:expr|query)": ?("(?:[^"\\]|\\.)*")`)
	for _, match := range field.FindAllStringSubmatch(dashboard, -1) {
		var query string
		require.NoError(t, json.Unmarshal([]byte(match[1]), &query))
		if query != "prometheus" && !strings.HasPrefix(query, "label_values(") {
			queries = append(queries, query)
		}
	}
	return queries
}

func TestComponentsInstallTheOverviewUnderItsReleasedNames(t *testing.T) {
	console := map[string]corev1.ConfigMap{}
	for _, configMap := range build[corev1.ConfigMap](t, ".", "ConfigMap") {
		console[configMap.Namespace+"/"+configMap.Name] = configMap
	}
	const overview = `"title": "Machine API / cloudscale.ch",`
	assert.Contains(t, console["openshift-config-managed/"+name+"-dashboard"].Data[name+".json"], overview)

	grafana := build[corev1.ConfigMap](t, "components/grafana", "ConfigMap")[0]
	assert.Equal(t, name+"-grafana", grafana.Name)
	assert.Contains(t, grafana.Data[name+".json"], overview)
	assert.Contains(t, grafana.Data[name+".json"], `"uid": "`+name+`"`)
	assert.Len(t, grafana.Data, 4)
	applied, err := json.Marshal(grafana)
	require.NoError(t, err)
	assert.Less(t, len(applied), 256<<10, "kubectl apply keeps a copy in an annotation")

	assert.Len(t, build[struct{}](t, "components/perses", "PersesDashboard"), 3)
}

// The console takes the last threshold that is below the value, not the last that is at most the value.
func TestConsoleColoursAValueThatEqualsALevel(t *testing.T) {
	stat := newConsoleSingleStat(panelOf(t, allBoards(t, "cluster")["overview"], "Status"))
	for value, want := range map[float64]string{-1: "", 0: "green", 1: "orange", 3: "red"} {
		colour := "none"
		for _, step := range stat.Options.FieldOptions.Thresholds {
			if step.Value < value {
				colour = step.Color
			}
		}
		assert.Equal(t, want, colour, value)
	}
}

func TestFleetDashboardReadsOnlyWhatClustersSend(t *testing.T) {
	var config struct {
		PrometheusK8s struct {
			RemoteWrite []struct{ WriteRelabelConfigs []struct{ Regex string } }
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "remote-write-fleet.yaml")), &config))
	sent := "^(?:" + config.PrometheusK8s.RemoteWrite[0].WriteRelabelConfigs[0].Regex + ")$"
	for _, p := range allBoards(t, "cluster")["fleet"].panels() {
		for _, query := range p.Queries {
			for _, metric := range metricsIn(p.expr(query)) {
				assert.Regexp(t, sent, metric+";"+name, p.Title)
			}
		}
	}
}

func TestClusterLabelMustBeALabelName(t *testing.T) {
	for _, label := range []string{"", "my-cluster", "cluster) or vector(1", "cluster\n"} {
		_, err := dashboardFiles(label)
		assert.ErrorContains(t, err, "is not the name of a Prometheus label", label)
	}
}
