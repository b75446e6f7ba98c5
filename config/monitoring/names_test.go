package monitoring

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

var (
	notAMetric = regexp.MustCompile(`"[^"]*"|\{[^}]*\}|\[[^\]]*\]|\b(by|without|on|ignoring|group_left|group_right)\s*\([^)]*\)|\w+\(|\b\d[\w.]*`)
	keyword    = regexp.MustCompile(`^(and|or|unless|bool|offset|group_left|group_right|sum|min|max|avg|count|group|topk)$`)
	identifier = regexp.MustCompile(`[a-zA-Z_][\w:]*`)
	// ourName also finds a name in prose, or in the query of an annotation.
	ourName = regexp.MustCompile(`mapi_cloudscale[_:][\w:]*\w`)
)

func metricsIn(expr string) []string {
	return slices.DeleteFunc(identifier.FindAllString(notAMetric.ReplaceAllString(expr, " "), -1), keyword.MatchString)
}

func TestMetricsAreFoundInAnExpression(t *testing.T) {
	assert.Equal(t, []string{"a_count", "b:c:sum"}, metricsIn(`sum by (x) (rate(a_count{y=~"z"}[5m] offset 1h)) > bool 0.5 or on (x) b:c:sum`))
}

func TestOnlyExposedMetricsAreNamed(t *testing.T) {
	exposed := map[string]bool{}
	for line := range strings.Lines(read(t, "external-metrics.txt")) {
		exposed[strings.TrimSpace(line)] = true
	}
	for _, d := range metrics.Definitions() {
		if d.Deprecation.Stage != "" {
			continue
		}
		if exposed[d.Name] = d.Type != metrics.Histogram; d.Type == metrics.Histogram {
			exposed[d.Name+"_bucket"], exposed[d.Name+"_sum"], exposed[d.Name+"_count"] = true, true, true
		}
	}
	alerts, records := allRules(t)
	for _, record := range records {
		exposed[record.Record] = true
	}
	check := func(place string, names []string) {
		for _, name := range names {
			assert.True(t, exposed[name], "%s names %s, which nothing exposes", place, name)
		}
	}

	for _, rule := range append(alerts, records...) {
		require.NotEmpty(t, metricsIn(rule.Expr))
		check(rule.Alert+rule.Record, metricsIn(rule.Expr))
		check(rule.Alert, ourName.FindAllString(rule.Annotations["description"], -1))
	}
	for _, b := range allBoards(t, "cluster") {
		for _, panel := range b.panels() {
			for _, query := range panel.Queries {
				check("panel "+panel.Title, metricsIn(panel.expr(query)))
			}
		}
	}
	for _, page := range glob(t, "../../docs/runbooks/*.md") {
		check(page, ourName.FindAllString(read(t, page), -1))
	}
}

func TestSettingsAndInhibitionsNameOnlyAlertsThatExist(t *testing.T) {
	alerts, _ := allRules(t)
	var known []string
	for _, alert := range alerts {
		known = append(known, alert.Alert)
	}
	s, err := loadSettings(nil)
	require.NoError(t, err)
	for alert := range s.Alerts {
		assert.Contains(t, known, alert)
	}
	for _, rule := range s.inhibitions.Rules {
		assert.Subset(t, known, strings.Split(s.inhibitions.pattern(slices.Concat(rule.Causes, rule.Symptoms)), "|"))
		assert.Contains(t, []string{"set", "cluster", "fleet"}, rule.Within)
	}
}
