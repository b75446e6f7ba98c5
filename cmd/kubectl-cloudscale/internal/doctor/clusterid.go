package doctor

import (
	"context"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// checkClusterID speaks up for each set, and each Machine without one, whose ID is not known to be ours.
func (d *doctor) checkClusterID(ctx context.Context) {
	own, err := d.session.ClusterIDs.Resolve(ctx)
	if err != nil {
		d.about("provider", "cluster ID")(Unknown, "", "%v", err)
		return
	}
	if len(own) == 0 && len(d.fleet.Clusters()) > 0 {
		d.about("provider", "cluster ID")(Warning, "Look for strays with oc cloudscale orphans --cluster-id.",
			"neither a Machine with a Node nor the Infrastructure object confirms one, so strays may go unreported")
	}
	const fix = "If it was copied from another cluster, create it anew with this cluster's ID."
	warned := map[[2]string]bool{}
	for _, machine := range d.fleet.WithTemplates() {
		id, area, subject := machines.ClusterID(machine), "machineset", machines.SetName(machine)
		if subject == "" {
			area, subject = "provider", "Machine "+machine.Name
		}
		if warning := own.Warning(id); warning != "" && !warned[[2]string{subject, id}] {
			warned[[2]string{subject, id}] = true
			d.about(area, subject)(Warning, fix, "%s", warning)
		}
	}
}
