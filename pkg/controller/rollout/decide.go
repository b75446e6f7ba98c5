package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/controller/machineset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/specdiff"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// run makes the next step, or says why there is none. The Machines that are out of the set come first.
func (p *scope) run(ctx context.Context) (outcome, error) {
	if p.set == nil || machines.Deleting(p.set) {
		if waiting := p.waiting(); len(waiting) > 0 {
			return stepped, p.followDeletedSet(ctx, waiting[0])
		}
		return optedOut, nil
	}
	if p.haltIsOver() {
		return stepped, p.clearHalt(ctx)
	}
	stop := p.stop(ctx)
	for _, old := range p.waiting() {
		if result, err := p.tend(ctx, old, stop); result != undecided || err != nil {
			return result, err
		}
	}
	if stop == optedOut {
		return stop, nil
	}
	result, err := stop, error(nil)
	if stop == undecided {
		result, err = p.advance(ctx)
	}
	if progress := p.progress(); result != stepped && progress != "" {
		result.message += ". " + progress
	}
	return result, err
}

// stop returns what forbids both taking a Machine out and deleting one, if anything does.
func (p *scope) stop(ctx context.Context) outcome {
	template := machines.FromTemplate(p.set)
	everyone := slices.Concat(p.members, p.waiting())
	master := first(everyone, func(m *member) bool { return m.controlPlane != "" })
	switch halt, halted := haltOf(p.set); {
	case p.settings.mode == modeAborted:
		return report(metrics.RolloutAborted, "Aborted: no Machine is replaced")
	case p.settings.problem != nil:
		return report(metrics.RolloutInvalid, "Nothing is replaced: %v", p.settings.problem)
	case p.settings.mode == modeOff:
		return optedOut
	case halted:
		return report(metrics.RolloutHalted, "%s. Fix the template, or try again with: oc -n %s annotate machineset %s %s-",
			halt.Cause, p.key.Namespace, p.key.Name, haltAnnotation)
	case machines.ControlPlaneSign(template) != "":
		return report(metrics.RolloutInvalid, "The control plane is never replaced, and the template is control plane: %s", machines.ControlPlaneSign(template))
	case master != nil:
		return report(metrics.RolloutInvalid, "The control plane is never replaced, and Machine %s is control plane: %s", master.Machine.Name, master.controlPlane)
	case len(machines.Spec(template).Errors) > 0:
		return report(metrics.RolloutInvalid, "Nothing is replaced while the template has errors: %s", machines.Spec(template).Errors)
	}
	if len(p.retired) == 0 && first(p.members, (*member).due) == nil && first(p.members, func(m *member) bool { return !m.Complete }) == nil {
		return p.paused() // A set with nothing to do is not held up by anything.
	}
	if err := cmp.Or(p.options.Switches.Frozen(ctx), p.options.Switches.BreakerOpen(ctx, p.key.Namespace)); err != nil {
		return report(metrics.RolloutHeld, "Held because %v", err)
	}
	if first(everyone, func(m *member) bool { return !m.Current }) != nil {
		return report(metrics.RolloutWaiting, "Waiting for a current list of the servers")
	}
	return p.paused()
}

func (p *scope) paused() outcome {
	if p.settings.mode == modePaused {
		return report(metrics.RolloutPaused, "Paused: no Machine is taken out or deleted")
	}
	return undecided
}

// tend looks after one Machine that is out of the set.
func (p *scope) tend(ctx context.Context, old *member, stop outcome) (outcome, error) {
	name, replacement := old.Machine.Name, p.replacementOf(old)
	_, halted := haltOf(p.set)
	if metav1.GetControllerOfNoCopy(old.Machine) != nil {
		if p.settings.mode == modeEnabled && !halted {
			// Taking it out again would start a fight in which the set deletes a Machine each round.
			return stepped, p.halt(ctx, "Something else, perhaps a GitOps tool, put Machine "+name+" back into a MachineSet")
		}
		return p.putBack(ctx, old, "it has an owner again")
	}
	if old.record.SetUID != p.set.UID {
		return p.putBack(ctx, old, "the MachineSet is not the one that it was taken out of")
	}
	if old.record.Replacement == "" {
		if made := first(slices.Concat(p.leaving, p.members), func(m *member) bool { return m.newerThan(old) && !p.replaces(m) }); made != nil {
			old.record.Replacement = made.Machine.Name
			return stepped, p.updateRecord(ctx, old)
		}
	}

	switch {
	case p.settings.mode == modeOff:
		return p.putBack(ctx, old, "the MachineSet opted out")
	case p.settings.mode == modeAborted:
		return p.putBack(ctx, old, "the rollout was aborted")
	case halted:
		return p.putBack(ctx, old, "the rollout has halted")
	case old.controlPlane != "":
		return p.putBack(ctx, old, "it is control plane")
	case replacement == nil && p.scaledDown(old):
		return p.putBack(ctx, old, "the MachineSet was scaled down")
	case replacement != nil && p.replicas != old.record.Replicas && len(p.members) == p.replicas:
		old.record.Replicas = p.replicas
		return stepped, p.updateRecord(ctx, old)
	}

	p.warnIfUnwell(ctx, old)
	ready, excused := replacement != nil && replacement.unready == "", stop != undecided && stop.state != metrics.RolloutPaused
	if _, seen := p.state.patientSince[old.Machine.UID]; !seen || ready || excused {
		p.state.patientSince[old.Machine.UID] = p.now
	}
	if excused {
		return undecided, nil
	}
	mayDrain := stop == undecided && p.settings.window.openFor(p.now, 0)
	if reason := obsolete(old, replacement); reason != "" {
		if ready && !mayDrain {
			return undecided, nil // Removing the replacement is a drain too.
		}
		return p.putBack(ctx, old, reason)
	}
	if cause := p.failure(old, replacement); cause != "" {
		return stepped, p.halt(ctx, cause)
	}
	if ready && mayDrain {
		return stepped, p.retire(ctx, old, replacement)
	}
	return undecided, nil
}

// scaledDown reports whether the set, which has no replacement for the old Machine, no longer wants one.
func (p *scope) scaledDown(old *member) bool {
	if old.record.Replacement == "" {
		return len(p.members) >= p.replicas
	}
	// The autoscaler gives up on a Machine that never joined by marking it and scaling down.
	givenUp := first(p.leaving, func(m *member) bool {
		return m.Machine.Name == old.record.Replacement && m.Machine.Status.NodeRef == nil && m.Machine.Annotations[machineset.DeleteNodeAnnotation] != ""
	})
	return p.replicas == 0 || p.replicas < old.record.Replicas && givenUp == nil
}

// obsolete says why the replacement is no longer wanted, or nothing.
func obsolete(old, replacement *member) string {
	switch {
	case old.kept():
		return "it is to be kept"
	case !old.outdated() && old.unready == "":
		return "it is no longer outdated"
	case replacement != nil && slices.ContainsFunc(replacement.Drift.Outdated(),
		func(d specdiff.Difference) bool { return d.TemplateDiffers }):
		return "the template has changed again"
	default:
		return ""
	}
}

// failure says why the replacement has failed, or nothing.
func (p *scope) failure(old, replacement *member) string {
	overdue := p.now.Sub(p.state.patientSince[old.Machine.UID]) > p.settings.readyTimeout
	switch name := old.record.Replacement; {
	case name == "" && overdue:
		return fmt.Sprintf("The MachineSet made no new Machine within %s", p.settings.readyTimeout)
	case name == "":
		return ""
	case replacement == nil:
		return fmt.Sprintf("New Machine %s was deleted before it took over", name)
	case machines.Phase(replacement.Machine) == machinev1.PhaseFailed:
		return fmt.Sprintf("New Machine %s %s", name, replacement.unready)
	case overdue:
		return fmt.Sprintf("After %s, new Machine %s %s", p.settings.readyTimeout, name, replacement.unready)
	case replacement.unready == "" && replacement.outdated():
		// Going on would replace Machines for ever.
		return fmt.Sprintf("New Machine %s differs from the template itself, in %s", name, replacement.Drift.Outdated())
	default:
		return ""
	}
}

func (p *scope) warnIfUnwell(ctx context.Context, old *member) {
	if old.unready != "" && !p.state.warned[old.Machine.UID] {
		p.events.Emit(ctx, old.Machine, events.Warning("UnwellOutOfSet",
			"The Machine %s, and no MachineHealthCheck replaces it while it is out of MachineSet %s",
			old.unready, p.key.Name))
	}
	p.state.warned[old.Machine.UID] = old.unready != ""
}

// advance takes the next Machine out, if the set can spare one.
func (p *scope) advance(ctx context.Context) (outcome, error) {
	left := count(p.members, (*member).due)
	replacing := report(metrics.RolloutReplacing, "Machines still to replace: %d", left+len(p.retired))
	window := p.settings.window
	switch {
	case left == 0 && len(p.retired) == 0:
		if kept := count(p.members, (*member).outdated); kept > 0 {
			return report(metrics.RolloutUpToDate, "No Machine is due. Outdated, but marked to be kept: %d", kept), nil
		}
		return report(metrics.RolloutUpToDate, "No Machine is outdated"), nil
	case !window.openFor(p.now, 0) && left+len(p.waiting()) > 0, len(p.retired) == 0 && !window.openFor(p.now, p.settings.readyTimeout):
		return report(metrics.RolloutOutsideWindow, "Waiting for the maintenance window, which next opens %s", window.nextOpening(p.now)), nil
	case left == 0 || !window.openFor(p.now, p.settings.readyTimeout) || len(p.retired) >= p.limit():
		return replacing, nil
	}
	if cause := p.unsettled(); cause != "" && len(p.retired) > 0 {
		return replacing, nil
	} else if cause != "" {
		return report(metrics.RolloutWaiting, "Waiting to replace the next Machine: %s", cause), nil
	}
	// One that does no work anyway goes first.
	due := func(m *member) bool { return m.due() && !p.replaces(m) }
	next := cmp.Or(first(p.members, func(m *member) bool { return due(m) && m.unready != "" }), first(p.members, due))
	if next == nil {
		return replacing, nil
	}
	return p.takeOut(ctx, next)
}

// limit is one until the template has proved itself, so that a bad one costs a single Machine.
func (p *scope) limit() int {
	if first(p.members, func(m *member) bool { return !m.outdated() && m.unready == "" }) == nil {
		return 1
	}
	return p.settings.maxConcurrent
}

// unsettled says what must end before a further Machine is taken out, or nothing.
func (p *scope) unsettled() string {
	unready := first(p.members, func(m *member) bool { return m.unready != "" && !m.outdated() && !p.replaces(m) })
	unpaired := first(p.waiting(), func(old *member) bool { return old.record.Replacement == "" })
	switch {
	case len(p.members) != p.replicas || unpaired != nil:
		return fmt.Sprintf("the MachineSet has %d Machines and wants %d", len(p.members), p.replicas)
	case len(p.retired)+len(p.leaving) >= p.limit():
		return "Machine " + p.leaving[0].Machine.Name + " is being deleted"
	case unready != nil:
		return "Machine " + unready.Machine.Name + " " + unready.unready
	default:
		return ""
	}
}

// progress says where each Machine stands that is out of the set.
func (p *scope) progress() string {
	var sentences []string
	for _, old := range p.retired {
		var state string
		switch replacement := p.replacementOf(old); {
		case machines.Deleting(old.Machine):
			state = "is being drained and deleted"
		case replacement == nil:
			state = "is out of the set, and has no replacement yet"
		default:
			state = fmt.Sprintf("is out of the set, and its replacement %s %s", replacement.Machine.Name, cmp.Or(replacement.unready, "is ready"))
		}
		sentences = append(sentences, "Machine "+old.Machine.Name+" "+state)
	}
	return strings.Join(sentences, ". ")
}
