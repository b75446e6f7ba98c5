package specdiff

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

func interfacesOf(spec providerspec.Spec) []providerspec.Interface {
	if len(spec.Interfaces) == 0 {
		return []providerspec.Interface{{Type: "Public"}}
	}
	return spec.Interfaces
}

func canonicalIP(text string) string {
	if ip, err := netip.ParseAddr(strings.TrimSpace(text)); err == nil {
		return ip.String()
	}
	return text
}

func publicInterface(ipv6 bool) string {
	if ipv6 {
		return "public"
	}
	return "public without IPv6"
}

func hasIPv6(nic cloud.Interface) bool {
	return slices.ContainsFunc(nic.Addresses, func(a cloud.Address) bool { return strings.Contains(a.Address, ":") })
}

func wantedInterfaces(spec providerspec.Spec) string {
	var texts []string
	for _, nic := range interfacesOf(spec) {
		if nic.IsPublic() {
			texts = append(texts, publicInterface(ptr.Deref(spec.UseIPV6, true)))
			continue
		}
		var words []string
		if nic.NetworkUUID != "" {
			words = append(words, "network", canonical(nic.NetworkUUID))
		}
		for _, address := range nic.Addresses {
			if address.SubnetUUID != "" {
				words = append(words, "subnet", canonical(address.SubnetUUID))
			}
			if address.Address != "" {
				words = append(words, "address", canonicalIP(address.Address))
			}
		}
		if nic.Addresses != nil && len(nic.Addresses) == 0 {
			words = append(words, "without address")
		}
		texts = append(texts, strings.Join(words, " "))
	}
	return strings.Join(texts, " + ")
}

func actualInterfaces(known Cloud) string {
	var texts []string
	for _, nic := range known.Server.Interfaces {
		if nic.IsPublic() {
			texts = append(texts, publicInterface(hasIPv6(nic)))
			continue
		}
		words := []string{"network", nic.Network.UUID}
		for _, address := range nic.Addresses {
			words = append(words, "subnet", address.Subnet.UUID, "address", address.Address)
		}
		texts = append(texts, strings.Join(words, " "))
	}
	return cmp.Or(strings.Join(texts, " + "), none)
}

func compareInterfaces(spec providerspec.Spec, known Cloud) verdict {
	server := known.Server
	same := slices.EqualFunc(interfacesOf(spec), server.Interfaces, func(wanted providerspec.Interface, nic cloud.Interface) bool {
		if wanted.IsPublic() || nic.IsPublic() {
			return wanted.IsPublic() == nic.IsPublic() && hasIPv6(nic) == ptr.Deref(spec.UseIPV6, true)
		}
		return fits(canonical(wanted.NetworkUUID), nic.Network.UUID) && hasAddresses(nic, wanted.Addresses)
	})
	if !same && server.Status == cloud.StatusChanging {
		return unknown // A server that is being set up may not list all its addresses yet.
	}
	return verdictOf(same)
}

// fits takes an empty wish for any.
func fits(wanted, actual string) bool { return wanted == "" || wanted == actual }

func hasAddresses(nic cloud.Interface, wanted []providerspec.Address) bool {
	if wanted == nil {
		return true
	}
	lacks := func(wish providerspec.Address) bool {
		return !slices.ContainsFunc(nic.Addresses, func(a cloud.Address) bool {
			return fits(canonical(wish.SubnetUUID), a.Subnet.UUID) && fits(canonicalIP(wish.Address), canonicalIP(a.Address))
		})
	}
	return len(wanted) == len(nic.Addresses) && !slices.ContainsFunc(wanted, lacks)
}
