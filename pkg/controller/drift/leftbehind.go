package drift

import (
	"context"
	"fmt"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
)

const (
	// machinesLeftBehind is on a set only while it owns Machines that its selector does not match.
	machinesLeftBehind machinev1.ConditionType = "MachinesLeftBehind"

	mostNames = 5
)

// leftBehind names the Machines that the set no longer counts. The set may be nil.
func (c *Controller) leftBehind(set *machinev1.MachineSet, members []*machinev1.Machine) []string {
	// An adoption hands Machines to a new set some seconds before that selects them.
	if set == nil || time.Since(set.CreationTimestamp.Time) < c.options.Interval {
		return nil
	}
	var names []string
	for _, machine := range members {
		if machinesets.LeftBehind(set, machine) {
			names = append(names, machine.Name)
		}
	}
	return names
}

func (c *Controller) showLeftBehind(ctx context.Context, set *machinev1.MachineSet, names []string) error {
	var wanted *machinev1.Condition
	if len(names) > 0 {
		listed := strings.Join(names[:min(len(names), mostNames)], ", ")
		if more := len(names) - mostNames; more > 0 {
			listed += fmt.Sprintf(" and %d more", more)
		}
		wanted = conditions.TrueConditionWithReason(machinesLeftBehind, "SelectorMismatch",
			"The selector does not match these Machines of the set: %s. The set neither counts nor removes them, "+
				"and their servers are still billed", listed)
	}
	change, err := c.leftBehindCondition.Store(ctx, set, wanted)
	if change.Stored && wanted != nil {
		c.events.Emit(ctx, set, events.Warning(string(machinesLeftBehind), "%s", wanted.Message))
	}
	return status.UnlessOvertaken(err)
}
