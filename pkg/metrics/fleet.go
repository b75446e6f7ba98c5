package metrics

import (
	"context"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/clusterid"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// scrapeTimeout bounds the wait for a cache that is still filling.
const scrapeTimeout = 5 * time.Second

// Fleet serves the gauges. Only the leader reports them, so that no sum counts a Machine twice.
type Fleet struct {
	// Reader is a cache: a scrape makes no call.
	Reader   client.Reader
	Clock    clock.PassiveClock
	Recorder *Recorder
	// Elected is closed once this process leads, and at once in a dry run.
	Elected              <-chan struct{}
	DryRun               bool
	OldDeletionThreshold time.Duration
	// ClusterIDs tells this cluster's servers from others. Without it, the Machines with a Node do.
	ClusterIDs *clusterid.Resolver
}

// scrape is what a source of gauges is given. The objects are the cache's own: never change one.
type scrape struct {
	ctx        context.Context //nolint:containedctx // A scrape lives for one call.
	cache      client.Reader
	now        time.Time
	machines   []machinev1.Machine
	sets       []machinev1.MachineSet
	clusterIDs clusterid.IDs

	values map[series]float64
}

type series struct {
	definition *Definition
	labels     string
}

// labelSeparator is in no valid UTF-8.
const labelSeparator = "\xff"

func seriesOf(d *Definition, labels []string) series {
	var joined strings.Builder
	for _, label := range labels {
		joined.WriteString(strings.ToValidUTF8(label, "?") + labelSeparator)
	}
	return series{d, joined.String()}
}

// add adds to the series with these label values. Adding zero makes it exist.
func (s *scrape) add(d *Definition, value float64, labels ...string) {
	s.values[seriesOf(d, labels)] += value
}

// earliest keeps the earliest of the moments given for a series, as a Unix time.
func (s *scrape) earliest(d *Definition, moment time.Time, labels ...string) {
	key, value := seriesOf(d, labels), float64(moment.Unix())
	if known, ok := s.values[key]; !ok || value < known {
		s.values[key] = value
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// Describe implements prometheus.Collector.
func (f *Fleet) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range f.Recorder.gauges {
		descriptions <- description
	}
}

// Collect implements prometheus.Collector.
func (f *Fleet) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	s := &scrape{ctx: ctx, cache: f.Reader, now: f.Clock.Now(), values: map[series]float64{}}
	working := false
	select {
	case <-f.Elected:
		// If the cache cannot be read, no series is truer than a zero.
		working = f.measure(s) == nil
	default:
	}
	describeProcess(s, working, f.DryRun)

	for key, value := range s.values {
		if description, served := f.Recorder.gauges[key.definition]; served {
			labels := strings.Split(key.labels, labelSeparator)
			out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels[:len(labels)-1]...)
		}
	}
}

func (f *Fleet) measure(s *scrape) (err error) {
	s.machines, err = machines.List(s.ctx, s.cache, "")
	if err != nil {
		return err
	}
	s.sets, err = machines.ListSets(s.ctx, s.cache, "")
	if err != nil {
		return err
	}
	if f.ClusterIDs != nil {
		s.clusterIDs = f.ClusterIDs.Known()
	} else if s.clusterIDs, err = clusterid.NewResolver(s.cache, nil, f.Clock).Resolve(s.ctx); err != nil {
		return err
	}
	measureMachines(s)
	measureDeletions(s, f.OldDeletionThreshold)
	measureSets(s)

	f.Recorder.mu.Lock()
	sources := slices.Clone(f.Recorder.sources)
	f.Recorder.mu.Unlock()
	for _, source := range sources {
		source(s)
	}
	measureNodes(s)
	return nil
}
