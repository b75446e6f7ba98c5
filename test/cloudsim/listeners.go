package cloudsim

import (
	"math"
	"net/netip"
	"time"

	"github.com/google/uuid"
)

type listener struct {
	uuid, name       string
	loadBalancerUUID string
	poolUUID         string // the listener outlives its pool
	tags             map[string]string
	createdAt        time.Time
	settings         listenerSettings
}

type listenerSettings struct {
	Protocol               string   `json:"protocol"`
	ProtocolPort           int      `json:"protocol_port"`
	AllowedCIDRs           []string `json:"allowed_cidrs"`
	TimeoutClientDataMS    int      `json:"timeout_client_data_ms"`
	TimeoutMemberConnectMS int      `json:"timeout_member_connect_ms"`
	TimeoutMemberDataMS    int      `json:"timeout_member_data_ms"`
}

type wireListener struct {
	wireObject
	listenerSettings
	Pool         *wireStub `json:"pool"`
	LoadBalancer wireStub  `json:"load_balancer"`
}

func findListener(p *Project, ids []string) *listener { return p.listeners.get(ids[0]) }

func (p *Project) wireListener(l *listener) wireListener {
	stub := p.stub("load-balancers/listeners", l.uuid, l.name)
	wire := wireListener{
		wireObject:       wireObject{stub, timestamp(l.createdAt), l.tags},
		listenerSettings: l.settings, LoadBalancer: p.loadBalancerStub(l.loadBalancerUUID),
	}
	if pool := p.pools.get(l.poolUUID); pool != nil {
		wire.Pool = orNull(p.poolStub(pool))
	}
	return wire
}

func (p *Project) listListeners(in *call) reply { return list(p, in, p.listeners.rows, p.wireListener) }

// readListener returns a listener with the request's changes.
func (p *Project) readListener(f *form, l listener) listener {
	l.name, l.tags = f.text("name", l.name), f.tags(l.tags)
	s := &l.settings
	s.Protocol = f.choice("protocol", s.Protocol, "tcp", "udp")
	s.ProtocolPort = f.number("protocol_port", s.ProtocolPort, 1, math.MaxUint16)
	s.TimeoutClientDataMS = f.number("timeout_client_data_ms", s.TimeoutClientDataMS, 0, math.MaxInt32)
	s.TimeoutMemberConnectMS = f.number("timeout_member_connect_ms", s.TimeoutMemberConnectMS, 0, math.MaxInt32)
	s.TimeoutMemberDataMS = f.number("timeout_member_data_ms", s.TimeoutMemberDataMS, 0, math.MaxInt32)
	var cidrs []string
	if f.optional("allowed_cidrs", &cidrs) {
		s.AllowedCIDRs = cidrs
	}
	for _, cidr := range cidrs {
		_, notPrefix := netip.ParsePrefix(cidr)
		_, notAddress := netip.ParseAddr(cidr)
		if notPrefix != nil && notAddress != nil {
			f.fail("allowed_cidrs", "%q is not a valid network.", cidr)
		}
	}
	for _, other := range p.listeners.rows {
		samePort := other.settings.Protocol == s.Protocol && other.settings.ProtocolPort == s.ProtocolPort
		if samePort && other.uuid != l.uuid && other.loadBalancerUUID == l.loadBalancerUUID {
			f.fail("protocol_port", "The load balancer already listens on this port.")
		}
	}
	return l
}

func (p *Project) createListener(in *call) reply {
	f := parseForm(in.body)
	f.require("name", "pool", "protocol", "protocol_port")
	l := listener{uuid: uuid.NewString(), createdAt: p.cloud.now, settings: listenerSettings{
		AllowedCIDRs: []string{}, TimeoutClientDataMS: 50000, TimeoutMemberConnectMS: 5000, TimeoutMemberDataMS: 50000,
	}}
	if pool := reference(f, "pool", &p.pools); pool != nil {
		l.poolUUID, l.loadBalancerUUID = pool.UUID, pool.LoadBalancerUUID
	}
	l = p.readListener(f, l)
	if f.failed() {
		return f.refusal()
	}
	p.listeners.add(l.uuid, &l)
	return p.created(in, &l, p.wireListener(&l))
}

func (p *Project) patchListener(l *listener, in *call) reply {
	f := parseForm(in.body)
	f.patchable("name", "protocol", "protocol_port", "allowed_cidrs", "tags",
		"timeout_client_data_ms", "timeout_member_connect_ms", "timeout_member_data_ms")
	changed := p.readListener(f, *l)
	if f.failed() {
		return f.refusal()
	}
	*l = changed
	return noContent()
}

func (p *Project) deleteListener(l *listener, _ *call) reply {
	p.listeners.remove(l.uuid)
	return noContent()
}
