package tracing

import (
	"cmp"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// The phases. A span is sent when it ends, so one span for a Machine's whole life would be missing for months.
const (
	provisionPhase = "provision"
	deletePhase    = "delete"
)

// How a phase or a step ended.
const (
	done      = "done"
	failed    = "failed"
	abandoned = "abandoned"
)

var deletionSteps = []machines.StepName{
	machines.PreDrainHook, machines.Drain, machines.PreTerminateHook, machines.CloudDelete,
}

// phase is the provisioning or the deletion of a Machine.
type phase struct {
	name  string
	start time.Time
	steps []machines.Step
	// result is empty while the phase goes on. end is zero then, and where the Machine does not say when it ended.
	result string
	end    time.Time
}

// currentPhase is empty for a Machine that is neither being provisioned nor being deleted.
func currentPhase(machine *machinev1.Machine) string {
	phases := phasesOf(machine)
	if last := phases[len(phases)-1]; last.result == "" {
		return last.name
	}
	return ""
}

func phasesOf(machine *machinev1.Machine) []phase {
	provision := phase{name: provisionPhase, start: machine.CreationTimestamp.Time}
	deletion := phase{name: deletePhase}
	for _, step := range machines.Steps(machine) {
		if slices.Contains(deletionSteps, step.Name) {
			deletion.steps = append(deletion.steps, step)
		} else {
			provision.steps = append(provision.steps, step)
		}
	}
	if len(provision.steps) == 0 {
		provision.result = done // The server was adopted.
	}
	provision.endWithLastStep()
	if machines.Phase(machine) == machinev1.PhaseFailed && machine.Status.LastUpdated != nil {
		provision.cutShort(failed, machine.Status.LastUpdated.Time)
	}
	if !machines.Deleting(machine) {
		return []phase{provision}
	}
	deletion.start = machine.DeletionTimestamp.Time
	deletion.endWithLastStep()
	return []phase{provision, deletion}
}

func (p *phase) endWithLastStep() {
	if len(p.steps) == 0 {
		return
	}
	switch last := p.steps[len(p.steps)-1]; {
	case last.Abandoned:
		p.result, p.end = abandoned, last.End
	case last.Done():
		p.result, p.end = done, last.End
	}
}

// cutShort ends a phase that goes on, and its open step.
func (p *phase) cutShort(result string, at time.Time) {
	if p.result != "" {
		return
	}
	p.result, p.end = result, notBefore(p.start, at)
	if len(p.steps) > 0 {
		open := &p.steps[len(p.steps)-1]
		p.end = notBefore(open.Start, at)
		open.End, open.Abandoned = p.end, true
	}
}

// stretch is a phase or a step that has ended.
type stretch struct {
	// parent is empty for a phase.
	name, parent string
	start, end   time.Time
	result       string
}

// ended returns the steps that will not change any more, and the phase itself once it has ended.
func (p *phase) ended(now time.Time) []stretch {
	var stretches []stretch
	for i, step := range p.steps {
		// If the open create is refused, the wait goes on.
		mayResume := step.Name == machines.WaitingToCreate && i+1 < len(p.steps) && p.steps[i+1].End.IsZero()
		if step.End.IsZero() || mayResume {
			continue
		}
		result := done
		if step.Abandoned {
			result = p.result
		}
		stretches = append(stretches, stretch{string(step.Name), p.name, step.Start, step.End, result})
	}
	if p.result != "" {
		stretches = append(stretches, stretch{p.name, "", p.start, notBefore(p.start, cmp.Or(p.end, now)), p.result})
	}
	return stretches
}

// notBefore clamps an end, as the stamps come from several clocks.
func notBefore(start, end time.Time) time.Time {
	if end.Before(start) {
		return start
	}
	return end
}
