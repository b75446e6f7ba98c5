package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	// repeatedly is how often something must happen to be a pattern.
	repeatedly = 3
	// lasting tells an idle autoscaler or an empty health check from a quiet night.
	lasting = 24 * time.Hour
	// stockHealthCheck is on every OpenShift cluster, for spot instances, and covers no Machine of this provider.
	stockHealthCheck = "machine-api-termination-handler"
	// quietAfter is longer than a restart of Prometheus, or the delay of a remote write.
	quietAfter = 15 * time.Minute
)

// Severity says how soon a finding needs a person.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	Warning  Severity = "warning"
	Info     Severity = "info"
)

func (s Severity) rank() int { return slices.Index([]Severity{Critical, Warning, Info}, s) }

// pressing has the kinds that come first within a severity: those that leave a cluster short of Nodes.
var pressing = []string{
	outageKind, "short_circuit", "alert_firing", "cluster_quiet", "set_never_ready", "remediation_fails",
	"set_cannot_create", "set_fails_silently", "quota_blocks_scaling", "limit_blocks_scaling",
}

func mostPressingFirst(a, b Finding) int {
	place := func(f Finding) int { return slices.Index(append(slices.Clone(pressing), f.Kind), f.Kind) }
	return cmp.Or(a.Severity.rank()-b.Severity.rank(), place(a)-place(b))
}

// Finding is one conclusion.
type Finding struct {
	// Kind is a stable name, such as idle_autoscaler.
	Kind     string   `json:"kind"`
	Severity Severity `json:"severity"`
	Clusters []string `json:"clusters"`
	Title    string   `json:"title"`
	Evidence string   `json:"evidence"`
	Advice   string   `json:"advice,omitempty"`
	// Query shows the evidence when it is evaluated at QueryTime; each line is one. increase() gives counts only roughly.
	Query     string    `json:"query"`
	QueryTime time.Time `json:"queryTime"`

	// firstStep and lastStep mark an incident in the charts.
	firstStep, lastStep int
}

// findings takes the last point at which any cluster of the report had data.
func (c Cluster) findings(newest int) []Finding {
	findings := slices.Concat(
		c.history.firingAlerts(), c.silence(newest), c.healthCheckFindings(), c.coverFindings(), c.failingSets(),
		c.outcomeFindings(), c.slowProvisioning(), c.limits(), c.autoscalerFindings(), c.deletionFindings(),
		c.wasteFindings(), c.savings(),
	)
	for i := range findings {
		findings[i].Clusters, findings[i].QueryTime = []string{c.Name}, c.history.grid.end
	}
	return findings
}

func (c Cluster) silence(newest int) []Finding {
	h, last := c.history, c.history.lastSeen()
	if last < 0 || h.grid.span(newest-last) < quietAfter {
		return nil
	}
	return []Finding{{
		Kind: "cluster_quiet", Severity: Warning, Title: "The cluster has gone quiet",
		Evidence: fmt.Sprintf("It has sent nothing since %s, while others have.", stamp(h.grid.at(last))),
		Advice:   "Unless the cluster was deleted, check its provider and its remote write.",
		Query:    fmt.Sprintf("max(last_over_time(%s[%s]))", h.selector(providerTarget, nil), h.wholeRange()),
	}}
}

func (c Cluster) healthCheckFindings() []Finding {
	h := c.history
	var findings []Finding
	for _, check := range h.groups(nodesCovered, nil, namespaceLabel, checkLabel) {
		if h.sum(shortCircuited, check).last() > 0 {
			findings = append(findings, Finding{
				Kind: "short_circuit", Severity: Critical, Title: "Health check " + check[checkLabel] + " has stopped remediating",
				Evidence: fmt.Sprintf("More of its %s are unhealthy than maxUnhealthy allows. The cluster was short-circuited for %s of the range.",
					h.sum(nodesCovered, check).last().of("Node"), c.Answers.ShortCircuitedHours.of("hour")),
				Advice: "Find what the unhealthy Nodes have in common: oc cloudscale status.",
				Query:  h.selector("mapi_machinehealthcheck_short_circuit", check),
			})
		}
	}
	return findings
}

// hasSetAtZero reports whether a MachineSet has wanted no Machine from that step on.
func (h *history) hasSetAtZero(since int) bool {
	return slices.ContainsFunc(h.lines[mostReplicas], func(l line) bool {
		return l.last() == 0 && l.series[since:].peak() == 0
	})
}

func (c Cluster) coverFindings() []Finding {
	h, ownChecks := c.history, c.Answers.HealthChecks
	var findings []Finding
	for _, check := range h.groups(nodesCovered, nil, namespaceLabel, checkLabel) {
		if h.usageOnly {
			break // Its one line is the sum of all checks.
		}
		if check[checkLabel] == stockHealthCheck {
			ownChecks--
			continue
		}
		covered := h.sum(mostNodesCovered, check)
		since := len(covered)
		for since > 0 && !positive(covered[since-1]) {
			since--
		}
		// No metric says which set a check selects, so any set that was at zero all that time may explain it.
		empty := h.grid.span(covered[since:].count(Figure.Known))
		if (empty >= lasting || since == 0) && !h.hasSetAtZero(since) {
			findings = append(findings, Finding{
				Kind: "health_check_covers_nothing", Severity: Warning, Title: "Health check " + check[checkLabel] + " covers nothing",
				Evidence: fmt.Sprintf("Its selector has matched no Machine for %s.", spoken(empty)),
				Advice:   "Compare its selector with the labels of the Machines that it should protect, or delete it.",
				Query:    fmt.Sprintf("max_over_time(%s[%s])", h.selector(healthCheckTarget, check), promDuration(h.grid.span(len(covered)-since))),
			})
		}
	}
	if ownChecks == 0 && c.Answers.Machines > 0 {
		findings = append(findings, Finding{
			Kind: "no_health_check", Severity: Info, Title: "No health check replaces failed Nodes",
			Evidence: "The cluster has " + c.Answers.Machines.of("Machine") + " and no MachineHealthCheck of its own.",
			Advice:   "Add one for the sets whose Nodes hold no data.",
			Query:    h.selector("mapi_cloudscale_objects", where{"kind": "MachineHealthCheck"}),
		})
	}
	return findings
}

// ownFaults are the causes of a failed create that no retry cures.
var ownFaults = []fault.Class{fault.InvalidSpec, fault.UserData, fault.SecretMissing, fault.Credentials, fault.ProjectUnverified, fault.Refused, fault.NotFound}

func (c Cluster) failingSets() []Finding {
	h := c.history
	var findings []Finding
	for _, set := range h.groups(cleanups, nil, namespaceLabel, setLabel) {
		cleaned := h.sum(cleanups, set)
		if cleaned.total() < repeatedly {
			continue
		}
		findings = append(findings, Finding{
			Kind: "set_fails_silently", Severity: Warning, Title: setName(set) + " keeps failing silently",
			Evidence: fmt.Sprintf("%s were deleted without ever having had a Node, %s. It made %s in all.",
				cleaned.total().of("Machine"), h.when(cleaned), h.sum(scaleEvents, with(set, up)).total().of("server")),
			Advice: "Run oc cloudscale doctor, and oc cloudscale explain on its next new Machine.",
			Query:  h.increase(cleanups, set, setLabel),
		})
	}
	for _, cause := range h.groups(scaleFailures, up, namespaceLabel, setLabel, "reason") {
		if failed := h.sum(scaleFailures, cause); slices.Contains(ownFaults, fault.Class(cause["reason"])) && failed.count(positive) >= repeatedly {
			findings = append(findings, Finding{
				Kind: "set_cannot_create", Severity: Warning, Title: setName(cause) + " keeps failing to make servers",
				Evidence: fmt.Sprintf("%s tries failed for the reason %s, %s.", failed.total(), cause["reason"], h.when(failed)),
				Advice:   "Run oc cloudscale doctor.",
				Query:    h.increase(scaleFailures, cause, setLabel),
			})
		}
	}
	return findings
}

var limitNames = map[string]string{"CpuResourceLimit": "CPU", "MemoryResourceLimit": "memory"}

func (c Cluster) limits() []Finding {
	h := c.history
	var findings []Finding
	quota := with(up, where{"reason": string(fault.Quota)})
	if refused := h.sum(scaleFailures, quota); refused.total() > 0 {
		var sets []string
		for _, set := range h.groups(scaleFailures, quota, setLabel) {
			sets = append(sets, cmp.Or(set[setLabel], "(no set)"))
		}
		findings = append(findings, Finding{
			Kind: "quota_blocks_scaling", Severity: Warning, Title: "The cloud's quota blocks scaling",
			Evidence: fmt.Sprintf("The cloud refused %s for %s, %s.", refused.total().of("create"), strings.Join(sets, ", "), h.when(refused)),
			Advice:   "Ask cloudscale.ch for a higher quota, and look for strays with oc cloudscale orphans.",
			Query:    h.increase(scaleFailures, quota, setLabel),
		})
	}
	for _, limit := range h.groups(autoscalerSkips, up, "reason") {
		skipped := h.sum(autoscalerSkips, limit)
		findings = append(findings, Finding{
			Kind: "limit_blocks_scaling", Severity: Warning, Title: fmt.Sprintf("The autoscaler's %s limit blocks scaling", cmp.Or(limitNames[limit["reason"]], limit["reason"])),
			Evidence: fmt.Sprintf("It skipped %s, %s.", skipped.total().of("scale-up"), h.when(skipped)),
			Advice:   "Raise spec.resourceLimits of the ClusterAutoscaler, unless pods are meant to wait.",
			Query:    h.increase(autoscalerSkips, limit),
		})
	}
	return findings
}

func (c Cluster) autoscalerFindings() []Finding {
	h, sets := c.history, c.history.count("MachineAutoscaler")
	finding := Finding{
		Kind: "idle_autoscaler", Severity: Warning, Title: "The autoscaler is idle",
		Evidence: fmt.Sprintf("It has %s, and neither added nor removed a Node in %s.",
			sets.of("MachineAutoscaler"), spoken(h.scalingWatched())),
		Advice: "Check for high minimum sizes, or scale-down that is off. If the load is flat, remove it.",
		// Not the autoscaler's counters, which may be absent until they count.
		Query: h.increase(scaleEvents, nil),
	}
	switch {
	case h.usageOnly && sets > 0 && !c.Answers.UnusedAutoscalers.Known() && h.scalingWatched() >= lasting:
		finding.Severity, finding.Title = Info, "The autoscaler is idle, or is not scraped"
		finding.Query = h.increase(autoscalerUps, nil) + " + " + h.increase(autoscalerDowns, nil)
	case c.Answers.UnusedAutoscalers != 1:
		return nil
	case sets == 0:
		finding.Evidence = "A ClusterAutoscaler is deployed, but no MachineAutoscaler gives it a set to scale."
		finding.Advice = "Add a MachineAutoscaler, or remove the ClusterAutoscaler."
		finding.Query = h.selector("mapi_cloudscale_objects", where{"kind": "MachineAutoscaler"})
	}
	return []Finding{finding}
}

func (c Cluster) deletionFindings() []Finding {
	a := c.Answers
	if !positive(a.OldDeletions) {
		return nil
	}
	return []Finding{{
		Kind: "old_deletions", Severity: Warning, Title: "Deletions are stuck",
		Evidence: fmt.Sprintf("%s of %s (%s) had been deleting for longer than the provider's threshold at the end of the range.",
			a.OldDeletions, a.Machines.of("Machine"), (100 * a.OldDeletionShare).in("%")),
		Advice: "Their servers are still billed. oc cloudscale status shows what each waits for.",
		Query:  c.history.selector("mapi_cloudscale_machines_old_deletion_timestamp", nil),
	}}
}

// when says between which times a counter rose.
func (h *history) when(rises series) string {
	first, last := slices.IndexFunc(rises, positive), len(rises)-1
	for !positive(rises[last]) {
		last--
	}
	from, to := stamp(h.grid.at(first)), stamp(h.grid.at(last+1))
	if from == to {
		return "at " + from
	}
	return fmt.Sprintf("between %s and %s", from, to)
}

func setName(set where) string {
	if set[setLabel] == "" {
		return "A group of Machines outside any set"
	}
	return "MachineSet " + set[setLabel]
}

func with(a, b where) where {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return both
}
