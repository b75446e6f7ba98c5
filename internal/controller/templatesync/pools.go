package templatesync

import (
	"context"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// poolKeepsMember reports whether the pool has a healthy member once the Machine follows the template. The pools
// controller takes an edit of a Machine for a person's word, and would let the last one go.
func (s *scope) poolKeepsMember(ctx context.Context, m *member, plan syncplan.Plan, pool string) bool {
	after, err := plan.Apply(m.Machine, slices.DeleteFunc(slices.Clone(plan.Changes), func(c syncplan.Change) bool {
		return c.Kind != syncplan.Pool
	}))
	var members map[string]*cloud.Member
	if err == nil {
		members, err = s.membersOf(ctx, m, pool)
	}
	// Through a token that does not see the server, every pool looks deleted.
	if err != nil && !fault.Is(err, fault.NotFound) || !m.Current || m.Server == nil {
		s.delay(m, waiting, "keeps its entry for pool %s while that cannot be read", pool)
		return false
	}
	serves := false
	for _, member := range members {
		owner := s.ownerOf(member)
		if owner != nil && owner.UID == after.UID {
			owner, serves = after, serves || member.Healthy()
		}
		if s.staysHealthy(member, owner) {
			return true
		}
	}
	switch {
	case !serves:
		return true
	case s.otherWants(m, pool):
		s.delay(m, waiting, "is the last healthy member of pool %s, and keeps its entry until another is up", pool)
	default:
		s.delay(m, blocked, "is the last healthy member of pool %s, and keeps its entry. Give the pool another "+
			"member, delete the pool, or edit the Machine's loadBalancerPools yourself", pool)
	}
	return false
}

func (s *scope) membersOf(ctx context.Context, m *member, pool string) (map[string]*cloud.Member, error) {
	entry, err := s.options.Projects.ForMachine(ctx, m.Machine)
	switch {
	case err != nil:
		return nil, err
	case s.fresh:
		return entry.Project.Members(pool).Since(ctx, s.began)
	default:
		return entry.Project.Members(pool).Recent(ctx)
	}
}

func (s *scope) ownerOf(member *cloud.Member) *machinev1.Machine {
	machine := s.fleet[member.Tags[machines.NameTag]]
	if machine == nil || !machines.IdentityOf(machine).OwnsMember(member.Tags) {
		return nil
	}
	return machine
}

// staysHealthy reports whether the member gets traffic, and nothing is under way that ends that.
func (s *scope) staysHealthy(member *cloud.Member, owner *machinev1.Machine) bool {
	if owner == nil || !member.Healthy() {
		return member.Healthy()
	}
	wanted, _ := machines.WantedPools(owner)
	_, leaving := machines.PoolRecordOf(owner).Leaving[member.UUID]
	entry := providerspec.LoadBalancerPool{UUID: member.Pool.UUID, Port: member.Port, MonitorPort: member.MonitorPort}
	return slices.Contains(wanted, machines.CanonicalPool(entry)) && !leaving && !machines.Deleting(owner) &&
		!machines.GoesFirst(owner) && !syncplan.Disrupting(owner) && machines.OperationOf(owner) == nil &&
		(member.Monitored() || machines.NodeReady(s.NodeOf(owner)))
}

// otherWants reports whether another Machine is meant to serve the pool, so that waiting may help.
func (s *scope) otherWants(m *member, pool string) bool {
	for _, other := range s.fleet {
		wanted, _ := machines.WantedPools(other)
		if other.UID != m.Machine.UID && !machines.Deleting(other) &&
			slices.ContainsFunc(wanted, func(entry providerspec.LoadBalancerPool) bool { return entry.UUID == pool }) {
			return true
		}
	}
	return false
}
