package rollout

import (
	"cmp"
	"context"
	"slices"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// next returns the next step, or says why there is none. What is under way comes first.
func (p *scope) next(ctx context.Context) *decision {
	if p.haltIsOver(ctx) {
		return p.removeAnnotation(replacement.HaltAnnotation)
	}
	if next := p.haltOnFailedResize(); next != nil {
		return next
	}
	stop := p.stop(ctx)
	for _, old := range p.TakenOut {
		if next := p.settleTakenOut(ctx, old, stop); next != nil {
			return next
		}
	}
	for _, candidate := range p.Candidates {
		if next := p.tend(ctx, candidate, stop); next != nil {
			return next
		}
	}
	if next := cmp.Or(p.lostCandidate(), p.tendAwaited(stop)); next != nil {
		return next
	}
	switch {
	case stop == optedOut && len(p.Candidates) > 0:
		return report(metrics.RolloutWaiting, "Waiting to delete the last candidates")
	case stop != nil:
		return stop
	default:
		return p.advance(ctx)
	}
}

// stop returns what forbids both making a candidate and giving a Machine up, if anything does.
func (p *scope) stop(ctx context.Context) *decision {
	template := machines.FromTemplate(p.Set)
	master := p.All.First(func(m *member) bool { return m.ControlPlane != "" })
	switch halt := replacement.HaltOf(p.Set); {
	case p.Settings.Mode == replacement.Aborted:
		return report(metrics.RolloutAborted, "Aborted: no Machine is replaced")
	case p.Settings.Problem != nil:
		return report(metrics.RolloutInvalid, "Nothing is replaced: %v", p.Settings.Problem)
	case p.Settings.Mode == replacement.Off:
		return optedOut
	case halt != nil:
		return report(metrics.RolloutHalted,
			"%s. Fix the template, or try again with: oc -n %s annotate machineset %s %s-",
			halt.Cause, p.key.Namespace, p.key.Name, replacement.HaltAnnotation)
	case machines.ControlPlaneSign(template) != "":
		return report(metrics.RolloutInvalid,
			"The control plane is never replaced, and the template is control plane: %s",
			machines.ControlPlaneSign(template))
	case master != nil:
		return report(metrics.RolloutInvalid,
			"The control plane is never replaced, and Machine %s is control plane: %s",
			master.Machine.Name, master.ControlPlane)
	case len(machines.Spec(template).Errors) > 0:
		return report(metrics.RolloutInvalid,
			"Nothing is replaced while the template has errors: %s", machines.Spec(template).Errors)
	}
	unfinished := func(m *member) bool { return m.Due() || !m.Complete || inRollout(m.Machine) }
	if p.All.First(unfinished) == nil {
		return p.paused() // A set with nothing to do is not held up by anything.
	}
	if err := p.options.Switches.Held(ctx, p.key.Namespace); err != nil {
		return report(metrics.RolloutHeld, "Held because %v", err)
	}
	if slices.Concat(p.Members, p.Candidates, p.TakenOut).First(func(m *member) bool { return !m.Current }) != nil {
		return report(metrics.RolloutWaiting,
			"Waiting for a current list of the servers, or for the user data or image that the set follows")
	}
	return p.paused()
}

func (p *scope) paused() *decision {
	if p.Settings.Mode == replacement.Paused {
		return report(metrics.RolloutPaused, "Paused: no Machine is made or drained")
	}
	return nil
}

// advance has a usable candidate take over, or else begins the next replacement.
func (p *scope) advance(ctx context.Context) *decision {
	due, window, idle := p.Due(), p.Settings.Window, len(p.underWaySince()) == 0
	switch successor := p.Successor(); {
	case len(due) == 0 && idle:
		return p.upToDate()
	case len(due) == 0, len(p.TakenOut) > 0, p.All.First((*member).Resizing) != nil:
		return p.replacing()
	case !window.OpenFor(p.Now, 0), idle && !window.OpenFor(p.Now, p.Settings.ReadyTimeout):
		return p.outsideWindow()
	case p.Settings.InPlace:
		return p.resize(ctx, due)
	case successor != nil:
		return p.swap(ctx, due, successor)
	case !window.OpenFor(p.Now, p.Settings.ReadyTimeout):
		return p.replacing()
	case p.Settings.DeletesFirst() && len(p.Candidates) == 0:
		return p.deleteFirst(ctx, due)
	case p.Settings.DeletesFirst():
		return p.replacing()
	default:
		return p.begin(ctx, due)
	}
}

func (p *scope) upToDate() *decision {
	if left := p.leftAsTheyAre(); left != "" {
		return report(metrics.RolloutUpToDate, "No Machine can be resized. %s", left)
	}
	if kept := p.Members.Where(func(m *member) bool { return len(m.Reasons) > 0 }); len(kept) > 0 {
		return report(metrics.RolloutUpToDate, "No Machine is due. Outdated, but marked to be kept: %d", len(kept))
	}
	return report(metrics.RolloutUpToDate, "No Machine is outdated")
}

func (p *scope) replacing() *decision {
	if p.Settings.InPlace {
		return report(metrics.RolloutReplacing, "Machines still to resize: %d", len(p.Due()))
	}
	return report(metrics.RolloutReplacing, "Machines still to replace: %d", len(p.Due())+len(p.TakenOut))
}

func (p *scope) outsideWindow() *decision {
	return report(metrics.RolloutOutsideWindow,
		"Waiting for the maintenance window, which next opens %s", p.Settings.Window.NextOpening(p.Now))
}

// pick returns the first Machine that the gate lets go, after skipping some. Otherwise it returns the first blocker.
func (p *scope) pick(
	ctx context.Context, due replacement.Members, successor *member, skip int,
) (target *member, first *disruption.Blocker) {
	for _, m := range due {
		if blocker := disruption.First(p.BlockersOf(ctx, m, p.Request(m, successor))); blocker != nil {
			first = cmp.Or(first, blocker)
		} else if skip--; skip < 0 {
			return m, nil
		}
	}
	return nil, first
}

// blocked reports the gate's answer. A budget that the rollout itself uses up is no news.
func (p *scope) blocked(blocker *disruption.Blocker) *decision {
	var result *decision
	verb, done := "replace", "replaced"
	if p.Settings.InPlace {
		verb, done = "resize", "resized"
	}
	switch {
	case blocker == nil:
		return p.replacing()
	case blocker.Cause.NeedsPerson():
		result = report(metrics.RolloutBlocked, "The next Machine cannot be %s: %s", done, blocker.Message)
	case len(p.underWaySince()) > 0 && p.Successor() == nil:
		return p.replacing()
	default:
		result = report(metrics.RolloutWaiting, "Waiting to %s the next Machine: %s", verb, blocker.Message)
	}
	result.cause = blocker.Cause
	return result
}
