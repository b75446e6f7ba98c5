package report

import (
	"context"
	"maps"
	"slices"
	"strings"
)

const (
	usagePrefix = "mapi_cloudscale_usage:"
	// usageTarget exists for as long as the provider is scraped and the shipped rules are evaluated.
	usageTarget = usagePrefix + "machines:count"
)

// standIn is a usage series, and the line of a raw signal that it takes the place of.
type standIn struct {
	metric string
	usage  *signal
	raw    *signal
	kind   string
}

func usageGauge(name string, raw *signal, kind string) standIn {
	return standIn{usagePrefix + name, &signal{query: "max by ($C) (" + usagePrefix + name + ")"}, raw, kind}
}

func usageCounter(name string, raw *signal) standIn {
	return standIn{usagePrefix + name, &signal{metric: usagePrefix + name, target: usageTarget, summed: true}, raw, ""}
}

var standIns = []standIn{
	usageGauge("machines:count", objects, "Machine"),
	usageGauge("machinesets:count", objects, "MachineSet"),
	usageGauge("machineautoscalers:count", objects, "MachineAutoscaler"),
	usageGauge("machinehealthchecks:count", objects, "MachineHealthCheck"),
	usageGauge("nodes_covered:sum", nodesCovered, ""),
	usageCounter("remediations:sum", remediations),
	usageCounter("autoscaler_scale_ups:sum", autoscalerUps),
	usageCounter("autoscaler_scale_downs:sum", autoscalerDowns),
}

// readUsage fills in the clusters of which the source has nothing but the usage series.
func (r *reader) readUsage(ctx context.Context) error {
	if _, err := r.readScrapes(ctx, usageTarget); err != nil {
		return err
	}
	sparse := slices.DeleteFunc(slices.Collect(maps.Values(r.clusters)), func(h *history) bool {
		return h.watched[usageTarget] == nil || h.watched[providerTarget] != nil
	})
	if len(sparse) == 0 {
		return nil
	}
	var signals []*signal
	for _, s := range standIns {
		signals = append(signals, s.usage)
	}
	if err := r.readAll(ctx, signals); err != nil {
		return err
	}
	for _, h := range sparse {
		h.useUsage()
	}
	return nil
}

func (h *history) useUsage() {
	seen, lines := h.watched[usageTarget], map[*signal][]line{}
	for _, s := range standIns {
		lines[s.raw] = append(lines[s.raw], line{map[string]string{"kind": s.kind}, h.sum(s.usage, nil)})
	}
	for _, alerts := range []*signal{alertSeen, alertShare, alertFiring} {
		lines[alerts] = h.lines[alerts]
	}
	h.usageOnly, h.lines = true, lines
	h.watched = map[string][]bool{providerTarget: seen}
}

// usageMetricFor returns the usage series that comes closest to a raw metric.
func usageMetricFor(metric string, w where) string {
	for _, s := range standIns {
		if s.kind == w["kind"] && (s.raw.metric == metric || strings.Contains(s.raw.query, metric)) {
			return s.metric
		}
	}
	return usageTarget
}
