package cost

import (
	"cmp"
	"maps"
	"math"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/cloudresources"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// defaultRootVolumeGB is what the cloud gives a server that asks for no size.
const defaultRootVolumeGB = 10

// Usage is by resource. It holds only those that have a limit, and whose figure is known.
type Usage struct {
	// Used is of the whole project, as all its clusters share the quota.
	Used map[string]float64
	// PerMachine is the most that a further Machine would take.
	PerMachine map[string]float64
}

// Usage measures the quota's project from the latest lists, at no cloud call.
func (q *Quota) Usage(
	entries []projects.Entry, resources func(*cloud.Project) cloudresources.Snapshot, growing []*machinev1.MachineSet,
) Usage {
	project, err := q.project(entries)
	if err != nil || project == nil {
		return Usage{}
	}
	return Usage{
		Used:       q.declared(used(project, resources(project))),
		PerMachine: q.declared(q.perMachine(growing, project.Flavors.AtHand())),
	}
}

func (q *Quota) declared(figures map[string]float64) map[string]float64 {
	maps.DeleteFunc(figures, func(resource string, figure float64) bool {
		_, limited := q.Limits[resource]
		return !limited || math.IsNaN(figure)
	})
	return figures
}

func used(project *cloud.Project, held cloudresources.Snapshot) map[string]float64 {
	sums := map[string]float64{
		servers: 0, vcpus: 0, memoryGB: 0, gpus: 0, ssdGB: 0, bulkGB: 0,
		floatingIPs: float64(len(held.FloatingIPs.Items)), loadBalancers: float64(len(held.LoadBalancers.Items)),
	}
	listed, _, _ := project.Servers.Cached()
	flavors := project.Flavors.AtHand()
	for server := range listed.All() {
		sums[servers]++
		sums[vcpus] += float64(server.Flavor.VCPUs)
		sums[memoryGB] += float64(server.Flavor.MemoryGB)
		sums[gpus] += gpusOf(server.Flavor.Slug, flavors)
		sums[ssdGB] += float64(server.RootVolume().SizeGB)
	}
	for _, volume := range held.Volumes.Items {
		sums[volume.Type+"_gb"] += float64(volume.SizeGB)
	}
	for resource, known := range map[string]bool{
		ssdGB: held.Volumes.Known(), bulkGB: held.Volumes.Known(),
		floatingIPs: held.FloatingIPs.Known(), loadBalancers: held.LoadBalancers.Known(),
	} {
		if !known {
			delete(sums, resource)
		}
	}
	return sums
}

func (q *Quota) perMachine(sets []*machinev1.MachineSet, flavors map[string]*cloud.Flavor) map[string]float64 {
	most := map[string]float64{}
	for _, set := range sets {
		template := machines.FromTemplate(set)
		spec := machines.Spec(template).Spec
		source, _ := projects.SourceOf(template)
		flavor := flavors[spec.Flavor]
		if flavor == nil || q.token != (projects.Source{}) && source != q.token {
			continue
		}
		for resource, amount := range map[string]int{
			servers: 1, vcpus: flavor.VCPUs, memoryGB: flavor.MemoryGB, gpus: flavor.GPU.Count,
			ssdGB: cmp.Or(spec.RootVolumeSizeGB, defaultRootVolumeGB),
		} {
			most[resource] = max(most[resource], float64(amount))
		}
	}
	return most
}
