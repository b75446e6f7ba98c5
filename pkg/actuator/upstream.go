package actuator

import (
	"cmp"
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	upstream "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// ForUpstream turns the classified errors of inner, which is this actuator or wraps it, into the ones
// that upstream's controller acts on. This is the one place that chooses between giving up and waiting.
func (a *Actuator) ForUpstream(inner upstream.Actuator) upstream.Actuator {
	return adapter{inner: inner, actuator: a}
}

type adapter struct {
	inner    upstream.Actuator
	actuator *Actuator
}

// pause is an upper bound. Whatever clears a fault usually wakes the Machine sooner.
func (u adapter) pause(err error) time.Duration {
	failure, longest := fault.Of(err), u.actuator.options.RetryInterval
	if fault.Is(err, fault.Conflict, fault.Kubernetes, fault.CloudUnavailable, fault.Throttled) {
		longest = min(longest, 5*u.actuator.tick())
	}
	return cmp.Or(failure.RetryAfter, longest)
}

func (u adapter) requeue(err error) error {
	if err == nil {
		return nil
	}
	return &upstream.RequeueAfterError{RequeueAfter: u.pause(err)}
}

func (u adapter) Exists(ctx context.Context, machine *machinev1.Machine) (bool, error) {
	return u.inner.Exists(ctx, machine)
}

func (u adapter) Create(ctx context.Context, machine *machinev1.Machine) error {
	err := u.inner.Create(ctx, machine)
	if fault.ClassOf(err).Terminal() {
		return upstream.InvalidMachineConfiguration("%v", err)
	}
	return u.requeue(err)
}

// Update hides a fault that comes after the server was mirrored: upstream would keep the phase from
// advancing, for a tag.
func (u adapter) Update(ctx context.Context, machine *machinev1.Machine) error {
	err := u.inner.Update(ctx, machine)
	if err != nil {
		u.actuator.options.Wake(client.ObjectKeyFromObject(machine), u.pause(err))
	}
	if fault.Is(err, fault.Conflict, fault.Kubernetes) {
		return err
	}
	return nil
}

func (u adapter) Delete(ctx context.Context, machine *machinev1.Machine) error {
	return u.requeue(u.inner.Delete(ctx, machine))
}
