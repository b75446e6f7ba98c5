package report

import (
	"fmt"
	"slices"
	"strings"
)

// fullCoverage leaves room for restarts of Prometheus.
const fullCoverage = 0.98

// caveats says each limit once, after the names of the clusters that it applies to.
func caveats(clusters []Cluster) []string {
	var texts []string
	names := map[string][]string{}
	for _, c := range clusters {
		for _, text := range slices.Concat(c.gaps(), c.doubts()) {
			if names[text] == nil {
				texts = append(texts, text)
			}
			names[text] = append(names[text], c.Name)
		}
	}
	for i, text := range texts {
		texts[i] = strings.Join(names[text], ", ") + ": " + text
	}
	return texts
}

// gaps says which data is missing.
func (c Cluster) gaps() []string {
	if c.Coverage == 0 {
		return []string{"the provider was never scraped in this range; oc cloudscale doctor checks why."}
	}
	var gaps []string
	note := func(applies bool, text string) {
		if applies {
			gaps = append(gaps, text)
		}
	}
	a := c.Answers
	note(c.Coverage < fullCoverage, fmt.Sprintf(
		"there is data for %s of the range, and the figures cover only that.", Figure(100*c.Coverage).in("%")))
	if c.UsageOnly {
		return append(gaps, "only the eight usage series were found. They cannot tell of failures, short circuits, "+
			"stuck deletions, outcomes, alerts, savings or cost. Their counts are lower bounds, and are 0 for an "+
			"autoscaler or health check that is not scraped. remote-write-fleet.yaml sends the rest.")
	}
	note(a.HealthChecks > 0 && !a.NodesCovered.Known(), "there are health checks, but their controller is not scraped.")
	note(a.Autoscalers > 0 && !a.AutoscalerUps.Known(), "there is an autoscaler, which is not scraped.")
	note(a.MachineSets > 0 && a.MachinesByOutcome == nil,
		"the provider counts no outcomes, so success rates and times to Ready are unknown.")
	note(!a.AlertEpisodes.Known(), "no series of the shipped rules was found, so the alert history is unknown.")
	note(c.history.sum(unpriced, nil).peak() > 0, "some servers had no price, so the cost leaves out their sets.")
	return gaps
}

// doubts says where the data is there, and may mislead.
func (c Cluster) doubts() []string {
	h := c.history
	var doubts []string
	if a := c.Answers; a.Autoscalers > 0 && a.AutoscalerUps.Known() && !a.UnusedAutoscalers.Known() {
		doubts = append(doubts, "the autoscaler has not scaled, but it takes a day of data to call it unused.")
	}
	if h.sum(leaders, nil).median() > 1 {
		doubts = append(doubts, "several providers lead, so this may be several clusters, whose figures are then "+
			"wrong; name the label that tells them apart.")
	}
	if h.lowerBounds {
		doubts = append(doubts, "counters were reset too often to follow, so the counts are lower bounds.")
	}
	for _, flavor := range h.groups(autoscaledMean, nil, "flavor") {
		if vcpus, _ := sizeOf(flavor["flavor"]); !vcpus.Known() {
			doubts = append(doubts, fmt.Sprintf(
				"the flavor %q does not name its size, so the saved vCPUs and memory leave it out.", flavor["flavor"]))
		}
	}
	return doubts
}
