package tracing

import (
	"context"
	"net/http"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// CloudCall records a request that has just ended, if it was made for a Machine.
func CloudCall(ctx context.Context, request cloud.Request) {
	current, traced := ctx.Value(workKey{}).(*work)
	if !traced {
		return
	}
	method, path, _ := strings.Cut(request.Route, " ")
	if current.atRest && method == http.MethodGet {
		return
	}
	current.calledCloud.Store(true)
	end := time.Now()
	_, span := tracerOf(ctx).Start(ctx, request.Route, trace.WithSpanKind(trace.SpanKindClient),
		trace.WithTimestamp(end.Add(-request.Duration)), trace.WithAttributes(current.identity...))
	span.SetAttributes(attribute.String("http.request.method", method), attribute.String("url.template", path))
	if request.Status != 0 {
		span.SetAttributes(attribute.Int("http.response.status_code", request.Status))
	}
	if request.Delayed > 0 {
		span.SetAttributes(attribute.Float64("rate_limit.wait_seconds", request.Delayed.Seconds()))
	}
	// A 404 to a read or a delete is how the cloud confirms that something is gone.
	gone := request.Outcome == cloud.OutcomeNotFound && (method == http.MethodGet || method == http.MethodDelete)
	if request.Outcome != cloud.OutcomeOK && !gone {
		fail(span, string(request.Outcome))
	}
	span.End(trace.WithTimestamp(end))
}

func fail(span trace.Span, cause string) {
	span.SetAttributes(attribute.String("error.type", cause))
	span.SetStatus(codes.Error, cause)
}

// Actuator wraps an actuator whose errors are classified, so that each call runs ForMachine and each try is a span.
func Actuator(inner machinecontroller.Actuator) machinecontroller.Actuator { return actuator{inner} }

type actuator struct{ inner machinecontroller.Actuator }

func (a actuator) Exists(ctx context.Context, machine *machinev1.Machine) (exists bool, err error) {
	err = try(ctx, "Exists", machine, func(ctx context.Context, machine *machinev1.Machine) (err error) {
		exists, err = a.inner.Exists(ctx, machine)
		return err
	})
	return exists, err
}

func (a actuator) Create(ctx context.Context, machine *machinev1.Machine) error {
	return try(ctx, "Create", machine, a.inner.Create)
}

func (a actuator) Update(ctx context.Context, machine *machinev1.Machine) error {
	return try(ctx, "Update", machine, a.inner.Update)
}

func (a actuator) Delete(ctx context.Context, machine *machinev1.Machine) error {
	return try(ctx, "Delete", machine, a.inner.Delete)
}

// try sends a span only for a call that reached the cloud or met a new fault. Most calls only poll a cache.
func try(
	ctx context.Context, verb string, machine *machinev1.Machine, call func(context.Context, *machinev1.Machine) error,
) error {
	ctx = ForMachine(ctx, machine)
	current, traced := ctx.Value(workKey{}).(*work)
	if !traced {
		return call(ctx, machine)
	}
	wasBlocked := machines.Blocked(machine)
	ctx, span := tracerOf(ctx).Start(ctx, "actuator."+verb, trace.WithAttributes(current.identity...))
	err := call(ctx, machine)

	class := fault.ClassOf(err)
	failed := err != nil && !class.Routine()
	newFault := failed && (wasBlocked == nil || wasBlocked.Class != class)
	if !newFault && !current.calledCloud.Load() {
		return err // A span that is not ended is not sent.
	}
	if failed {
		fail(span, string(class))
	}
	if err != nil && fault.Of(err).RetryAfter > 0 {
		span.SetAttributes(attribute.Float64("retry.after_seconds", fault.Of(err).RetryAfter.Seconds()))
	}
	span.End()
	return err
}
