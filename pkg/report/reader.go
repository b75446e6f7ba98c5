package report

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// reader reads the histories of one source's clusters.
type reader struct {
	api      promv1.API
	source   Source
	grid     grid
	label    model.LabelName
	progress func(string)

	// clusters goes by the value of the cluster label, which may be empty.
	clusters map[model.LabelValue]*history
	// scrapes goes by metric.
	scrapes map[string]scrapes
	queries []string
	warned  bool
}

func readSource(ctx context.Context, source Source, g grid, options Options) (*reader, error) {
	client, err := api.NewClient(api.Config{Address: source.URL, RoundTripper: source.Transport})
	if err != nil {
		return nil, errors.New("its address is not a URL") // The parser's error would quote a password.
	}
	r := &reader{
		api: promv1.NewAPI(client), source: source, grid: g, label: model.LabelName(options.ClusterLabel), progress: options.Progress,
		clusters: map[model.LabelValue]*history{}, scrapes: map[string]scrapes{},
	}
	if err := r.readAll(ctx, slices.Concat(gauges, counters)); err != nil {
		return nil, err
	}
	if err := r.readUsage(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *reader) readAll(ctx context.Context, signals []*signal) error {
	for i, s := range signals {
		if r.progress != nil {
			r.progress(fmt.Sprintf("Reading %s: %d of %d", r.source.Name, i+1, len(signals)))
		}
		read := r.readCounter
		if s.query != "" {
			read = r.readGauge
		}
		if err := read(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// histories has one for a source without any series too, so that it shows as "no data" and does not vanish.
func (r *reader) histories() []*history {
	if len(r.clusters) == 0 {
		r.cluster("")
	}
	if unlabelled := r.clusters[""]; unlabelled != nil && len(r.clusters) > 1 {
		unlabelled.central = len(unlabelled.watched) == 0
	}
	var histories []*history
	for _, value := range slices.Sorted(maps.Keys(r.clusters)) {
		histories = append(histories, r.clusters[value])
	}
	return histories
}

func (r *reader) cluster(value model.LabelValue) *history {
	if r.clusters[value] == nil {
		h := &history{name: r.source.Name, grid: r.grid, lines: map[*signal][]line{}, watched: map[string][]bool{}}
		if value != "" {
			h.name, h.matcher = string(value), equals(string(r.label), string(value))
		}
		r.clusters[value] = h
	}
	return r.clusters[value]
}

// overRange evaluates the query at each point from the given one to the end.
func (r *reader) overRange(ctx context.Context, query string, from int) (model.Matrix, error) {
	var replicas []string
	for _, label := range replicaLabels {
		if label != r.label {
			replicas = append(replicas, string(label))
		}
	}
	query = strings.NewReplacer(
		"$C", string(r.label), "$REPLICAS", strings.Join(replicas, ", "),
		"$STEP", promDuration(r.grid.step), "$RES", promDuration(r.grid.resolution()),
	).Replace(query)
	r.queries = append(r.queries, query)
	return r.matrix(r.api.QueryRange(ctx, query, promv1.Range{Start: r.grid.at(from), End: r.grid.end, Step: r.grid.step}))
}

// samplesBefore returns the stored samples of the step that ends at the point.
func (r *reader) samplesBefore(ctx context.Context, point int, selector string) (model.Matrix, error) {
	return r.matrix(r.api.Query(ctx, fmt.Sprintf("%s[%s]", selector, promDuration(r.grid.step)), r.grid.at(point)))
}

func (r *reader) matrix(value model.Value, warnings promv1.Warnings, err error) (model.Matrix, error) {
	// Prometheus's remarks on a query's style are no loss of data.
	r.warned = r.warned || slices.ContainsFunc(warnings, func(warning string) bool { return !strings.HasPrefix(warning, "PromQL ") })
	if err != nil {
		return nil, err
	}
	matrix, ok := value.(model.Matrix)
	if !ok {
		return nil, errors.New("the answer is not that of a Prometheus")
	}
	return matrix, nil
}

// points lays a stream on the grid, point 0 included.
func (r *reader) points(stream *model.SampleStream) series {
	points := unknownSeries(r.grid.steps + 1)
	for _, sample := range stream.Values {
		if point, ok := r.grid.pointOf(sample.Timestamp); ok {
			points[point] = Figure(sample.Value).or(noData)
		}
	}
	return points
}

func (r *reader) readGauge(ctx context.Context, s *signal) error {
	from := 1
	if s.endOnly {
		from = r.grid.steps
	}
	matrix, err := r.overRange(ctx, s.query, from)
	for _, stream := range matrix {
		h, labels := r.cluster(stream.Metric[r.label]), map[string]string{}
		for name, value := range stream.Metric {
			if name != r.label {
				labels[string(name)] = string(value)
			}
		}
		h.lines[s] = append(h.lines[s], line{labels: labels, series: r.points(stream)[1:]})
	}
	return err
}
