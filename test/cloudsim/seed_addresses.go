package cloudsim

// AddPrivateLoadBalancer adds a load balancer in ExampleZone that has one address of a subnet.
func (p *Project) AddPrivateLoadBalancer(name, subnetUUID, address string) LoadBalancer {
	type vip struct {
		Subnet  string `json:"subnet"`
		Address string `json:"address"`
	}
	defer p.cloud.lock()()
	f := parseForm(encode(struct {
		Name   string `json:"name"`
		Zone   string `json:"zone"`
		Flavor string `json:"flavor"`
		VIPs   []vip  `json:"vip_addresses"`
	}{name, ExampleZone, loadBalancerFlavor, []vip{{subnetUUID, address}}}))
	lb := p.addLoadBalancer(f)
	f.mustHold()
	copied := lb.LoadBalancer
	copied.Tags = copyTags(lb.Tags)
	return copied
}

// AddLoadBalancerIP adds an IPv4 floating IP that points at a load balancer.
func (p *Project) AddLoadBalancerIP(loadBalancerUUID string) FloatingIP {
	defer p.cloud.lock()()
	lb := p.loadBalancers.must(loadBalancerUUID)
	ip := &FloatingIP{
		Version: 4, PrefixLength: 32, LoadBalancerUUID: lb.UUID, Region: regionOf(lb.Zone),
		Tags: copyTags(nil), CreatedAt: p.cloud.now,
	}
	p.insertFloatingIP(ip)
	return ip.clone()
}

// SetGateway gives a subnet its gateway address.
func (p *Project) SetGateway(subnetUUID, address string) {
	defer p.cloud.lock()()
	p.subnets.must(subnetUUID).gateway = address
}
