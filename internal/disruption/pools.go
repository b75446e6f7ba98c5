package disruption

import (
	"context"
	"maps"
	"slices"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// pools looks at every pool of the project, since anyone may have put the target's address into one.
func (r *Review) pools(ctx context.Context, request Request) (blockers []*Blocker) {
	if request.Server == nil {
		return nil
	}
	var all map[string]*cloud.Pool
	project, err := r.projectOf(ctx, request.Target)
	if err == nil {
		all, err = listed(ctx, r, project.Pools())
	}
	for _, uuid := range slices.Sorted(maps.Keys(all)) {
		blockers = append(blockers, r.pool(ctx, request, project, all[uuid]))
	}
	return append(blockers, unreadable("the load balancer pools", err))
}

func (r *Review) pool(ctx context.Context, request Request, project *cloud.Project, pool *cloud.Pool) *Blocker {
	// The cloud controller manager keeps the members of its own pools current.
	if evidence, err := r.claims.Evidence(ctx, pool); evidence != "" || err != nil {
		return unreadable("Services", err)
	}
	members, err := listed(ctx, r, project.Members(pool.UUID))
	if err != nil && !fault.Is(err, fault.NotFound) {
		return unreadable("the members of pool "+pool.Name, err)
	}
	wanted, _ := machines.WantedPools(machines.FromTemplate(r.set))
	inTemplate := slices.ContainsFunc(wanted, func(entry providerspec.LoadBalancerPool) bool {
		return entry.UUID == pool.UUID
	})
	target, serves := request.Target, false
	for _, uuid := range slices.Sorted(maps.Keys(members)) {
		switch member := members[uuid]; {
		case !machines.PointsAt(member, request.Server):
		case request.InPlace:
			serves = serves || member.Healthy() // The address comes back, whoever made the member.
		case !machines.IdentityOf(target).OwnsMember(member.Tags):
			return block(NotCarriedOver, "Machine %s is in pool %s (%s) through member %q, which someone else made. "+
				"Name the pool in the template and the Machine and hand the member over, or remove it",
				target.Name, pool.Name, pool.UUID, member.Name)
		case !inTemplate:
			return block(NotCarriedOver, "Machine %s is in pool %s (%s), which the template lacks. "+
				"Add it to the template, or remove it from the Machine", target.Name, pool.Name, pool.UUID)
		default:
			serves = serves || member.Healthy()
		}
	}
	if !serves {
		return nil // The pool loses nothing.
	}
	return r.poolWithout(request, pool, slices.Collect(maps.Values(members)))
}

// poolWithout judges the pool once the target has left. A router Pod may move only at the drain, so the successor
// need not be healthy yet. Unless it is, every other Machine of the set must be, earlier successors among them.
func (r *Review) poolWithout(request Request, pool *cloud.Pool, members []*cloud.Member) *Blocker {
	staying := slices.DeleteFunc(slices.Clone(members), func(member *cloud.Member) bool {
		return !member.Healthy() || machines.PointsAt(member, request.Server)
	})
	var (
		down      []string
		succeeded bool
	)
	for machine := range r.others(request) {
		id := machines.IdentityOf(machine)
		owns := func(member *cloud.Member) bool { return id.OwnsMember(member.Tags) }
		switch {
		case machines.Deleting(machine), machines.Replaced(machine), machines.OperationOf(machine) != nil:
			staying = slices.DeleteFunc(staying, owns)
		case request.Successor != nil && machine.UID == request.Successor.UID:
			succeeded = slices.ContainsFunc(staying, owns)
		case machinesets.Counts(r.set, machine) && slices.ContainsFunc(members, owns) &&
			!slices.ContainsFunc(staying, owns):
			down = append(down, machine.Name)
		}
	}
	switch {
	case len(down) > 0 && !succeeded:
		return block(PoolMemberDown, "pool %s has no healthy member for Machine %s", pool.Name, Summarize(down))
	case len(staying) == 0 && !request.Rehearsal:
		return block(LastPoolMember, "Machine %s is the last healthy member of pool %s. Give the pool a second first",
			request.Target.Name, pool.Name)
	default:
		return nil
	}
}
