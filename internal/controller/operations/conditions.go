package operations

import (
	"context"
	"errors"
	"fmt"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// needsPerson is a wait that does not end by itself. Its reason is that of the condition.
type needsPerson struct{ reason, message string }

func (n *needsPerson) Error() string { return n.message }

// Unwrap makes it a wait like any other, but for how it is shown.
func (n *needsPerson) Unwrap() error { return waiting("%s", n.message) }

func stuck(reason, format string, args ...any) error {
	return &needsPerson{reason: reason, message: fmt.Sprintf(format, args...)}
}

func camelCase[T ~string](name T) (reason string) {
	for word := range strings.FieldsFuncSeq(string(name), func(r rune) bool { return r == '_' }) {
		reason += strings.ToUpper(word[:1]) + word[1:]
	}
	return reason
}

// show stores the result as the Machine's condition, with one event for each new problem.
func (s *scope) show(ctx context.Context, result error) error {
	if s.options.DryRun || fault.Is(result, fault.Conflict) || ctx.Err() != nil {
		return nil
	}
	operation := machines.OperationOf(s.stored)
	if operation != nil {
		s.options.Metrics.ServerOperationSeen(s.stored, operation.Kind)
	}
	wanted := s.conditionFor(operation, result)
	change, err := s.condition.Store(ctx, s.stored, wanted)
	if change.Stored && wanted != nil && wanted.Severity == machinev1.ConditionSeverityWarning {
		s.events.Emit(ctx, s.stored, events.Warning("ServerOperationBlocked", "%s", wanted.Message))
	}
	return status.UnlessOvertaken(err)
}

// conditionFor is False with a warning only while something is held up. How an operation ended is no lasting fault.
func (s *scope) conditionFor(operation *machines.Operation, result error) *machinev1.Condition {
	const kind = machines.ServerOperation
	problem, needed := errors.AsType[*needsPerson](result)
	switch last := machines.HistoryOf(s.stored).Last; {
	case needed:
		return conditions.FalseCondition(kind, problem.reason, machinev1.ConditionSeverityWarning, "%s",
			problem.message)
	case result != nil && !fault.Is(result, fault.Waiting):
		return status.Failing(s.stored, kind, fault.Of(result), s.options.Durations.CauseHold)
	case operation != nil:
		message := operation.Progress()
		if result != nil {
			message += ": " + result.Error()
		}
		return conditions.TrueConditionWithReason(kind, camelCase(operation.Step()), "%s", message)
	case result != nil:
		return conditions.TrueConditionWithReason(kind, machines.OperationWaiting, "%s", result.Error())
	case last.Result == "":
		return nil
	case last.Result == machines.ResultSucceeded:
		return conditions.TrueConditionWithReason(kind, camelCase(last.Result), "%s", last)
	default:
		return conditions.FalseCondition(kind, camelCase(last.Result), machinev1.ConditionSeverityInfo, "%s", last)
	}
}
