package providerspec

import (
	"net/netip"
	"slices"
	"strings"
)

func (d *decoder) interfaces(n node) []Interface {
	items := d.list(n)
	if items != nil && len(items) == 0 {
		d.warn(n, "is empty, so the server gets one public interface", "list a Private interface, or write type: Public if that is meant")
	}
	var interfaces []Interface
	for _, item := range items {
		// A faulty entry stays, as a private one: no entries would mean public.
		interfaces = append(interfaces, d.networkInterface(item))
	}
	return interfaces
}

func (d *decoder) networkInterface(n node) Interface {
	before := len(d.errors)
	o, ok := d.object(n, "type", "networkUUID", "addresses")
	if !ok {
		if n.value == nil {
			d.fail(n, "is empty", "describe the interface or remove the entry")
		}
		return Interface{}
	}

	result := Interface{Type: d.text(o.get("type"), d.checkInterfaceType)}
	if result.IsPublic() {
		result.NetworkUUID = d.text(o.get("networkUUID"))
		result.Addresses = d.addresses(o.get("addresses"), nil, nil)
		if result.NetworkUUID != "" || len(result.Addresses) > 0 {
			d.warn(n, "is Public, so its networkUUID and addresses are ignored", "write type: Private to use them")
		}
		return result
	}

	result.NetworkUUID = d.text(o.get("networkUUID"), d.checkPrivateNetwork)
	result.Addresses = d.addresses(o.get("addresses"), []check{d.checkUUID}, []check{d.checkIP})
	hasSubnet := slices.ContainsFunc(result.Addresses, func(a Address) bool { return a.SubnetUUID != "" })
	hasAddress := slices.ContainsFunc(result.Addresses, func(a Address) bool { return a.Address != "" })
	const suggestion = "set networkUUID or addresses[].subnetUUID"
	switch {
	case len(d.errors) > before || result.NetworkUUID != "" || hasSubnet:
	case hasAddress:
		d.warn(n, "has an address but names no network or subnet", suggestion)
	default:
		d.fail(n, "is private but names no network or subnet", suggestion)
	}
	return result
}

func (d *decoder) addresses(n node, subnetChecks, addressChecks []check) []Address {
	items := d.list(n)
	if items == nil {
		return nil
	}
	addresses := make([]Address, len(items))
	for i, item := range items {
		if o, ok := d.object(item, "subnetUUID", "address"); ok {
			addresses[i] = Address{
				SubnetUUID: d.text(o.get("subnetUUID"), subnetChecks...),
				Address:    d.text(o.get("address"), addressChecks...),
			}
		}
	}
	return addresses
}

func (d *decoder) checkInterfaceType(n node, text string) {
	if text != "" && text != typePublic && !strings.EqualFold(text, typePrivate) {
		d.warn(n, quote(text)+" counts as Private", `only exactly "Public" gives a public interface`)
	}
}

func (d *decoder) checkPrivateNetwork(n node, network string) {
	// On the wire this word takes the place of a UUID and selects the internet.
	if network == "public" {
		d.fail(n, "would put a private interface on the public network", "write type: Public if that is meant")
		return
	}
	d.checkUUID(n, network)
}

func (d *decoder) checkIP(n node, address string) {
	if address == "" {
		return
	}
	if _, err := netip.ParseAddr(strings.TrimSpace(address)); err != nil {
		d.fail(n, quote(address)+" is not an IP address", "give one address, without a prefix length")
	}
}
