package metrics

import (
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
)

// The cloud's GB are binary.
const gibibyte = 1 << 30

var inventoryFamily = Family{
	Gate:    "InventoryMetrics",
	Summary: "Every server that the tokens see, from the lists that the provider keeps anyway. The owner is cluster for a server with this cluster's tag, else other.",
}

func defineInventory(name, help string) *Definition {
	return define(Definition{Name: name, Type: Gauge, Family: inventoryFamily, Stability: Beta, Labels: []string{"zone", "flavor", "state", "owner"}, Help: help})
}

var (
	cloudServers  = defineInventory("cloud_servers", "Servers.")
	cloudVCPUs    = defineInventory("cloud_vcpus", "vCPUs of the servers.")
	cloudMemory   = defineInventory("cloud_memory_bytes", "Memory of the servers.")
	cloudRootDisk = defineInventory("cloud_root_disk_bytes", "Size of the servers' root volumes.")
	cloudGPUs     = defineInventory("cloud_gpus", "GPUs of the servers, as capacity and not as use. Absent until the flavor list has been read for a MachineSet or a create.")
)

func measureInventory(s *scrape, entries []projects.Entry) {
	counted := map[string]bool{} // Two tokens may see one project.
	for _, entry := range entries {
		servers, _, _ := entry.Project.Servers.Cached()
		flavors := entry.Project.Flavors.AtHand()
		for server := range servers.All() {
			if counted[server.UUID] {
				continue
			}
			counted[server.UUID] = true
			labels := []string{server.Zone.Slug, server.Flavor.Slug, server.Status, "other"}
			if s.clusterIDs[server.Tags[machines.ClusterTag]] {
				labels[3] = "cluster"
			}
			s.add(cloudServers, 1, labels...)
			s.add(cloudVCPUs, float64(server.Flavor.VCPUs), labels...)
			s.add(cloudMemory, float64(server.Flavor.MemoryGB)*gibibyte, labels...)
			s.add(cloudRootDisk, float64(server.RootVolume().SizeGB)*gibibyte, labels...)
			if flavor := flavors[server.Flavor.Slug]; flavor != nil {
				s.add(cloudGPUs, float64(flavor.GPU.Count), labels...)
			}
		}
	}
}
