package pools

import (
	"context"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// Deletion holds the steps that the actuator takes before it deletes a server.
type Deletion struct{ membership }

// NewDeletion returns the steps.
func NewDeletion(options Options) *Deletion {
	return &Deletion{membership: newMembership(options)}
}

// RemoveMembers is a step of a Machine's deletion, for when the drain and its hooks were skipped or the
// hook was removed by hand. The actuator has proven the project, and that the Machine is not control plane.
func (d *Deletion) RemoveMembers(
	ctx context.Context, machine *machinev1.Machine, project *cloud.Project, server *cloud.Server,
) error {
	began := time.Now()
	for _, pool := range machines.PossiblePools(machine) {
		view, err := d.read(ctx, project, machine, pool, began)
		if err != nil {
			return err
		}
		if server != nil && len(view.ours) > 0 && !leavesAbruptly(machine) {
			// Only the drain was skipped, so the controller is at work.
			return fault.New(fault.Waiting, "the Machine is leaving pool %s; see its condition %s",
				pool, machines.PoolsJoined).After(d.durations.MemberPoll)
		}
		for _, member := range slices.Clone(view.ours) {
			if err := d.remove(ctx, view, member); fault.Is(err, fault.Refused) {
				return fault.New(fault.LoadBalancer, "%v", err)
			} else if err != nil {
				return err
			}
		}
		if err := d.awaitUnanswered(view); err != nil {
			return err
		}
	}
	return nil
}
