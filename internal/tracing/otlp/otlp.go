// Package otlp sends spans to an OpenTelemetry collector, as the standard variables ask.
//
// The queue, the batches and the encoding are those of OpenTelemetry's SDK. The transport is net/http for both
// protocols: the SDK's own clients link grpc-go, whose code would take megabytes of memory with tracing off too.
package otlp

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/tracing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/version"
)

const (
	serviceName = "machine-api-provider-cloudscale"

	// queueSize spans wait at most. Further ones are dropped, so that no caller ever waits for the collector.
	queueSize  = 2048
	batchSize  = 256
	batchDelay = time.Second
	// batchTimeout bounds all tries of one batch.
	batchTimeout = 30 * time.Second
	// flushTimeout fits between the manager's shutdown and the end of the pod's grace period.
	flushTimeout = 2 * time.Second
)

// Start returns a context with tracing on if the variables name a collector, and otherwise the one given. It makes
// no connection yet. stop sends what is queued, for flushTimeout at most; it is never nil.
func Start(ctx context.Context, log logr.Logger, env Environment) (_ context.Context, stop func(), _ error) {
	off := func() {}
	if !env.wantsTraces() {
		return ctx, off, nil
	}
	settings, err := env.settings()
	if err != nil {
		return ctx, off, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", serviceName), attribute.String("service.version", version.String()),
	), resource.WithFromEnv())
	if err != nil {
		return ctx, off, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	client := newClient(settings, log)
	exporter, err := otlptrace.New(ctx, client)
	if err != nil {
		return ctx, off, err
	}
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithResource(service), sdktrace.WithIDGenerator(tracing.IDGenerator{}),
		sdktrace.WithSampler(sdktrace.AlwaysSample()),
		sdktrace.WithBatcher(exporter,
			sdktrace.WithMaxQueueSize(queueSize), sdktrace.WithMaxExportBatchSize(batchSize),
			sdktrace.WithBatchTimeout(batchDelay), sdktrace.WithExportTimeout(batchTimeout)),
	)
	log.Info("Sending traces", "collector", settings.url.Host, "grpc", settings.grpc)
	return tracing.NewContext(ctx, provider.Tracer(serviceName)), func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if provider.Shutdown(ctx) != nil {
			log.Info("Exiting without the last spans, as the collector does not take them")
		}
		client.abort()
	}, nil
}
