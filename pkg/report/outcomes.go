package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"
)

const (
	// slowToReady is the autoscaler's default patience with a new Machine.
	slowToReady = 15 * time.Minute
	// fewestForPercentile keeps one slow Machine from being a finding.
	fewestForPercentile = 10
)

var (
	outcomes           = providerCounter(outcomeMetric, outcomeMetric, namespaceLabel, setLabel, "outcome")
	readyTimes         = providerCounter("mapi_cloudscale_time_to_ready_seconds_bucket", outcomeMetric, "le")
	removals           = providerCounter("mapi_cloudscale_machine_removals_total", outcomeMetric, "reason")
	remediationResults = providerCounter(
		"mapi_cloudscale_remediations_total", outcomeMetric, namespaceLabel, setLabel, "result")
	// readyBounds has the buckets that counted nothing too, which still bound the next one.
	readyBounds = &signal{query: "count by ($C, le) (" + readyTimes.metric + ")"}
)

func (h *history) answerOutcomes(a *Answers) {
	a.MachinesByOutcome, a.RemovalsByReason = h.totals(outcomes, "outcome"), h.totals(removals, "reason")
	a.RemediationsByResult = h.totals(remediationResults, "result")
	if a.MachinesByOutcome != nil {
		a.ReadyWithinSeconds = map[string]Figure{}
	}
	for _, bucket := range h.groups(readyBounds, nil, "le") {
		// Prometheus 3 stores the bound 600 as 600.0.
		if bound, err := strconv.ParseFloat(bucket["le"], 64); err == nil {
			key := strconv.FormatFloat(bound, 'f', -1, 64)
			a.ReadyWithinSeconds = addTo(a.ReadyWithinSeconds, key, h.sum(readyTimes, bucket).total().or(0))
		}
	}
	a.estimateTimesToReady()
}

func (a *Answers) estimateTimesToReady() {
	a.MedianSecondsToReady = quantile(0.5, a.ReadyWithinSeconds)
	a.P90SecondsToReady = quantile(0.9, a.ReadyWithinSeconds)
}

// quantile interpolates within a bucket, as histogram_quantile does, and ends at the highest finite bound.
func quantile(q Figure, buckets map[string]Figure) Figure {
	counts := map[float64]Figure{}
	for key, count := range buckets {
		bound, _ := strconv.ParseFloat(key, 64) // The keys were written from numbers.
		counts[bound] = count
	}
	rank := q * counts[math.Inf(1)]
	if rank == 0 {
		return noData
	}
	var lower, below Figure
	for _, bound := range slices.Sorted(maps.Keys(counts)) {
		if counts[bound] >= rank {
			return (lower + (Figure(bound)-lower)*(rank-below)/(counts[bound]-below)).or(lower)
		}
		lower, below = Figure(bound), counts[bound]
	}
	return noData
}

// decided counts the new Machines that had their chance: all but the cancelled ones.
func (a Answers) decided() Figure {
	return sumOf(a.MachinesByOutcome) - a.MachinesByOutcome["cancelled"]
}

// outcomeFindings has at most one for each set, since Nodes that are never Ready fail their remediations too.
func (c Cluster) outcomeFindings() []Finding {
	h := c.history
	var findings []Finding
	for _, set := range h.groups(outcomes, nil, namespaceLabel, setLabel) {
		neverReady, failed := with(set, where{"outcome": "never_ready"}), with(set, where{"result": "failed"})
		unready, unhelped := h.sum(outcomes, neverReady), h.sum(remediationResults, failed)
		remediated := h.sum(remediationResults, set).total()
		switch {
		case unready.total() >= repeatedly:
			findings = append(findings, Finding{
				Kind: "set_never_ready", Severity: Warning, Title: setName(set) + " makes Nodes that are never Ready",
				Evidence: fmt.Sprintf("%s joined and never became Ready, %s. In the whole range, %s became Ready.",
					unready.total().of("Node"), h.when(unready),
					h.sum(outcomes, with(set, where{"outcome": "ready"})).total()),
				Advice: "Read the conditions of its next new Node; the network plugin is a usual cause.",
				Query:  h.increase(outcomes, neverReady, setLabel),
			})
		case unhelped.total() >= max(repeatedly, remediated/2):
			findings = append(findings, Finding{
				Kind: "remediation_fails", Severity: Warning, Title: setName(set) + " is not helped by remediation",
				Evidence: fmt.Sprintf("%s of %s ended without a Ready Node, %s.",
					unhelped.total(), remediated.of("remediation"), h.when(unhelped)),
				Advice: "The cause outlasts a repair or a new server. Run oc cloudscale explain on a failing Machine.",
				Query:  h.increase(remediationResults, failed, setLabel),
			})
		}
	}
	return findings
}

func (c Cluster) slowProvisioning() []Finding {
	a, ready := c.Answers, c.Answers.ReadyWithinSeconds["+Inf"]
	if ready < fewestForPercentile || a.P90SecondsToReady <= Figure(slowToReady.Seconds()) {
		return nil
	}
	return []Finding{{
		Kind: "slow_provisioning", Severity: Warning, Title: "New Machines are slow to become Ready",
		Evidence: fmt.Sprintf("Of %s, half took over %s, and a tenth over %s.",
			ready.of("Machine"), minutes(a.MedianSecondsToReady), minutes(a.P90SecondsToReady)),
		Advice: "oc cloudscale explain shows which step of a Machine took the time.",
		Query:  "histogram_quantile(0.9, " + c.history.increase(readyTimes, nil, "le") + ")",
	}}
}
