package monitoring

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

const (
	// serviceLabel marks every alert of ours, with the provider's name. Routing and inhibition select by it.
	serviceLabel     = "service"
	alertPlaceholder = "{alert}"
)

// groups returns the rules with these settings.
func (s *settings) groups() ([]Group, error) {
	groups, err := writtenGroups()
	if err != nil {
		return nil, err
	}
	groups = Select(groups, func(_ Group, rule Rule) bool { return !s.Alerts[rule.Alert].Disabled })
	for _, group := range groups {
		// The records beside an alert may feed it. Others are only ever evaluated within one cluster.
		hasAlerts := slices.ContainsFunc(group.Rules, func(rule Rule) bool { return rule.Alert != "" })
		for i := range group.Rules {
			rule := &group.Rules[i]
			if rule.Alert != "" {
				s.configure(rule)
			}
			if err := s.expand(rule); err != nil {
				return nil, fmt.Errorf("rules/%s.yaml: %s%s: %w", group.Area, rule.Alert, rule.Record, err)
			}
			if hasAlerts && group.Area != centralArea {
				rule.Expr = byCluster(rule.Expr, s.ClusterLabel)
			}
		}
	}
	return groups, nil
}

func (s *settings) configure(alert *Rule) {
	own := s.Alerts[alert.Alert]
	alert.For = cmp.Or(own.For, alert.For)
	alert.KeepFiringFor = cmp.Or(own.KeepFiringFor, alert.KeepFiringFor)
	alert.Labels = merged(alert.Labels, s.Labels, own.Labels,
		map[string]string{serviceLabel: name, "severity": own.Severity})
	alert.Annotations = merged(alert.Annotations,
		map[string]string{"runbook_url": strings.ReplaceAll(s.RunbookURL, alertPlaceholder, alert.Alert)})
}

// expand fills in each ${…} of the rule. The delimiters leave Prometheus' own templates alone.
func (s *settings) expand(rule *Rule) (err error) {
	values := merged(s.Alerts[rule.Alert].Thresholds, map[string]string{"for": rule.For})
	fill := func(text string) string {
		var filled strings.Builder
		parsed, failure := template.New("").Delims("${", "}").Option("missingkey=error").Funcs(s.snippets()).Parse(text)
		if failure == nil {
			failure = parsed.Execute(&filled, values)
		}
		err = errors.Join(err, failure)
		return filled.String()
	}
	rule.Expr = fill(rule.Expr)
	for _, key := range []string{"summary", "description"} {
		if text, present := rule.Annotations[key]; present {
			rule.Annotations[key] = fill(text)
		}
	}
	return err
}

var (
	labelList       = regexp.MustCompile(`\b(by|on)\s*\(([^)]*)\)`)
	bareAggregation = regexp.MustCompile(`\b(sum|min|max|avg|count|group)\s*\(`)
)

// byCluster keeps clusters apart in every aggregation and match. That changes nothing where series lack the label.
// It asks that "by" be written before its operand.
func byCluster(expr, label string) string {
	expr = labelList.ReplaceAllStringFunc(expr, func(clause string) string {
		parts := labelList.FindStringSubmatch(clause)
		return parts[1] + " (" + strings.TrimSuffix(label+", "+parts[2], ", ") + ")"
	})
	return bareAggregation.ReplaceAllString(expr, "$1 by ("+label+") (")
}
