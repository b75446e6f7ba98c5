package monitoring

import (
	"bytes"
	"fmt"
	"regexp"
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

// setPhrase is what ofSet expands to. The page shows its first branch.
var setPhrase = regexp.MustCompile(`\{\{ with \$labels.machineset \}\}.*?\{\{ end \}\}`)

func alertsPage(groups []Group) []byte {
	page := bytes.NewBufferString("<!-- " + notice + ` -->
# Alerts

Each name links to its runbook. "For" is how long the alert's condition must hold; some conditions are an age
themselves. [settings.yaml](../config/monitoring/settings.yaml) has every duration and threshold, and
[Monitoring](monitoring.md) covers installing, changing and routing the alerts. Those of stock.yaml are left out on
OpenShift, which ships its own under the same names. Those of central.yaml are for a store of several clusters.
`)
	area, plain := "", strings.NewReplacer("{{ $labels.", "`<", " }}", ">`", "|", `\|`)
	for _, group := range Select(groups, func(_ Group, r Rule) bool { return r.Alert != "" }) {
		if group.Area != area {
			area = group.Area
			fmt.Fprintf(page, "\n## [%s.yaml](../config/monitoring/rules/%[1]s.yaml)\n\n", area)
			page.WriteString("| Alert | Severity | For | Summary |\n| --- | --- | --- | --- |\n")
		}
		for _, rule := range group.Rules {
			summary := setPhrase.ReplaceAllLiteralString(rule.Annotations["summary"], "of MachineSet `<machineset>`")
			fmt.Fprintf(page, "| [%s](runbooks/%[1]s.md) | %s | %s | %s |\n",
				rule.Alert, rule.Labels["severity"], rule.For, plain.Replace(strings.TrimSpace(summary)))
		}
	}
	return page.Bytes()
}
