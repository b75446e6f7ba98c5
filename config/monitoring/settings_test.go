package monitoring

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func rendered(t *testing.T, settingsFile string) string {
	t.Helper()
	files, err := Render([]byte(settingsFile))
	require.NoError(t, err)
	dir := t.TempDir()
	for path, content := range files {
		require.True(t, filepath.IsLocal(path), path)
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, path), content, 0o600))
	}
	return dir
}

func alertsWith(t *testing.T, settingsFile string) (map[string]Rule, []Group) {
	t.Helper()
	s, err := loadSettings([]byte(settingsFile))
	require.NoError(t, err)
	groups, err := s.groups()
	require.NoError(t, err)
	alerts := map[string]Rule{}
	for _, group := range Select(groups, func(_ Group, rule Rule) bool { return rule.Alert != "" }) {
		for _, rule := range group.Rules {
			alerts[rule.Alert] = rule
		}
	}
	return alerts, groups
}

func documentedSettings(t *testing.T) string {
	_, example, _ := strings.Cut(read(t, "../../docs/guides/monitoring.md"), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	return example
}

func TestDocumentedSettingsReachEveryKustomization(t *testing.T) {
	dir := rendered(t, documentedSettings(t))
	for _, overlay := range []string{".", "overlays/appuio", "overlays/kube-prometheus-stack"} {
		assert.NotContains(t, builtAlerts(t, filepath.Join(dir, overlay)), "CloudscaleBootImageOld")
		for _, object := range build[prometheusRule](t, filepath.Join(dir, overlay), "PrometheusRule") {
			for _, group := range object.Spec.Groups {
				for _, rule := range group.Rules {
					isAlert, runbook := rule.Alert != "", rule.Annotations["runbook_url"]
					assert.Equal(t, isAlert, rule.Labels["team"] == "platform", rule.Alert+rule.Record)
					assert.Equal(t, isAlert, runbook == "https://wiki.example.net/runbooks/"+rule.Alert, runbook)
				}
			}
		}
	}
	for _, file := range []string{"base/alerts.yaml", "central-rules.yaml", "alertmanager.yaml"} {
		text := read(t, filepath.Join(dir, file))
		assert.Contains(t, text, "cluster_id", file)
		assert.NotRegexp(t, `[(.]cluster\b|- cluster\n`, text, file)
	}
}

func TestSettingsChangeWhenAnAlertFiresAndWhatItSays(t *testing.T) {
	_, groups := alertsWith(t, documentedSettings(t))
	dir := writeRules(t, groups)
	const cases = `
rule_files: [rules/machines.yaml]
tests:
  - input_series:
      - {series: 'mapi_cloudscale_oldest_unready_timestamp_seconds{cluster_id="a", stage="joining"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 22m, alertname: CloudscaleNodeNotJoining}
      - eval_time: 23m
        alertname: CloudscaleNodeNotJoining
        exp_alerts:
          - exp_labels: {cluster_id: a, severity: critical, team: platform}
            exp_annotations:
              summary: A server outside any MachineSet runs, but its Node does not join.
              description: >-
                A server outside any MachineSet has run for over 20 minutes without a Node, or was removed for that.
                The usual causes are its Ignition config, its network and a pending certificate request.
              runbook_url: https://wiki.example.net/runbooks/CloudscaleNodeNotJoining
`
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cases.yaml"), []byte(cases), 0o600))
	promtool(t, "test", "rules", filepath.Join(dir, "cases.yaml"))
}

func TestEveryThresholdChangesItsAlert(t *testing.T) {
	defaults, _ := alertsWith(t, "")
	s, err := loadSettings(nil)
	require.NoError(t, err)
	for alert, own := range s.Alerts {
		for key := range own.Thresholds {
			for _, value := range []string{"7h", "0.123", "17", "15m"} {
				if thresholdCheck(key)(value) == nil {
					changed, _ := alertsWith(t, "alerts: {"+alert+": {thresholds: {"+key+": "+value+"}}}")
					assert.NotEqual(t, defaults[alert].Expr, changed[alert].Expr, "%s: %s", alert, key)
					break
				}
			}
		}
	}
}

func TestSettingsAreReadAsPeopleSaveThem(t *testing.T) {
	const clean = "labels: {syn: \"true\"}\nalerts: {CloudscaleAPIFailing: {for: 9m, thresholds: {ratio: \"0.75\"}}}"
	want, _ := alertsWith(t, clean)
	got, _ := alertsWith(t, "\uFEFF---\r\nLabels:\r\n  syn: true\r\n  gone: null\r\nrouting:\r\nclusterLabel: ~\r\n"+
		"alerts:\r\n  CloudscaleSweepStale:\r\n  cloudscaleapifailing:\r\n    For: 9m\r\n    thresholds:\r\n"+
		"      Ratio: 0.75\r\n---\r\n")
	assert.Equal(t, want, got)
	assert.Equal(t, "9m", got["CloudscaleAPIFailing"].For)

	defaults, _ := alertsWith(t, "")
	copied, _ := alertsWith(t, read(t, "settings.yaml"))
	assert.Equal(t, defaults, copied)
}

func TestBadSettingsAreRefusedWithTheirPlace(t *testing.T) {
	api := func(settings string) string { return "alerts: {CloudscaleAPIFailing: {" + settings + "}}" }
	for settingsFile, want := range map[string]string{
		"lables: {}":                        `unknown field "lables"`,
		"labels: [a]":                       "labels",
		"labels: {a: 1, a: 2}":              `"a" already defined`,
		"labels: {a: b}\n---\nlabels: {}":   "one YAML document",
		"labels: {my-team: a}":              `labels: "my-team" is no label name`,
		"labels: {service: a}":              `labels: "service" is a label that the alerts use`,
		"labels: {cluster: a}":              `labels: "cluster" is the cluster label`,
		`labels: {a: "{{ $value }}"}`:       "labels.a: ",
		"clusterLabel: a) or (b":            `clusterLabel: "a) or (b" is no label name`,
		"runbookURL: wiki/runbooks":         "is no http or https address",
		"routing: {groupInterval: 0s}":      `routing.groupInterval: "0s" is less than 1s`,
		"alerts: {Quota: {for: 1m}}":        "alerts.Quota: there is no such alert",
		api("for: 10"):                      `alerts.CloudscaleAPIFailing.for: "10" is not a duration`,
		api("severity: page"):               "is not critical, warning or info",
		api("thresholds: {ratio: 50}"):      `thresholds.ratio: "50" is not a share`,
		api("thresholds: {ratio: 1 or up}"): "is not a share",
		api("thresholds: {age: 5m}"):        "thresholds.age: there is no such threshold; this alert has ratio",

		"alerts: {CloudscaleProvisioningTimeBudgetBurn: {thresholds: {within: 11m}}}": "choose from 1m, 2m,",
	} {
		_, err := Render([]byte(settingsFile))
		assert.ErrorContains(t, err, want, settingsFile)
	}
}

func TestAPlainRuleGetsTheCommonSettings(t *testing.T) {
	s, err := loadSettings([]byte("labels: {team: a}\nrunbookURL: https://example.net/{alert}"))
	require.NoError(t, err)
	rule := Rule{
		Alert: "Plain", Expr: "x > 1", For: "10m", Labels: map[string]string{"severity": "info"},
		Annotations: map[string]string{"summary": "{{ $value }}", "runbook_url": runbooks + "Plain.md"},
	}
	s.configure(&rule)
	require.NoError(t, s.expand(&rule))
	assert.Equal(t, Rule{
		Alert: "Plain", Expr: "x > 1", For: "10m",
		Labels:      map[string]string{"severity": "info", "team": "a", "service": name},
		Annotations: map[string]string{"summary": "{{ $value }}", "runbook_url": "https://example.net/Plain"},
	}, rule)
}

func TestEveryAggregationAndMatchKeepsClustersApart(t *testing.T) {
	assert.Equal(t,
		"sum by (c, a) (x) / on (c) max by (c) (count_over_time(y[5m])) or max without (pod) (z)",
		byCluster("sum by (a) (x) / on () max(count_over_time(y[5m])) or max without (pod) (z)", "c"))
}

func TestTextsReadRightForAMachineWithoutASet(t *testing.T) {
	_, groups := alertsWith(t, "")
	for _, group := range Select(groups, func(g Group, _ Rule) bool {
		return g.Area == "machines" || g.Area == "pools" || g.Area == "operations" || g.Area == StockArea
	}) {
		for _, rule := range group.Rules {
			for _, text := range rule.Annotations {
				assert.NotContains(t, text, "{{ $labels.machineset }}", rule.Alert)
			}
		}
	}
}

func TestTheAlertmanagerConfigHasTheRoutingOfTheFile(t *testing.T) {
	dir := rendered(t, "routing: {receiver: ops, webhookURL: 'https://ops.example.net/hook', groupWait: 2m}")
	const kustomization = "components: [components/alertmanager-config]"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600))
	object := build[alertmanagerObject](t, dir, "AlertmanagerConfig")[0]
	var file alertmanagerFile
	require.NoError(t, yaml.UnmarshalStrict([]byte(read(t, filepath.Join(dir, "alertmanager.yaml"))), &file))

	assert.Equal(t, namespace, object.Metadata.Namespace)
	assert.Equal(t, []objectReceiver{{"ops", []webhook{{"https://ops.example.net/hook"}}}}, object.Spec.Receivers)
	assert.Equal(t, []string{"ops", "2m"}, []string{file.Route.Routes[0].Receiver, file.Route.Routes[0].GroupWait})
	assert.Equal(t, file.Route.Routes[0].Matchers, asText(object.Spec.Route.Matchers))
	require.Len(t, object.Spec.InhibitRules, len(file.InhibitRules))
	for i, rule := range object.Spec.InhibitRules {
		assert.Equal(t, file.InhibitRules[i], fileInhibitRule{asText(rule.Source), asText(rule.Target), rule.Equal})
		assert.Contains(t, rule.Source, ours)
		assert.Contains(t, rule.Target, ours)
	}
}
