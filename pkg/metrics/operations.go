package metrics

import (
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

var serverOperationFamily = Family{
	Gate: "ServerOperationMetrics", Summary: "Starts, stops, reboots, resizes and repairs of servers.",
}

var (
	operationsInProgress = define(Definition{
		Name: "server_operations_in_progress", Type: Gauge, Family: serverOperationFamily, Stability: Beta,
		Labels: perSet("kind", "step"),
		Help: "Machines with an operation, by its kind and step. A server that an operator stopped stays in the " +
			"step stopped. Absent when there are none.",
	})
	operationStepTimestamp = define(Definition{
		Name: "server_operation_step_timestamp_seconds", Type: Gauge, Family: serverOperationFamily, Stability: Beta,
		Labels: perSet("kind", "step"), Help: "When the Machine that has been longest in a step entered it.",
	})
	operationsBlocked = define(Definition{
		Name: "server_operations_blocked", Type: Gauge, Family: serverOperationFamily, Stability: Beta,
		Labels: perSet("reason"),
		Help: "Machines whose operation or repair is held up, by the reason of their ServerOperation condition. " +
			"Absent when there are none.",
	})
	operationsEnded = define(Definition{
		Name: "server_operations_total", Type: Counter, Family: serverOperationFamily, Stability: Beta,
		Labels: perSet("kind", "result"),
		Help: "Operations that have ended: succeeded, failed, refused or cancelled. " +
			"The result replaced counts the Machines that were deleted as beyond repair.",
	})
)

// ServerOperationSeen makes the kind's counters exist before they first move. Sets without operations have none.
func (r *Recorder) ServerOperationSeen(machine *machinev1.Machine, kind machines.OperationKind) {
	results := texts(machines.ResultSucceeded, machines.ResultFailed)
	if kind == machines.Repair {
		results = append(results, string(machines.ResultReplaced))
	}
	for _, result := range results {
		r.counter(operationsEnded, machine.Namespace, machines.SetName(machine), string(kind), result)
	}
}

// ServerOperationEnded counts an outcome.
func (r *Recorder) ServerOperationEnded(
	machine *machinev1.Machine, kind machines.OperationKind, result machines.OperationResult,
) {
	r.counter(operationsEnded, machine.Namespace, machines.SetName(machine), string(kind), string(result)).Inc()
	if kind == machines.Repair {
		r.repairEnded(setOf(machine), result)
	}
}

// WatchServerOperations reports the operations that are under way or held up.
func (r *Recorder) WatchServerOperations() {
	r.addGauges(func(s *scrape) {
		for i := range s.machines {
			machine, set := &s.machines[i], setOf(&s.machines[i])
			if machines.Deleting(machine) {
				continue
			}
			if operation := machines.OperationOf(machine); operation != nil {
				labels := []string{set.namespace, set.name, string(operation.Kind), string(operation.Step())}
				s.add(operationsInProgress, 1, labels...)
				s.earliest(operationStepTimestamp, operation.StepSince, labels...)
			}
			condition := conditions.Get(machine, machines.ServerOperation)
			if condition != nil && condition.Severity == machinev1.ConditionSeverityWarning {
				s.add(operationsBlocked, 1, set.namespace, set.name, condition.Reason)
			}
		}
	})
}
