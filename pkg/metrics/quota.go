package metrics

import (
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/cost"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
)

var (
	quotaLimit = defineCost("quota_limit", []string{"resource"},
		"Declared quota of the project: servers, vcpus, memory_gb, gpus, ssd_gb, bulk_gb, floating_ips "+
			"or load_balancers.")
	quotaUsed = defineCost("quota_used", []string{"resource"},
		"Use of a declared quota by the whole project, other clusters included. Absent until it has been listed.")
	quotaPerMachine = defineCost("quota_per_machine", []string{"resource"},
		"Most that one further Machine would use of a declared quota, among the MachineSets that have replicas "+
			"or are autoscaled.")
)

func measureQuota(s *scrape, quota *cost.Quota, usage cost.Usage) {
	for d, figures := range map[*Definition]map[string]float64{
		quotaLimit: quota.Limits, quotaUsed: usage.Used, quotaPerMachine: usage.PerMachine,
	} {
		for resource, figure := range figures {
			s.add(d, figure, resource)
		}
	}
}

// growingSets leaves out the sets that are parked at zero, which ask for no server until a person acts.
func growingSets(s *scrape) []*machinev1.MachineSet {
	var growing []*machinev1.MachineSet
	for i := range s.sets {
		if set := &s.sets[i]; ptr.Deref(set.Spec.Replicas, 1) > 0 || machinesets.Autoscaled(set) {
			growing = append(growing, set)
		}
	}
	return growing
}
