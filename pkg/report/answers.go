package report

import (
	"cmp"
	"reflect"
	"time"
)

// Answers holds the figures of a cluster or a fleet. Counts of events cover the whole range. Counts of things
// are those at its end. A map is nil without data.
type Answers struct {
	Remediations Figure `json:"remediations"`

	// ShortCircuited counts the health checks that refuse to remediate. ShortCircuitedHours is how long any did.
	ShortCircuited      Figure `json:"shortCircuited"`
	ShortCircuitedHours Figure `json:"shortCircuitedHours"`

	// NodesCovered counts a Node once for each health check that covers it.
	NodesCovered Figure `json:"nodesCovered"`
	HealthChecks Figure `json:"healthChecks"`

	// SilentCleanups are Machines deleted without ever having had a Node. The autoscaler may count the same ones.
	SilentCleanups     Figure `json:"silentCleanups"`
	AutoscalerCleanups Figure `json:"autoscalerCleanups"`

	// ServersMade and ServersRemoved include what the autoscaler asked for.
	ServersMade     Figure `json:"serversMade"`
	ServersRemoved  Figure `json:"serversRemoved"`
	AutoscalerUps   Figure `json:"autoscalerUps"`
	AutoscalerDowns Figure `json:"autoscalerDowns"`

	// FailedTries counts tries to scale that failed or were skipped, retries included.
	FailedTries        Figure            `json:"failedTries"`
	FailedTriesByCause map[string]Figure `json:"failedTriesByCause"`

	OldDeletions     Figure `json:"oldDeletions"`
	OldDeletionShare Figure `json:"oldDeletionShare"`

	Machines            Figure            `json:"machines"`
	MachineSets         Figure            `json:"machineSets"`
	MachinesOutsideSets Figure            `json:"machinesOutsideSets"`
	MachinesByFlavor    map[string]Figure `json:"machinesByFlavor"`

	// UnusedAutoscalers have no MachineAutoscaler, or scaled nothing in a range with a day or more of data.
	Autoscalers       Figure `json:"autoscalers"`
	UnusedAutoscalers Figure `json:"unusedAutoscalers"`

	// PeakVCPUs and VCPUHoursUsed are of all the cluster's servers.
	PeakVCPUs     Figure `json:"peakVCPUs"`
	VCPUHoursUsed Figure `json:"vcpuHoursUsed"`
	// The savings are against keeping each autoscaled set at its peak of the week before.
	VCPUHoursSaved     Figure `json:"vcpuHoursSaved"`
	MemoryGBHoursSaved Figure `json:"memoryGBHoursSaved"`
	// MoneySaved is at [Options.Prices], and unknown without them.
	MoneySaved Figure `json:"moneySaved"`

	// Spent, Wasted and Saved go by currency, at the prices that the provider has. Saved is at [Options.Prices]
	// if those are given.
	Spent  map[string]Figure `json:"spent,omitempty"`
	Wasted map[string]Figure `json:"wasted,omitempty"`
	Saved  map[string]Figure `json:"saved,omitempty"`

	// RemediationsByResult counts the replacements and repairs that have ended, as recovered or failed.
	RemediationsByResult map[string]Figure `json:"remediationsByResult"`
	MachinesByOutcome    map[string]Figure `json:"machinesByOutcome"`
	RemovalsByReason     map[string]Figure `json:"removalsByReason"`

	// ReadyWithinSeconds counts the new Machines that were Ready within each bound. The median and the 90th
	// percentile are estimated from it.
	ReadyWithinSeconds   map[string]Figure `json:"readyWithinSeconds"`
	MedianSecondsToReady Figure            `json:"medianSecondsToReady"`
	P90SecondsToReady    Figure            `json:"p90SecondsToReady"`

	MachineSetsCreated Figure `json:"machineSetsCreated"`
	MachineSetsDeleted Figure `json:"machineSetsDeleted"`

	// AlertEpisodes counts the times that one of the provider's alerts began to fire.
	AlertEpisodes Figure `json:"alertEpisodes"`
}

var (
	up   = where{"direction": "up"}
	down = where{"direction": "down"}
)

func (h *history) answers(prices Prices) Answers {
	a := Answers{
		HealthChecks: h.count("MachineHealthCheck"), Machines: h.count("Machine"), MachineSets: h.count("MachineSet"), Autoscalers: h.count("ClusterAutoscaler"),

		SilentCleanups: h.sum(cleanups, nil).total(), AutoscalerCleanups: h.sum(autoscalerCleanups, nil).total(),
		ServersMade: h.sum(scaleEvents, up).total(), ServersRemoved: h.sum(scaleEvents, down).total(),
		AutoscalerUps: h.sum(autoscalerUps, nil).total(), AutoscalerDowns: h.sum(autoscalerDowns, nil).total(),
		OldDeletions: h.sum(oldDeletions, nil).last(),
	}
	a.OldDeletionShare = a.OldDeletions / max(a.Machines, 1)
	h.answerHealthChecks(&a)
	h.answerFailures(&a)
	h.answerUse(&a)
	h.answerAutoscaler(&a)
	h.answerOutcomes(&a)
	h.answerSavings(&a, prices)
	a.Spent, a.Wasted, a.AlertEpisodes = h.byCurrency(setCost), h.byCurrency(wastedCost), h.alertEpisodes()
	return a
}

func (h *history) answerHealthChecks(a *Answers) {
	// Without a health check its controller has no series, and the provider's count of them proves the zero.
	zeroIfNone := func(checks Figure) Figure {
		if checks == 0 {
			return 0
		}
		return noData
	}
	never := zeroIfNone(h.sum(objects, where{"kind": "MachineHealthCheck"}).peak())
	a.Remediations = h.sum(remediations, nil).total().or(never)
	a.ShortCircuitedHours = (h.sum(shortCircuitedTime, nil).total() * h.grid.hours()).or(never)
	a.ShortCircuited = h.sum(shortCircuited, nil).last().or(zeroIfNone(a.HealthChecks))
	a.NodesCovered = h.sum(nodesCovered, nil).last().or(zeroIfNone(a.HealthChecks))
}

func (h *history) answerFailures(a *Answers) {
	a.FailedTries = noData
	for s, prefix := range map[*signal]string{scaleFailures: "", autoscalerSkips: "autoscaler ", autoscalerFailures: "autoscaler "} {
		// The autoscaler skips a scale-down whenever the cluster is at its minimum, which is as it should be.
		only := map[*signal]where{autoscalerSkips: up}[s]
		a.FailedTries = a.FailedTries.plus(h.sum(s, only).total())
		if a.FailedTries.Known() && a.FailedTriesByCause == nil {
			a.FailedTriesByCause = map[string]Figure{}
		}
		for _, cause := range h.groups(s, only, "reason") {
			a.FailedTriesByCause[prefix+cause["reason"]] += h.sum(s, cause).total()
		}
	}
}

func (h *history) answerUse(a *Answers) {
	a.MachineSetsCreated = h.sum(setEvents, where{"event": "created"}).total()
	a.MachineSetsDeleted = h.sum(setEvents, where{"event": "deleted"}).total()
	a.PeakVCPUs, a.VCPUHoursUsed = noData, h.vcpus().total()*h.grid.hours()
	if a.VCPUHoursUsed.Known() {
		a.PeakVCPUs = h.sum(peakVCPUs, nil).peak()
	}
	if a.MachinesOutsideSets = noData; !a.Machines.Known() || h.usageOnly {
		return
	}
	a.MachinesOutsideSets, a.MachinesByFlavor = 0, map[string]Figure{}
	for _, l := range h.lines[machinesBySet] {
		if l.last() > 0 {
			a.MachinesByFlavor[cmp.Or(l.labels["flavor"], "unknown")] += l.last()
		}
		if !h.sum(machineSets, l.set()).last().Known() {
			a.MachinesOutsideSets += l.last().or(0)
		}
	}
}

func (h *history) answerAutoscaler(a *Answers) {
	scaled := h.sum(h.scalingCounter(), nil).total().plus(a.AutoscalerDowns)
	switch {
	case a.Autoscalers == 0, h.usageOnly && scaled > 0:
		a.UnusedAutoscalers = 0
	case !a.Autoscalers.Known():
		a.UnusedAutoscalers = noData
	case h.count("MachineAutoscaler") == 0, scaled == 0 && h.scalingWatched() >= lasting:
		a.UnusedAutoscalers = 1
	case a.AutoscalerUps+a.AutoscalerDowns > 0:
		a.UnusedAutoscalers = 0
	default:
		a.UnusedAutoscalers = noData
	}
}

// scalingCounter is the autoscaler's own if that is scraped, and otherwise the provider's.
func (h *history) scalingCounter() *signal {
	if h.sum(autoscalerUps, nil).total().Known() {
		return autoscalerUps
	}
	return scaleEvents
}

func (h *history) scalingWatched() time.Duration {
	return h.grid.span(h.sum(h.scalingCounter(), nil).count(Figure.Known))
}

// vcpus is unknown if it is never above zero, as the inventory's metrics may be switched off.
func (h *history) vcpus() series {
	if vcpus := h.sum(meanVCPUs, nil); vcpus.peak() > 0 {
		return vcpus
	}
	return unknownSeries(h.grid.steps)
}

// addUp sums each figure over the clusters that have it. It goes by the fields, so that none can be forgotten.
func addUp(clusters []Cluster) Answers {
	var fleet Answers
	for field, sum := range reflect.ValueOf(&fleet).Elem().Fields() {
		total, byKey := noData, map[string]Figure(nil)
		for _, cluster := range clusters {
			switch part := reflect.ValueOf(cluster.Answers).FieldByIndex(field.Index).Interface().(type) {
			case Figure:
				total = total.plus(part)
			case map[string]Figure:
				if part != nil && byKey == nil {
					byKey = map[string]Figure{}
				}
				for key, value := range part {
					byKey[key] += value
				}
			}
		}
		if sum.Kind() == reflect.Map {
			sum.Set(reflect.ValueOf(byKey))
		} else {
			sum.SetFloat(float64(total))
		}
	}
	fleet.OldDeletionShare = fleet.OldDeletions / max(fleet.Machines, 1)
	fleet.estimateTimesToReady()
	return fleet
}
