package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/controller/machineset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// setControllerGrace is how long upstream gets to make a Machine that its set lacks.
const setControllerGrace = 2 * time.Minute

// putBack returns the old Machine to its set, which then has one too many. Left to its delete policy,
// upstream might remove a healthy Machine and keep a failed one, so the one to go is marked first.
func (p *scope) putBack(ctx context.Context, old *member, reason string) (outcome, error) {
	owned := metav1.GetControllerOfNoCopy(old.Machine) != nil
	if !owned && len(p.members) < p.replicas {
		// Upstream is about to make a Machine, which cannot be marked before it exists.
		if p.state.shortSince.IsZero() {
			p.state.shortSince = p.now
		}
		if p.now.Sub(p.state.shortSince) < setControllerGrace {
			return report(metrics.RolloutWaiting, "Machine %s goes back once the MachineSet has settled: %s", old.Machine.Name, reason), nil
		}
	}
	if err := p.confirmSet(ctx); err != nil {
		return undecided, err
	}

	changed, consequence := returned(old), ""
	if !owned {
		if !selectorOf(p.set).Matches(labels.Set(changed.Labels)) {
			changed.Labels = labels.Merge(changed.Labels, p.set.Spec.Selector.MatchLabels)
		}
		changed.OwnerReferences = append(changed.OwnerReferences, machines.FromTemplate(p.set).OwnerReferences...)
		if surplus := p.surplus(old); surplus != nil {
			consequence = ". The set now removes its surplus Machine " + surplus.Machine.Name
			if err := p.markForRemoval(ctx, surplus, old, changed); err != nil {
				return undecided, err
			}
		}
	}
	if err := p.patch(ctx, old.Machine, changed); err != nil {
		return undecided, err
	}
	p.state.shortSince = time.Time{}
	p.recordStep(ctx, metrics.StepPutBack, old.Machine, events.Normal("PutBackIntoSet",
		"Put Machine %s back into MachineSet %s, as %s%s",
		old.Machine.Name, p.key.Name, reason, consequence))
	return stepped, nil
}

// surplus picks the Machine that the set should remove once the old one is back, or nil if it has room.
func (p *scope) surplus(old *member) *member {
	replacement := p.replacementOf(old)
	switch {
	case len(p.members) < p.replicas:
		return nil
	case replacement != nil && replacement.unready == "" && old.unready != "" && old.controlPlane == "":
		return old
	}
	struggling := first(p.members, func(m *member) bool { return m.newerThan(old) && m.unready != "" && !p.replaces(m) && !marked(m) })
	if old.kept() || old.controlPlane != "" {
		return cmp.Or(replacement, struggling)
	}
	return cmp.Or(replacement, struggling, first(p.members, func(m *member) bool { return m.newerThan(old) && marked(m) }), old)
}

func marked(m *member) bool { return m.Machine.Annotations[machineset.DeleteNodeAnnotation] != "" }

// markForRemoval writes the mark to the surplus Machine, or adds it to the change if that is the old one.
func (p *scope) markForRemoval(ctx context.Context, surplus, old *member, changed *machinev1.Machine) error {
	if sign, err := p.options.Guard.Confirm(ctx, p.began, surplus.Machine, surplus.Server); sign != "" || err != nil || marked(surplus) {
		return err
	}
	if surplus != old {
		changed = surplus.Machine.DeepCopy()
	}
	metav1.SetMetaDataAnnotation(&changed.ObjectMeta, machineset.DeleteNodeAnnotation, "true")
	if surplus == old {
		return nil
	}
	return p.patch(ctx, surplus.Machine, changed)
}

// returned is the Machine with its labels back and without the record.
func returned(old *member) *machinev1.Machine {
	changed := old.Machine.DeepCopy()
	changed.Labels = labels.Merge(old.record.Labels, changed.Labels)
	maps.DeleteFunc(changed.Annotations, func(key, _ string) bool {
		return key == machines.TakenOutAnnotation || key == machines.RetirementAnnotation
	})
	return changed
}

// followDeletedSet gives the old Machine the fate of the set's others. With its owner back, the garbage
// collector deletes it; without, it stays like any Machine of a set that was deleted with --cascade=orphan.
func (p *scope) followDeletedSet(ctx context.Context, old *member) error {
	if err := p.confirmSet(ctx); err != nil {
		return err
	}
	cascades, err := p.deletionCascades(ctx, old)
	if err != nil {
		return err
	}
	changed := returned(old)
	if cascades {
		gone := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Name: p.key.Name, UID: old.record.SetUID}}
		changed.OwnerReferences = append(changed.OwnerReferences, machines.FromTemplate(gone).OwnerReferences...)
	}
	if err := p.patch(ctx, old.Machine, changed); err != nil {
		return err
	}
	if cascades {
		p.recordStep(ctx, metrics.StepPutBack, old.Machine, events.Normal("PutBackIntoSet",
			"Put Machine %s back into the deleted MachineSet %s, so that it goes with the others",
			old.Machine.Name, p.key.Name))
	} else {
		p.recordStep(ctx, metrics.StepPutBack, old.Machine, events.Warning("LeftWithoutSet",
			"MachineSet %s was deleted, and nothing shows that its Machines were meant to go. Machine %s has its labels back and keeps running",
			p.key.Name, old.Machine.Name))
	}
	return nil
}

// deletionCascades judges by the set's other Machines, as a set that is gone does not say how it went. In doubt it says no.
func (p *scope) deletionCascades(ctx context.Context, old *member) (bool, error) {
	if old.record.SetUID == "" || metav1.GetControllerOfNoCopy(old.Machine) != nil || p.set != nil && slices.Contains(p.set.Finalizers, metav1.FinalizerOrphanDependents) {
		return false, nil
	}
	if sign, err := p.options.Guard.Confirm(ctx, p.began, old.Machine, old.Server); sign != "" || err != nil {
		return false, err
	}
	var others machinev1.MachineList
	if err := p.options.Live.List(ctx, &others, client.InNamespace(p.key.Namespace), client.MatchingLabels(old.record.Labels)); err != nil {
		return false, fmt.Errorf("listing Machines: %w", err)
	}
	// A set that had a replacement has left no Machine behind only if it took them along.
	cascades := old.record.Replacement != ""
	for i := range others.Items {
		switch owner := metav1.GetControllerOfNoCopy(&others.Items[i]); {
		case owner != nil && owner.UID == old.record.SetUID:
			cascades = true
		case !machines.Deleting(&others.Items[i]):
			return false, nil
		}
	}
	return cascades, nil
}
