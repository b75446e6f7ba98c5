package cloudsim

import (
	"math"
	"slices"
	"time"

	"github.com/google/uuid"
)

// Member is an address in a pool. No server needs to own it.
type Member struct {
	UUID, Name, PoolUUID      string
	Address, SubnetUUID       string
	ProtocolPort, MonitorPort int
	Enabled                   bool
	Tags                      map[string]string
	CreatedAt                 time.Time
	// MonitorStatus is NoMonitor unless the pool has a health monitor.
	MonitorStatus string
}

type wireMember struct {
	wireObject
	Enabled       bool           `json:"enabled"`
	Pool          wireStub       `json:"pool"`
	LoadBalancer  wireStub       `json:"load_balancer"`
	Address       string         `json:"address"`
	Subnet        wireSubnetStub `json:"subnet"`
	ProtocolPort  int            `json:"protocol_port"`
	MonitorPort   *int           `json:"monitor_port"`
	MonitorStatus string         `json:"monitor_status"`
}

func findMember(p *Project, ids []string) *Member {
	if m := p.members.get(ids[1]); m != nil && m.PoolUUID == ids[0] {
		return m
	}
	return nil
}

func (p *Project) membersOf(pool *Pool) []*Member {
	return p.members.where(func(m *Member) bool { return m.PoolUUID == pool.UUID })
}

func (p *Project) wireMember(m *Member) wireMember {
	pool := p.pools.must(m.PoolUUID)
	return wireMember{
		wireObject: wireObject{p.stub("load-balancers/pools/"+pool.UUID+"/members", m.UUID, m.Name), timestamp(m.CreatedAt), m.Tags},
		Enabled:    m.Enabled, Pool: p.poolStub(pool), LoadBalancer: p.loadBalancerStub(pool.LoadBalancerUUID),
		Address: m.Address, Subnet: p.subnetStub(p.subnets.must(m.SubnetUUID)),
		ProtocolPort: m.ProtocolPort, MonitorPort: orNull(m.MonitorPort), MonitorStatus: m.MonitorStatus,
	}
}

func (p *Project) listMembers(pool *Pool, in *call) reply {
	return list(p, in, p.membersOf(pool), p.wireMember)
}

func (p *Project) createMember(pool *Pool, in *call) reply {
	f := parseForm(in.body)
	f.require("name", "address", "subnet", "protocol_port")
	m := &Member{
		UUID: uuid.NewString(), Name: f.text("name", ""), PoolUUID: pool.UUID, Enabled: f.flag("enabled", true),
		ProtocolPort: f.number("protocol_port", 0, 1, math.MaxUint16), Tags: f.tags(nil), CreatedAt: p.cloud.now,
	}
	if !f.isNull("monitor_port") {
		m.MonitorPort = f.number("monitor_port", 0, 1, math.MaxUint16)
	}
	if s := p.readSubnetIn(f, p.loadBalancers.must(pool.LoadBalancerUUID).Zone); s != nil {
		address, _ := p.readAddress(f, s)
		m.Address, m.SubnetUUID = address.String(), s.uuid
	}
	if f.failed() {
		return f.refusal()
	}
	duplicate := func(other *Member) bool { return other.Address == m.Address && other.ProtocolPort == m.ProtocolPort }
	if !p.guesses().AllowDuplicateMembers && slices.ContainsFunc(p.membersOf(pool), duplicate) {
		return conflict("The pool already has a member with this address and port.")
	}
	p.members.add(m.UUID, m)
	p.checkHealth(pool.UUID)
	return p.created(in, m, p.wireMember(m))
}

func (p *Project) patchMember(m *Member, in *call) reply {
	f := parseForm(in.body)
	f.patchable("name", "enabled", "tags")
	name, enabled, tags := f.text("name", m.Name), f.flag("enabled", m.Enabled), f.tags(m.Tags)
	if f.failed() {
		return f.refusal()
	}
	m.Name, m.Enabled, m.Tags = name, enabled, tags
	p.checkHealth(m.PoolUUID)
	return noContent()
}

func (p *Project) deleteMember(m *Member, _ *call) reply {
	p.members.remove(m.UUID)
	delete(p.healthChecks, m.UUID)
	p.recordUpCount(m.PoolUUID)
	return noContent()
}
