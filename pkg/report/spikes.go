package report

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// A spike is at least this many times a cluster's usual step, and at least the signal's floor.
	spikeFactor = 5
	// outageShare of the clusters, and at least two, must spike together: in a large fleet two do by chance.
	outageShare = 0.1
)

// spikeKind is a counter whose spikes in several clusters point at something that they share.
type spikeKind struct {
	signal *signal
	floor  Figure
	noun   string
	// finding has the words. Its title takes the number of clusters.
	finding Finding
}

const outageKind = "cloud_outage"

// spikeKinds has the stronger evidence first. Remediations alone do not show that the cloud was at fault.
var spikeKinds = []spikeKind{
	{cloudErrors, 10, "cloud error", Finding{
		Kind: outageKind, Severity: Critical, Title: "Likely a cloud outage: %d clusters had trouble at once",
		Advice: "Compare with cloudscale.ch's status page before looking for a cause in each cluster.",
	}},
	{remediations, repeatedly, "remediation", Finding{
		Kind: "shared_remediations", Severity: Warning, Title: "%d clusters remediated many Nodes at once",
		Advice: "Look for what they share: a zone, a network, or a change that was rolled out to all of them.",
	}},
}

// spikes marks the steps in which the cluster's counter spiked.
func (h *history) spikes(kind spikeKind) []bool {
	spiked, rises := make([]bool, h.grid.steps), h.sum(kind.signal, nil)
	threshold := max(kind.floor, spikeFactor*rises.median())
	for i, rise := range rises {
		// The step after a gap holds all that happened during it.
		spiked[i] = rise >= threshold && (i == 0 || rises[i-1].Known())
	}
	return spiked
}

// incident is a stretch of steps in which several clusters spiked.
type incident struct {
	first, last int
	clusters    []*history
}

func (kind spikeKind) incidents(histories []*history, g grid) []incident {
	spikes := make([][]bool, len(histories))
	for i, h := range histories {
		spikes[i] = h.spikes(kind)
	}
	during := func(first, last int) []*history {
		var spiking []*history
		for i, h := range histories {
			if slices.Contains(spikes[i][max(first, 0):min(last+1, g.steps)], true) {
				spiking = append(spiking, h)
			}
		}
		return spiking
	}
	// The steps on either side count too, as an outage takes no notice of where a step ends.
	needed := max(2, int(outageShare*float64(len(histories))))
	shared := func(step int) bool {
		return step < g.steps && len(during(step, step)) > 0 &&
			max(len(during(step-1, step)), len(during(step, step+1))) >= needed
	}
	var incidents []incident
	for step := 0; step < g.steps; step++ {
		if first := step; shared(first) {
			for shared(step + 1) {
				step++
			}
			incidents = append(incidents, incident{first, step, during(first, step)})
		}
	}
	return incidents
}

// sharedSpikes returns one finding for each incident.
func sharedSpikes(histories []*history, g grid, clusterLabel string) []Finding {
	findings := []Finding{}
	for _, kind := range spikeKinds {
		for _, i := range kind.incidents(histories, g) {
			adjoins := func(f Finding) bool { return i.first <= f.lastStep+1 && i.last >= f.firstStep-1 }
			if !slices.ContainsFunc(findings, adjoins) {
				findings = append(findings, i.describe(kind.finding, g, clusterLabel))
			}
		}
	}
	return findings
}

// counts puts into words what the clusters counted during the incident.
func (i incident) counts(histories []*history) string {
	var counts []string
	for _, kind := range spikeKinds {
		total := noData
		for _, h := range histories {
			total = total.plus(h.sum(kind.signal, nil)[i.first : i.last+1].total())
		}
		if total > 0 {
			counts = append(counts, total.of(kind.noun))
		}
	}
	return strings.Join(counts, " and ")
}

func (i incident) describe(finding Finding, g grid, clusterLabel string) Finding {
	finding.Title = fmt.Sprintf(finding.Title, len(i.clusters))
	finding.QueryTime, finding.firstStep, finding.lastStep = g.at(i.last+1), i.first, i.last
	var parts, queries []string
	for _, h := range i.clusters {
		finding.Clusters = append(finding.Clusters, h.name)
		parts = append(parts, h.name+" had "+i.counts([]*history{h}))
		queries = append(queries, i.queries(h, clusterLabel)...)
	}
	if len(parts) > mostShown {
		parts = []string{some(finding.Clusters, mostShown-1) + " had " + i.counts(i.clusters)}
	}
	finding.Evidence = fmt.Sprintf("Between %s and %s, %s. That is at least %d times their usual rate.",
		stamp(g.at(i.first)), stamp(g.at(i.last+1)), strings.Join(parts, "; "), spikeFactor)
	finding.Query = strings.Join(slices.Compact(slices.Sorted(slices.Values(queries))), "\n")
	return finding
}

func (i incident) queries(h *history, clusterLabel string) []string {
	var queries []string
	for _, kind := range spikeKinds {
		metric := kind.signal.metric
		if h.usageOnly {
			metric = usageMetricFor(metric, nil)
		}
		if h.sum(kind.signal, nil)[i.first:i.last+1].total() > 0 {
			queries = append(queries, fmt.Sprintf("sum by (%s) (increase(%s[%s]))",
				clusterLabel, selector(metric, kind.signal.matcher), promDuration(h.grid.span(i.last+2-i.first))))
		}
	}
	return queries
}
