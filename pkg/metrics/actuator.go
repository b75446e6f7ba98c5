package metrics

import (
	"cmp"
	"context"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	upstream "github.com/openshift/machine-api-operator/pkg/controller/machine"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// Measure wraps an actuator whose errors are classified, and counts every call.
func (r *Recorder) Measure(inner upstream.Actuator) upstream.Actuator {
	return measured{inner: inner, recorder: r}
}

type measured struct {
	inner    upstream.Actuator
	recorder *Recorder
}

func (m measured) Exists(ctx context.Context, machine *machinev1.Machine) (exists bool, err error) {
	err = m.measure("exists", "", machine, func() (err error) {
		exists, err = m.inner.Exists(ctx, machine)
		return err
	})
	return exists, err
}

func (m measured) Create(ctx context.Context, machine *machinev1.Machine) error {
	return m.measure("create", up, machine, func() error { return m.inner.Create(ctx, machine) })
}

func (m measured) Update(ctx context.Context, machine *machinev1.Machine) error {
	return m.measure("update", "", machine, func() error { return m.inner.Update(ctx, machine) })
}

func (m measured) Delete(ctx context.Context, machine *machinev1.Machine) error {
	return m.measure("delete", down, machine, func() error { return m.inner.Delete(ctx, machine) })
}

// measure counts a call. direction is empty for one that does not scale.
func (m measured) measure(verb, direction string, machine *machinev1.Machine, call func() error) error {
	wasBlocked := machines.Blocked(machine)
	err := call()
	class := fault.ClassOf(err)
	m.recorder.operations.WithLabelValues(verb, cmp.Or(string(class), "ok")).Inc()
	if err == nil || direction == "" || class.Routine() {
		return err
	}
	// A failure that is only sat out is no new try, unless this Machine meets it for the first time.
	if !fault.Of(err).Repeated || wasBlocked == nil || wasBlocked.Class != class {
		m.recorder.scaleFailures.WithLabelValues(machine.Namespace, machines.SetName(machine), direction, string(class)).Inc()
	}
	return err
}
