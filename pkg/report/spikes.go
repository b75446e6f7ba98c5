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

// spikeKind is a counter whose spikes in several clusters point at what they share: the cloud.
type spikeKind struct {
	signal *signal
	floor  Figure
	noun   string
}

var spikeKinds = []spikeKind{{remediations, 2, "remediation"}, {cloudErrors, 10, "cloud error"}}

// spikes marks the steps in which the cluster spiked in any way.
func (h *history) spikes() []bool {
	spiked := make([]bool, h.grid.steps)
	for _, kind := range spikeKinds {
		rises := h.sum(kind.signal, nil)
		threshold := max(kind.floor, spikeFactor*rises.median())
		for i, rise := range rises {
			// The step after a gap holds all that happened during it.
			spiked[i] = spiked[i] || rise >= threshold && (i == 0 || rises[i-1].Known())
		}
	}
	return spiked
}

// sharedSpikes returns a finding for each stretch in which several clusters spiked.
func sharedSpikes(histories []*history, g grid, clusterLabel string) []Finding {
	spikes := make([][]bool, len(histories))
	for i, h := range histories {
		spikes[i] = h.spikes()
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
		return step < g.steps && len(during(step, step)) > 0 && max(len(during(step-1, step)), len(during(step, step+1))) >= needed
	}
	findings := []Finding{}
	for step := 0; step < g.steps; step++ {
		if first := step; shared(first) {
			for shared(step + 1) {
				step++
			}
			findings = append(findings, outage(during(first, step), g, first, step, clusterLabel))
		}
	}
	return findings
}

func outage(histories []*history, g grid, first, last int, clusterLabel string) Finding {
	finding := Finding{
		Kind: "cloud_outage", Severity: Critical, Title: fmt.Sprintf("Likely a cloud outage: %d clusters had trouble at once", len(histories)),
		Advice:    "Compare with cloudscale.ch's status page before looking for a cause in each cluster.",
		QueryTime: g.at(last + 1), firstStep: first, lastStep: last,
	}
	var parts, queries []string
	for _, h := range histories {
		var counts []string
		for _, kind := range spikeKinds {
			if count := h.sum(kind.signal, nil)[first : last+1].total(); count > 0 {
				counts = append(counts, count.of(kind.noun))
				query := fmt.Sprintf("sum by (%s) (increase(%s[%s]))", clusterLabel, selector(kind.signal.metric, kind.signal.matcher), promDuration(g.span(last+2-first)))
				queries = append(queries, query)
			}
		}
		finding.Clusters, parts = append(finding.Clusters, h.name), append(parts, h.name+" had "+strings.Join(counts, " and "))
	}
	finding.Evidence = fmt.Sprintf("Between %s and %s, %s. That is at least %d times their usual rate.",
		stamp(g.at(first)), stamp(g.at(last+1)), strings.Join(parts, "; "), spikeFactor)
	finding.Query = strings.Join(slices.Compact(slices.Sorted(slices.Values(queries))), "\n")
	return finding
}
