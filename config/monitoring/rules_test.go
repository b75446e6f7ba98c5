package monitoring

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

const runbooks = "https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/"

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, files, pattern)
	return files
}

func allRules(t *testing.T) (alerts, records []Rule) {
	t.Helper()
	groups, err := Groups()
	require.NoError(t, err)
	for _, group := range groups {
		for _, rule := range group.Rules {
			if rule.Alert != "" {
				alerts = append(alerts, rule)
			} else {
				records = append(records, rule)
			}
		}
	}
	return alerts, records
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	path, err := cluster.Tool("promtool")
	require.NoError(t, err)
	output, err := exec.CommandContext(t.Context(), path, args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// writeRules returns a directory whose rules/ holds the groups by area, as Prometheus would get them. The label
// that all alerts share is left out, so that no case has to repeat it.
func writeRules(t *testing.T, groups []Group) string {
	t.Helper()
	dir, files := t.TempDir(), map[string][]Group{}
	require.NoError(t, os.Mkdir(filepath.Join(dir, "rules"), 0o700))
	for _, group := range groups {
		for _, rule := range group.Rules {
			delete(rule.Labels, serviceLabel)
		}
		files[group.Area] = append(files[group.Area], group)
	}
	for area, groups := range files {
		text, err := yaml.Marshal(RuleFile{Groups: groups})
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "rules", area+".yaml"), text, 0o600))
	}
	promtool(t, append([]string{"check", "rules"}, glob(t, dir+"/rules/*.yaml")...)...)
	return dir
}

func TestPromtoolCases(t *testing.T) {
	groups, err := Groups()
	require.NoError(t, err)
	dir := writeRules(t, groups)
	require.NoError(t, os.CopyFS(filepath.Join(dir, "tests"), os.DirFS("tests")))
	for _, file := range glob(t, dir+"/tests/*.yaml") {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			promtool(t, "test", "rules", file)
		})
	}
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := Generated()
	require.NoError(t, err)
	for path, want := range files {
		assert.True(t, string(want) == read(t, path), "%s is out of date; run: go generate ./config/monitoring", path)
	}
}

// expectations returns the labels of the samples that the promtool cases expect of each query, "" for none.
func expectations(t *testing.T) map[string][]string {
	t.Helper()
	expected := map[string][]string{}
	for _, file := range glob(t, "tests/*.yaml") {
		var cases struct {
			Tests []struct {
				Checks []struct {
					Expr    string
					Samples []struct{ Labels string } `json:"exp_samples"`
				} `json:"promql_expr_test"`
			}
		}
		require.NoError(t, yaml.Unmarshal([]byte(read(t, file)), &cases), file)
		for _, test := range cases.Tests {
			for _, check := range test.Checks {
				if len(check.Samples) == 0 {
					expected[check.Expr] = append(expected[check.Expr], "")
				}
				for _, sample := range check.Samples {
					expected[check.Expr] = append(expected[check.Expr], sample.Labels)
				}
			}
		}
	}
	return expected
}

func TestEveryAlertIsComplete(t *testing.T) {
	alerts, _ := allRules(t)
	expected := expectations(t)
	var endToEnd strings.Builder
	for _, file := range append(glob(t, "../../test/e2e/*_test.go"), glob(t, "../../test/noise/*_test.go")...) {
		endToEnd.WriteString(read(t, file))
	}
	var pages []string
	for _, alert := range alerts {
		page := "../../docs/runbooks/" + alert.Alert + ".md"
		pages = append(pages, page)
		t.Run(alert.Alert, func(t *testing.T) {
			assert.Contains(t, []string{"critical", "warning", "info"}, alert.Labels["severity"])
			assert.Equal(t, name, alert.Labels["service"])
			assert.NotEmpty(t, alert.For)
			assert.NotEmpty(t, alert.Annotations["summary"])
			assert.NotEmpty(t, alert.Annotations["description"])
			assert.Equal(t, runbooks+alert.Alert+".md", alert.Annotations["runbook_url"])
			assert.Regexp(t, "(?s)^# "+alert.Alert+"\n.*```sh\n", read(t, page), "a runbook has the alert's name and commands")

			samples := expected[`ALERTS{alertname="`+alert.Alert+`"}`]
			assert.Contains(t, samples, "", "no promtool case in which it is quiet")
			assert.Contains(t, strings.Join(samples, ""), `alertstate="pending"`)
			firing := slices.IndexFunc(samples, func(labels string) bool { return strings.Contains(labels, `alertstate="firing"`) })
			require.GreaterOrEqual(t, firing, 0, "no promtool case in which it fires")
			assert.Contains(t, samples[firing], "namespace=")
			assert.NotRegexp(t, `\b(pod|instance)=`, samples[firing], "a restart would reset the alert")
			// A query may select by the cluster label where there is none.
			text := strings.ReplaceAll(alert.Annotations["summary"]+alert.Annotations["description"],
				"$labels.cluster | query", "")
			for _, used := range regexp.MustCompile(`\$labels\.(\w+)`).FindAllStringSubmatch(text, -1) {
				assert.Regexp(t, `\b`+used[1]+"=", samples[firing], "the text uses a label that the alert lacks")
			}
			if !strings.Contains(alert.Expr, "cluster_autoscaler_") {
				named := strings.Contains(endToEnd.String(), `"`+alert.Alert+`"`)
				assert.True(t, named, "no end-to-end test or story names it")
			}
		})
	}
	assert.ElementsMatch(t, pages, glob(t, "../../docs/runbooks/*.md"), "one runbook for each alert")
}

func TestEveryRecordingRuleHasAnExpectedValue(t *testing.T) {
	_, records := allRules(t)
	expected := expectations(t)
	for _, record := range records {
		assert.NotEmpty(t, strings.Join(expected[record.Record], ""), record.Record)
		assert.NotRegexp(t, "^cluster:usage:", record.Record, "OpenShift would send it to Red Hat")
	}
}

// The promtool cases show that these eight have no label, whatever labels their input has.
func TestUsageGroupHoldsEightSeriesWithoutLabels(t *testing.T) {
	_, records := allRules(t)
	usage := slices.DeleteFunc(records, func(rule Rule) bool { return !strings.HasPrefix(rule.Record, "mapi_cloudscale_usage:") })
	require.Len(t, usage, 8)
	expected := expectations(t)
	for _, rule := range usage {
		assert.Empty(t, rule.Labels)
		assert.Equal(t, []string{rule.Record + "{}"}, slices.Compact(expected[rule.Record]))
	}
}
