package metrics

import (
	"context"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// Recorder owns the counters and histograms, and knows where the gauges come from.
type Recorder struct {
	counters   map[*Definition]*prometheus.CounterVec
	histograms map[*Definition]*prometheus.HistogramVec
	// gauges holds only those that are served.
	gauges map[*Definition]*prometheus.Desc

	mu      sync.Mutex
	sources []func(*scrape)
	// sets holds the MachineSets that have series, each with the time since which it is gone, or zero.
	sets map[setKey]time.Time
}

type setKey struct{ namespace, name string }

func setOf(machine *machinev1.Machine) setKey {
	return setKey{machine.Namespace, machines.SetName(machine)}
}

// NewRecorder registers the counters and histograms that the gates leave on. Fleet serves the gauges.
func NewRecorder(registry prometheus.Registerer, gates Gates) *Recorder {
	return newRecorder(registry, gates, definitions)
}

func newRecorder(registry prometheus.Registerer, gates Gates, all []*Definition) *Recorder {
	r := &Recorder{
		counters: map[*Definition]*prometheus.CounterVec{}, histograms: map[*Definition]*prometheus.HistogramVec{},
		gauges: map[*Definition]*prometheus.Desc{}, sets: map[setKey]time.Time{},
	}
	for _, d := range all {
		var collector prometheus.Collector
		switch d.Type {
		case Counter:
			r.counters[d] = prometheus.NewCounterVec(prometheus.CounterOpts{Name: d.Name, Help: d.servedHelp()}, d.Labels)
			collector = r.counters[d]
		case Histogram:
			r.histograms[d] = prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: d.Name, Help: d.servedHelp(), Buckets: d.Buckets}, d.Labels)
			collector = r.histograms[d]
		case Gauge:
			if gates.serve(d) {
				r.gauges[d] = prometheus.NewDesc(d.Name, d.servedHelp(), d.Labels, nil)
			}
			continue
		}
		if !d.isPerSet() {
			r.startAtZero(d)
		}
		if gates.serve(d) {
			registry.MustRegister(collector)
		}
	}
	return r
}

// counter returns the series with these label values.
func (r *Recorder) counter(d *Definition, labels ...string) prometheus.Counter {
	r.noteSet(d, labels)
	return r.counters[d].WithLabelValues(labels...)
}

// histogram returns the series with these label values.
func (r *Recorder) histogram(d *Definition, labels ...string) prometheus.Observer {
	r.noteSet(d, labels)
	return r.histograms[d].WithLabelValues(labels...)
}

// addGauges has the source called at each scrape of the leader. It must make no API or cloud call.
func (r *Recorder) addGauges(source func(*scrape)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sources = append(r.sources, source)
}

func (r *Recorder) noteSet(d *Definition, labels []string) {
	if d.isPerSet() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.sets[setKey{labels[0], labels[1]}] = time.Time{}
	}
}

func (r *Recorder) startAtZero(d *Definition, set ...string) {
	zero := d.zero
	if len(d.Labels) == len(set) {
		zero = [][]string{nil}
	}
	for _, values := range zero {
		if labels := append(set[:len(set):len(set)], values...); d.Type == Counter {
			r.counter(d, labels...)
		} else {
			r.histogram(d, labels...)
		}
	}
}

// startSetAtZero makes the known series of the Machine's set exist.
func (r *Recorder) startSetAtZero(machine *machinev1.Machine) {
	set := setOf(machine)
	r.scaled(machine, up)
	r.scaled(machine, down)
	for _, d := range definitions {
		if d.Type != Gauge && d.isPerSet() {
			r.startAtZero(d, set.namespace, set.name)
		}
	}
}

// ForgetDeletedSets drops the series of each MachineSet that calls a grace apart have found gone, with
// all its Machines. The grace lets its last scale-down be scraped.
func (r *Recorder) ForgetDeletedSets(ctx context.Context, cache client.Reader, now time.Time, grace time.Duration) error {
	actual, templates, err := machines.ListWithTemplates(ctx, cache, "")
	if err != nil {
		return err
	}
	alive := map[setKey]bool{}
	for _, group := range [][]machinev1.Machine{actual, templates} {
		for i := range group {
			alive[setOf(&group[i])] = true
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for set, goneSince := range r.sets {
		switch {
		case alive[set] || set.name == "":
			r.sets[set] = time.Time{}
		case goneSince.IsZero():
			r.sets[set] = now
		case now.Sub(goneSince) >= grace:
			delete(r.sets, set)
			labels := prometheus.Labels{"namespace": set.namespace, "machineset": set.name}
			for _, counter := range r.counters {
				counter.DeletePartialMatch(labels)
			}
			for _, histogram := range r.histograms {
				histogram.DeletePartialMatch(labels)
			}
		}
	}
	return nil
}
