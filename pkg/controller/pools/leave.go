package pools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// leavesAbruptly reports whether there is nothing to wait for: the server is gone, or a person has
// let the drain begin by removing the hook.
func leavesAbruptly(machine *machinev1.Machine) bool {
	return machines.Phase(machine) == machinev1.PhaseFailed || machines.Deleting(machine) && !hooked(machine)
}

func holds(members []*cloud.Member, uuid string) bool {
	return slices.ContainsFunc(members, func(member *cloud.Member) bool { return member.UUID == uuid })
}

// leave takes each surplus member as far as it can go: recorded, disabled, waited for, removed.
func (p *scope) leave(ctx context.Context, views []*poolView) error {
	var failure error
	for _, view := range views {
		failure = cmp.Or(failure, p.reviewLeaving(ctx, view))
	}
	// What has begun is finished even if the rest must wait, or two Machines could wait for each other.
	admission := p.beginLeaving(ctx, views)
	if fault.Is(admission, fault.Conflict, fault.ControlPlane) {
		return admission
	}
	var waiting error
	for _, view := range views {
		for _, member := range view.surplus {
			if err := p.advance(ctx, view, member); fault.Is(err, fault.Waiting) {
				waiting = err
			} else {
				failure = cmp.Or(failure, err)
			}
		}
		if view.dropped {
			waiting = cmp.Or(waiting, p.awaitUnanswered(view))
		}
		p.note(view)
	}
	return cmp.Or(failure, admission, waiting)
}

// reviewLeaving goes through the members that are not surplus. One that has begun to leave goes on, unless
// it is wanted again.
func (p *scope) reviewLeaving(ctx context.Context, view *poolView) error {
	for _, member := range slices.Clone(view.ours) {
		leaving, begun := p.record.Leaving[member.UUID]
		switch {
		case holds(view.surplus, member.UUID):
			continue
		case begun && !slices.Contains(p.wanted, entryOf(member)):
			view.surplus = append(view.surplus, member)
			continue
		case member.Enabled:
		case !begun || leaving.ByHand:
			p.disabled = member
		default:
			if err := p.setEnabled(ctx, view, member, true); err != nil {
				return err
			}
			p.events.Emit(ctx, p.machine, events.Normal("PoolJoined", "Enabled again in %s", describe(member)))
		}
		delete(p.record.Leaving, member.UUID)
	}
	return nil
}

// advance takes the next step with a member, if it has been admitted to leave.
func (p *scope) advance(ctx context.Context, view *poolView, member *cloud.Member) error {
	if !leavesAbruptly(p.machine) {
		if _, admitted := p.record.Leaving[member.UUID]; !admitted {
			return nil
		}
		if err := p.quiesce(ctx, view, member); err != nil {
			return err
		}
	}
	if err := p.mayWrite(ctx); err != nil {
		return err
	}
	if err := p.remove(ctx, view, member); err != nil || !slices.ContainsFunc(p.wanted, sameSocket(member)) {
		return err
	}
	return fault.New(fault.Waiting, "the member in pool %s is about to be made anew", view.uuid).
		After(p.durations.ShortestPoll)
}

// quiesce disables the member, and returns an error until its open connections have had their time.
func (p *scope) quiesce(ctx context.Context, view *poolView, member *cloud.Member) error {
	if member.Enabled {
		if err := p.setEnabled(ctx, view, member, false); err != nil {
			if cloud.HadNoEffect(err) {
				delete(p.record.Leaving, member.UUID) // Other Machines may have more luck.
			}
			return err
		}
		p.events.Emit(ctx, p.machine, events.Normal("PoolMemberDisabled",
			"Disabled in %s. Open connections have %s to end", describe(member), p.durations.MemberGrace))
	}
	leaving := p.record.Leaving[member.UUID]
	if leaving.DisabledAt.IsZero() {
		leaving.DisabledAt = p.options.Clock.Now().UTC()
		p.record.Leaving[member.UUID] = leaving
	}
	left := p.durations.MemberGrace - p.options.Clock.Since(leaving.DisabledAt).Abs()
	if left <= 0 {
		return nil
	}
	return fault.New(fault.Waiting, "the member in pool %s is disabled, and its open connections have until %s",
		view.uuid, leaving.DisabledAt.Add(p.durations.MemberGrace).Format(time.RFC3339)).After(left)
}

func (p *scope) setEnabled(ctx context.Context, view *poolView, member *cloud.Member, enabled bool) error {
	if err := p.mayWrite(ctx); err != nil {
		return err
	}
	if err := view.project.SetMemberEnabled(ctx, member, enabled); err != nil {
		return fmt.Errorf("changing the member in pool %s: %w", view.uuid, err)
	}
	changed := *member
	changed.Enabled = enabled
	view.ours[slices.Index(view.ours, member)] = &changed
	return nil
}

func sameSocket(member *cloud.Member) func(providerspec.LoadBalancerPool) bool {
	return func(entry providerspec.LoadBalancerPool) bool {
		return entry.UUID == member.Pool.UUID && entry.Port == member.Port
	}
}
