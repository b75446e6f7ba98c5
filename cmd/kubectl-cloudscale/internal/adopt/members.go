package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/utils/clock"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/ccm"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// What happens to a pool member. The first two are the values of Options.PoolMembers.
const (
	TakeOver = "take-over"
	Leave    = "leave"
	// Tagged is a member that has the Machine's tags already.
	Tagged    = "tagged"
	Undecided = "undecided"
)

// Member is a load balancer pool member with one of a server's addresses.
type Member struct {
	Name     string `json:"name"`
	UUID     string `json:"uuid"`
	Pool     string `json:"pool"`
	PoolUUID string `json:"poolUUID"`
	Port     int    `json:"port"`
	Action   string `json:"action"`

	member *cloud.Member
}

// findMembers leaves out the cloud controller manager's pools, which follow the Nodes by themselves.
func (p *Plan) findMembers(ctx context.Context, moment time.Time) error {
	p.session.Progress.Step("Listing load balancer pools")
	pools, err := p.entry.Project.Pools().Since(ctx, moment)
	if err != nil {
		return fmt.Errorf("listing load balancer pools: %w", err)
	}
	claims := ccm.NewClaims(p.session.Client, clock.RealClock{}, time.Hour)
	for _, uuid := range slices.Sorted(maps.Keys(pools)) {
		if evidence, err := claims.Evidence(ctx, pools[uuid]); err != nil {
			return err
		} else if evidence != "" {
			continue
		}
		members, err := p.entry.Project.Members(uuid).Since(ctx, moment)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return fmt.Errorf("reading pool %s: %w", uuid, err)
		}
		sorted := slices.SortedFunc(maps.Values(members), func(a, b *cloud.Member) int {
			return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.UUID, b.UUID))
		})
		for _, member := range sorted {
			p.noteMember(member)
		}
	}
	return nil
}

func (p *Plan) noteMember(member *cloud.Member) {
	for i := range p.Servers {
		c := &p.Servers[i]
		if !machines.PointsAt(member, c.server) {
			continue
		}
		action := cmp.Or(p.options.PoolMembers, Undecided)
		if p.identity(c).OwnsMember(member.Tags) {
			action = Tagged
		}
		c.PoolMembers = append(c.PoolMembers, Member{
			Name: member.Name, UUID: member.UUID, Pool: member.Pool.Name, PoolUUID: member.Pool.UUID,
			Port: member.Port, Action: action, member: member,
		})
	}
}

func (p *Plan) identity(c *Candidate) machines.Identity {
	return machines.Identity{Name: c.Machine, Cluster: p.ClusterID}
}

// pools describes the members exactly as they are, so that the provider finds nothing to change.
func (c Candidate) pools() []providerspec.LoadBalancerPool {
	var entries []providerspec.LoadBalancerPool
	for _, m := range c.PoolMembers {
		if m.Action == TakeOver || m.Action == Tagged {
			entries = append(entries, machines.CanonicalPool(providerspec.LoadBalancerPool{
				UUID: m.PoolUUID, Port: m.Port, MonitorPort: m.member.MonitorPort,
			}))
		}
	}
	return entries
}

// Members counts the pool members with that action.
func (p *Plan) Members(action string) (count int) {
	for _, c := range p.Servers {
		for _, m := range c.PoolMembers {
			if m.Action == action {
				count++
			}
		}
	}
	return count
}

// judgeMembers refuses what would leave a pool without the successors of its members.
func (p *Plan) judgeMembers() {
	if p.Complete {
		if p.Members(TakeOver) > 0 {
			p.refuse("MachineSet %s has these servers already. To hand their pool members over, add loadBalancerPools "+
				"to each Machine, and tag the members as its condition %s then says",
				p.MachineSet, machines.PoolsJoined)
		}
		return
	}
	if p.Members(Undecided) > 0 {
		p.refuse("the servers are members of load balancer pools, which their successors would not join; "+
			"pass --pool-members=%s, or --pool-members=%s to go on managing the members yourself", TakeOver, Leave)
	}
	if p.Members(Leave) > 0 {
		p.warn("the pool members stay yours: a new Machine gets none, and a deleted one leaves its own behind")
	}
	for i := range p.Servers {
		c := &p.Servers[i]
		c.Refusal = cmp.Or(c.Refusal, p.memberRefusal(c))
		if first := p.Servers[0]; !slices.Equal(c.pools(), first.pools()) {
			p.refuse("%s and %s differ in their pools or ports, and a set has one template; "+
				"adopt them as separate sets", first.Machine, c.Machine)
		}
		for _, m := range c.PoolMembers {
			if m.Action == TakeOver && !m.member.Enabled {
				p.warn("member %s of pool %s is disabled, and stays so", m.Name, m.Pool)
			}
		}
	}
}

func (p *Plan) memberRefusal(c *Candidate) string {
	for _, m := range c.PoolMembers {
		if refusal := foreignTags(p.identity(c), m.member.Tags); m.Action == TakeOver && refusal != "" {
			return fmt.Sprintf("member %s of pool %s cannot be taken over: %s", m.Name, m.Pool, refusal)
		}
	}
	if c.existing == nil {
		return ""
	}
	named, _ := machines.WantedPools(c.existing)
	for _, entry := range c.pools() {
		if !slices.Contains(named, entry) {
			return fmt.Sprintf("Machine %s exists without pool %s, port %d; add that to its loadBalancerPools",
				c.Machine, entry.UUID, entry.Port)
		}
	}
	return ""
}

// tagMembers comes before the Machine exists, which would otherwise find another's member in its place.
func (p *Plan) tagMembers(ctx context.Context, c *Candidate) error {
	for _, m := range c.PoolMembers {
		if m.Action != TakeOver {
			continue
		}
		p.session.Progress.Step("Tagging member %s of pool %s", m.Name, m.Pool)
		if err := p.tagMember(ctx, p.identity(c), m); err != nil {
			return fmt.Errorf("tagging member %s of pool %s: %w. Running the command again continues from here",
				m.Name, m.Pool, err)
		}
		p.session.Progress.Done("Tagged member %s (%s) of pool %s for Machine %s", m.Name, m.UUID, m.Pool, c.Machine)
	}
	return nil
}

// tagMember merges from a fresh read: a PATCH replaces all tags, those of others included.
func (p *Plan) tagMember(ctx context.Context, id machines.Identity, m Member) error {
	members, err := p.entry.Project.Members(m.PoolUUID).Since(ctx, time.Now())
	if err != nil {
		return err
	}
	member := members[m.UUID]
	if member == nil {
		return errors.New("it is gone")
	}
	if refusal := foreignTags(id, member.Tags); refusal != "" {
		return errors.New(refusal)
	}
	return p.entry.Project.SetMemberTags(ctx, member, retagged(member.Tags, id))
}
