package noise

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/config/monitoring"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// staleMarker is the NaN with which Prometheus ends a series that a scrape no longer has.
var staleMarker = math.Float64frombits(0x7ff0000000000002)

type labels map[string]string

func (l labels) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(l)) {
		pairs = append(pairs, name+"="+l[name])
	}
	return strings.Join(pairs, ",")
}

type sample struct {
	step  int
	value float64
}

type series struct {
	labels  labels
	samples []sample
}

func timeOf(steps int) time.Time { return epoch.Add(time.Duration(steps) * step) }

// recording holds the scrapes of a story. For speed it keeps only the metrics that an alert names.
type recording struct {
	named map[string]bool
	gates metrics.Gates
	all   map[string]*series
	last  int
}

func newRecording(alerts []monitoring.Rule) *recording {
	r := &recording{named: map[string]bool{}, gates: metrics.Gates{}, all: map[string]*series{}}
	word, suffix := regexp.MustCompile(`\w+`), regexp.MustCompile(`_(bucket|count|sum)$`)
	for _, alert := range alerts {
		for _, name := range word.FindAllString(alert.Expr, -1) {
			r.named[name], r.named[suffix.ReplaceAllString(name, "")] = true, true
		}
	}
	for _, metric := range metrics.Definitions() {
		r.gates[metric.Family.Gate] = r.gates[metric.Family.Gate] || r.named[metric.Name]
	}
	return r
}

// scrape labels the samples as the shipped ServiceMonitor has it.
func (r *recording) scrape(w *world, pod, endpoint string, source prometheus.Gatherer, up bool) {
	r.last = max(r.last, w.steps())
	add := func(name string, own []*dto.LabelPair, le string, value float64) {
		key := w.cluster + " " + pod + " " + endpoint + " " + name + " " + le
		for _, pair := range own {
			key += " " + pair.GetValue()
		}
		if r.all[key] == nil {
			r.all[key] = &series{labels: labels{
				"__name__": name, "le": le, "cluster": w.cluster, "namespace": namespace, "pod": pod,
				"job": "machine-api-provider-cloudscale", "endpoint": endpoint, "instance": pod + ":" + endpoint,
			}}
			for _, pair := range own {
				r.all[key].labels[pair.GetName()] = pair.GetValue()
			}
		}
		r.all[key].samples = append(r.all[key].samples, sample{w.steps(), value})
	}
	if !up {
		add("up", nil, "", 0)
		return
	}
	add("up", nil, "", 1)
	families, err := source.Gather()
	require.NoError(w.t, err)
	for _, family := range families {
		if r.named[family.GetName()] {
			flatten(family, add)
		}
	}
}

func flatten(family *dto.MetricFamily, add func(name string, own []*dto.LabelPair, le string, value float64)) {
	name := family.GetName()
	for _, m := range family.GetMetric() {
		if m.Histogram == nil {
			add(name, m.GetLabel(), "", m.GetGauge().GetValue()+m.GetCounter().GetValue())
			continue
		}
		add(name+"_count", m.GetLabel(), "", float64(m.GetHistogram().GetSampleCount()))
		for _, bucket := range m.GetHistogram().GetBucket() {
			le := strconv.FormatFloat(bucket.GetUpperBound(), 'f', 1, 64)
			add(name+"_bucket", m.GetLabel(), le, float64(bucket.GetCumulativeCount()))
		}
	}
}

// writeRequest encodes the series for remote write 1.0, with a stale marker wherever it breaks off.
func (s *series) writeRequest() []byte {
	field := func(to []byte, number protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(to, number, protowire.BytesType), content)
	}
	var message, scratch []byte
	for _, name := range slices.Sorted(maps.Keys(s.labels)) {
		if value := s.labels[name]; value != "" {
			message = field(message, 1, field(field(nil, 1, []byte(name)), 2, []byte(value)))
		}
	}
	add := func(at int, value float64) {
		scratch = protowire.AppendTag(scratch[:0], 1, protowire.Fixed64Type)
		scratch = protowire.AppendFixed64(scratch, math.Float64bits(value))
		scratch = protowire.AppendTag(scratch, 2, protowire.VarintType)
		scratch = protowire.AppendVarint(scratch, uint64(timeOf(at).UnixMilli()))
		message = field(message, 2, scratch)
	}
	for i, one := range s.samples {
		add(one.step, one.value)
		if i+1 == len(s.samples) || s.samples[i+1].step > one.step+1 {
			add(one.step+1, staleMarker)
		}
	}
	return snappy.Encode(nil, field(nil, 1, message))
}
