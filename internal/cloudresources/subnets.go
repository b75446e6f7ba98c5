package cloudresources

import (
	"net/netip"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// The cloud picks addresses from the lowest .101 to .254 of a subnet, however wide that is. So says the
// documentation of the subnet module in cloudscale.ch's Ansible collection; the API does not show the range.
const (
	firstDHCP, lastDHCP = 101, 254
	dhcpSize            = lastDHCP - firstDHCP + 1
	// narrowestSubnet is the longest prefix that the API accepts.
	narrowestSubnet = 24
)

// Range is a part of a subnet.
type Range struct{ Size, Free int }

// SubnetUse is how full a subnet is.
type SubnetUse struct {
	*cloud.Subnet
	// DHCP is what the cloud picks from. An address of Static must be asked for.
	DHCP, Static Range
}

// SubnetUses counts the addresses that servers, load balancers and gateways have. It is empty until the subnets
// and load balancers have been listed, and leaves out a subnet that is not IPv4 of at least a /24.
func (s Snapshot) SubnetUses(servers cloud.Snapshot) []SubnetUse {
	if !s.LoadBalancers.Known() {
		return nil
	}
	tallies := map[string]*tally{}
	for _, subnet := range s.Subnets.Items {
		tallies[subnet.UUID] = newTally(subnet)
	}
	take := func(addresses []cloud.Address) {
		for _, address := range addresses {
			tallies[address.Subnet.UUID].take(address.Address)
		}
	}
	for server := range servers.All() {
		for _, port := range server.Interfaces {
			take(port.Addresses)
		}
	}
	for _, balancer := range s.LoadBalancers.Items {
		take(balancer.Addresses)
	}
	var uses []SubnetUse
	for _, subnet := range s.Subnets.Items {
		if t := tallies[subnet.UUID]; t != nil {
			uses = append(uses, t.use)
		}
	}
	return uses
}

// tally is nil for a subnet that is not counted.
type tally struct {
	use            SubnetUse
	prefix, lowest netip.Prefix
	// taken counts an address once: the gateway is often a server.
	taken map[netip.Addr]bool
}

func newTally(subnet *cloud.Subnet) *tally {
	prefix, err := netip.ParsePrefix(subnet.CIDR)
	if err != nil || !prefix.Addr().Is4() || prefix.Bits() > narrowestSubnet {
		return nil
	}
	const networkAndBroadcast = 2
	static := 1<<(32-prefix.Bits()) - networkAndBroadcast - dhcpSize
	t := &tally{
		use:    SubnetUse{Subnet: subnet, DHCP: Range{dhcpSize, dhcpSize}, Static: Range{static, static}},
		prefix: prefix, lowest: netip.PrefixFrom(prefix.Masked().Addr(), narrowestSubnet), taken: map[netip.Addr]bool{},
	}
	t.take(subnet.Gateway)
	return t
}

func (t *tally) take(text string) {
	if t == nil {
		return
	}
	address, err := netip.ParseAddr(text)
	if err != nil || !t.prefix.Contains(address) || t.taken[address] {
		return
	}
	t.taken[address] = true
	if last := address.As4()[3]; t.lowest.Contains(address) && last >= firstDHCP && last <= lastDHCP {
		t.use.DHCP.Free--
	} else {
		t.use.Static.Free--
	}
}
