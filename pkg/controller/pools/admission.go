package pools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// beginLeaving records the surplus members as leaving, or says what they wait for. It decides for all pools
// at once. Pool by pool, two routers could each end up as the last of one, and neither would be drained.
func (p *scope) beginLeaving(ctx context.Context, views []*poolView) error {
	var asking []*poolView
	for _, view := range views {
		if p.asksToLeave(view) {
			asking = append(asking, view)
		}
	}
	if len(asking) == 0 || leavesAbruptly(p.machine) {
		p.record.HeldSince = time.Time{}
		return nil
	}
	if err := p.mayWrite(ctx); err != nil {
		return err
	}
	// Caches are good enough for a no.
	fleet, err := machines.List(ctx, p.options.Client, p.machine.Namespace)
	if err != nil {
		return err
	}
	if err := p.admit(ctx, fleet, asking); err != nil {
		return err
	}
	p.admitting.Lock()
	defer p.admitting.Unlock()
	if err := p.admitAfresh(ctx, asking); err != nil {
		return err
	}
	return p.recordLeaving(ctx, asking)
}

// asksToLeave reports whether a surplus member has yet to be admitted. An admission that did not get as far
// as disabling it is void, as the pool may have changed since.
func (p *scope) asksToLeave(view *poolView) (asks bool) {
	for _, member := range view.surplus {
		if member.Enabled {
			delete(p.record.Leaving, member.UUID)
		}
		_, admitted := p.record.Leaving[member.UUID]
		asks = asks || !admitted
	}
	return asks
}

// admitAfresh reads the Machines before the pools, so that a member which has left meanwhile shows in one of them.
func (p *scope) admitAfresh(ctx context.Context, views []*poolView) error {
	fleet, err := machines.List(ctx, p.options.Live, p.machine.Namespace)
	if err != nil {
		return err
	}
	var fresh []*poolView
	for _, view := range views {
		again, err := p.read(ctx, view.project, p.machine, view.uuid, time.Now())
		if err != nil {
			return err
		}
		again.surplus = view.surplus
		fresh = append(fresh, again)
	}
	return p.admit(ctx, fleet, fresh)
}

func (p *scope) recordLeaving(ctx context.Context, views []*poolView) error {
	var added []string
	for _, view := range views {
		for _, member := range view.surplus {
			if _, admitted := p.record.Leaving[member.UUID]; !admitted {
				added = append(added, member.UUID)
				p.record.Leaving[member.UUID] = machines.LeavingMember{
					Pool: view.uuid, Since: p.options.Clock.Now().UTC(), ByHand: !member.Enabled,
				}
			}
		}
	}
	heldSince := p.record.HeldSince
	p.record.HeldSince = time.Time{}
	if err := p.saveRecord(ctx); err != nil {
		p.record.HeldSince = heldSince
		for _, uuid := range added {
			delete(p.record.Leaving, uuid)
		}
		return err
	}
	if !heldSince.IsZero() {
		p.events.Emit(ctx, p.machine, events.Warning("LastPoolMemberLeaves",
			"The Machine leaves a pool in which no other member has become healthy within %s", p.durations.MemberHold))
	}
	return nil
}

// admit returns what keeps the surplus members from leaving now. It keeps the record's HeldSince.
func (p *scope) admit(ctx context.Context, fleet []machinev1.Machine, views []*poolView) error {
	var last string
	var turn error
	for _, view := range views {
		needed, err := p.needed(ctx, fleet, view)
		if err != nil {
			return err
		}
		if needed {
			last = view.uuid
		}
		turn = cmp.Or(turn, p.awaitTurn(fleet, view))
	}
	if last == "" {
		p.record.HeldSince = time.Time{}
		return turn
	}
	if machines.OperationOf(p.machine) != nil && !machines.Deleting(p.machine) {
		// Unlike a deletion, an operation can be called off, so it never empties a pool.
		return fault.New(fault.Waiting, "the Machine is the last healthy member of pool %s", last).
			After(p.durations.MemberPoll)
	}
	if p.record.HeldSince.IsZero() {
		p.record.HeldSince = p.options.Clock.Now().UTC()
	}
	if p.options.Clock.Since(p.record.HeldSince).Abs() >= p.durations.MemberHold {
		return turn
	}
	return fault.New(fault.Waiting, "the Machine is the last healthy member of pool %s. It stays until another "+
		"member is healthy or MachineSet %s wants no Machines, and at most until %s", last, machines.SetName(p.machine),
		p.record.HeldSince.Add(p.durations.MemberHold).Format(time.RFC3339)).After(p.durations.MemberPoll)
}

// awaitTurn returns an error while another Machine is leaving the pool, unless that one is stuck.
func (p *scope) awaitTurn(fleet []machinev1.Machine, view *poolView) error {
	for _, member := range view.others {
		owner := ownerOf(member, fleet)
		if owner == nil {
			continue
		}
		leaving, ok := machines.PoolRecordOf(owner).Leaving[member.UUID]
		if ok && p.options.Clock.Since(leaving.Since).Abs() < p.durations.MemberHold {
			return fault.New(fault.Waiting, "Machines leave pool %s one at a time, and it is the turn of %s",
				view.uuid, owner.Name).After(p.durations.MemberPoll)
		}
	}
	return nil
}

// needed reports whether only surplus members serve a pool that is meant to go on.
func (p *scope) needed(ctx context.Context, fleet []machinev1.Machine, view *poolView) (bool, error) {
	var serving bool
	for _, member := range slices.Concat(view.ours, view.others) {
		surplus := holds(view.surplus, member.UUID)
		serves, err := p.serves(ctx, member, ownerOf(member, fleet), surplus)
		if err != nil || serves && !surplus {
			return false, err
		}
		serving = serving || serves
	}
	if !serving {
		return false, nil
	}
	return p.setWants(ctx, view.uuid)
}

// serves reports whether a member gets traffic. Unless it is surplus, it must also be going to keep it.
func (p *scope) serves(
	ctx context.Context, member *cloud.Member, owner *machinev1.Machine, surplus bool,
) (bool, error) {
	if !member.Healthy() || owner == nil {
		return member.Healthy(), nil
	}
	if _, leaving := machines.PoolRecordOf(owner).Leaving[member.UUID]; !surplus && (leaving || leavesAbruptly(owner)) {
		return false, nil
	}
	if member.Monitored() {
		return true, nil
	}
	// Without this, the member of a dead server would hold up its own repair, or stand in for a live one.
	return p.nodeReady(ctx, owner)
}

// setWants reports whether the Machine's set wants Machines. A Machine that stays has had the pool edited
// out of its spec, which is taken at its word unless the template disagrees.
func (p *scope) setWants(ctx context.Context, pool string) (bool, error) {
	set := &machinev1.MachineSet{}
	key := client.ObjectKey{Namespace: p.machine.Namespace, Name: machines.SetName(p.machine)}
	if key.Name == "" {
		return false, nil
	}
	if err := p.options.Client.Get(ctx, key, set); apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("reading MachineSet %s: %w", key.Name, err)
	}
	if machines.Deleting(set) || ptr.Deref(set.Spec.Replicas, 1) == 0 {
		return false, nil
	}
	named, _ := machines.WantedPools(machines.FromTemplate(set))
	return p.leaving || slices.ContainsFunc(named, func(entry providerspec.LoadBalancerPool) bool {
		return entry.UUID == pool
	}), nil
}

func ownerOf(member *cloud.Member, fleet []machinev1.Machine) *machinev1.Machine {
	for i := range fleet {
		if fleet[i].Name == member.Tags[machines.NameTag] && machines.IdentityOf(&fleet[i]).OwnsMember(member.Tags) {
			return &fleet[i]
		}
	}
	return nil
}
