package autoscaler

import (
	"context"
	"errors"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// deleteMachine makes a Machine the first that its set removes.
const deleteMachine = "machine.openshift.io/delete-machine"

// removeNeverJoined gives up on the listed Machines that have failed, or have been without a Node for too long.
func (a *Autoscaler) removeNeverJoined(ctx context.Context, s *state) error {
	now := a.opts.Clock.Now()
	waiting := a.candidates(s, func(machine *machinev1.Machine) bool {
		return s.listed(machine) && s.hostOf(machine) == nil
	})
	overdue := a.withoutNode.expired(waiting, now, a.opts.ProvisionTime)
	for _, machine := range waiting {
		reason := NeverJoined
		if machine.Status.ErrorMessage != nil && machine.Spec.ProviderID == nil {
			reason = Failed
		} else if !slices.Contains(overdue, machine) {
			continue
		}
		a.backoffUntil[s.groupOf(machine).set.Name] = now.Add(a.opts.Backoff)
		if err := a.remove(ctx, s, machine, reason); err != nil {
			return err
		}
	}
	return nil
}

func (a *Autoscaler) removeEmpty(ctx context.Context, s *state) error {
	unneeded := a.candidates(s, func(machine *machinev1.Machine) bool {
		h := s.hostOf(machine)
		return h != nil && h.empty() && !h.starting() && h.node.Annotations[ScaleDownDisabled] != "true"
	})
	for _, machine := range a.empty.expired(unneeded, a.opts.Clock.Now(), a.opts.UnneededTime) {
		if err := a.remove(ctx, s, machine, EmptyNode); err != nil {
			return err
		}
	}
	return nil
}

// candidates returns the Machines that count into a group, are not yet on their way out, and meet the condition.
func (a *Autoscaler) candidates(s *state, holds func(*machinev1.Machine) bool) []*machinev1.Machine {
	return slices.DeleteFunc(slices.Clone(s.machines), func(machine *machinev1.Machine) bool {
		return s.groupOf(machine) == nil || machine.DeletionTimestamp != nil || a.removed.Has(machine.UID) ||
			!holds(machine)
	})
}

// remove marks the Machine and lowers the replicas of its owner. Which Machine then goes is up to that set.
func (a *Autoscaler) remove(ctx context.Context, s *state, machine *machinev1.Machine, reason Reason) error {
	g := s.groupOf(machine)
	if g.size() <= g.minSize {
		return nil
	}
	err := a.mark(ctx, machine, s.hostOf(machine), true)
	if err == nil {
		err = a.resize(ctx, g, -1, Move{Machine: machine.Name, Reason: reason})
	}
	if err != nil {
		return errors.Join(err, a.mark(ctx, machine, s.hostOf(machine), false))
	}
	a.removed.Insert(machine.UID)
	return nil
}

// mark sets or clears the Machine's annotation and, if it has one, the taint of its Node.
func (a *Autoscaler) mark(ctx context.Context, machine *machinev1.Machine, h *host, marked bool) error {
	unchanged := client.MergeFrom(machine.DeepCopy())
	delete(machine.Annotations, deleteMachine)
	if marked {
		metav1.SetMetaDataAnnotation(&machine.ObjectMeta, deleteMachine, "true")
	}
	if err := a.client.Patch(ctx, machine, unchanged); err != nil || h == nil {
		return err
	}
	return cluster.SetTaint(ctx, a.client, h.node.Name, toBeDeleted, marked)
}
