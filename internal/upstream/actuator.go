package upstream

import (
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/retry"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// Wake has the machine controller reconcile a Machine after the delay at the latest.
type Wake = func(machine types.NamespacedName, after time.Duration)

// Actuator turns the classified errors of inner into the ones that the machine controller acts on. This is
// the one place that chooses between giving up and waiting.
func Actuator(inner machinecontroller.Actuator, durations timing.Durations, wake Wake) machinecontroller.Actuator {
	return adapter{Actuator: inner, durations: durations, wake: wake}
}

type adapter struct {
	machinecontroller.Actuator
	durations timing.Durations
	wake      Wake
}

func (a adapter) requeue(err error) error {
	if err == nil {
		return nil
	}
	return &machinecontroller.RequeueAfterError{RequeueAfter: retry.After(err, a.durations)}
}

func (a adapter) Create(ctx context.Context, machine *machinev1.Machine) error {
	err := a.Actuator.Create(ctx, machine)
	if err != nil && fault.Of(err).Terminal() {
		return machinecontroller.InvalidMachineConfiguration("%v", err)
	}
	return a.requeue(err)
}

// Update hides every fault but a failed write to the Machine, so that a tag cannot hold the phase back.
func (a adapter) Update(ctx context.Context, machine *machinev1.Machine) error {
	err := a.Actuator.Update(ctx, machine)
	if err != nil {
		a.wake(client.ObjectKeyFromObject(machine), retry.After(err, a.durations))
	}
	if fault.Is(err, fault.Conflict, fault.Kubernetes) {
		return err
	}
	return nil
}

func (a adapter) Delete(ctx context.Context, machine *machinev1.Machine) error {
	return a.requeue(a.Actuator.Delete(ctx, machine))
}
