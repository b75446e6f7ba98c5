package report

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// trailing is how long a peak is the size that a set would have without its autoscaler. A week spans a weekend.
const trailing = 7 * 24 * time.Hour

// Savings go by a set's replicas, which a repair or a rolling replacement does not change.
const (
	desiredReplicas = `max by ($C, namespace, machineset) (mapi_cloudscale_machineset_desired_replicas)`
	readyReplicas   = `max by ($C, namespace, machineset) (mapi_cloudscale_machineset_ready_replicas)`
	autoscaledSets  = `max by ($C, namespace, machineset, flavor) (mapi_cloudscale_machineset_info{autoscaled="true"})`
	timesAutoscaled = ` * on ($C, namespace, machineset) group_right () ` + autoscaledSets
)

var (
	autoscaledMean = &signal{query: "avg_over_time((" + desiredReplicas + timesAutoscaled + ")[$STEP:$RES])"}
	// Replicas that were asked for and never came are no peak.
	autoscaledPeak = &signal{
		query: "max_over_time(((" + desiredReplicas + " <= " + readyReplicas + " or " + readyReplicas + ")" +
			timesAutoscaled + ")[$STEP:$RES])",
	}
)

// flavorSlug names the memory in GB and then the vCPUs, as in flex-16-4 and gpu2-128-16-1-200.
var flavorSlug = regexp.MustCompile(`^[a-z0-9]+-(\d{1,5})-(\d{1,5})(-|$)`)

func sizeOf(flavor string) (vcpus, memoryGB Figure) {
	match := flavorSlug.FindStringSubmatch(flavor)
	if match == nil {
		return noData, noData
	}
	memory, _ := strconv.Atoi(match[1]) // The pattern admits only digits.
	cpus, _ := strconv.Atoi(match[2])
	return Figure(cpus), Figure(memory)
}

// saving is what one autoscaled set ran and did without, as means of each step.
type saving struct {
	set                             where
	ran, machines, vcpus, memoryGBs series
}

func (h *history) savings() []saving {
	var savings []saving
	for _, set := range h.groups(autoscaledMean, nil, namespaceLabel, setLabel) {
		savings = append(savings, h.savingOf(set))
	}
	return savings
}

func (h *history) savingOf(set where) saving {
	steps := h.grid.steps
	s := saving{set, unknownSeries(steps), make(series, steps), make(series, steps), make(series, steps)}
	// A set has a line for each flavor that it had, and both in the step in which that changed.
	peaks, flavors := unknownSeries(steps), make([]string, steps)
	for _, flavor := range h.groups(autoscaledMean, set, "flavor") {
		highest := h.sum(autoscaledPeak, flavor)
		for i, mean := range h.sum(autoscaledMean, flavor) {
			if mean.Known() && !(s.ran[i] > mean) {
				s.ran[i], peaks[i], flavors[i] = mean, highest[i], flavor["flavor"]
			}
		}
	}
	window := max(1, int(trailing/h.grid.step))
	for i := range steps {
		// Only earlier steps count, or growth within a step would pass for a saving.
		if spared := peaks[max(0, i-window):i].peak() - s.ran[i]; spared > 0 {
			vcpus, memory := sizeOf(flavors[i])
			s.machines[i], s.vcpus[i], s.memoryGBs[i] = spared, spared*vcpus.or(0), spared*memory.or(0)
		}
	}
	return s
}

// savedVCPUs is by how many vCPUs the autoscaled sets were below their peaks, in each step.
func (h *history) savedVCPUs() series {
	saved := make(series, h.grid.steps)
	for _, s := range h.savings() {
		for i, vcpus := range s.vcpus {
			saved[i] += vcpus
		}
	}
	return saved
}

func (h *history) answerSavings(a *Answers, prices Prices) {
	a.VCPUHoursSaved, a.MemoryGBHoursSaved, a.MoneySaved = noData, noData, noData
	if h.usageOnly || len(h.lines[mostReplicas]) == 0 && a.MachineSets != 0 {
		return
	}
	a.VCPUHoursSaved, a.MemoryGBHoursSaved = 0, 0
	for _, s := range h.savings() {
		a.VCPUHoursSaved += s.vcpus.total() * h.grid.hours()
		a.MemoryGBHoursSaved += s.memoryGBs.total() * h.grid.hours()
		for _, price := range h.groups(setCost, s.set, "currency") {
			if saved := s.machines.total() * s.pricePerMachine(h.sum(setCost, price)); saved > 0 {
				a.Saved = addTo(a.Saved, price["currency"], saved*h.grid.hours())
			}
		}
	}
	if prices.given() {
		a.MoneySaved = a.VCPUHoursSaved*Figure(prices.VCPUHour) + a.MemoryGBHoursSaved*Figure(prices.MemoryGBHour)
		a.Saved = map[string]Figure{prices.Currency: a.MoneySaved}
	}
}

// pricePerMachine is the median, which the extra server of a replacement does not move.
func (s saving) pricePerMachine(cost series) Figure {
	prices := make(series, len(cost))
	for i := range cost {
		prices[i] = cost[i] / s.ran[i]
	}
	return prices.median()
}

func (c Cluster) savings() []Finding {
	h, a := c.history, c.Answers
	if !positive(a.VCPUHoursSaved) {
		return nil
	}
	title := "Scaling down saved " + a.VCPUHoursSaved.of("vCPU-hour")
	if len(a.Saved) > 0 {
		title += ", or " + amounts(a.Saved)
	}
	var parts, queries []string
	for _, s := range h.savings() {
		if spared := s.machines.total() * h.grid.hours(); spared > 0 {
			ran := s.ran.total() * h.grid.hours()
			parts = append(parts, fmt.Sprintf("%s ran %s in place of %s",
				s.set[setLabel], ran.of("Machine-hour"), ran+spared))
			replicas := h.selector("mapi_cloudscale_machineset_desired_replicas", s.set)
			queries = append(queries,
				fmt.Sprintf("max_over_time(%s[%s])", replicas, promDuration(trailing)),
				fmt.Sprintf("avg_over_time(%s[%s])", replicas, h.wholeRange()))
		}
	}
	return []Finding{{
		Kind: "savings", Severity: Info, Title: title, Query: strings.Join(queries, "\n"),
		Evidence: "Against its peak of the week before, " + some(parts, mostShown) + ".",
	}}
}
