package cloudsim

import (
	"net/netip"
	"slices"
	"time"

	"github.com/google/uuid"
)

const defaultMTU = 9000

type network struct {
	uuid, name, zone string
	public           bool
	mtu              int
	tags             map[string]string
	createdAt        time.Time
}

type subnet struct {
	uuid       string
	network    *network
	cidr       netip.Prefix
	gateway    string
	dnsServers []string
	tags       map[string]string
	taken      map[netip.Addr]bool
	cursor     netip.Addr
}

func defaultDNSServers() []string { return []string{"192.0.2.53", "192.0.2.54"} }

func newSubnet(id string, n *network, cidr netip.Prefix) *subnet {
	return &subnet{uuid: id, network: n, cidr: cidr, dnsServers: defaultDNSServers(), tags: copyTags(nil), taken: map[netip.Addr]bool{}}
}

type wireSubnetStub struct {
	wireStub
	CIDR string `json:"cidr"`
}

type wireNetwork struct {
	wireObject
	Zone    wireSlug         `json:"zone"`
	MTU     int              `json:"mtu"`
	Subnets []wireSubnetStub `json:"subnets"`
}

type wireSubnet struct {
	wireObject
	CIDR           string   `json:"cidr"`
	Network        wireStub `json:"network"`
	GatewayAddress *string  `json:"gateway_address"`
	DNSServers     []string `json:"dns_servers"`
}

func findNetwork(p *Project, ids []string) *network { return p.networks.get(ids[0]) }
func findSubnet(p *Project, ids []string) *subnet   { return p.subnets.get(ids[0]) }

func (p *Project) subnetsOf(n *network) []*subnet {
	return p.subnets.where(func(s *subnet) bool { return s.network == n })
}

func (p *Project) subnetStub(s *subnet) wireSubnetStub {
	return wireSubnetStub{p.stub("subnets", s.uuid, ""), s.cidr.String()}
}

func (p *Project) wireNetwork(n *network) wireNetwork {
	object := wireObject{p.stub("networks", n.uuid, n.name), timestamp(n.createdAt), n.tags}
	return wireNetwork{object, wireSlug{n.zone}, n.mtu, convert(p.subnetsOf(n), p.subnetStub)}
}

func (p *Project) wireSubnet(s *subnet) wireSubnet {
	object := wireObject{wireStub: p.stub("subnets", s.uuid, ""), Tags: s.tags}
	return wireSubnet{object, s.cidr.String(), p.stub("networks", s.network.uuid, s.network.name), orNull(s.gateway), s.dnsServers}
}

func (p *Project) listNetworks(in *call) reply { return list(p, in, p.networks.rows, p.wireNetwork) }
func (p *Project) listSubnets(in *call) reply  { return list(p, in, p.subnets.rows, p.wireSubnet) }

func (p *Project) newNetwork(id, name, zone string) *network {
	return &network{uuid: id, name: name, zone: zone, mtu: defaultMTU, tags: copyTags(nil), createdAt: p.cloud.now}
}

func (p *Project) automaticCIDR() netip.Prefix {
	count := len(p.networks.rows)
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{172, 16 + byte(count>>8&15), byte(count), 0}), 24)
}

func (p *Project) addSubnet(id string, n *network, cidr netip.Prefix) *subnet {
	s := newSubnet(id, n, cidr)
	p.subnets.add(id, s)
	return s
}

// defaultNetwork is the network behind use_private_network, made on first use.
func (p *Project) defaultNetwork(zone string) *network {
	if found := p.networks.where(func(n *network) bool { return n.name == "default" && n.zone == zone }); len(found) > 0 {
		return found[0]
	}
	n := p.newNetwork(uuid.NewString(), "default", zone)
	p.networks.add(n.uuid, n)
	p.addSubnet(uuid.NewString(), n, p.automaticCIDR())
	return n
}

func readNetwork(f *form, n network) network {
	n.name, n.mtu, n.tags = f.text("name", n.name), f.number("mtu", n.mtu, 1280, defaultMTU), f.tags(n.tags)
	return n
}

func (p *Project) createNetwork(in *call) reply {
	f := parseForm(in.body)
	f.require("name")
	n := readNetwork(f, *p.newNetwork(uuid.NewString(), "", f.zone()))
	withSubnet := f.flag("auto_create_ipv4_subnet", true)
	if f.failed() {
		return f.refusal()
	}
	p.networks.add(n.uuid, &n)
	if withSubnet {
		p.addSubnet(uuid.NewString(), &n, p.automaticCIDR())
	}
	return p.created(in, &n, p.wireNetwork(&n))
}

func (p *Project) patchNetwork(n *network, in *call) reply {
	f := parseForm(in.body)
	f.patchable("name", "mtu", "tags")
	changed := readNetwork(f, *n)
	if f.failed() {
		return f.refusal()
	}
	*n = changed
	p.touchAll()
	return noContent()
}

func (p *Project) deleteNetwork(n *network, _ *call) reply {
	subnets := p.subnetsOf(n)
	attached := func(s *server) bool {
		return slices.ContainsFunc(s.ports, func(each port) bool { return each.network == n })
	}
	if slices.ContainsFunc(subnets, p.subnetInUse) || slices.ContainsFunc(p.servers.rows, attached) {
		return conflict("The network is still in use.")
	}
	for _, s := range subnets {
		p.subnets.remove(s.uuid)
	}
	p.networks.remove(n.uuid)
	return noContent()
}

func (p *Project) subnetInUse(s *subnet) bool {
	return len(s.taken) > 0 || slices.ContainsFunc(p.members.rows, func(m *Member) bool { return m.SubnetUUID == s.uuid })
}

func readSubnet(f *form, s subnet) subnet {
	s.tags = f.tags(s.tags)
	if f.has("gateway_address") {
		s.gateway = ""
		f.nullable("gateway_address", &s.gateway)
		if gateway, err := netip.ParseAddr(s.gateway); s.gateway != "" && (err != nil || !s.usable(gateway)) {
			f.fail("gateway_address", "%s is not a valid IP for the specified subnet.", s.gateway)
		}
	}
	if f.has("dns_servers") {
		s.dnsServers = defaultDNSServers()
		f.nullable("dns_servers", &s.dnsServers)
	}
	for _, text := range s.dnsServers {
		if address, err := netip.ParseAddr(text); err != nil || address.IsUnspecified() {
			f.fail("dns_servers", "%s is not a valid DNS server.", text)
		}
	}
	return s
}

func (p *Project) createSubnet(in *call) reply {
	f := parseForm(in.body)
	f.require("cidr", "network")
	cidr, err := netip.ParsePrefix(f.text("cidr", ""))
	if err != nil || !cidr.Addr().Is4() || cidr.Bits() > 24 || cidr != cidr.Masked() {
		f.fail("cidr", "Must be an IPv4 network of /24 or wider.")
	}
	s := readSubnet(f, *newSubnet(uuid.NewString(), reference(f, "network", &p.networks), cidr))
	if slices.ContainsFunc(p.subnetsOf(s.network), func(other *subnet) bool { return other.cidr.Overlaps(cidr) }) {
		f.fail("cidr", "Overlaps another subnet of the network.")
	}
	if f.failed() {
		return f.refusal()
	}
	p.subnets.add(s.uuid, &s)
	return p.created(in, &s, p.wireSubnet(&s))
}

func (p *Project) patchSubnet(s *subnet, in *call) reply {
	f := parseForm(in.body)
	f.patchable("gateway_address", "dns_servers", "tags")
	changed := readSubnet(f, *s)
	if f.failed() {
		return f.refusal()
	}
	*s = changed
	p.touchAll()
	return noContent()
}

func (p *Project) deleteSubnet(s *subnet, _ *call) reply {
	if p.subnetInUse(s) {
		return conflict("The subnet is still in use.")
	}
	p.subnets.remove(s.uuid)
	return noContent()
}
