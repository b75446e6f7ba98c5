package cloudsim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/time/rate"
)

// changeServer applies a change from outside the API, which no rule or delay holds up.
func (p *Project) changeServer(uuid string, logAs verb, change func(*server)) {
	defer p.cloud.lock()()
	s := p.servers.must(uuid)
	change(s)
	s.touch()
	p.auditByHand(logAs, s)
}

// SetStatus gives a server any status until the next change, and ends its boot.
// Going from "stopped" to "running" counts as a start.
func (p *Project) SetStatus(serverUUID, status string) {
	p.changeServer(serverUUID, verbForStatus(status), func(s *server) {
		if s.settledStatus == StatusStopped && status == StatusRunning {
			s.restarts++
		}
		s.settledStatus, s.changingUntil, s.creatingUntil = status, time.Time{}, time.Time{}
	})
}

// IgnoreShutdown has a server's guest ignore stops and reboots, which the API still accepts.
func (p *Project) IgnoreShutdown(serverUUID string, ignore bool) {
	defer p.cloud.lock()()
	p.servers.must(serverUUID).ignoresShutdown = ignore
}

// DeleteServer removes a server at once.
func (p *Project) DeleteServer(serverUUID string) {
	p.changeServer(serverUUID, verbDelete, func(s *server) {
		if !s.deleting {
			p.record(Deleted, s, true)
		}
		p.removeServer(s)
	})
}

// SetServerTags replaces a server's tags.
func (p *Project) SetServerTags(serverUUID string, tags map[string]string) {
	p.changeServer(serverUUID, verbUpdate, func(s *server) { s.tags = copyTags(tags) })
}

// SetServerName renames a server.
func (p *Project) SetServerName(serverUUID, name string) {
	p.changeServer(serverUUID, verbUpdate, func(s *server) { s.name = name })
}

// SetFlavor changes a server's flavor, even while it runs.
func (p *Project) SetFlavor(serverUUID, slug string) {
	p.changeServer(serverUUID, verbUpdate, func(s *server) { s.flavor = p.mustFlavor(slug) })
}

// SetAddresses replaces a server's interfaces. An address in one of the project's
// subnets goes on a private interface there, and any other on the public one.
func (p *Project) SetAddresses(serverUUID string, addresses ...string) {
	p.changeServer(serverUUID, verbUpdate, func(s *server) {
		var ports []port
		for _, text := range addresses {
			l := lease{p.public.v6, netip.MustParseAddr(text)}
			if private := p.subnets.where(func(sub *subnet) bool { return sub.cidr.Contains(l.address) }); len(private) > 0 {
				l.subnet = private[0]
			} else if l.address.Is4() {
				l.subnet = p.public.v4
			}
			i := slices.IndexFunc(ports, func(each port) bool { return each.network == l.subnet.network })
			if i < 0 {
				i, ports = len(ports), append(ports, newPort(l.subnet.network))
			}
			ports[i].leases = append(ports[i].leases, l)
		}
		release(s.ports)
		mark(ports, true)
		s.ports = ports
	})
}

// SetVolumeTags replaces a volume's tags.
func (p *Project) SetVolumeTags(volumeUUID string, tags map[string]string) {
	defer p.cloud.lock()()
	v := p.volumes.must(volumeUUID)
	v.Tags = copyTags(tags)
	p.auditByHand(verbUpdate, v)
}

// DetachVolume takes a data volume off its server.
func (p *Project) DetachVolume(volumeUUID string) {
	defer p.cloud.lock()()
	v := p.volumes.must(volumeUUID)
	if v.Root {
		panic(fmt.Sprintf("cloudsim: %s is a root volume", v.Name))
	}
	p.attach(v, nil)
	p.auditByHand(verbUpdate, v)
}

// DeleteServerGroup removes a group, even one with members.
func (p *Project) DeleteServerGroup(groupUUID string) {
	defer p.cloud.lock()()
	g := p.groups.must(groupUUID)
	for _, s := range convert(g.Servers, p.servers.must) {
		s.groups = slices.DeleteFunc(s.groups, func(other *ServerGroup) bool { return other == g })
		s.touch()
	}
	p.groups.remove(groupUUID)
	p.auditByHand(verbDelete, g)
}

// RemoveMember removes a member from its pool.
func (p *Project) RemoveMember(memberUUID string) {
	defer p.cloud.lock()()
	m := p.members.must(memberUUID)
	p.deleteMember(m, nil)
	p.auditByHand(verbDelete, m)
}

// SetMemberEnabled enables or disables a member.
func (p *Project) SetMemberEnabled(memberUUID string, enabled bool) {
	defer p.cloud.lock()()
	m := p.members.must(memberUUID)
	m.Enabled = enabled
	p.checkHealth(m.PoolUUID)
	p.auditByHand(verbUpdate, m)
}

// DeletePool removes a pool and its members.
func (p *Project) DeletePool(poolUUID string) {
	defer p.cloud.lock()()
	pool := p.pools.must(poolUUID)
	p.deletePool(pool, nil)
	p.auditByHand(verbDelete, pool)
}

// AddFlavor offers a further flavor in some zones, or in all.
func (p *Project) AddFlavor(slug string, vcpus, memoryGB int, inZones ...string) {
	defer p.cloud.lock()()
	if len(inZones) == 0 {
		inZones = zones
	}
	p.flavors = append(p.flavors, flavor{flavorSize{slug, slug, vcpus, memoryGB}, nil, slugs(inZones)})
}

// RemoveFlavor withdraws a flavor. Servers that have it keep it.
func (p *Project) RemoveFlavor(slug string) {
	defer p.cloud.lock()()
	withdrawn := p.mustFlavor(slug)
	p.flavors = slices.DeleteFunc(p.flavors, func(f flavor) bool { return f.flavorSize == withdrawn })
}

// HideServers leaves servers out of lists; they still answer by UUID. With no
// UUID it hides all of them, later ones included.
func (p *Project) HideServers(serverUUIDs ...string) (unhide func()) {
	defer p.cloud.lock()()
	servers := convert(serverUUIDs, p.servers.must)
	set := func(hidden bool) {
		if len(servers) == 0 {
			p.hideAll = hidden
		}
		for _, s := range servers {
			s.hidden = hidden
		}
	}
	set(true)
	return func() {
		defer p.cloud.lock()()
		set(false)
	}
}

// UnhideServers undoes every HideServers.
func (p *Project) UnhideServers() {
	defer p.cloud.lock()()
	p.hideAll = false
	for _, s := range p.servers.rows {
		s.hidden = false
	}
}

// NoQuota lifts the limit of SetQuota.
const NoQuota = -1

// SetQuota refuses creates while the project has this many servers. The zero
// Refusal stands for QuotaDetail.
func (p *Project) SetQuota(servers int, refusal Refusal) {
	defer p.cloud.lock()()
	p.quota, p.quotaRefusal = servers, cmp.Or(refusal, QuotaDetail)
}

// SetRateLimit answers requests beyond an allowance, shared by the project's
// tokens, with 429 and Retry-After. A rate of 0 lifts the limit.
func (p *Project) SetRateLimit(perSecond float64, burst int) {
	defer p.cloud.lock()()
	p.limiter = nil
	if perSecond > 0 {
		p.limiter = rate.NewLimiter(rate.Limit(perSecond), max(burst, 1))
	}
}
