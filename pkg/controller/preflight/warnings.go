package preflight

import (
	"context"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machineset "github.com/openshift/machine-api-operator/pkg/util/machineset"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/clusterid"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
)

// acceleratorLabel tells the autoscaler that a Node is not ready before it offers a GPU.
const acceleratorLabel = "cluster-api/accelerator"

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
			c.events.Emit(ctx, set, events.Warning("PreflightWarning", "Check the MachineSet: %s", text))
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
	gpus := set.Annotations[machineset.GpuCountKey]
	if _, labelled := template.Spec.Labels[acceleratorLabel]; gpus != "" && gpus != "0" && !labelled &&
		machinesets.Autoscaled(set) {
		warnings = append(warnings, "spec.template.spec.metadata.labels lacks "+acceleratorLabel+
			", so the autoscaler buys further servers while a new Node's GPU is not yet ready")
	}
	return warnings
}
