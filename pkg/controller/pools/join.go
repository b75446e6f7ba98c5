package pools

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// join gives the Machine one member for each entry. Members that it no longer needs are surplus only after that.
func (p *scope) join(ctx context.Context, view *poolView, wanted []providerspec.LoadBalancerPool) error {
	address, err := p.address(ctx, view)
	if err != nil {
		return err
	}
	var needed []*cloud.Member
	var failure error
	for _, entry := range wanted {
		member, err := p.ensure(ctx, view, entry, address)
		if fault.Is(err, fault.Conflict) {
			return err
		}
		needed, failure = append(needed, member), cmp.Or(failure, err)
	}
	if failure != nil || slices.Contains(needed, nil) {
		return failure
	}
	// A mistyped port must not cost the member that works.
	proven := !slices.ContainsFunc(needed, func(member *cloud.Member) bool { return !member.Healthy() })
	for _, member := range view.ours {
		if !slices.Contains(needed, member) && (proven || !member.Healthy()) {
			view.surplus = append(view.surplus, member)
		}
	}
	return nil
}

// address picks one of the server's private addresses: the one that it has in the pool already, else one
// in a subnet that the pool uses, else the first.
func (p *scope) address(ctx context.Context, view *poolView) (cloud.Address, error) {
	servers, err := p.entry.Project.Servers.Current(ctx)
	if err != nil {
		return cloud.Address{}, err
	}
	p.server = servers.Get(p.identity.Bound())
	if p.server == nil || !p.identity.Owns(p.server) {
		return cloud.Address{}, fault.New(fault.Ownership, "the token in %s sees no server that is provably the Machine's", p.entry.Source)
	}
	var private []cloud.Address
	for _, nic := range p.server.Interfaces {
		if !nic.IsPublic() {
			private = append(private, nic.Addresses...)
		}
	}
	if len(private) == 0 {
		return cloud.Address{}, fault.New(fault.LoadBalancer, "a pool member needs a private address, and server %s has none. Add a Private interface and replace the Machine", p.server.Name)
	}
	for _, members := range [][]*cloud.Member{view.ours, view.others} {
		for _, address := range private {
			if slices.ContainsFunc(members, func(member *cloud.Member) bool { return member.Subnet == address.Subnet }) {
				return address, nil
			}
		}
	}
	return private[0], nil
}

// ensure returns the member for the entry, which it makes if there is none. It is nil while another
// of ours has to make way.
func (p *scope) ensure(
	ctx context.Context, view *poolView, entry providerspec.LoadBalancerPool, address cloud.Address,
) (*cloud.Member, error) {
	inPlace := func(member *cloud.Member) bool {
		return member.Address == address.Address && member.Subnet == address.Subnet && member.Port == entry.Port
	}
	var outdated []*cloud.Member
	for _, member := range view.ours {
		if inPlace(member) && entryOf(member) == entry {
			return member, nil
		} else if inPlace(member) {
			outdated = append(outdated, member)
		}
	}
	if i := slices.IndexFunc(view.others, inPlace); i >= 0 {
		return nil, fault.New(fault.LoadBalancer, "pool %s already has member %q (%s) for %s, port %d, which is not this Machine's and would outlive it. "+
			"Remove it, or hand it over by tagging it with %s=%s and %s=%s", view.uuid, view.others[i].Name, view.others[i].UUID,
			address.Address, entry.Port, machines.NameTag, p.identity.Name, machines.ClusterTag, p.identity.Cluster)
	}
	if err := p.mayWrite(ctx); err != nil {
		return nil, err
	}
	pool, err := p.admissiblePool(ctx, view.uuid)
	if err != nil {
		return nil, err
	}
	// A monitor port cannot be changed, and a pool takes an address and port only once.
	if len(outdated) > 0 {
		view.surplus = append(view.surplus, outdated...)
		return nil, nil
	}
	return p.add(ctx, view, pool, cloud.MemberRequest{
		Name: fmt.Sprintf("%s:%d", p.machine.Name, entry.Port), Address: address.Address, Subnet: address.Subnet.UUID,
		Port: entry.Port, MonitorPort: entry.MonitorPort, Tags: p.identity.MemberTags(),
	})
}

func (p *scope) admissiblePool(ctx context.Context, uuid string) (*cloud.Pool, error) {
	pools, err := p.entry.Project.Pools().Recent(ctx)
	if err == nil && pools[uuid] == nil {
		pools, err = p.entry.Project.Pools().Since(ctx, p.began)
	}
	if err != nil {
		return nil, err
	}
	pool := pools[uuid]
	if pool == nil {
		return nil, missingPool(uuid, p.entry.Source)
	}
	evidence, err := p.services.Evidence(ctx, pool)
	if err != nil {
		return nil, fmt.Errorf("no pool is joined while %w", err)
	} else if evidence != "" {
		return nil, fault.New(fault.LoadBalancer, "pool %s is of load balancer %s, which the cloud controller manager "+
			"owns (%s) and clears of other members. Use a load balancer that no Service points to",
			pool.UUID, pool.LoadBalancer.Name, evidence)
	}
	return pool, nil
}

func (p *scope) add(
	ctx context.Context, view *poolView, pool *cloud.Pool, request cloud.MemberRequest,
) (*cloud.Member, error) {
	// This write always changes the Machine, so it fails for one that has changed since, above all by being deleted.
	sentAt, before := p.options.Clock.Now().UTC(), p.record
	p.record.Pools = append(slices.Clone(p.record.Pools), pool.UUID)
	p.record.Unanswered = append(slices.Clone(p.record.Unanswered), sentAt)
	if err := p.saveRecord(ctx); err != nil {
		p.record = before
		return nil, err
	}
	request.Tags[machines.RequestTag] = requestName(sentAt)
	member, err := p.entry.Project.CreateMember(ctx, pool, request)
	if err == nil || cloud.HadNoEffect(err) {
		p.markAnswered(p.machine, sentAt)
	} else {
		// The member may appear after any list so far, so only a later look can close the request.
		view.open = append(view.open, sentAt)
	}
	if err != nil {
		return nil, fmt.Errorf("joining pool %s: %w", pool.UUID, err)
	}
	view.ours = append(view.ours, member)
	p.options.Observer.PoolMemberAdded()
	p.events.Emit(ctx, p.machine, events.Normal("PoolJoined", "Joined %s", describe(member)))
	return member, nil
}
