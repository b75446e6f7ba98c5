package metrics

import (
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var templateSyncFamily = Family{Gate: "TemplateSyncMetrics", Summary: "Template sync, for the MachineSets that opt in."}

var (
	templateSyncState = define(Definition{
		Name: "template_sync_state", Type: Gauge, Family: templateSyncFamily, Stability: Beta, Labels: perSet("state"),
		Help: "Always 1, with the reason of the MachineSet's TemplateSync condition.",
	})
	templateSyncPending = define(Definition{
		Name: "template_sync_pending_machines", Type: Gauge, Family: templateSyncFamily, Stability: Beta,
		Labels: perSet(), Help: "Machines that have yet to follow the template, or whose Node has.",
	})
	templateSyncUpdates = define(Definition{
		Name: "template_sync_updates_total", Type: Counter, Family: templateSyncFamily, Stability: Beta,
		Labels: perSet("object"), Help: "Changes that template sync has written, to a machine or to a node.",
	})
)

// TemplateSync is the template sync of one MachineSet.
type TemplateSync struct {
	Namespace, Set string
	// State is the reason of the set's condition.
	State string
	// Pending counts the Machines that are not in sync.
	Pending int
}

// WatchTemplateSync reports where each template sync stands.
func (r *Recorder) WatchTemplateSync(source func() []TemplateSync) {
	r.addGauges(func(s *scrape) {
		for _, sync := range source() {
			s.add(templateSyncState, 1, sync.Namespace, sync.Set, sync.State)
			s.add(templateSyncPending, float64(sync.Pending), sync.Namespace, sync.Set)
		}
	})
}

// TemplateSynced counts the changes of one reconcile. With none, it makes the set's counters exist.
func (r *Recorder) TemplateSynced(set client.ObjectKey, machines, nodes int) {
	r.counter(templateSyncUpdates, set.Namespace, set.Name, "machine").Add(float64(machines))
	r.counter(templateSyncUpdates, set.Namespace, set.Name, "node").Add(float64(nodes))
}
