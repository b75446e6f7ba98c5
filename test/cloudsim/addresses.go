package cloudsim

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/google/uuid"
)

// Interface is a server's network interface.
type Interface struct {
	// Type is "public" or "private".
	Type        string
	NetworkUUID string
	MACAddress  string
	Addresses   []Address
}

// Address is one address of an interface.
type Address struct {
	Version    int
	Address    string
	SubnetUUID string
}

const (
	publicType    = "public"
	privateType   = "private"
	maxInterfaces = 16
	// The first addresses of a subnet are left to gateways and fixed choices.
	firstPicked = 10
)

// port is an interface as the simulator keeps it.
type port struct {
	network *network
	mac     string
	leases  []lease
}

type lease struct {
	subnet  *subnet
	address netip.Addr
}

func (l lease) version() int {
	if l.address.Is4() {
		return 4
	}
	return 6
}

func (p port) kind() string {
	if p.network.public {
		return publicType
	}
	return privateType
}

type publicNetwork struct {
	network *network
	v4, v6  *subnet
}

func newPublicNetwork(v4, v6 netip.Prefix) *publicNetwork {
	n := &network{uuid: uuid.NewString(), name: publicType, public: true}
	public := &publicNetwork{n, newSubnet(uuid.NewString(), n, v4), newSubnet(uuid.NewString(), n, v6)}
	public.v4.gateway, public.v6.gateway = v4.Addr().Next().String(), "fe80::1"
	return public
}

func newPort(n *network) port {
	id := uuid.New()
	return port{network: n, mac: fmt.Sprintf("fa:16:3e:%02x:%02x:%02x", id[0], id[1], id[2])}
}

// usable leaves out the first and the last address.
func (s *subnet) usable(address netip.Addr) bool {
	return s.cidr.Contains(address.Prev()) && s.cidr.Contains(address.Next())
}

// pick takes the next free address. It goes round the subnet, so a freed address
// is reused as late as possible and a new server is not taken for an old Node.
func (s *subnet) pick() (netip.Addr, bool) {
	for range len(s.taken) + 2 {
		if s.cursor = s.cursor.Next(); !s.usable(s.cursor) {
			s.cursor = s.cidr.Addr()
			for range firstPicked {
				s.cursor = s.cursor.Next()
			}
		}
		if !s.taken[s.cursor] && s.cursor.String() != s.gateway {
			s.taken[s.cursor] = true
			return s.cursor, true
		}
	}
	return netip.Addr{}, false
}

// readAddress returns the request's address, which must lie in the subnet.
func (p *Project) readAddress(f *form, s *subnet) (netip.Addr, bool) {
	text := f.text("address", "")
	address, err := netip.ParseAddr(text)
	if err != nil || !s.usable(address) {
		p.mismatch(f, "address", "%s is not a valid IP for the specified subnet.", text)
		return address, false
	}
	return address, true
}

// lease takes the address that the form asks for, or any. It returns none or one.
func (p *Project) lease(f *form, s *subnet) []lease {
	if !f.has("address") {
		return pickLease(f, s)
	}
	address, ok := p.readAddress(f, s)
	if !ok {
		return nil
	}
	if s.taken[address] {
		p.mismatch(f, "address", "The address %s is already in use.", address)
		return nil
	}
	s.taken[address] = true
	return []lease{{s, address}}
}

func pickLease(f *form, s *subnet) []lease {
	address, ok := s.pick()
	if !ok {
		f.fail("detail", "The subnet %s has no free address.", s.cidr)
		return nil
	}
	return []lease{{s, address}}
}

func (p *Project) publicPort(f *form, ipv6 bool) port {
	made := newPort(p.public.network)
	made.leases = pickLease(f, p.public.v4)
	if ipv6 {
		made.leases = append(made.leases, pickLease(f, p.public.v6)...)
	}
	return made
}

func (p *Project) privatePort(f *form, n *network) port {
	made := newPort(n)
	if subnets := p.subnetsOf(n); len(subnets) > 0 {
		made.leases = pickLease(f, subnets[0])
	}
	return made
}

// readPorts takes the addresses for "interfaces". If the form fails, now or
// later, the caller must release them.
func (p *Project) readPorts(f *form, zone string, ipv6 bool) []port {
	var ports []port
	publics := 0
	f.objects("interfaces", func(entry *form) {
		if entry.text("network", "") != publicType {
			if made := p.readPrivatePort(entry, zone); made.network != nil {
				ports = append(ports, made)
			}
			return
		}
		if publics++; publics > 1 || entry.has("addresses") {
			entry.fail("network", "There is at most one public interface, and it takes no addresses.")
		}
		ports = append(ports, p.publicPort(entry, ipv6))
	})
	if len(ports) == 0 || len(ports) > maxInterfaces {
		f.fail("interfaces", "A server needs 1 to %d interfaces.", maxInterfaces)
	}
	return ports
}

func (p *Project) readPrivatePort(f *form, zone string) port {
	made := newPort(reference(f, "network", &p.networks))
	listed := f.objects("addresses", func(entry *form) {
		entry.require("subnet")
		s := reference(entry, "subnet", &p.subnets)
		switch {
		case s == nil:
		case made.network != nil && made.network != s.network:
			entry.fail("subnet", "The subnet belongs to another network.")
		default:
			made.network = s.network
			made.leases = append(made.leases, p.lease(entry, s)...)
		}
	})
	switch {
	case made.network == nil:
		if !f.failed() {
			f.require("network")
		}
	case made.network.zone != zone:
		p.mismatch(f, "network", "The network is in zone %s, not in %s.", made.network.zone, zone)
	case !listed:
		return p.privatePort(f, made.network)
	}
	return made
}

// mark sets the ports' addresses taken or free.
func mark(ports []port, taken bool) {
	for _, each := range ports {
		for _, l := range each.leases {
			if taken {
				l.subnet.taken[l.address] = true
			} else {
				delete(l.subnet.taken, l.address)
			}
		}
	}
}

func release(ports []port) { mark(ports, false) }

// publicAddress is the ports' public address of an IP version, or empty.
func publicAddress(ports []port, version int) string {
	for _, each := range ports {
		for _, l := range each.leases {
			if each.network.public && l.version() == version {
				return l.address.String()
			}
		}
	}
	return ""
}

type wireInterface struct {
	Type       string        `json:"type"`
	Network    wireStub      `json:"network"`
	MACAddress string        `json:"mac_address"`
	Addresses  []wireAddress `json:"addresses"`
}

type wireAddress struct {
	Version      int            `json:"version"`
	Address      string         `json:"address"`
	PrefixLength int            `json:"prefix_length"`
	Gateway      *string        `json:"gateway"`
	ReversePtr   *string        `json:"reverse_ptr"`
	Subnet       wireSubnetStub `json:"subnet"`
}

func (p *Project) wireInterface(each port, hostname string) wireInterface {
	addresses := convert(each.leases, func(l lease) wireAddress {
		address := wireAddress{l.version(), l.address.String(), l.subnet.cidr.Bits(), orNull(l.subnet.gateway), nil, p.subnetStub(l.subnet)}
		if each.network.public && strings.Contains(hostname, ".") {
			address.ReversePtr = &hostname
		}
		return address
	})
	return wireInterface{each.kind(), p.stub("networks", each.network.uuid, each.network.name), each.mac, addresses}
}
