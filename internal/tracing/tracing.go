// Package tracing keeps one trace for each Machine, and names the Machine and its trace in the log.
//
// Tracing is on where the context comes from NewContext. A span holds names, IDs and classes, and never the text of
// an error, a request or an answer. So no secret can reach the collector.
package tracing

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/go-logr/logr"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

type (
	tracerKey struct{}
	workKey   struct{}
)

// NewContext turns tracing on. The tracer must take its IDs from IDGenerator.
func NewContext(ctx context.Context, tracer trace.Tracer) context.Context {
	return context.WithValue(ctx, tracerKey{}, tracer)
}

// Enabled reports whether tracing is on.
func Enabled(ctx context.Context) bool { return tracerOf(ctx) != nil }

// tracerOf returns nil if tracing is off.
func tracerOf(ctx context.Context) trace.Tracer {
	tracer, _ := ctx.Value(tracerKey{}).(trace.Tracer)
	return tracer
}

// work is one reconcile of one Machine.
type work struct {
	identity []attribute.KeyValue
	// atRest is set between provisioning and deletion, when reads would fill the trace for months.
	atRest bool
	// calledCloud is set once a cloud call has a span.
	calledCloud atomic.Bool
}

// ForMachine returns a context whose log lines and cloud calls belong to the Machine.
func ForMachine(ctx context.Context, machine *machinev1.Machine) context.Context {
	ctx = log.IntoContext(ctx, Logger(ctx, machine))
	if !Enabled(ctx) {
		return ctx
	}
	phase := currentPhase(machine)
	ctx = context.WithValue(ctx, workKey{}, &work{identity: identityOf(machine), atRest: phase == ""})
	return under(ctx, machine.UID, phase)
}

// Logger returns the context's logger with the keys that name the Machine and its trace.
func Logger(ctx context.Context, machine *machinev1.Machine) logr.Logger {
	keys := []any{"namespace", machine.Namespace, "machine", machine.Name}
	if set := machines.SetName(machine); set != "" {
		keys = append(keys, "machineset", set)
	}
	if Enabled(ctx) {
		keys = append(keys, "trace_id", traceID(machine.UID).String())
	}
	return log.FromContext(ctx, keys...)
}

func identityOf(machine *machinev1.Machine) []attribute.KeyValue {
	return present(
		attribute.String("k8s.namespace.name", machine.Namespace),
		attribute.String("machine.name", machine.Name),
		attribute.String("machineset.name", machines.SetName(machine)),
	)
}

// present drops the attributes without a value.
func present(attributes ...attribute.KeyValue) []attribute.KeyValue {
	return slices.DeleteFunc(attributes, func(a attribute.KeyValue) bool { return a.Value.Emit() == "" })
}
