package cloudsim

import (
	"cmp"
	"net/netip"
	"time"
)

// FloatingIP is an address or network that points at a server, a load balancer or nothing.
type FloatingIP struct {
	// Address is also the ID.
	Address                      string
	Version, PrefixLength        int
	ServerUUID, LoadBalancerUUID string
	// Region is empty for a global address.
	Region     string
	ReversePtr string
	Tags       map[string]string
	CreatedAt  time.Time
}

type wireFloatingIP struct {
	Href         string            `json:"href"`
	Network      string            `json:"network"`
	IPVersion    int               `json:"ip_version"`
	NextHop      *string           `json:"next_hop"`
	Server       *wireStub         `json:"server"`
	LoadBalancer *wireStub         `json:"load_balancer"`
	Region       *wireSlug         `json:"region"`
	Type         string            `json:"type"`
	ReversePtr   *string           `json:"reverse_ptr"`
	CreatedAt    string            `json:"created_at"`
	Tags         map[string]string `json:"tags"`
}

func (w wireFloatingIP) tagSet() map[string]string { return w.Tags }

func findFloatingIP(p *Project, ids []string) *FloatingIP { return p.floatingIPs.get(ids[0]) }

func (p *Project) wireFloatingIP(ip *FloatingIP) wireFloatingIP {
	wire := wireFloatingIP{
		Href: p.href("floating-ips", ip.Address), Network: netip.PrefixFrom(netip.MustParseAddr(ip.Address), ip.PrefixLength).String(),
		IPVersion: ip.Version, Region: orNull(wireSlug{ip.Region}), Type: "regional",
		ReversePtr: orNull(ip.ReversePtr), CreatedAt: timestamp(ip.CreatedAt), Tags: ip.Tags,
	}
	if ip.Region == "" {
		wire.Type = "global"
	}
	if s := p.servers.get(ip.ServerUUID); s != nil {
		wire.Server, wire.NextHop = orNull(p.stub("servers", s.uuid, s.name)), orNull(publicAddress(s.ports, ip.Version))
	}
	if lb := p.loadBalancers.get(ip.LoadBalancerUUID); lb != nil {
		wire.LoadBalancer, wire.NextHop = orNull(p.loadBalancerStub(lb.UUID)), orNull(publicAddress(lb.vips, ip.Version))
	}
	return wire
}

func (p *Project) listFloatingIPs(in *call) reply {
	return list(p, in, p.floatingIPs.rows, p.wireFloatingIP)
}

// readTarget points the address where the request says, and returns the region there.
func (p *Project) readTarget(f *form, ip *FloatingIP) (region string) {
	var field, zone string
	var ports []port
	switch toServer, toBalancer := f.has("server") && !f.isNull("server"), f.has("load_balancer") && !f.isNull("load_balancer"); {
	case toServer && toBalancer:
		f.fail("detail", "Only one of server and load_balancer can be given.")
	case toServer:
		if s := reference(f, "server", &p.servers); s != nil {
			field, zone, ports, ip.ServerUUID, ip.LoadBalancerUUID = "server", s.zone, s.ports, s.uuid, ""
		}
	case toBalancer:
		if lb := reference(f, "load_balancer", &p.loadBalancers); lb != nil {
			field, zone, ports, ip.ServerUUID, ip.LoadBalancerUUID = "load_balancer", lb.Zone, lb.vips, "", lb.UUID
		}
	default:
		if f.isNull("server") {
			ip.ServerUUID = ""
		}
		if f.isNull("load_balancer") {
			ip.LoadBalancerUUID = ""
		}
	}
	switch {
	case field == "":
	case publicAddress(ports, ip.Version) == "":
		f.fail(field, "The target does not have a public interface with an IPv%d address.", ip.Version)
	case ip.Region != "" && ip.Region != regionOf(zone):
		p.mismatch(f, field, "The target is not in region %s.", ip.Region)
	}
	return regionOf(zone)
}

// insertFloatingIP gives it the first free address of the range kept for its version.
func (p *Project) insertFloatingIP(ip *FloatingIP) {
	for n := 1; ip.Address == "" || p.floatingIPs.get(ip.Address) != nil; n++ {
		high, low := byte(n>>8), byte(n)
		ip.Address = netip.AddrFrom4([4]byte{198, 19, high, low}).String()
		if ip.Version == 6 {
			ip.Address = netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 0xf1, high, low}).String()
		}
	}
	p.floatingIPs.add(ip.Address, ip)
}

func (p *Project) createFloatingIP(in *call) reply {
	f := parseForm(in.body)
	f.require("ip_version")
	ip := &FloatingIP{Region: f.choice("region", "", convert(zones, regionOf)...), Tags: f.tags(nil), CreatedAt: p.cloud.now}
	f.optional("ip_version", &ip.Version)
	f.nullable("reverse_ptr", &ip.ReversePtr)
	switch ip.Version {
	case 4:
		ip.PrefixLength = f.number("prefix_length", 32, 32, 32)
	case 6:
		ip.PrefixLength = f.number("prefix_length", 128, 56, 56)
	default:
		f.fail("ip_version", "%d is not a valid choice.", ip.Version)
	}
	targetRegion := p.readTarget(f, ip)
	if f.choice("type", "regional", "regional", "global") == "regional" {
		ip.Region = cmp.Or(ip.Region, targetRegion, regionOf(DefaultZone))
	} else if ip.Region != "" {
		f.fail("region", "A global floating IP has no region.")
	}
	if f.failed() {
		return f.refusal()
	}
	p.insertFloatingIP(ip)
	return p.created(in, ip, p.wireFloatingIP(ip))
}

func (p *Project) patchFloatingIP(ip *FloatingIP, in *call) reply {
	f := parseForm(in.body)
	f.patchable("server", "load_balancer", "reverse_ptr", "tags")
	changed := *ip
	changed.Tags = f.tags(ip.Tags)
	f.nullable("reverse_ptr", &changed.ReversePtr)
	p.readTarget(f, &changed)
	if f.failed() {
		return f.refusal()
	}
	*ip = changed
	return noContent()
}

func (p *Project) deleteFloatingIP(ip *FloatingIP, _ *call) reply {
	p.floatingIPs.remove(ip.Address)
	return noContent()
}
