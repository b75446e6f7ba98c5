package monitoring

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// centralArea holds the alerts for a store that several clusters write to.
const centralArea = "central"

type prometheusRule struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     RuleFile          `json:"spec"`
}

func objectMeta(suffix, component string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: name + suffix,
		Labels: map[string]string{"app.kubernetes.io/name": name, "app.kubernetes.io/component": component},
	}
}

func newPrometheusRule(suffix, component string, groups []Group) prometheusRule {
	return prometheusRule{
		TypeMeta: metav1.TypeMeta{APIVersion: "monitoring.coreos.com/v1", Kind: "PrometheusRule"},
		Metadata: objectMeta(suffix, component),
		// Never null, which the API server refuses, even if every alert of the object is disabled.
		Spec: RuleFile{Groups: append([]Group{}, groups...)},
	}
}

// addAlertFiles adds the manifests of the rules and of the routing.
func (s *settings) addAlertFiles(files map[string][]byte, groups []Group) error {
	alerts := Select(groups, func(_ Group, r Rule) bool { return r.Alert != "" })
	records := Select(groups, func(_ Group, r Rule) bool { return r.Record != "" })
	stock := Select(alerts, func(g Group, _ Rule) bool { return g.Area == StockArea })
	central := Select(alerts, func(g Group, _ Rule) bool { return g.Area == centralArea })
	others := Select(alerts, func(g Group, _ Rule) bool { return g.Area != StockArea && g.Area != centralArea })
	// Alerts and recording rules are apart, so that an overlay can label the alerts alone.
	for file, manifest := range map[string]any{
		"base/alerts.yaml":                           newPrometheusRule("-alerts", "alerts", others),
		"base/records.yaml":                          newPrometheusRule("-records", "records", records),
		"components/stock-alerts/alerts.yaml":        newPrometheusRule("-stock-alerts", "alerts", stock),
		"central-rules.yaml":                         RuleFile{Groups: central},
		"alertmanager.yaml":                          s.alertmanagerFile(),
		"components/alertmanager-config/config.yaml": s.alertmanagerObject(),
	} {
		text, err := yaml.Marshal(manifest)
		if err != nil {
			return err
		}
		files[file] = append([]byte("# "+notice+"\n"), text...)
	}
	return nil
}

var (
	// setPhrase is what ofSet expands to.
	setPhrase      = regexp.MustCompile(`\{\{ with \$labels.machineset \}\}.*?\{\{ end \}\}`)
	labelReference = regexp.MustCompile(`\{\{ \$labels\.(\w+) \}\}`)
)

// subjects are the headings of the alerts' page, in its order, with the rule files under each.
var subjects = []struct {
	title string
	areas []string
}{
	{"The provider and the cloud", []string{"provider"}},
	{"Machines and servers", []string{"machines", "operations"}},
	{"MachineSets", []string{"readiness", "rollout", "templatesync", "pools", "exporters"}},
	{"Objectives, quota and cost", []string{"objectives", "headroom"}},
	{"Several clusters", []string{centralArea}},
	{"Alerts that OpenShift ships too", []string{StockArea}},
}

func alertsPage(groups []Group) ([]byte, error) {
	page := bytes.NewBufferString("<!-- " + notice + ` -->
# Alerts

Each name links to its runbook, and is followed by its severity and how long its condition must hold. Some conditions
are an age themselves. [Monitoring](../guides/monitoring.md) says how to change and route them.
`)
	left := Select(groups, func(_ Group, r Rule) bool { return r.Alert != "" })
	for _, subject := range subjects {
		fmt.Fprintf(page, "\n## %s\n\n", subject.title)
		belongs := func(group Group) bool { return slices.Contains(subject.areas, group.Area) }
		for _, group := range Select(left, func(group Group, _ Rule) bool { return belongs(group) }) {
			for _, rule := range group.Rules {
				summary := setPhrase.ReplaceAllLiteralString(rule.Annotations["summary"], "of a set")
				fmt.Fprintf(page, "- [%s](../runbooks/%[1]s.md) (%s, %s): %s\n", rule.Alert, rule.Labels["severity"],
					cmp.Or(rule.For, "at once"), labelReference.ReplaceAllString(strings.TrimSpace(summary), "`<$1>`"))
			}
		}
		left = slices.DeleteFunc(left, belongs)
	}
	if len(left) > 0 {
		return nil, fmt.Errorf("the alerts of %s.yaml have no subject in alertfiles.go", left[0].Area)
	}
	return page.Bytes(), nil
}
