package monitoring

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

var (
	labelName = regexp.MustCompile(`^_?[a-zA-Z][a-zA-Z0-9_]*$`)
	decimal   = regexp.MustCompile(`^\d+(\.\d+)?$`)
	// reservedLabels tell alerts apart or route them, so no setting may overwrite one.
	reservedLabels = []string{
		"alertname", "alertstate", serviceLabel, "severity", "namespace", "machineset", "machine", "node", "name",
		"reason", "state", "step", "stage", "kind", "check", "resource", "job", "instance", "pod",
	}
)

// problems collects what is wrong with the settings, each with its place.
type problems []error

func (p *problems) add(place, value string, err error) {
	if err != nil {
		*p = append(*p, fmt.Errorf("%s: %q %w", place, value, err))
	}
}

func (p *problems) check(place, value string, valid func(string) error) {
	if value != "" {
		p.add(place, value, valid(value))
	}
}

func (p *problems) checkLabels(place string, labels map[string]string, clusterLabel string) {
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		p.add(place, label, validLabelName(label))
		if label == clusterLabel {
			p.add(place, label, errors.New("is the cluster label; set it as an external label of Prometheus"))
		}
		p.check(place+"."+label, labels[label], validText)
	}
}

func (s *settings) validate() error {
	var p problems
	p.check("clusterLabel", s.ClusterLabel, validLabelName)
	p.check("runbookURL", s.RunbookURL, validURL)
	p.check("runbookURL", s.RunbookURL, validText)
	p.checkLabels("labels", s.Labels, s.ClusterLabel)
	p.check("routing.webhookURL", s.Routing.WebhookURL, validURL)
	p.check("routing.groupWait", s.Routing.GroupWait, durationFrom(0))
	p.check("routing.groupInterval", s.Routing.GroupInterval, durationFrom(time.Second))
	p.check("routing.repeatInterval", s.Routing.RepeatInterval, durationFrom(time.Second))
	for _, alert := range slices.Sorted(maps.Keys(s.Alerts)) {
		place, a := "alerts."+alert, s.Alerts[alert]
		p.check(place+".for", a.For, durationFrom(0))
		p.check(place+".keepFiringFor", a.KeepFiringFor, durationFrom(0))
		p.check(place+".severity", a.Severity, validSeverity)
		p.checkLabels(place+".labels", a.Labels, s.ClusterLabel)
		for _, key := range slices.Sorted(maps.Keys(a.Thresholds)) {
			p.check(place+".thresholds."+key, a.Thresholds[key], thresholdCheck(key))
		}
	}
	return errors.Join(p...)
}

// thresholdCheck goes by the threshold's name, which means the same for every alert.
func thresholdCheck(key string) func(string) error {
	switch key {
	case "ratio", "objective":
		return numberThat("a share above 0 and below 1, such as 0.25", func(n float64) bool { return n > 0 && n < 1 })
	case "count", "occasions", "fastBurn", "slowBurn":
		return numberThat("a number of at least 1", func(n float64) bool { return n >= 1 })
	case "within":
		return validBucket
	case "longWindow", "fastWindow", "slowWindow":
		return durationFrom(time.Hour) // They are read in parts of up to half an hour.
	default:
		return durationFrom(time.Minute) // Less would not hold two scrapes.
	}
}

func numberThat(wanted string, fits func(float64) bool) func(string) error {
	return func(text string) error {
		if number, _ := strconv.ParseFloat(text, 64); !decimal.MatchString(text) || !fits(number) {
			return errors.New("is not " + wanted)
		}
		return nil
	}
}

func durationFrom(least time.Duration) func(string) error {
	return func(text string) error {
		parsed, err := model.ParseDuration(text)
		if err != nil {
			return errors.New("is not a duration such as 90s, 15m, 1h30m or 3d")
		}
		if time.Duration(parsed) < least {
			return fmt.Errorf("is less than %s", model.Duration(least))
		}
		return nil
	}
}

func validBucket(text string) error {
	parsed, _ := model.ParseDuration(text) // Zero is no bucket.
	var bounds []string
	for _, metric := range metrics.Definitions() {
		if metric.Name == timeToReady {
			for _, bound := range metric.Buckets {
				bounds = append(bounds, model.Duration(bound*float64(time.Second)).String())
			}
		}
	}
	if !slices.Contains(bounds, parsed.String()) {
		return fmt.Errorf("is no bucket of %s; choose from %s", timeToReady, strings.Join(bounds, ", "))
	}
	return nil
}

func validLabelName(text string) error {
	if !labelName.MatchString(text) {
		return errors.New("is no label name; use letters, digits and underscores, and start with a letter")
	}
	if slices.Contains(reservedLabels, text) {
		return errors.New("is a label that the alerts use themselves")
	}
	return nil
}

func validSeverity(text string) error {
	if !slices.Contains([]string{"critical", "warning", "info"}, text) {
		return errors.New("is not critical, warning or info")
	}
	return nil
}

func validURL(text string) error {
	address, err := url.Parse(strings.ReplaceAll(text, alertPlaceholder, "alert"))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New("is no http or https address")
	}
	return nil
}

func validText(text string) error {
	if strings.Contains(text, "{{") {
		return errors.New("holds {{, which Prometheus would run as a template")
	}
	return nil
}
