package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const wasteMetric = "mapi_cloudscale_wasted_cost_per_hour"

var (
	setCost = &signal{
		query: meanOf(`max by ($C, namespace, machineset, currency) (mapi_cloudscale_machineset_cost_per_hour)`),
	}
	wastedCost = &signal{query: meanOf(`max by ($C, kind, currency) (` + wasteMetric + `)`)}
	unpriced   = &signal{query: `max by ($C) (mapi_cloudscale_unpriced_servers)`}
)

// Cost is what one MachineSet cost over the range, at the prices that its provider has.
type Cost struct {
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
	// MachineSet is empty for the Machines outside any set.
	MachineSet string `json:"machineSet"`
	Currency   string `json:"currency"`
	Amount     Figure `json:"amount"`
}

// byCurrency adds up a cost per hour over the range. It is nil without prices.
func (h *history) byCurrency(s *signal) map[string]Figure {
	var totals map[string]Figure
	for _, l := range h.lines[s] {
		totals = addTo(totals, l.labels["currency"], l.total().or(0)*h.grid.hours())
	}
	return totals
}

func costs(histories []*history) []Cost {
	var costs []Cost
	for _, h := range histories {
		for _, set := range h.groups(setCost, nil, namespaceLabel, setLabel, "currency") {
			if amount := h.sum(setCost, set).total() * h.grid.hours(); amount > 0 {
				costs = append(costs, Cost{h.name, set[namespaceLabel], set[setLabel], set["currency"], amount})
			}
		}
	}
	slices.SortStableFunc(costs, func(a, b Cost) int { return cmp.Compare(b.Amount, a.Amount) })
	return costs
}

func (c Cluster) wasteFindings() []Finding {
	h := c.history
	// Steps that make up the last day, or the whole of a shorter range, which is then no pattern yet.
	steps := max(1, int(lasting/h.grid.step))
	var parts []string
	for _, kind := range h.groups(wastedCost, nil, "kind", "currency") {
		wasted := h.sum(wastedCost, kind)
		if steps <= len(wasted) && wasted[len(wasted)-steps:].count(positive) == steps {
			parts = append(parts, fmt.Sprintf("%s a day (%s), %s so far",
				money(kind["currency"], 24*wasted.last()), words(kind["kind"]),
				money(kind["currency"], wasted.total()*h.grid.hours())))
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return []Finding{{
		Kind: "wasted_cost", Severity: Warning, Title: "Servers that do no work are being billed",
		Evidence: "They cost " + strings.Join(parts, "; ") + ".",
		Advice:   "Find them with oc cloudscale orphans and oc cloudscale status.",
		Query:    h.selector(wasteMetric, nil),
	}}
}
