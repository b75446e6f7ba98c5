package actuator

import (
	"context"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/upstream"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// finish shows the call's result on the Machine, and returns it.
func (s *scope) finish(ctx context.Context, result error) error {
	class := fault.ClassOf(result)
	s.states.edit(func() { s.state.blocked = result != nil && !class.Routine() })
	defer s.updateQueue(result)
	switch {
	case result == nil:
		s.markReconciled()
	case class == fault.Conflict, ctx.Err() != nil:
		return result
	case class == fault.Queued && s.queuesQuietly():
	default:
		s.showFailure(fault.Of(result))
	}
	// A Machine is not failed before its cause is on record.
	if err := s.save(ctx); err != nil && (result == nil || fault.Of(result).Terminal()) {
		return err
	}
	return result
}

func (s *scope) markReconciled() { s.setCondition(conditions.TrueCondition(machines.CloudReconciled)) }

func (s *scope) showFailure(failure *fault.Error) {
	failing := status.Failing(s.machine, machines.CloudReconciled, failure, s.durations.CauseHold)
	if s.setCondition(failing) && !failure.Class.Routine() {
		s.queueEvent(events.Failure(failure))
	}
}

// saveFailure is for a Machine that upstream does not reconcile. After a conflict, the next event tries again.
func (s *scope) saveFailure(ctx context.Context, failure *fault.Error) error {
	s.showFailure(failure)
	if err := s.save(ctx); !fault.Is(err, fault.Conflict) {
		return err
	}
	return nil
}

// ExplainRejection shows on a Machine what upstream will not pass to the actuator: that the Machine lacks
// something, which upstream leaves without a condition, or what became of its server after it failed.
func (a *Actuator) ExplainRejection(ctx context.Context, machine *machinev1.Machine) error {
	lacking := upstream.Lacks(machine)
	failed := machines.Phase(machine) == machinev1.PhaseFailed && !machines.Deleting(machine)
	if lacking == "" && !failed {
		return nil
	}
	s, err := a.newScope(ctx, machine.DeepCopy())
	switch {
	case err != nil:
		return nil //nolint:nilerr // The Machine shows it.
	case lacking == "":
		return s.reviewFailed(ctx)
	}
	defer s.markWithoutServer(ctx)
	return s.saveFailure(ctx, fault.New(fault.InvalidSpec,
		"%s is missing or empty. Until it is set, the Machine is neither created, updated nor deleted", lacking))
}

// reviewSpec shows the spec's errors and warnings, each with one event.
func (s *scope) reviewSpec() {
	switch problems, warnings := s.spec.Errors, machines.Warnings(s.machine); {
	case len(problems) > 0:
		changed := s.setCondition(conditions.FalseCondition(machines.ProviderSpecValid, fault.InvalidSpec.Reason(),
			machinev1.ConditionSeverityError, "%s", problems))
		// A new Machine gets its event when it is failed.
		if changed && machines.Provisioned(s.machine) {
			s.queueEvent(events.Warning(fault.InvalidSpec.EventReason(), "%s. The server is left as it is", problems))
		}
	case len(warnings) > 0:
		if s.setCondition(conditions.TrueConditionWithReason(machines.ProviderSpecValid, "Warnings", "%s", warnings)) {
			s.queueEvent(events.Warning("SpecWarning", "%s", warnings))
		}
	default:
		s.setCondition(conditions.TrueCondition(machines.ProviderSpecValid))
	}
}
