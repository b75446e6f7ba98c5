package provider

import (
	"context"
	"errors"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/informer"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
)

// watchMachines tells the actuator and the metrics of Machines and Secrets as they come and go.
func (p *Parts) watchMachines(mgr manager.Manager) error {
	machineChanged := func(_, machine *machinev1.Machine) { p.Actuator.Notice(machine) }
	secretGone := func(secret *metav1.PartialObjectMetadata) {
		p.Actuator.SecretChanged(client.ObjectKeyFromObject(secret))
	}
	secretChanged := func(_, secret *metav1.PartialObjectMetadata) { secretGone(secret) }
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		err := errors.Join(
			informer.Watch(ctx, mgr.GetCache(), &machinev1.Machine{}, machineChanged, p.MachineGone),
			informer.Watch(ctx, mgr.GetCache(), secrets.Metadata(), secretChanged, secretGone),
		)
		if ctx.Err() != nil {
			return nil
		}
		return err
	}))
}

// MachineGone is told of each Machine that no longer exists.
func (p *Parts) MachineGone(machine *machinev1.Machine) {
	p.Actuator.Forget(machine)
	p.Metrics.MachineGone(machine)
}
