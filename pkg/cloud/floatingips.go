package cloud

// FloatingIP is an address or network that can be moved between servers.
type FloatingIP struct {
	// Network is in CIDR notation.
	Network string `json:"network"`
	// Server is zero unless the address points at one.
	Server Ref `json:"server"`
	// LoadBalancer is zero unless the address points at one.
	LoadBalancer Ref `json:"load_balancer"`
}

func (f FloatingIP) id() string { return f.Network }

// FloatingIPs returns the project's floating IPs, by network.
func (p *Project) FloatingIPs() *Catalogue[FloatingIP] {
	return catalogueAt[FloatingIP](p, "/v1/floating-ips")
}
