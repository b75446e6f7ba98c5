package status

import (
	"context"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// MachineWriter writes one type of condition on Machines.
type MachineWriter = Writer[*machinev1.Machine]

// OnMachines returns the writer of a type.
func OnMachines(writer client.StatusClient, kind machinev1.ConditionType) *MachineWriter {
	return newWriter(machineStore{writer}, kind)
}

type machineStore struct{ client client.StatusClient }

func (machineStore) get(machine *machinev1.Machine, kind machinev1.ConditionType) (*machinev1.Condition, bool) {
	return Conditions(machine.Status.Conditions).Get(kind).DeepCopy(), true
}

func (machineStore) open(_ context.Context, cached *machinev1.Machine) (*machinev1.Machine, error) {
	return cached.DeepCopy(), nil
}

func (s machineStore) put(
	ctx context.Context, machine *machinev1.Machine, kind machinev1.ConditionType, wanted *machinev1.Condition,
) error {
	read := machine.DeepCopy()
	machine.Status.Conditions = Conditions(machine.Status.Conditions).with(kind, wanted)
	return Save(ctx, s.client, read, machine)
}
