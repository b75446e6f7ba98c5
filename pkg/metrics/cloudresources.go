package metrics

import (
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/cloudresources"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

var cloudResourceFamily = Family{
	Gate: "CloudResourceMetrics",
	Summary: "What the projects hold besides servers, other clusters' resources included. " +
		"One list is read every two minutes, in turn. Switching the family off stops these calls.",
}

func defineCloudResource(name string, labels []string, help string) *Definition {
	return define(Definition{
		Name: name, Type: Gauge, Family: cloudResourceFamily, Stability: Beta, Labels: labels, Help: help,
	})
}

var (
	cloudDataVolumes = defineCloudResource("cloud_data_volumes", []string{"zone", "type", "owner"},
		"Volumes other than root volumes, of type ssd or bulk. The owner is that of their server, cluster or other, "+
			"and none for a detached volume.")
	cloudDataVolumeBytes = defineCloudResource("cloud_data_volume_bytes", []string{"zone", "type", "owner"},
		"Size of the data volumes.")
	cloudLoadBalancers = defineCloudResource("cloud_load_balancers", []string{"zone", "state"}, "Load balancers.")
	cloudPoolMembers   = defineCloudResource("cloud_pool_members",
		[]string{"load_balancer", "pool", "pool_name", "health"},
		"Members of each pool, by the load balancer's name and the pool's UUID and name. The health is up or down, "+
			"and where there are any, disabled, changing, no_monitor or unknown.")
	cloudFloatingIPs = defineCloudResource("cloud_floating_ips", []string{"target"},
		"Floating IPs, by what they point at: server, load_balancer or none.")
	cloudSubnetAddresses = defineCloudResource("cloud_subnet_addresses", []string{"subnet", "cidr", "range"},
		"Host addresses of each private subnet, by its UUID. The range is dhcp for the lowest .101 to .254, "+
			"from which the cloud picks, and static for the rest.")
	cloudSubnetFree = defineCloudResource("cloud_subnet_free_addresses", []string{"subnet", "cidr", "range"},
		"Host addresses that no server, load balancer or gateway has. An upper bound: the API does not show "+
			"those that the cloud uses itself.")
	cloudListAge = defineCloudResource("cloud_list_age_seconds", []string{"list"},
		"Age of the oldest list behind these metrics: volumes, load_balancers, floating_ips, subnets, pools "+
			"or pool_members. Absent before the first.")
)

// WatchCloudResources reports what the projects hold besides servers. It returns false if the family's gate is off.
func (r *Recorder) WatchCloudResources(
	entries func() []projects.Entry, resources func(*cloud.Project) cloudresources.Snapshot,
) (served bool) {
	if r.gauges[cloudListAge] == nil {
		return false
	}
	r.addGauges(func(s *scrape) {
		m := resourceScrape{scrape: s, counted: map[string]bool{}}
		for _, entry := range entries() {
			servers, _, _ := entry.Project.Servers.Cached()
			held := resources(entry.Project)
			m.measureVolumes(held.Volumes, servers)
			m.measureLoadBalancers(held.LoadBalancers)
			m.measurePools(held)
			m.measureFloatingIPs(held.FloatingIPs)
			m.measureSubnets(held, servers)
		}
	})
	return true
}

type resourceScrape struct {
	*scrape
	counted map[string]bool
}

// first is false for a resource that was counted before: two tokens may see one project.
func (m resourceScrape) first(id string) bool {
	counted := m.counted[id]
	m.counted[id] = true
	return !counted
}

func (m resourceScrape) measureAge(list string, readAt time.Time) {
	if !readAt.IsZero() {
		key := seriesOf(cloudListAge, []string{list})
		m.values[key] = max(m.values[key], m.now.Sub(readAt).Seconds())
	}
}

func (m resourceScrape) measureVolumes(volumes cloudresources.List[cloud.DataVolume], servers cloud.Snapshot) {
	m.measureAge("volumes", volumes.At)
	for _, volume := range volumes.Items {
		if m.first(volume.UUID) {
			labels := []string{volume.Zone.Slug, volume.Type, m.ownerOf(volume, servers)}
			m.add(cloudDataVolumes, 1, labels...)
			m.add(cloudDataVolumeBytes, float64(volume.SizeGB)*gibibyte, labels...)
		}
	}
}

func (m resourceScrape) ownerOf(volume *cloud.DataVolume, servers cloud.Snapshot) string {
	if len(volume.Servers) == 0 {
		return "none"
	}
	switch server := servers.Get(volume.Servers[0].UUID); {
	case server == nil:
		return "none"
	case m.clusterIDs[server.Tags[machines.ClusterTag]]:
		return "cluster"
	default:
		return "other"
	}
}

func (m resourceScrape) measureLoadBalancers(balancers cloudresources.List[cloud.LoadBalancer]) {
	m.measureAge("load_balancers", balancers.At)
	for _, balancer := range balancers.Items {
		if m.first(balancer.UUID) {
			m.add(cloudLoadBalancers, 1, balancer.Zone.Slug, balancer.Status)
		}
	}
}

func (m resourceScrape) measurePools(held cloudresources.Snapshot) {
	m.measureAge("pools", held.Pools.At)
	for _, pool := range held.Pools.Items {
		members, read := held.Members[pool.UUID]
		if !read || !m.first(pool.UUID) {
			continue
		}
		m.measureAge("pool_members", members.At)
		for health, count := range members.ByHealth {
			m.add(cloudPoolMembers, float64(count), pool.LoadBalancer.Name, pool.UUID, pool.Name, health)
		}
	}
}

func (m resourceScrape) measureFloatingIPs(addresses cloudresources.List[cloud.FloatingIP]) {
	if !addresses.Known() {
		return
	}
	m.measureAge("floating_ips", addresses.At)
	var toServers, toBalancers, unused float64
	for _, address := range addresses.Items {
		switch {
		case !m.first(address.Network):
		case address.Server.UUID != "":
			toServers++
		case address.LoadBalancer.UUID != "":
			toBalancers++
		default:
			unused++
		}
	}
	m.add(cloudFloatingIPs, toServers, "server")
	m.add(cloudFloatingIPs, toBalancers, "load_balancer")
	m.add(cloudFloatingIPs, unused, "none")
}

func (m resourceScrape) measureSubnets(held cloudresources.Snapshot, servers cloud.Snapshot) {
	m.measureAge("subnets", held.Subnets.At)
	for _, use := range held.SubnetUses(servers) {
		if !m.first(use.UUID) {
			continue
		}
		for name, part := range map[string]cloudresources.Range{"dhcp": use.DHCP, "static": use.Static} {
			m.add(cloudSubnetAddresses, float64(part.Size), use.UUID, use.CIDR, name)
			m.add(cloudSubnetFree, float64(part.Free), use.UUID, use.CIDR, name)
		}
	}
}
