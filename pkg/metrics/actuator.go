package metrics

import (
	"cmp"
	"context"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	upstream "github.com/openshift/machine-api-operator/pkg/controller/machine"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

var operationFamily = Family{Gate: "OperationMetrics", Summary: "The calls that upstream's machine controller makes to the actuator."}

var (
	operations = define(Definition{
		Name: "operations_total", Type: Counter, Family: operationFamily, Stability: Stable, Labels: []string{"verb", "outcome"},
		Help: "Calls of the actuator (exists, create, update, delete). The outcome is ok or an error class.",
		zero: combinations([]string{"exists", "create", "update", "delete"}, slices.Concat([]string{"ok"}, texts(fault.Classes()...))),
	})
	operationDuration = define(Definition{
		Name: "operation_duration_seconds", Type: Histogram, Family: operationFamily, Stability: Beta, Labels: []string{"verb", "result"},
		Help:    "Duration of the calls of the actuator. The result is ok, error, or waiting for a routine pause.",
		Buckets: []float64{0.01, 0.1, 0.5, 2, 10, 30, 120},
		zero:    combinations([]string{"exists", "create", "update", "delete"}, []string{"ok", "waiting", "error"}),
	})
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
	wasBlocked, began := machines.Blocked(machine), time.Now()
	err := call()
	class := fault.ClassOf(err)
	m.recorder.counter(operations, verb, cmp.Or(string(class), "ok")).Inc()
	m.recorder.histogram(operationDuration, verb, resultOf(class)).Observe(time.Since(began).Seconds())
	if err == nil || direction == "" || class.Routine() {
		return err
	}
	// A failure that is only sat out is no new try, unless this Machine meets it for the first time.
	if !fault.Of(err).Repeated || wasBlocked == nil || wasBlocked.Class != class {
		m.recorder.counter(scaleFailures, machine.Namespace, machines.SetName(machine), direction, string(class)).Inc()
	}
	return err
}

func resultOf(class fault.Class) string {
	switch {
	case class == "":
		return "ok"
	case class.Routine():
		return "waiting"
	default:
		return "error"
	}
}
