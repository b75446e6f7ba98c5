package report

import (
	"cmp"
	"reflect"
)

const gigabyte = 1 << 30

// Answers holds the figures for the nine questions, and what scaling saved. Counts of events cover the
// whole range. Counts of things are those at its end.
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

	// UnusedAutoscalers have no MachineAutoscaler, or scaled nothing in the range.
	Autoscalers       Figure `json:"autoscalers"`
	UnusedAutoscalers Figure `json:"unusedAutoscalers"`

	// The savings are against keeping each cluster at its peak for as long as there is data.
	PeakVCPUs          Figure `json:"peakVCPUs"`
	VCPUHoursUsed      Figure `json:"vcpuHoursUsed"`
	VCPUHoursSaved     Figure `json:"vcpuHoursSaved"`
	MemoryGBHoursSaved Figure `json:"memoryGBHoursSaved"`
	// MoneySaved is unknown without prices.
	MoneySaved Figure `json:"moneySaved"`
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
	h.answerSavings(&a, prices)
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
	a.MachinesOutsideSets, a.UnusedAutoscalers = 0*a.Machines, noData
	if a.Machines.Known() {
		a.MachinesByFlavor = map[string]Figure{}
		for _, l := range h.lines[machinesBySet] {
			if l.last() > 0 {
				a.MachinesByFlavor[cmp.Or(l.labels["flavor"], "unknown")] += l.last()
			}
			if !h.sum(machineSets, where{namespaceLabel: l.labels[namespaceLabel], setLabel: l.labels[setLabel]}).last().Known() {
				a.MachinesOutsideSets += l.last().or(0)
			}
		}
	}
	switch scaled := a.AutoscalerUps + a.AutoscalerDowns; {
	case !a.Autoscalers.Known():
	case a.Autoscalers == 0:
		a.UnusedAutoscalers = 0
	case h.count("MachineAutoscaler") == 0, a.ServersMade+a.ServersRemoved == 0 && !scaled.Known():
		a.UnusedAutoscalers = 1
	case scaled.Known():
		a.UnusedAutoscalers = oneIf(scaled == 0)
	}
}

func (h *history) answerSavings(a *Answers, prices Prices) {
	// A cluster that only grew was below its peak too, but saved nothing.
	shrank, previous := a.ServersRemoved > 0, noData
	for _, vcpus := range h.vcpus() {
		shrank, previous = shrank || vcpus < previous, vcpus.or(previous)
	}
	measure := func(means, peaks *signal) (peak, used, saved Figure) {
		peak = h.sum(peaks, nil).peak()
		if !(peak > 0) {
			return noData, noData, noData // The inventory's metrics may be switched off.
		}
		mean := h.sum(means, nil)
		used = mean.total() * h.grid.hours()
		return peak, used, oneIf(shrank) * max(peak*Figure(mean.count(Figure.Known))*h.grid.hours()-used, 0)
	}
	a.PeakVCPUs, a.VCPUHoursUsed, a.VCPUHoursSaved = measure(meanVCPUs, peakVCPUs)
	_, _, byteHours := measure(meanMemory, peakMemory)
	a.MemoryGBHoursSaved, a.MoneySaved = byteHours/gigabyte, noData
	if prices.given() {
		a.MoneySaved = a.VCPUHoursSaved * Figure(prices.VCPUHour)
	}
	if prices.MemoryGBHour > 0 {
		a.MoneySaved += a.MemoryGBHoursSaved * Figure(prices.MemoryGBHour)
	}
}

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
	return fleet
}
