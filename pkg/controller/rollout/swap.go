package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// swap has the candidate join the set in the place of a Machine that is due.
func (p *scope) swap(ctx context.Context, due replacement.Members, candidate *member) *decision {
	if len(p.Members) != p.Replicas {
		return report(metrics.RolloutWaiting, "Waiting for the MachineSet, which has %d Machines and wants %d",
			len(p.Members), p.Replicas)
	}
	target, blocker := p.pick(ctx, due, candidate, 0)
	if p.unfitForTooLong(candidate, blocker) {
		return p.halt(fmt.Sprintf("After %s, %s", p.Settings.ReadyTimeout, blocker.Message), candidate.Machine.Name)
	}
	if target == nil {
		return p.blocked(blocker)
	}
	if rival := p.rivalOf(target); rival != nil {
		return report(metrics.RolloutWaiting, "Waiting for Machine %s to go: it has failed or has the annotation %s, "+
			"so the set might remove the wrong one", rival.Machine.Name, machines.DeleteMark)
	}
	p.target = target
	if next := cmp.Or(p.disableScaleDown(candidate), p.leaveLoadBalancers(target)); next != nil {
		return next
	}
	return step("replacing Machine "+target.Machine.Name, func(ctx context.Context) error {
		if err := p.admit(ctx, candidate.Machine, machines.AsMember(candidate.Machine), target); err != nil {
			return err
		}
		delete(p.state.trials, candidate.Machine.UID)
		p.recordReplaced(ctx, target, candidate)
		return nil
	})
}

func (p *scope) unfitForTooLong(successor *member, blocker *disruption.Blocker) bool {
	t := p.state.trials[successor.Machine.UID]
	if blocker == nil || blocker.Cause != disruption.SuccessorUnfit {
		t.unfitSince = time.Time{}
		return false
	}
	t.unfitSince = cmp.Or(t.unfitSince, p.Now)
	return p.Now.Sub(t.unfitSince) > p.Settings.ReadyTimeout
}

// rivalOf returns a member that the set might remove in the place of the surplus one, or nil. Someone else's mark
// on that one counts too: the autoscaler is about to lower replicas for it.
func (p *scope) rivalOf(surplus *member) *member {
	return p.Members.First(func(m *member) bool {
		mark := m.Machine.Annotations[machines.DeleteMark]
		return m != surplus && machines.GoesFirst(m.Machine) || mark != "" && mark != machines.MarkedWithoutServer
	})
}

// admit makes a Machine a member of the full set. The surplus one is marked first, so that the set removes that
// one whatever its delete policy.
func (p *scope) admit(ctx context.Context, read, asMember *machinev1.Machine, surplus *member) error {
	if err := p.confirmWorker(ctx, surplus); err != nil {
		return err
	}
	if err := edit(ctx, p, surplus.Machine, func(m *machinev1.Machine) {
		metav1.SetMetaDataAnnotation(&m.ObjectMeta, machines.DeleteMark, machines.MarkedAsReplaced)
	}); err != nil {
		return err
	}
	return p.options.Client.Patch(ctx, asMember, status.Locked(read))
}

func (p *scope) recordReplaced(ctx context.Context, old, successor *member) {
	p.recordStep(ctx, metrics.StepReplaced, old.Machine, events.Normal("Replaced",
		"Deleting Machine %s (%s), as its replacement %s (%s) is ready",
		old.Machine.Name, addressOf(old.Machine), successor.Machine.Name, addressOf(successor.Machine)))
}

func addressOf(machine *machinev1.Machine) string {
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeExternalIP} {
		for _, address := range machine.Status.Addresses {
			if address.Type == kind {
				return address.Address
			}
		}
	}
	return "no address"
}

func markedAsReplaced(m *member) bool { return machines.Replaced(m.Machine) }

// tidyMachine takes our mark off a member that is not surplus, after a crash or a scale-up. It also takes the
// annotations off a candidate that something else has given an owner.
func (p *scope) tidyMachine() *decision {
	remove := func(m *member, keys ...string) *decision {
		return step("removing annotation "+keys[0]+" from "+m.Machine.Name, func(ctx context.Context) error {
			return edit(ctx, p, m.Machine, func(machine *machinev1.Machine) {
				maps.DeleteFunc(machine.Annotations, func(key, _ string) bool { return slices.Contains(keys, key) })
			})
		})
	}
	for _, m := range p.Members {
		switch {
		case markedAsReplaced(m) && len(p.Members) <= p.Replicas:
			return remove(m, machines.DeleteMark)
		case m.Machine.Annotations[machines.CandidateAnnotation] != "":
			return remove(m, machines.CandidateAnnotation, machines.CandidacyAnnotation)
		}
	}
	return nil
}
