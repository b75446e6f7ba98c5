package actuator

import (
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// reviewFailed keeps a Failed Machine true to the cloud, by the cached list. Upstream never looks at one again.
func (s *scope) reviewFailed(ctx context.Context) error {
	found, err := s.lookUp(ctx, time.Time{})
	if err != nil {
		s.options.Wake(s.state.key, s.durations.LongestRetry)
		return nil //nolint:nilerr // The cause of the failure stays on show, and the token's fault has its own metric.
	}
	switch server := found.server; {
	case server != nil:
		const message = "Server %s (%s) exists and is billed, although the Machine has failed and stays so. " +
			"Deleting the Machine deletes the server"
		if s.setCondition(conditions.TrueConditionWithReason(machines.ServerCreated, machines.ServerAfterFailure,
			message, server.Name, server.UUID)) {
			s.queueEvent(events.Warning(machines.ServerAfterFailure, message, server.Name, server.UUID))
		}
	case machines.FailedWithServer(s.machine):
		s.setCondition(conditions.FalseCondition(machines.ServerCreated, fault.ServerMissing.Reason(),
			machinev1.ConditionSeverityInfo, "The server that appeared after the Machine had failed is gone"))
	default:
		s.machine.Status.Addresses = nil
	}
	if err := s.save(ctx); !fault.Is(err, fault.Conflict) {
		return err
	}
	return nil
}
