package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"
)

const parallelSources = 4

// Source is a Prometheus or Thanos query endpoint.
type Source struct {
	// Name is the cluster of all series that lack the cluster label.
	Name string
	URL  string
	// Transport adds credentials. Nil is the default one.
	Transport http.RoundTripper
}

// Prices turn saved capacity into money.
// With both at zero, the provider's own prices are used, if it has any.
type Prices struct {
	VCPUHour     float64 `json:"vcpuHour"`
	MemoryGBHour float64 `json:"memoryGBHour"`
	Currency     string  `json:"currency"`
}

// Options say what to report on.
type Options struct {
	Sources  []Source
	From, To time.Time
	// Step is the resolution of charts and of "at once". Zero picks one. It shrinks to divide the range evenly.
	Step time.Duration
	// ClusterLabel tells apart the clusters of one source. The default is cluster.
	ClusterLabel string
	// Anonymous replaces the names of clusters, namespaces, MachineSets and health checks, and leaves out the sources.
	Anonymous bool
	Prices    Prices
	// Progress is told of each query, from several goroutines. It may be nil.
	Progress func(activity string)
}

// Report is the result. Its JSON form is stable.
type Report struct {
	From        time.Time `json:"from"`
	To          time.Time `json:"to"`
	StepSeconds float64   `json:"stepSeconds"`
	Prices      Prices    `json:"prices,omitzero"`
	// Findings come most severe first.
	Findings []Finding `json:"findings"`
	// Fleet adds up the clusters that have data.
	Fleet    Answers   `json:"fleet"`
	Clusters []Cluster `json:"clusters"`
	// Alerts are those of the provider that fired in the range, those that still fire first.
	Alerts []Alert `json:"alerts,omitempty"`
	// Costs come largest first. There are none unless a provider has prices.
	Costs []Cost `json:"costs,omitempty"`
	// Unread names each source that failed, and why. Its clusters are missing from everything else.
	Unread []string `json:"unread,omitempty"`
	// Caveats say where the data limits the figures.
	Caveats []string `json:"caveats,omitempty"`
	// Queries are the range queries that were sent.
	Queries []string `json:"queries"`

	grid grid
}

// Cluster is one cluster's part of a report.
type Cluster struct {
	Name string `json:"name"`
	// Coverage is the share of the range in which the provider was scraped.
	Coverage float64 `json:"coverage"`
	// UsageOnly is set if the cluster sent nothing but the usage series.
	UsageOnly bool    `json:"usageOnly,omitempty"`
	Answers   Answers `json:"answers"`

	history *history
}

// Build queries the sources. It fails only if none can be read; [Report.Unread] names the others that could not.
func Build(ctx context.Context, options Options) (*Report, error) {
	options.ClusterLabel = cmp.Or(options.ClusterLabel, "cluster")
	if err := options.check(); err != nil {
		return nil, err
	}
	g, err := newGrid(options.From, options.To, options.Step)
	if err != nil {
		return nil, err
	}
	r := &Report{From: g.at(0), To: g.at(g.steps), StepSeconds: g.step.Seconds(), Findings: []Finding{}, Clusters: []Cluster{}, grid: g}
	if options.Prices.given() {
		r.Prices = options.Prices
	}
	histories, err := r.read(ctx, options)
	if err != nil {
		return nil, err
	}
	r.conclude(histories, options)
	return r, nil
}

func (r *Report) conclude(all []*history, options Options) {
	histories := slices.DeleteFunc(slices.Clone(all), func(h *history) bool { return h.central })
	if options.Anonymous {
		anonymize(histories)
	}
	r.Findings = sharedSpikes(histories, r.grid, options.ClusterLabel)
	newest := 0
	for _, h := range all {
		if newest = max(newest, h.lastSeen()); h.central {
			r.Findings = append(r.Findings, h.firingAlerts()...)
		}
	}
	for _, h := range histories {
		cluster := Cluster{
			Name: h.name, Coverage: h.coverage(), UsageOnly: h.usageOnly, Answers: h.answers(r.Prices), history: h,
		}
		r.Clusters = append(r.Clusters, cluster)
		r.Findings = append(r.Findings, cluster.findings(newest)...)
	}
	slices.SortStableFunc(r.Findings, mostPressingFirst)
	r.Fleet, r.Alerts, r.Costs = addUp(r.Clusters), alertHistory(all), costs(histories)
	r.Caveats = append(r.Caveats, caveats(r.Clusters)...)
}

func (p Prices) given() bool { return p.VCPUHour > 0 || p.MemoryGBHour > 0 }

func (o Options) check() error {
	for _, price := range []float64{o.Prices.VCPUHour, o.Prices.MemoryGBHour} {
		if price < 0 || math.IsNaN(price) || math.IsInf(price, 0) {
			return fmt.Errorf("a price must be a number from 0 up, not %v", price)
		}
	}
	// The label is written into queries.
	if !model.LegacyValidation.IsValidLabelName(o.ClusterLabel) {
		return fmt.Errorf("the cluster label %q is not the name of a label", o.ClusterLabel)
	}
	if len(o.Sources) == 0 {
		return errors.New("no Prometheus is given")
	}
	return nil
}

// read returns the clusters of all sources, by name.
func (r *Report) read(ctx context.Context, options Options) ([]*history, error) {
	readers, failures := make([]*reader, len(options.Sources)), make([]error, len(options.Sources))
	var group errgroup.Group
	group.SetLimit(parallelSources)
	for i, source := range options.Sources {
		group.Go(func() error {
			if readers[i], failures[i] = readSource(ctx, source, r.grid, options); failures[i] != nil {
				failures[i] = fmt.Errorf("%s: %w", source.Name, failures[i])
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if !slices.Contains(failures, nil) {
		return nil, errors.Join(failures...)
	}

	var histories []*history
	for i, source := range readers {
		// A source's address and its error texts are names too.
		name := options.Sources[i].Name
		if options.Anonymous {
			name = fmt.Sprintf("source %d", i+1)
		}
		if failures[i] != nil {
			r.Unread = append(r.Unread, map[bool]string{true: name + " could not be read", false: failures[i].Error()}[options.Anonymous])
			continue
		}
		// Sources differ only by the queries for the usage series, which come last.
		if len(source.queries) > len(r.Queries) {
			r.Queries = source.queries
		}
		if source.warned {
			r.Caveats = append(r.Caveats, name+" answered with warnings, so its data may be incomplete.")
		}
		for _, h := range source.histories() {
			if slices.ContainsFunc(histories, func(other *history) bool { return other.name == h.name }) {
				r.Caveats = append(r.Caveats, name+" holds a cluster of the same name as an earlier source; only the earlier one is counted.")
			} else {
				histories = append(histories, h)
			}
		}
	}
	slices.SortFunc(histories, func(a, b *history) int { return cmp.Compare(a.name, b.name) })
	return histories, nil
}
