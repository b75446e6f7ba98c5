package report

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/prometheus/common/model"
)

// Counters are added up here, and not with increase(), which extrapolates to fractions and misses all that
// a series was born with. The last value of each step gives the exact rise, except in a step with a reset
// and in the first step with data. For those the stored samples are read.

// maxSampleQueries bounds these further queries for one counter, should a process be in a crash loop.
const maxSampleQueries = 300

// replicaLabels tell apart Prometheus servers that scrape the same targets.
var replicaLabels = []model.LabelName{"prometheus_replica", "replica", "__replica__"}

// scrapes says in the steps before which points a metric existed, by cluster and then by instance.
type scrapes map[model.LabelValue]map[model.LabelValue][]bool

// anyInstance is the key of the cluster as a whole. No label value is invalid UTF-8.
const anyInstance = model.LabelValue("\xff")

func (r *reader) readScrapes(ctx context.Context, metric string) (scrapes, error) {
	if known, ok := r.scrapes[metric]; ok {
		return known, nil
	}
	query := fmt.Sprintf("count by ($C, %s) (last_over_time(%s[$STEP]))", instanceLabel, selector(metric))
	matrix, err := r.overRange(ctx, query, 0)
	found := scrapes{}
	for _, stream := range matrix {
		cluster, instance := stream.Metric[r.label], stream.Metric[instanceLabel]
		if found[cluster] == nil {
			found[cluster] = map[model.LabelValue][]bool{anyInstance: make([]bool, r.grid.steps+1)}
		}
		found[cluster][instance] = make([]bool, r.grid.steps+1)
		for point, value := range r.points(stream) {
			found[cluster][instance][point] = value.Known()
			found[cluster][anyInstance][point] = found[cluster][anyInstance][point] || value.Known()
		}
		r.cluster(cluster).watched[metric] = found[cluster][anyInstance]
	}
	r.scrapes[metric] = found
	return found, err
}

// track is one series of a counter.
type track struct {
	labels model.Metric
	// ends holds the last value before each point, where that is above zero.
	ends series
	// samples holds every value before the points whose raw samples were read.
	samples map[int][]model.SamplePair
}

// counterReading is the reading of one counter.
type counterReading struct {
	*reader
	signal  *signal
	targets scrapes
	tracks  map[model.Fingerprint]*track
	// firstScrape is when each instance was first seen, in a cluster whose data begins within the range.
	firstScrape map[[2]model.LabelValue]model.Time
}

func (r *reader) readCounter(ctx context.Context, s *signal) (err error) {
	c := &counterReading{reader: r, signal: s, tracks: map[model.Fingerprint]*track{}, firstScrape: map[[2]model.LabelValue]model.Time{}}
	if _, err := r.readScrapes(ctx, s.evidenceMetric()); err != nil {
		return err
	}
	c.targets, err = r.readScrapes(ctx, s.target)
	if err != nil {
		return err
	}
	matrix, err := r.overRange(ctx, fmt.Sprintf("last_over_time(%s[$STEP]) > 0", selector(s.metric, s.matcher)), 0)
	if err != nil {
		return err
	}
	for _, stream := range matrix {
		c.trackOf(stream).ends = r.points(stream)
	}
	if err := c.readRawSamples(ctx); err != nil {
		return err
	}
	c.store()
	return nil
}

func (c *counterReading) trackOf(stream *model.SampleStream) *track {
	delete(stream.Metric, model.MetricNameLabel)
	key := stream.Metric.Fingerprint()
	if c.tracks[key] == nil {
		c.tracks[key] = &track{labels: stream.Metric, ends: unknownSeries(c.grid.steps + 1), samples: map[int][]model.SamplePair{}}
	}
	return c.tracks[key]
}

// firstPoint is the end of the first step in which the cluster's process was scraped, or -1.
func (c *counterReading) firstPoint(cluster model.LabelValue) int {
	return slices.Index(c.targets[cluster][anyInstance], true)
}

func (c *counterReading) readRawSamples(ctx context.Context) error {
	s := c.signal
	// Two steps, so that a reset between the last sample of one and the first of the next is seen.
	resets, err := c.overRange(ctx, fmt.Sprintf("count by ($C) (resets(%s[%s]) > 0)", selector(s.metric, s.matcher), promDuration(2*c.grid.step)), 1)
	if err != nil {
		return err
	}
	wanted := map[model.LabelValue][]int{}
	for _, stream := range resets {
		for point, count := range c.points(stream) {
			if count.Known() {
				wanted[stream.Metric[c.label]] = append(wanted[stream.Metric[c.label]], point)
			}
		}
	}
	for _, cluster := range slices.Sorted(maps.Keys(c.clusters)) {
		if err := c.readSamplesOf(ctx, cluster, wanted[cluster]); err != nil {
			return err
		}
	}
	return nil
}

func (c *counterReading) readSamplesOf(ctx context.Context, cluster model.LabelValue, points []int) error {
	s := c.signal
	within := equals(string(c.label), string(cluster))
	if len(points) > maxSampleQueries {
		points, c.clusters[cluster].lowerBounds = points[:maxSampleQueries], true
	}
	if first := c.firstPoint(cluster); first > 0 {
		if !slices.Contains(points, first) {
			points = append(points, first)
		}
		if err := c.noteFirstScrapes(ctx, first, selector(s.target, within)); err != nil {
			return err
		}
	}
	for _, point := range points {
		matrix, err := c.samplesBefore(ctx, point, selector(s.metric, s.matcher, within))
		if err != nil {
			return err
		}
		for _, stream := range matrix {
			c.trackOf(stream).samples[point] = stream.Values
		}
	}
	return nil
}

func (c *counterReading) noteFirstScrapes(ctx context.Context, point int, target string) error {
	matrix, err := c.samplesBefore(ctx, point, target)
	for _, stream := range matrix {
		key := [2]model.LabelValue{stream.Metric[c.label], stream.Metric[instanceLabel]}
		if earliest, known := c.firstScrape[key]; len(stream.Values) > 0 && (!known || stream.Values[0].Timestamp < earliest) {
			c.firstScrape[key] = stream.Values[0].Timestamp
		}
	}
	return err
}

// baseline is what the counter stood at before the range, or before its data begins.
func (c *counterReading) baseline(t *track) Figure {
	cluster := t.labels[c.label]
	first := c.firstPoint(cluster)
	switch samples := t.samples[first]; {
	case t.ends[0].Known():
		return t.ends[0]
	case first < 0:
		return noData // With nothing to tell whether the series is new, its first value is taken for old.
	case len(samples) == 0:
		return t.ends[first].or(0)
	default:
		if scraped, known := c.firstScrape[[2]model.LabelValue{cluster, t.labels[instanceLabel]}]; known && samples[0].Timestamp > scraped {
			return 0 // It was born while its process was being watched.
		}
		return Figure(samples[0].Value)
	}
}

// valuesBefore returns what is known of the series in the step that ends at the point, oldest first.
func (c *counterReading) valuesBefore(t *track, point int) []Figure {
	var values []Figure
	for _, sample := range t.samples[point] {
		values = append(values, Figure(sample.Value))
	}
	scraped := c.targets[t.labels[c.label]][t.labels[instanceLabel]]
	switch {
	case len(values) > 0:
		return values
	case t.ends[point].Known():
		return []Figure{t.ends[point]}
	case scraped != nil && scraped[point]:
		return []Figure{0}
	default:
		return nil
	}
}

// rises returns by how much the series rose in each step.
func (c *counterReading) rises(t *track) series {
	if c.signal.summed {
		return c.risesOfSum(t)
	}
	rises, previous := make(series, c.grid.steps), c.baseline(t)
	for step := range rises {
		for _, value := range c.valuesBefore(t, step+1) {
			if value < previous {
				previous = 0
			}
			rises[step] += (value - previous).or(0)
			previous = value.or(previous)
		}
	}
	return rises
}

// risesOfSum counts only what is certain. What remains after a fall is not new, and a jump back to the old
// level is the end of a gap in the scrapes.
func (c *counterReading) risesOfSum(t *track) series {
	rises, previous, fellFrom := make(series, c.grid.steps), c.baseline(t), noData
	for step := range rises {
		for _, value := range c.valuesBefore(t, step+1) {
			switch {
			case value < previous:
				fellFrom = fellFrom.or(previous)
			case value >= fellFrom:
				rises[step], fellFrom = rises[step]+value-fellFrom, noData
			case value > previous:
				rises[step], fellFrom = rises[step]+value-previous, noData
			}
			previous = value.or(previous)
		}
	}
	return rises
}

// store counts once what several replicas of Prometheus saw, and adds the rest up by the signal's labels.
func (c *counterReading) store() {
	type counted struct {
		labels model.Metric
		rises  series
	}
	distinct := map[model.Fingerprint]counted{}
	for _, key := range slices.Sorted(maps.Keys(c.tracks)) {
		labels, rises := c.tracks[key].labels.Clone(), c.rises(c.tracks[key])
		for _, label := range replicaLabels {
			if label != c.label {
				delete(labels, label)
			}
		}
		if key := labels.Fingerprint(); rises.total() > distinct[key].rises.total().or(0) {
			distinct[key] = counted{labels, rises}
		}
	}
	for _, one := range distinct {
		h, labels := c.cluster(one.labels[c.label]), map[string]string{}
		for _, name := range c.signal.by {
			labels[name] = string(one.labels[model.LabelName(name)])
		}
		h.lines[c.signal] = append(h.lines[c.signal], line{labels: labels, series: one.rises})
	}
}
