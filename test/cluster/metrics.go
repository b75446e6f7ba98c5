package cluster

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Labels select the series that have at least these label values.
type Labels map[string]string

// Sample is one series of a scrape. Histograms appear as their _bucket, _sum and _count series.
type Sample struct {
	Name   string
	Labels Labels
	Value  float64
}

// Metrics is one scrape.
type Metrics struct {
	Text     string
	Families map[string]*dto.MetricFamily
	Samples  []Sample
}

// Scrape fetches and parses a /metrics URL.
func Scrape(ctx context.Context, url string) (*Metrics, error) {
	text, err := Get(ctx, url)
	if err != nil {
		return nil, err
	}
	return ParseMetrics(text)
}

// ParseMetrics parses Prometheus' text format.
func ParseMetrics(text string) (*Metrics, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	metrics := &Metrics{Text: text, Families: families}
	for _, family := range families {
		series, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		if err != nil {
			return nil, err
		}
		for _, one := range series {
			sample := Sample{Name: string(one.Metric[model.MetricNameLabel]), Labels: Labels{}, Value: float64(one.Value)}
			for name, value := range one.Metric {
				if name != model.MetricNameLabel {
					sample.Labels[string(name)] = string(value)
				}
			}
			metrics.Samples = append(metrics.Samples, sample)
		}
	}
	return metrics, nil
}

// Select returns the series of that name which match the labels.
func (m *Metrics) Select(name string, labels Labels) []Sample {
	var selected []Sample
	for _, sample := range m.Samples {
		if sample.Name == name && sample.has(labels) {
			selected = append(selected, sample)
		}
	}
	return selected
}

// Sum adds up the matching series; with none, it is zero. Use Select to tell absent from zero.
func (m *Metrics) Sum(name string, labels Labels) float64 {
	var sum float64
	for _, sample := range m.Select(name, labels) {
		sum += sample.Value
	}
	return sum
}

func (s Sample) has(labels Labels) bool {
	for name, value := range labels {
		if s.Labels[name] != value {
			return false
		}
	}
	return true
}

// loopbackClient ignores proxy variables and keeps no connection to a process that may be restarted.
var loopbackClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}

// Get returns the body of a URL that answers 200, and an error otherwise.
func Get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := loopbackClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
