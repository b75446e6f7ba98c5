package monitoring

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

//go:embed settings.yaml
var defaultSettings []byte

// settings is the content of settings.yaml, with a user's changes. In a user's file, what is empty keeps its default.
type settings struct {
	ClusterLabel string                   `json:"clusterLabel"`
	RunbookURL   string                   `json:"runbookURL"`
	Labels       map[string]string        `json:"labels"`
	Routing      routingSettings          `json:"routing"`
	Alerts       map[string]alertSettings `json:"alerts"`

	inhibitions inhibitions
}

type routingSettings struct {
	Receiver       string `json:"receiver"`
	WebhookURL     string `json:"webhookURL"`
	GroupWait      string `json:"groupWait"`
	GroupInterval  string `json:"groupInterval"`
	RepeatInterval string `json:"repeatInterval"`
}

type alertSettings struct {
	For           string            `json:"for"`
	KeepFiringFor string            `json:"keepFiringFor"`
	Severity      string            `json:"severity"`
	Labels        map[string]string `json:"labels"`
	Thresholds    map[string]string `json:"thresholds"`
	Disabled      bool              `json:"disabled"`
}

// loadSettings returns the defaults with the changes of a user's file, which may be empty.
func loadSettings(userFile []byte) (*settings, error) {
	var s, changes settings
	if err := errors.Join(
		yaml.UnmarshalStrict(defaultSettings, &s), yaml.UnmarshalStrict(inhibitionsFile, &s.inhibitions),
	); err != nil {
		return nil, err
	}
	if err := s.listEveryAlert(); err != nil {
		return nil, err
	}
	document, err := onlyDocument(userFile)
	if err != nil {
		return nil, err
	}
	if err := yaml.UnmarshalStrict(document, &changes); err != nil {
		return nil, fmt.Errorf("this does not have the form of settings.yaml: %w", innermost(err))
	}
	if err := s.apply(changes); err != nil {
		return nil, err
	}
	return &s, s.validate()
}

// listEveryAlert makes the alerts that have no entry in settings.yaml settable too.
func (s *settings) listEveryAlert() error {
	groups, err := writtenGroups()
	for _, group := range groups {
		for _, rule := range group.Rules {
			if _, listed := s.Alerts[rule.Alert]; !listed && rule.Alert != "" {
				s.Alerts[rule.Alert] = alertSettings{}
			}
		}
	}
	return err
}

// onlyDocument returns the file's YAML document, and refuses a second one, which the parser would skip in silence.
func onlyDocument(file []byte) ([]byte, error) {
	var only any
	for decoder := yamlv3.NewDecoder(bytes.NewReader(file)); ; {
		var document any
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return yamlv3.Marshal(only)
		case err != nil:
			return nil, err
		case document != nil && only != nil:
			return nil, errors.New("the settings must be one YAML document")
		case document != nil:
			only = document
		}
	}
}

func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return errors.New(strings.TrimPrefix(err.Error(), "json: "))
}

func (s *settings) apply(changes settings) error {
	s.ClusterLabel = cmp.Or(changes.ClusterLabel, s.ClusterLabel)
	s.RunbookURL = cmp.Or(changes.RunbookURL, s.RunbookURL)
	s.Labels = merged(s.Labels, changes.Labels)
	s.Routing = routingSettings{
		Receiver:       cmp.Or(changes.Routing.Receiver, s.Routing.Receiver),
		WebhookURL:     cmp.Or(changes.Routing.WebhookURL, s.Routing.WebhookURL),
		GroupWait:      cmp.Or(changes.Routing.GroupWait, s.Routing.GroupWait),
		GroupInterval:  cmp.Or(changes.Routing.GroupInterval, s.Routing.GroupInterval),
		RepeatInterval: cmp.Or(changes.Routing.RepeatInterval, s.Routing.RepeatInterval),
	}
	var problems []error
	for _, written := range slices.Sorted(maps.Keys(changes.Alerts)) {
		alert, known := keyLike(s.Alerts, written)
		if !known {
			problems = append(problems,
				fmt.Errorf("alerts.%s: there is no such alert; see docs/operate/alerts.md", written))
			continue
		}
		changed, err := s.Alerts[alert].with(changes.Alerts[written])
		if err != nil {
			problems = append(problems, fmt.Errorf("alerts.%s.%w", alert, err))
			continue
		}
		s.Alerts[alert] = changed
	}
	return errors.Join(problems...)
}

func (a alertSettings) with(changes alertSettings) (alertSettings, error) {
	thresholds := merged(a.Thresholds)
	for _, written := range slices.Sorted(maps.Keys(changes.Thresholds)) {
		key, known := keyLike(thresholds, written)
		if !known {
			return a, fmt.Errorf("thresholds.%s: there is no such threshold; this alert has %s",
				written, cmp.Or(strings.Join(slices.Sorted(maps.Keys(thresholds)), ", "), "none"))
		}
		thresholds[key] = cmp.Or(changes.Thresholds[written], thresholds[key])
	}
	return alertSettings{
		For: cmp.Or(changes.For, a.For), KeepFiringFor: cmp.Or(changes.KeepFiringFor, a.KeepFiringFor),
		Severity: cmp.Or(strings.ToLower(changes.Severity), a.Severity), Labels: merged(a.Labels, changes.Labels),
		Thresholds: thresholds, Disabled: changes.Disabled || a.Disabled,
	}, nil
}

// keyLike returns the key that is written so, in any case.
func keyLike[V any](in map[string]V, written string) (string, bool) {
	for key := range in {
		if strings.EqualFold(key, written) {
			return key, true
		}
	}
	return "", false
}

// merged returns a new map in which later entries win. Empty values are left out.
func merged(all ...map[string]string) map[string]string {
	result := map[string]string{}
	for _, entries := range all {
		for key, value := range entries {
			if value != "" {
				result[key] = value
			}
		}
	}
	return result
}
