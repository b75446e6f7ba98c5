package inspect

import (
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// operationPatience is how long one step of an operation may take before it counts as stuck.
const operationPatience = 30 * time.Minute

// Operation is work on the Machine's server.
type Operation struct {
	Kind  machines.OperationKind `json:"kind"`
	Step  machines.OperationStep `json:"step"`
	Since time.Time              `json:"since"`
}

func (f facts) describeOperations(described *Machine) {
	if operation := machines.OperationOf(f.machine); operation != nil {
		described.Operation = &Operation{Kind: operation.Kind, Step: operation.Step(), Since: operation.Since}
	}
	described.LastOperation = machines.HistoryOf(f.machine).Last
}

// diagnoseOperation explains a server or Node that is down on purpose, or a repair that is held up.
func (f facts) diagnoseOperation() *Diagnosis {
	operation, condition := machines.OperationOf(f.machine), conditions.Get(f.machine, machines.ServerOperation)
	held := condition != nil && condition.Severity == machinev1.ConditionSeverityWarning
	d := &Diagnosis{Step: ServerOperation, Stuck: held, Next: "Wait. The provider goes on by itself."}
	switch {
	case operation.Step() == machines.Stopped:
		d.Cause = "an operator stopped the server at " + operation.StepSince.Local().Format(time.DateTime)
		d.Next, d.Stuck = "It is not repaired. Start it when it is needed again.", false
		d.Commands = []string{f.oc("cloudscale", "start", f.machine.Name)}
		return d
	case held || condition != nil && (operation != nil || condition.Reason == machines.OperationWaiting):
		d.Cause = condition.Message
	case operation != nil:
		d.Cause = operation.Progress()
	default:
		return nil
	}
	if operation != nil {
		d.Stuck = d.Stuck || f.now.Sub(operation.StepSince) > operationPatience
	}
	switch {
	case held && condition.Reason == machines.BeyondRepair:
		d.Next = "Open the server's console in the cloudscale.ch control panel. " +
			"Then try a reboot, or delete the Machine."
		d.Commands = []string{f.oc("cloudscale", "reboot", "--no-drain", f.machine.Name), f.oc("delete", f.ref())}
	case d.Stuck:
		d.Next = "Remove that cause. The provider then goes on by itself."
		d.Commands = []string{f.oc("describe", f.ref())}
	}
	return d
}
