package monitoring

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

//go:embed inhibitions.yaml
var inhibitionsFile []byte

type inhibitions struct {
	Classes map[string][]string `json:"classes"`
	Rules   []inhibition        `json:"rules"`
}

type inhibition struct {
	Causes        []string          `json:"causes"`
	CauseLabels   map[string]string `json:"causeLabels"`
	Symptoms      []string          `json:"symptoms"`
	SymptomLabels map[string]string `json:"symptomLabels"`
	Within        string            `json:"within"`
}

// pattern matches these alerts, and those of these classes.
func (i inhibitions) pattern(names []string) string {
	var alerts []string
	for _, alertOrClass := range names {
		if class, isClass := i.Classes[alertOrClass]; isClass {
			alerts = append(alerts, class...)
		} else {
			alerts = append(alerts, alertOrClass)
		}
	}
	return strings.Join(alerts, "|")
}

type matcher struct {
	Name      string `json:"name"`
	MatchType string `json:"matchType"`
	Value     string `json:"value"`
}

var ours = matcher{serviceLabel, "=", name}

func (i inhibitions) matchers(names []string, labels map[string]string) []matcher {
	matchers := []matcher{ours, {"alertname", "=~", i.pattern(names)}}
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		matchers = append(matchers, matcher{label, "=", labels[label]})
	}
	return matchers
}

// The types below that start with "object" are those of the Prometheus operator's AlertmanagerConfig. Those that
// start with "file" are Alertmanager's own, and are filled from them.

type objectInhibitRule struct {
	Source []matcher `json:"sourceMatch"`
	Target []matcher `json:"targetMatch"`
	Equal  []string  `json:"equal"`
}

type objectRoute struct {
	Matchers       []matcher `json:"matchers"`
	Receiver       string    `json:"receiver"`
	GroupBy        []string  `json:"groupBy"`
	GroupWait      string    `json:"groupWait"`
	GroupInterval  string    `json:"groupInterval"`
	RepeatInterval string    `json:"repeatInterval"`
}

type webhook struct {
	URL string `json:"url"`
}

type objectReceiver struct {
	Name     string    `json:"name"`
	Webhooks []webhook `json:"webhookConfigs"`
}

type objectSpec struct {
	Route        objectRoute         `json:"route"`
	InhibitRules []objectInhibitRule `json:"inhibitRules"`
	Receivers    []objectReceiver    `json:"receivers"`
}

type alertmanagerObject struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     objectSpec        `json:"spec"`
}

func (s *settings) alertmanagerObject() alertmanagerObject {
	r := s.Routing
	spec := objectSpec{
		Route: objectRoute{
			Matchers: []matcher{ours}, Receiver: r.Receiver,
			// One cause in ten MachineSets is one notification.
			GroupBy:   []string{s.ClusterLabel, "namespace", "alertname"},
			GroupWait: r.GroupWait, GroupInterval: r.GroupInterval, RepeatInterval: r.RepeatInterval,
		},
		Receivers: []objectReceiver{{Name: r.Receiver, Webhooks: []webhook{{r.WebhookURL}}}},
	}
	shared := map[string][]string{
		"fleet":   {"namespace"},
		"cluster": {s.ClusterLabel, "namespace"},
		"set":     {s.ClusterLabel, "namespace", "machineset"},
	}
	for _, rule := range s.inhibitions.Rules {
		spec.InhibitRules = append(spec.InhibitRules, objectInhibitRule{
			Source: s.inhibitions.matchers(rule.Causes, rule.CauseLabels),
			Target: s.inhibitions.matchers(rule.Symptoms, rule.SymptomLabels),
			Equal:  shared[rule.Within],
		})
	}
	return alertmanagerObject{
		TypeMeta: metav1.TypeMeta{APIVersion: "monitoring.coreos.com/v1alpha1", Kind: "AlertmanagerConfig"},
		Metadata: objectMeta("", "routing"), Spec: spec,
	}
}

type fileInhibitRule struct {
	Source []string `json:"source_matchers"`
	Target []string `json:"target_matchers"`
	Equal  []string `json:"equal"`
}

type fileRoute struct {
	Matchers       []string    `json:"matchers,omitempty"`
	Receiver       string      `json:"receiver"`
	GroupBy        []string    `json:"group_by,omitempty"`
	GroupWait      string      `json:"group_wait,omitempty"`
	GroupInterval  string      `json:"group_interval,omitempty"`
	RepeatInterval string      `json:"repeat_interval,omitempty"`
	Routes         []fileRoute `json:"routes,omitempty"`
}

type fileReceiver struct {
	Name     string    `json:"name"`
	Webhooks []webhook `json:"webhook_configs,omitempty"`
}

type alertmanagerFile struct {
	Route        fileRoute         `json:"route"`
	InhibitRules []fileInhibitRule `json:"inhibit_rules"`
	Receivers    []fileReceiver    `json:"receivers"`
}

func (s *settings) alertmanagerFile() alertmanagerFile {
	const fallback = "default"
	spec := s.alertmanagerObject().Spec
	r := spec.Route
	file := alertmanagerFile{
		Route: fileRoute{Receiver: fallback, Routes: []fileRoute{{
			Matchers: asText(r.Matchers), Receiver: r.Receiver, GroupBy: r.GroupBy,
			GroupWait: r.GroupWait, GroupInterval: r.GroupInterval, RepeatInterval: r.RepeatInterval,
		}}},
		Receivers: []fileReceiver{fileReceiver(spec.Receivers[0])},
	}
	if r.Receiver != fallback {
		file.Receivers = append(file.Receivers, fileReceiver{Name: fallback})
	}
	for _, rule := range spec.InhibitRules {
		file.InhibitRules = append(file.InhibitRules,
			fileInhibitRule{Source: asText(rule.Source), Target: asText(rule.Target), Equal: rule.Equal})
	}
	return file
}

func asText(matchers []matcher) []string {
	texts := make([]string, len(matchers))
	for i, m := range matchers {
		texts[i] = fmt.Sprintf("%s%s%q", m.Name, m.MatchType, m.Value)
	}
	return texts
}
