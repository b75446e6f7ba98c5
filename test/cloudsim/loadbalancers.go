package cloudsim

import (
	"time"

	"github.com/google/uuid"
)

const loadBalancerFlavor = "lb-standard"

// LoadBalancer is a load balancer. It is always "running" and carries no traffic.
type LoadBalancer struct {
	UUID, Name, Zone string
	Tags             map[string]string
	CreatedAt        time.Time
}

type loadBalancer struct {
	LoadBalancer
	vips []port
}

// Pool is a load balancer's pool.
type Pool struct {
	UUID, Name, LoadBalancerUUID string
	Algorithm, Protocol          string
	Tags                         map[string]string
	CreatedAt                    time.Time
}

type wireLoadBalancer struct {
	wireObject
	Status       string       `json:"status"`
	Zone         wireSlug     `json:"zone"`
	Flavor       wireLBFlavor `json:"flavor"`
	VIPAddresses []wireVIP    `json:"vip_addresses"`
}

type wireLBFlavor struct {
	Slug string `json:"slug"`
	Name string `json:"name"`
}

type wireVIP struct {
	Version int            `json:"version"`
	Address string         `json:"address"`
	Subnet  wireSubnetStub `json:"subnet"`
}

type wirePool struct {
	wireObject
	LoadBalancer wireStub `json:"load_balancer"`
	Algorithm    string   `json:"algorithm"`
	Protocol     string   `json:"protocol"`
}

func findLoadBalancer(p *Project, ids []string) *loadBalancer { return p.loadBalancers.get(ids[0]) }
func findPool(p *Project, ids []string) *Pool                 { return p.pools.get(ids[0]) }

func (p *Project) loadBalancerStub(id string) wireStub {
	return p.stub("load-balancers", id, p.loadBalancers.must(id).Name)
}

func (p *Project) poolStub(pool *Pool) wireStub {
	return p.stub("load-balancers/pools", pool.UUID, pool.Name)
}

func (p *Project) wireLoadBalancer(lb *loadBalancer) wireLoadBalancer {
	wire := wireLoadBalancer{
		wireObject: wireObject{p.loadBalancerStub(lb.UUID), timestamp(lb.CreatedAt), lb.Tags},
		Status:     StatusRunning, Zone: wireSlug{lb.Zone}, Flavor: wireLBFlavor{loadBalancerFlavor, "LB-Standard"},
	}
	for _, vip := range lb.vips {
		for _, l := range vip.leases {
			wire.VIPAddresses = append(wire.VIPAddresses, wireVIP{l.version(), l.address.String(), p.subnetStub(l.subnet)})
		}
	}
	return wire
}

func (p *Project) wirePool(pool *Pool) wirePool {
	object := wireObject{p.poolStub(pool), timestamp(pool.CreatedAt), pool.Tags}
	return wirePool{object, p.loadBalancerStub(pool.LoadBalancerUUID), pool.Algorithm, pool.Protocol}
}

func (p *Project) listLoadBalancers(in *call) reply {
	return list(p, in, p.loadBalancers.rows, p.wireLoadBalancer)
}

func (p *Project) listPools(in *call) reply { return list(p, in, p.pools.rows, p.wirePool) }

func (p *Project) addLoadBalancer(f *form) *loadBalancer {
	f.require("name", "flavor")
	f.choice("flavor", loadBalancerFlavor, loadBalancerFlavor)
	lb := &loadBalancer{LoadBalancer: LoadBalancer{uuid.NewString(), f.text("name", ""), f.zone(), f.tags(nil), p.cloud.now}}
	if !f.isNull("vip_addresses") {
		f.objects("vip_addresses", func(entry *form) {
			entry.require("subnet")
			if s := p.readSubnetIn(entry, lb.Zone); s != nil {
				lb.vips = append(lb.vips, port{network: s.network, leases: p.lease(entry, s)})
			}
		})
	}
	if len(lb.vips) == 0 {
		lb.vips = []port{p.publicPort(f, true)}
	}
	if f.failed() {
		release(lb.vips)
		return nil
	}
	p.loadBalancers.add(lb.UUID, lb)
	return lb
}

func (p *Project) readSubnetIn(f *form, zone string) *subnet {
	s := reference(f, "subnet", &p.subnets)
	if s != nil && s.network.zone != zone {
		p.mismatch(f, "subnet", "The subnet is in zone %s, not in %s.", s.network.zone, zone)
	}
	return s
}

func (p *Project) createLoadBalancer(in *call) reply {
	f := parseForm(in.body)
	if lb := p.addLoadBalancer(f); lb != nil {
		return p.created(in, lb, p.wireLoadBalancer(lb))
	}
	return f.refusal()
}

func (p *Project) patchLoadBalancer(lb *loadBalancer, in *call) reply {
	return patchNameAndTags(in, &lb.Name, &lb.Tags)
}

func (p *Project) deleteLoadBalancer(lb *loadBalancer, _ *call) reply {
	for _, pool := range p.pools.where(func(pool *Pool) bool { return pool.LoadBalancerUUID == lb.UUID }) {
		p.deletePool(pool, nil)
	}
	for _, l := range p.listeners.where(func(l *listener) bool { return l.loadBalancerUUID == lb.UUID }) {
		p.listeners.remove(l.uuid)
	}
	for _, ip := range p.floatingIPs.rows {
		if ip.LoadBalancerUUID == lb.UUID {
			ip.LoadBalancerUUID = ""
		}
	}
	release(lb.vips)
	p.loadBalancers.remove(lb.UUID)
	return noContent()
}

func (p *Project) createPool(in *call) reply {
	f := parseForm(in.body)
	f.require("name", "load_balancer", "algorithm", "protocol")
	lb := reference(f, "load_balancer", &p.loadBalancers)
	pool := &Pool{
		UUID: uuid.NewString(), Name: f.text("name", ""), Tags: f.tags(nil), CreatedAt: p.cloud.now,
		Algorithm: f.choice("algorithm", "", "round_robin", "least_connections", "source_ip"),
		Protocol:  f.choice("protocol", "", "tcp", "proxy", "proxyv2", "udp"),
	}
	if f.failed() {
		return f.refusal()
	}
	pool.LoadBalancerUUID = lb.UUID
	p.pools.add(pool.UUID, pool)
	p.recordUpCount(pool.UUID)
	return p.created(in, pool, p.wirePool(pool))
}

func (p *Project) patchPool(pool *Pool, in *call) reply {
	return patchNameAndTags(in, &pool.Name, &pool.Tags)
}

func (p *Project) deletePool(pool *Pool, _ *call) reply {
	for _, m := range p.membersOf(pool) {
		p.deleteMember(m, nil)
	}
	if monitor := p.monitorOf(pool.UUID); monitor != nil {
		p.monitors.remove(monitor.UUID)
	}
	p.pools.remove(pool.UUID)
	return noContent()
}
