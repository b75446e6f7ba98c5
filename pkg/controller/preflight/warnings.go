package preflight

import (
	"context"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/clusterid"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
)

// warn tells each set, when that changes, what is probably a mistake though it may make servers all the same.
func (c *Controller) warn(ctx context.Context, sets []machinev1.MachineSet) error {
	var own clusterid.IDs
	if c.options.ClusterIDs != nil {
		var err error
		if own, err = c.options.ClusterIDs.Resolve(ctx); err != nil {
			return err
		}
	}
	warned := map[types.UID]string{}
	for i := range sets {
		set := &sets[i]
		text := strings.Join(warningsOf(set, own), "; ")
		if text != "" && text != c.warned[set.UID] {
			logger := log.FromContext(ctx).WithValues("machineset", set.Name, "namespace", set.Namespace)
			event := events.Warning("PreflightWarning", "Check the MachineSet: %s", text)
			c.events.Emit(log.IntoContext(ctx, logger), set, event)
		}
		warned[set.UID] = text
	}
	c.warned = warned
	return nil
}

func warningsOf(set *machinev1.MachineSet, own clusterid.IDs) []string {
	if speccheck.Exempt(set) != "" {
		return nil
	}
	var warnings []string
	template := machines.FromTemplate(set)
	if warning := own.Warning(machines.ClusterID(template)); warning != "" {
		warnings = append(warnings, warning)
	}
	for _, warning := range machines.NameWarnings(template) {
		warnings = append(warnings, warning.String())
	}
	return warnings
}
