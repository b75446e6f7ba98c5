package metrics

import (
	"cmp"
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	upstream "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// scrapeTimeout bounds the wait for a cache that is still filling.
const scrapeTimeout = 5 * time.Second

var (
	machinesDesc = prometheus.NewDesc(prefix+"machines", "Machines, those without a phase or a set included.",
		[]string{"namespace", "machineset", "role", "phase", "flavor", "zone"}, nil)
	oldDeletionsDesc = prometheus.NewDesc(prefix+"machines_old_deletion_timestamp", "Machines deleting for longer than the threshold.", nil, nil)
	deletionDesc     = prometheus.NewDesc(prefix+"machine_deletion_timestamp_seconds", "When the deletion of a Machine began, and what it waits for.",
		[]string{"namespace", "machineset", "machine", "blocked_by"}, nil)
	orphansDesc = prometheus.NewDesc(prefix+"orphaned_resources", "This cluster's cloud resources that no Machine accounts for.", []string{"kind"}, nil)
)

// Fleet computes the gauges. Only the leader reports them, so that no sum counts a Machine twice.
type Fleet struct {
	// Reader is a cache: a scrape makes no call.
	Reader   client.Reader
	Clock    clock.PassiveClock
	Recorder *Recorder
	// Elected is closed once this process leads.
	Elected              <-chan struct{}
	OldDeletionThreshold time.Duration
	// Strays returns the last sweep's count by kind.
	Strays func() map[string]int
}

// Describe implements prometheus.Collector.
func (f *Fleet) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{machinesDesc, oldDeletionsDesc, deletionDesc, orphansDesc} {
		descriptions <- description
	}
}

// Collect implements prometheus.Collector.
func (f *Fleet) Collect(out chan<- prometheus.Metric) {
	select {
	case <-f.Elected:
	default:
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	fleet, templates, err := machines.ListWithTemplates(ctx, f.Reader, "")
	if err != nil {
		return // No series is truer than a zero.
	}
	for i := range templates {
		f.Recorder.startAtZero(&templates[i])
	}
	counts, oldDeletions := map[[6]string]int{}, 0
	for i := range fleet {
		machine := &fleet[i]
		counts[machineLabels(machine)]++
		if !machines.Deleting(machine) {
			continue
		}
		out <- prometheus.MustNewConstMetric(deletionDesc, prometheus.GaugeValue, float64(machine.DeletionTimestamp.Unix()),
			machine.Namespace, machines.SetName(machine), machine.Name, string(machines.DeletionStepOf(machine)))
		if f.Clock.Since(machine.DeletionTimestamp.Time) > f.OldDeletionThreshold {
			oldDeletions++
		}
	}
	for labels, count := range counts {
		out <- prometheus.MustNewConstMetric(machinesDesc, prometheus.GaugeValue, float64(count), labels[:]...)
	}
	out <- prometheus.MustNewConstMetric(oldDeletionsDesc, prometheus.GaugeValue, float64(oldDeletions))
	for kind, count := range f.Strays() {
		out <- prometheus.MustNewConstMetric(orphansDesc, prometheus.GaugeValue, float64(count), kind)
	}
}

func machineLabels(machine *machinev1.Machine) [6]string {
	spec, phase := machines.Spec(machine).Spec, machines.Phase(machine)
	if machines.Deleting(machine) {
		phase = machinev1.PhaseDeleting // A control-plane Machine is hidden from upstream, which would set it.
	}
	return [6]string{
		machine.Namespace, machines.SetName(machine), machines.Role(machine), phase,
		cmp.Or(machine.Labels[upstream.MachineInstanceTypeLabelName], spec.Flavor),
		cmp.Or(machine.Labels[upstream.MachineAZLabelName], spec.Zone),
	}
}
