package metrics

import (
	"math"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/cloudresources"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/cost"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

var costFamily = Family{
	Gate:    "CostMetrics",
	Summary: "Spend and quota, from the optional ConfigMap machine-api-provider-cloudscale-cost. Absent without it.",
}

func defineCost(name string, labels []string, help string) *Definition {
	return define(Definition{Name: name, Type: Gauge, Family: costFamily, Stability: Beta, Labels: labels, Help: help})
}

var (
	costSettingsValid = defineCost("cost_settings_valid", []string{"key"},
		"0 if a key of the ConfigMap cannot be used: prices, quota, or other for a key of any other name.")
	unitPrice = defineCost("price_per_hour", []string{"item", "currency"},
		"Declared price of one vcpu, memory_gb or ssd_gb. Absent for an item without one.")
	setCost = defineCost("machineset_cost_per_hour", perSet("currency"),
		"Cost of the servers and root volumes that the set's Machines have now. "+
			"Absent while one of them has no price, or its project has not been listed.")
	wastedCost = defineCost("wasted_cost_per_hour", []string{"kind", "currency"},
		"Cost of servers that do no work: orphaned_server, which counts in no set, "+
			"and failed_machine, which also counts in its set.")
	unpricedServers = defineCost("unpriced_servers", []string{"flavor"},
		"Servers of this cluster whose flavor the prices do not cover. Absent when there are none.")
)

// WatchCost reports spend and quota. orphans gives the UUIDs of the orphaned servers, or nil while it knows none.
func (r *Recorder) WatchCost(
	settings func() cost.Settings, entries func() []projects.Entry,
	resources func(*cloud.Project) cloudresources.Snapshot, orphans func() []string,
) {
	r.addGauges(func(s *scrape) {
		declared := settings()
		for key, problem := range declared.Problems {
			s.add(costSettingsValid, oneIf(problem == nil), key)
		}
		if declared.Prices != nil {
			measureSpend(s, declared.Prices,
				cost.Cluster{Machines: s.machines, Sets: s.sets, Projects: entries(), Orphans: orphans()})
		}
		if declared.Quota != nil {
			measureQuota(s, declared.Quota, declared.Quota.Usage(entries(), resources, growingSets(s)))
		}
	})
}

func measureSpend(s *scrape, prices *cost.Prices, cluster cost.Cluster) {
	rates := map[string]float64{"vcpu": prices.VCPU, "memory_gb": prices.MemoryGB, "ssd_gb": prices.SSDGB}
	for item, price := range rates {
		if price > 0 {
			s.add(unitPrice, price, item, prices.Currency)
		}
	}
	spend := prices.Spend(cluster)
	for set, amount := range spend.Sets {
		s.add(setCost, roundMoney(amount), set.Namespace, set.Name, prices.Currency)
	}
	for kind, amount := range spend.Wasted {
		s.add(wastedCost, roundMoney(amount), kind, prices.Currency)
	}
	for flavor, count := range spend.Unpriced {
		s.add(unpricedServers, float64(count), flavor)
	}
}

// roundMoney keeps a sum from changing with the order of its parts.
func roundMoney(amount float64) float64 { return math.Round(amount*1e6) / 1e6 }
