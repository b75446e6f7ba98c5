package monitoring

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	name      = "machine-api-provider-cloudscale"
	namespace = "openshift-machine-api"
	notice    = `Generated from config/monitoring by "go generate ./config/monitoring".`
)

type prometheusRule struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     RuleFile          `json:"spec"`
}

// Generated returns the content of each generated file, by its path from this directory.
func Generated() (map[string][]byte, error) {
	groups, err := Groups()
	if err != nil {
		return nil, err
	}
	rows, err := Rows()
	if err != nil {
		return nil, err
	}
	// Alerts and recording rules are apart, so that an overlay can label the alerts alone.
	rules := func(suffix, component string, keep func(Group, Rule) bool) prometheusRule {
		return prometheusRule{
			TypeMeta: metav1.TypeMeta{APIVersion: "monitoring.coreos.com/v1", Kind: "PrometheusRule"},
			Metadata: metav1.ObjectMeta{
				Namespace: namespace, Name: name + suffix,
				Labels: map[string]string{"app.kubernetes.io/name": name, "app.kubernetes.io/component": component},
			},
			Spec: RuleFile{Groups: Select(groups, keep)},
		}
	}
	files := map[string][]byte{"../../docs/alerts.md": alertsPage(groups)}
	if files["components/grafana/dashboard.json"], err = indented(newGrafanaDashboard(rows)); err != nil {
		return nil, err
	}
	console, err := indented(newConsoleDashboard(rows))
	if err != nil {
		return nil, err
	}
	for file, manifest := range map[string]any{
		"base/alerts.yaml":                    rules("-alerts", "alerts", func(g Group, r Rule) bool { return r.Alert != "" && g.Area != StockArea }),
		"base/records.yaml":                   rules("-records", "records", func(_ Group, r Rule) bool { return r.Record != "" }),
		"components/stock-alerts/alerts.yaml": rules("-stock-alerts", "alerts", func(g Group, r Rule) bool { return r.Alert != "" && g.Area == StockArea }),
		"components/console/dashboard.yaml": corev1.ConfigMap{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "openshift-config-managed", Name: name + "-dashboard",
				Labels: map[string]string{"app.kubernetes.io/name": name, "console.openshift.io/dashboard": "true"},
			},
			Data: map[string]string{name + ".json": string(console)},
		},
	} {
		text, err := yaml.Marshal(manifest)
		if err != nil {
			return nil, err
		}
		files[file] = append([]byte("# "+notice+"\n"), text...)
	}
	return files, nil
}

func indented(dashboard any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(dashboard)
	return text.Bytes(), err
}

func alertsPage(groups []Group) []byte {
	page := bytes.NewBufferString("<!-- " + notice + ` -->
# Alerts

Each name links to its runbook. "For" is how long the alert's condition must hold; some conditions are an age themselves.
[Monitoring](monitoring.md) covers installing, labelling and routing them. Those of stock.yaml are left out on OpenShift,
which ships its own under the same names.
`)
	area := ""
	for _, group := range Select(groups, func(_ Group, r Rule) bool { return r.Alert != "" }) {
		if group.Area != area {
			area = group.Area
			fmt.Fprintf(page, "\n## [%s.yaml](../config/monitoring/rules/%[1]s.yaml)\n\n| Alert | Severity | For | Summary |\n| --- | --- | --- | --- |\n", area)
		}
		for _, rule := range group.Rules {
			summary := strings.NewReplacer("{{ $labels.", "`<", " }}", ">`", "|", `\|`).Replace(strings.TrimSpace(rule.Annotations["summary"]))
			fmt.Fprintf(page, "| [%s](runbooks/%[1]s.md) | %s | %s | %s |\n", rule.Alert, rule.Labels["severity"], rule.For, summary)
		}
	}
	return page.Bytes()
}
