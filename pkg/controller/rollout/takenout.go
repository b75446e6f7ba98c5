package rollout

import (
	"cmp"
	"context"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// settleTakenOut finishes or undoes a replacement that release 710cad3 began by taking the old Machine out of
// its set. In doubt the old Machine keeps running, and the set's condition asks for a person.
func (p *scope) settleTakenOut(ctx context.Context, old *member, stop *decision) *decision {
	_, record := machines.RetirementOf(old.Machine)
	if p.Gone || metav1.GetControllerOfNoCopy(old.Machine) != nil {
		return p.dropRetirement(old)
	}
	if failing(old) {
		p.events.EmitOnce(ctx, old.Machine, events.Warning("UnwellOutOfSet",
			"The Machine %s, and no MachineHealthCheck replaces it while it is out of MachineSet %s",
			old.Unusable, p.key.Name))
	}
	successor := p.successorOf(record)
	if successor == nil || successor.Machine.Name != cmp.Or(record.Replacement, successor.Machine.Name) {
		return p.undo(ctx, old, successor, "its replacement is gone")
	}
	switch mode := p.Settings.Mode; {
	case mode == replacement.Off, mode == replacement.Aborted, replacement.HaltOf(p.Set) != nil:
		return p.undo(ctx, old, successor, "the rollout has ended")
	case old.Current && !old.Due(), successor.Current && successor.Differs:
		return p.undo(ctx, old, successor, "the replacement is no longer wanted")
	}
	if cause := p.failure(successor, stop); cause != "" {
		return p.halt(cause, "")
	}
	p.note("Machine %s is out of the set, and its replacement %s %s",
		old.Machine.Name, successor.Machine.Name, cmp.Or(successor.Unusable, "is ready"))
	if stop != nil || !successor.Usable() {
		return nil
	}
	return p.finish(ctx, old, successor)
}

// successorOf returns the replacement on record, or else a Machine that the set has made since and that does no work.
func (p *scope) successorOf(record machines.Retirement) *member {
	return cmp.Or(p.Members.Named(record.Replacement), p.Members.First(func(m *member) bool {
		newer := !m.Machine.CreationTimestamp.Time.Before(record.Newest) &&
			!slices.Contains(record.NewestNames, m.Machine.Name)
		return newer && record.SetUID == p.Set.UID && (record.Replacement == "" || failing(m))
	}))
}

func (p *scope) finish(ctx context.Context, old, successor *member) *decision {
	if !p.Settings.Window.OpenFor(p.Now, 0) {
		return p.outsideWindow()
	}
	if blocker := p.Blocker(ctx, p.Request(old, successor)); blocker != nil {
		waiting := report(metrics.RolloutWaiting, "Waiting to delete Machine %s: %s", old.Machine.Name, blocker.Message)
		waiting.cause = blocker.Cause
		return waiting
	}
	p.target = old
	if next := p.leaveLoadBalancers(old); next != nil {
		return next
	}
	return step("deleting Machine "+old.Machine.Name, func(ctx context.Context) error {
		if err := p.deleteMachine(ctx, old); err != nil {
			return err
		}
		p.recordReplaced(ctx, old, successor)
		return nil
	})
}

// undo has the old Machine rejoin its set in the place of the surplus one.
func (p *scope) undo(ctx context.Context, old, surplus *member, reason string) *decision {
	name := old.Machine.Name
	switch {
	case len(p.Members) != p.Replicas:
		return report(metrics.RolloutWaiting, "Machine %s goes back once the MachineSet has settled: %s", name, reason)
	case surplus == nil || failing(old) && !failing(surplus):
		return report(metrics.RolloutBlocked, "Machine %s is out of the set, where it could only take the place of "+
			"one that works. Delete it, or make it usable and scale the set up by one", name)
	}
	if rival := p.rivalOf(surplus); rival != nil {
		return report(metrics.RolloutWaiting, "Machine %s goes back once Machine %s has gone", name, rival.Machine.Name)
	}
	if obstacle := p.discardWaitsFor(ctx, surplus); obstacle != "" {
		return report(metrics.RolloutWaiting, "Machine %s is to go back, as %s, but %s", name, reason, obstacle)
	}
	return step("putting Machine "+name+" back", func(ctx context.Context) error {
		back := withoutRetirement(old.Machine)
		back.Labels = labels.Merge(back.Labels, p.Set.Spec.Selector.MatchLabels)
		back.OwnerReferences = append(back.OwnerReferences, machines.FromTemplate(p.Set).OwnerReferences...)
		if err := p.admit(ctx, old.Machine, back, surplus); err != nil {
			return err
		}
		p.recordStep(ctx, metrics.StepPutBack, old.Machine, events.Normal("PutBackIntoSet",
			"Put Machine %s back into MachineSet %s, as %s. The set now removes its surplus Machine %s",
			name, p.key.Name, reason, surplus.Machine.Name))
		return nil
	})
}

// dropRetirement leaves a Machine that has an owner again, or no set any more, like any other.
func (p *scope) dropRetirement(old *member) *decision {
	return step("restoring Machine "+old.Machine.Name, func(ctx context.Context) error {
		err := p.options.Client.Patch(ctx, withoutRetirement(old.Machine), status.Locked(old.Machine))
		if err == nil && p.Gone {
			p.recordStep(ctx, metrics.StepPutBack, old.Machine, events.Warning("LeftWithoutSet",
				"MachineSet %s was deleted. Machine %s has its labels back and keeps running",
				p.key.Name, old.Machine.Name))
		}
		return err
	})
}

func withoutRetirement(machine *machinev1.Machine) *machinev1.Machine {
	_, record := machines.RetirementOf(machine)
	restored := machine.DeepCopy()
	restored.Labels = labels.Merge(record.Labels, restored.Labels)
	delete(restored.Annotations, machines.TakenOutAnnotation)
	delete(restored.Annotations, machines.RetirementAnnotation)
	return restored
}
