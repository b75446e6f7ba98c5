package metrics

import (
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

var stepDuration = define(Definition{
	Name: "step_duration_seconds", Type: Histogram, Stability: Beta, Labels: []string{"step"},
	Family: Family{Gate: "LifecycleMetrics", Summary: "How long each step of a Machine's life took."},
	Help: "Duration of each finished step, from the timestamps on the Machine: " +
		"waiting_to_create, create_call, server_start, node_join, node_ready, pre_drain_hook, drain, " +
		"pre_terminate_hook, cloud_delete. guest_boot is the first part of node_join, for guests that print their " +
		"SSH host keys.",
	Buckets: slices.Concat([]float64{1, 5, 15, 30}, provisioningBuckets, []float64{7200}),
	zero:    combinations(texts(machines.StepNames()...)),
})

// MachineSeen is told of each version of a Machine; old is nil for the first. It measures the steps that
// have ended since. One that ended before countFrom was measured by an earlier process.
func (r *Recorder) MachineSeen(old, latest *machinev1.Machine, countFrom time.Time) {
	var before []machines.Step
	if old == nil {
		r.startSetAtZero(latest)
	} else {
		before = settledSteps(old)
	}
	for _, step := range settledSteps(latest) {
		measured := slices.ContainsFunc(before, func(earlier machines.Step) bool { return earlier.Name == step.Name })
		if !measured && (old != nil || step.End.After(countFrom)) {
			r.histogram(stepDuration, string(step.Name)).Observe(step.Duration(step.End).Seconds())
		}
	}
}

func settledSteps(machine *machinev1.Machine) []machines.Step {
	done := slices.DeleteFunc(machines.Steps(machine), func(step machines.Step) bool { return !step.Done() })
	if slices.ContainsFunc(done, func(step machines.Step) bool { return step.Name == machines.CreateCall }) {
		return done
	}
	// If the create is refused, the wait goes on.
	return slices.DeleteFunc(done, func(step machines.Step) bool { return step.Name == machines.WaitingToCreate })
}
