package metrics

import (
	"strconv"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
)

var (
	setInfo = define(Definition{
		Name: "machineset_info", Type: Gauge, Family: machineFamily, Stability: Beta, Labels: perSet("role", "flavor", "zone", "autoscaled"),
		Help: "Always 1, for each MachineSet, with what its template asks for.",
	})
	desiredReplicas = define(Definition{
		Name: "machineset_desired_replicas", Type: Gauge, Family: machineFamily, Stability: Stable, Labels: perSet(),
		Help: "Machines that the MachineSet should have.",
	})
	readyReplicas = define(Definition{
		Name: "machineset_ready_replicas", Type: Gauge, Family: machineFamily, Stability: Stable, Labels: perSet(),
		Help: "Machines of the MachineSet whose Node is Ready, by its status.",
	})
	setEvents = define(Definition{
		Name: "machineset_events_total", Type: Counter, Family: machineFamily, Stability: Beta, Labels: []string{"event"},
		Help: "MachineSets created and deleted.", zero: combinations([]string{"created", "deleted"}),
	})
	objectCount = define(Definition{
		Name: "objects", Type: Gauge, Family: machineFamily, Stability: Stable, Labels: []string{"kind"},
		Help: "Objects of each kind: Machine, MachineSet, MachineHealthCheck, MachineAutoscaler, ClusterAutoscaler. 0 for a kind that is not installed.",
	})
)

func measureSets(s *scrape) {
	s.add(objectCount, float64(len(s.machines)), "Machine")
	s.add(objectCount, float64(len(s.sets)), "MachineSet")
	for i := range s.sets {
		set := &s.sets[i]
		template := machines.FromTemplate(set)
		spec := machines.Spec(template).Spec
		s.add(setInfo, 1, set.Namespace, set.Name, machines.Role(template), spec.Flavor, spec.Zone,
			strconv.FormatBool(machinesets.Autoscaled(set)))
		s.add(desiredReplicas, float64(ptr.Deref(set.Spec.Replicas, 1)), set.Namespace, set.Name)
		s.add(readyReplicas, float64(set.Status.ReadyReplicas), set.Namespace, set.Name)
	}
}

// MachineSetSeen is told of each version of a MachineSet; old is nil for the first. One made before
// countFrom was counted by an earlier process.
func (r *Recorder) MachineSetSeen(old, latest *machinev1.MachineSet, countFrom time.Time) {
	r.startSetAtZero(machines.FromTemplate(latest))
	if old == nil && !latest.CreationTimestamp.Time.Before(countFrom.Truncate(time.Second)) {
		r.counter(setEvents, "created").Inc()
	}
}

// MachineSetGone counts a MachineSet that was deleted.
func (r *Recorder) MachineSetGone(*machinev1.MachineSet) { r.counter(setEvents, "deleted").Inc() }

// WatchObjects reports the counts, by kind, of the objects that the provider does not cache.
func (r *Recorder) WatchObjects(counts func() map[string]int) {
	r.addGauges(func(s *scrape) {
		for kind, count := range counts() {
			s.add(objectCount, float64(count), kind)
		}
	})
}
