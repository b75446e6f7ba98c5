package cloudsim

import (
	"bytes"
	"slices"
	"time"
)

// Server is a copy of a server's state, whether or not the API shows all of it yet.
type Server struct {
	UUID, Name, Status  string
	Flavor, Image, Zone string
	Tags                map[string]string
	Interfaces          []Interface
	// Groups holds the UUIDs of its server groups.
	Groups           []string
	RootVolumeUUID   string
	RootVolumeSizeGB int
	SSHKeys          []string
	UserData         string
	// CreateRequest is the body of its POST. It is nil for a seeded server.
	CreateRequest []byte
	CreatedAt     time.Time
	// Booted tells that the server is running, so that a kubelet would be up.
	Booted bool
	// Boots is 1 for a new server, and grows when a start or reboot is accepted.
	Boots int
	// Deleting tells that it lingers after an accepted DELETE.
	Deleting bool
}

// PrivateAddresses returns the addresses of the private interfaces.
func (s Server) PrivateAddresses() []string { return s.addresses(privateType) }

// PublicAddresses returns the addresses of the public interface, IPv4 first.
func (s Server) PublicAddresses() []string { return s.addresses(publicType) }

func (s Server) addresses(kind string) []string {
	var addresses []string
	for _, each := range s.Interfaces {
		if each.Type == kind {
			addresses = append(addresses, convert(each.Addresses, func(a Address) string { return a.Address })...)
		}
	}
	return addresses
}

func (p *Project) copyServer(s *server) Server {
	status := p.status(s)
	return Server{
		UUID: s.uuid, Name: s.name, Status: status, Flavor: s.flavor.Slug, Image: s.image.Slug, Zone: s.zone, Tags: copyTags(s.tags),
		Interfaces: convert(s.ports, func(each port) Interface {
			return Interface{each.kind(), each.network.uuid, each.mac, convert(each.leases, func(l lease) Address {
				return Address{l.version(), l.address.String(), l.subnet.uuid}
			})}
		}),
		Groups:         convert(s.groups, func(g *ServerGroup) string { return g.UUID }),
		RootVolumeUUID: s.volumes[0].UUID, RootVolumeSizeGB: s.volumes[0].SizeGB,
		SSHKeys: slices.Clone(s.sshKeys), UserData: s.userData, CreateRequest: bytes.Clone(s.createRequest),
		CreatedAt: s.createdAt, Boots: 1 + s.restarts, Deleting: s.deleting,
		Booted: status == StatusRunning && !s.firstBootHeld,
	}
}

func (v *volume) clone() Volume {
	copied := v.Volume
	copied.Tags = copyTags(v.Tags)
	return copied
}

func (g *ServerGroup) clone() ServerGroup {
	copied := *g
	copied.Tags, copied.Servers = copyTags(g.Tags), slices.Clone(g.Servers)
	return copied
}

func (m *Member) clone() Member {
	copied := *m
	copied.Tags = copyTags(m.Tags)
	return copied
}

func (ip *FloatingIP) clone() FloatingIP {
	copied := *ip
	copied.Tags = copyTags(ip.Tags)
	return copied
}

// Servers returns every server in the order they were made, unlisted ones included.
func (p *Project) Servers() []Server {
	defer p.cloud.lock()()
	return convert(p.servers.rows, p.copyServer)
}

// Server returns one server, and whether it exists.
func (p *Project) Server(uuid string) (Server, bool) {
	defer p.cloud.lock()()
	if s := p.servers.get(uuid); s != nil {
		return p.copyServer(s), true
	}
	return Server{}, false
}

// Volumes returns every volume, root volumes included.
func (p *Project) Volumes() []Volume {
	defer p.cloud.lock()()
	return convert(p.volumes.rows, (*volume).clone)
}

// Volume returns one volume, and whether it exists.
func (p *Project) Volume(uuid string) (Volume, bool) {
	defer p.cloud.lock()()
	if v := p.volumes.get(uuid); v != nil {
		return v.clone(), true
	}
	return Volume{}, false
}

// ServerGroups returns every server group.
func (p *Project) ServerGroups() []ServerGroup {
	defer p.cloud.lock()()
	return convert(p.groups.rows, (*ServerGroup).clone)
}

// Members returns the members of a pool.
func (p *Project) Members(poolUUID string) []Member {
	defer p.cloud.lock()()
	return convert(p.membersOf(p.pools.must(poolUUID)), (*Member).clone)
}

// FloatingIPs returns every floating IP.
func (p *Project) FloatingIPs() []FloatingIP {
	defer p.cloud.lock()()
	return convert(p.floatingIPs.rows, (*FloatingIP).clone)
}

// EventKind is what happened to a server.
type EventKind string

// The kinds of event. A deletion counts from the moment it is accepted.
const (
	Created EventKind = "created"
	Deleted EventKind = "deleted"
)

// Event is the making or removal of a server, with its name and tags at that time.
type Event struct {
	Kind       EventKind
	Time       time.Time
	UUID, Name string
	Tags       map[string]string
	// ByHand is true for AddServer and DeleteServer, and false for the API.
	ByHand bool
}

func (p *Project) record(kind EventKind, s *server, byHand bool) {
	p.history = append(p.history, Event{kind, p.cloud.now, s.uuid, s.name, copyTags(s.tags), byHand})
}

// History returns an event for every server ever made or removed, oldest first.
func (p *Project) History() []Event {
	defer p.cloud.lock()()
	return convert(p.history, func(e Event) Event {
		e.Tags = copyTags(e.Tags)
		return e
	})
}
