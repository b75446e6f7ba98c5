package cloudsim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

// What SeedExample makes, as the manifests in test/testdata/specs name it.
// Seeds that name no zone go to ExampleZone too.
const (
	ExampleZone        = "lpg1"
	ExampleFlavor      = "flex-16-4"
	ExampleImageSlug   = "heron-coreos"
	ExampleImage       = customPrefix + ExampleImageSlug
	ExampleNetworkUUID = "9e2f6d14-2222-4b7a-8c55-3a90b6c1d002"
	ExampleSubnetUUID  = "5b0c7a52-1111-4e6d-9a30-7c41d2e8f001"
	// ExampleToken is the manifests' token. SeedExample does not add it.
	ExampleToken = "not-a-real-token"
	// MaxCIDRIndex is the highest index that SeedExample takes.
	MaxCIDRIndex = 1023
)

// SeedExample adds the image and the network of the example manifests. Each
// index has its own private /20 and its own public ranges, so projects can share
// a Kubernetes API server, where Nodes are matched to Machines by address.
func (p *Project) SeedExample(cidrIndex int) Network {
	if cidrIndex < 0 || cidrIndex > MaxCIDRIndex {
		panic(fmt.Sprintf("cloudsim: the CIDR index %d is not between 0 and %d", cidrIndex, MaxCIDRIndex))
	}
	second, third := cidrIndex/16, cidrIndex%16*16
	unlock := p.cloud.lock()
	p.public = newPublicNetwork(
		netip.MustParsePrefix(fmt.Sprintf("100.%d.%d.0/20", 64+second, third)),
		netip.MustParsePrefix(fmt.Sprintf("2001:db8:%x::/64", cidrIndex+1)))
	unlock()
	p.AddCustomImage(ExampleImageSlug, ExampleZone)
	return p.AddNetwork(NetworkSeed{
		UUID: ExampleNetworkUUID, SubnetUUID: ExampleSubnetUUID, Name: "heron", CIDR: fmt.Sprintf("10.%d.%d.0/20", second, third),
	})
}

func orNewUUID(id string) string { return cmp.Or(id, uuid.NewString()) }

// mustHold panics if a seed broke a rule of the API.
func (f *form) mustHold() {
	if f.failed() {
		panic(fmt.Sprintf("cloudsim: invalid seed: %v", f.errors))
	}
}

// Network is a private network with one subnet.
type Network struct {
	UUID, Name, Zone string
	SubnetUUID, CIDR string
}

// NetworkSeed describes a network to add. Every field is optional.
type NetworkSeed = Network

// AddNetwork adds a private network with one subnet.
func (p *Project) AddNetwork(seed NetworkSeed) Network {
	defer p.cloud.lock()()
	n := p.newNetwork(orNewUUID(seed.UUID), cmp.Or(seed.Name, "private"), cmp.Or(seed.Zone, ExampleZone))
	p.networks.add(n.uuid, n)
	s := p.addSubnet(orNewUUID(seed.SubnetUUID), n, netip.MustParsePrefix(cmp.Or(seed.CIDR, p.automaticCIDR().String())))
	return Network{n.uuid, n.name, n.zone, s.uuid, s.cidr.String()}
}

// AddCustomImage adds the image "custom:<slug>" to some zones, or to all.
func (p *Project) AddCustomImage(slug string, inZones ...string) CustomImage {
	defer p.cloud.lock()()
	if len(inZones) == 0 {
		inZones = zones
	}
	slug = strings.TrimPrefix(slug, customPrefix)
	made := CustomImage{uuid.NewString(), slug, slug, slices.Clone(inZones), "pass-through", "bios", copyTags(nil), p.cloud.now}
	stored := made
	stored.Zones, stored.Tags = slices.Clone(inZones), copyTags(nil)
	p.customImages.add(stored.UUID, &stored)
	return made
}

// ServerSeed describes a server that is already there. Only Name is needed.
type ServerSeed struct {
	UUID, Name string
	// Status is "running" by default.
	Status string
	// Flavor, Image and Zone default to the example's. The image need not exist any more.
	Flavor, Image, Zone string
	Tags                map[string]string
	// Groups holds the UUIDs of server groups.
	Groups []string
	// Interfaces defaults to one in the example subnet if the project has that in
	// the zone, and otherwise to a public one. An entry needs the type "public",
	// a network or addresses; an address needs only its subnet.
	Interfaces []Interface
	// RootVolumeSizeGB is 100 by default.
	RootVolumeSizeGB int
	RootVolumeTags   map[string]string
	UserData         string
	CreatedAt        time.Time
}

// AddServer adds a server at once, whatever the delays and the quota.
func (p *Project) AddServer(seed ServerSeed) Server {
	defer p.cloud.lock()()
	s := &server{
		uuid: orNewUUID(seed.UUID), name: seed.Name, zone: cmp.Or(seed.Zone, ExampleZone), flavor: p.mustFlavor(cmp.Or(seed.Flavor, ExampleFlavor)),
		tags: copyTags(seed.Tags), userData: seed.UserData, ipv6: true,
		createdAt: cmp.Or(seed.CreatedAt, p.cloud.now), settledStatus: cmp.Or(seed.Status, StatusRunning),
	}
	imageName := cmp.Or(seed.Image, ExampleImage)
	if s.image, _ = p.findImage(imageName); s.image.Slug == "" {
		s.image = image{Slug: imageName, Name: strings.TrimPrefix(imageName, customPrefix)}
	}
	s.groups = convert(seed.Groups, p.groups.must)
	if slices.ContainsFunc(s.groups, (*ServerGroup).full) {
		panic(fmt.Sprintf("cloudsim: a server group of %s is full", s.name))
	}
	s.volumes = []*volume{p.rootVolume(s, cmp.Or(seed.RootVolumeSizeGB, 100))}
	s.volumes[0].Tags = copyTags(seed.RootVolumeTags)
	if len(seed.Interfaces) == 0 {
		seed.Interfaces = []Interface{{Type: publicType}}
		if example := p.subnets.get(ExampleSubnetUUID); example != nil && example.network.zone == s.zone {
			seed.Interfaces = []Interface{{NetworkUUID: example.network.uuid}}
		}
	}
	s.ports = p.seedPorts(seed.Interfaces, s.zone)
	p.insertServer(s, true)
	p.auditByHand(verbCreate, s)
	return p.copyServer(s)
}

// seedPorts passes interfaces through the API's own rules.
func (p *Project) seedPorts(interfaces []Interface, zone string) []port {
	type address struct {
		Subnet  string `json:"subnet"`
		Address string `json:"address,omitempty"`
	}
	type entry struct {
		Network   string    `json:"network,omitempty"`
		Addresses []address `json:"addresses,omitempty"`
	}
	f := parseForm(encode(map[string][]entry{"interfaces": convert(interfaces, func(each Interface) entry {
		if each.Type == publicType {
			return entry{Network: publicType}
		}
		return entry{each.NetworkUUID, convert(each.Addresses, func(a Address) address { return address{a.SubnetUUID, a.Address} })}
	})}))
	ports := p.readPorts(f, zone, true)
	f.mustHold()
	return ports
}

func (p *Project) mustFlavor(slug string) flavorSize {
	found, ok := p.findFlavor(slug)
	if !ok {
		panic(fmt.Sprintf("cloudsim: there is no flavor %q", slug))
	}
	return found.flavorSize
}

// ServerGroupSeed describes an empty server group. Only Name is needed.
type ServerGroupSeed struct {
	UUID, Name, Zone string
	Tags             map[string]string
}

// AddServerGroup adds an empty group.
func (p *Project) AddServerGroup(seed ServerGroupSeed) ServerGroup {
	defer p.cloud.lock()()
	g := &ServerGroup{UUID: orNewUUID(seed.UUID), Name: seed.Name, Zone: cmp.Or(seed.Zone, ExampleZone), Tags: copyTags(seed.Tags)}
	p.groups.add(g.UUID, g)
	return g.clone()
}

// VolumeSeed describes a data volume, by default 50 GB of SSD. Every field is optional.
type VolumeSeed struct {
	UUID, Name, Type string
	SizeGB           int
	// ServerUUID is the server it is attached to.
	ServerUUID string
	Tags       map[string]string
}

// AddVolume adds a data volume.
func (p *Project) AddVolume(seed VolumeSeed) Volume {
	defer p.cloud.lock()()
	v := p.newVolume(cmp.Or(seed.Name, "data"), cmp.Or(seed.Type, ssd), ExampleZone, cmp.Or(seed.SizeGB, 50))
	v.UUID, v.Tags = orNewUUID(seed.UUID), copyTags(seed.Tags)
	if seed.ServerUUID != "" {
		s := p.servers.must(seed.ServerUUID)
		v.Zone = s.zone
		p.attach(v, s)
	}
	p.volumes.add(v.UUID, v)
	return v.clone()
}

// AddLoadBalancer adds a load balancer with public addresses in ExampleZone.
func (p *Project) AddLoadBalancer(name string) LoadBalancer {
	defer p.cloud.lock()()
	f := parseForm(encode(map[string]string{"name": name, "zone": ExampleZone, "flavor": loadBalancerFlavor}))
	lb := p.addLoadBalancer(f)
	f.mustHold()
	copied := lb.LoadBalancer
	copied.Tags = copyTags(lb.Tags)
	return copied
}

// AddPool adds an empty round-robin TCP pool to a load balancer.
func (p *Project) AddPool(loadBalancerUUID, name string) Pool {
	defer p.cloud.lock()()
	made := Pool{uuid.NewString(), name, p.loadBalancers.must(loadBalancerUUID).UUID, "round_robin", "tcp", copyTags(nil), p.cloud.now}
	stored := made
	stored.Tags = copyTags(nil)
	p.pools.add(stored.UUID, &stored)
	p.recordUpCount(stored.UUID)
	return made
}

// AddHealthMonitor adds a TCP monitor to a pool that has none. Its members are
// then "down" unless SetServing says otherwise.
func (p *Project) AddHealthMonitor(poolUUID string) HealthMonitor {
	defer p.cloud.lock()()
	f := parseForm(encode(map[string]string{"pool": poolUUID, "type": "tcp"}))
	monitor := p.addMonitor(f)
	f.mustHold()
	copied := monitor.HealthMonitor
	copied.Tags = copyTags(monitor.Tags)
	return copied
}

// MemberSeed describes a pool member. Address and ProtocolPort are needed.
type MemberSeed struct {
	Name, Address string
	// SubnetUUID is the example subnet by default.
	SubnetUUID                string
	ProtocolPort, MonitorPort int
	Disabled                  bool
	Tags                      map[string]string
}

// AddMember adds a member to a pool, even one that the API would refuse as a duplicate.
func (p *Project) AddMember(poolUUID string, seed MemberSeed) Member {
	defer p.cloud.lock()()
	m := &Member{
		UUID: uuid.NewString(), Name: cmp.Or(seed.Name, fmt.Sprintf("%s:%d", seed.Address, seed.ProtocolPort)), PoolUUID: p.pools.must(poolUUID).UUID,
		Address: seed.Address, SubnetUUID: p.subnets.must(cmp.Or(seed.SubnetUUID, ExampleSubnetUUID)).uuid,
		ProtocolPort: seed.ProtocolPort, MonitorPort: seed.MonitorPort, Enabled: !seed.Disabled, Tags: copyTags(seed.Tags), CreatedAt: p.cloud.now,
	}
	p.members.add(m.UUID, m)
	p.checkHealth(poolUUID)
	return m.clone()
}

// AddFloatingIP adds an IPv4 floating IP that points at a server, or at nothing.
func (p *Project) AddFloatingIP(serverUUID string) FloatingIP {
	defer p.cloud.lock()()
	ip := &FloatingIP{Version: 4, PrefixLength: 32, ServerUUID: serverUUID, Region: regionOf(ExampleZone), Tags: copyTags(nil), CreatedAt: p.cloud.now}
	if serverUUID != "" {
		ip.Region = regionOf(p.servers.must(serverUUID).zone)
	}
	p.insertFloatingIP(ip)
	return ip.clone()
}
