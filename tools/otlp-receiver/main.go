// Command otlp-receiver runs the OpenTelemetry collector's OTLP receiver for tests, without the rest of a collector,
// which takes minutes to build.
//
// Its argument is the receiver's configuration as JSON. It prints one JSON object a line: each batch of spans with
// the request's headers, and the receiver's log, which names the addresses. It ends when its input closes.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	tracenoop "go.opentelemetry.io/otel/trace/noop"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

var output = zapcore.Lock(os.Stdout)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "otlp-receiver:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if len(os.Args) != 2 {
		return errors.New("usage: otlp-receiver CONFIGURATION")
	}
	var settings map[string]any
	if err := json.Unmarshal([]byte(os.Args[1]), &settings); err != nil {
		return err
	}
	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	if err := confmap.NewFromStringMap(settings).Unmarshal(config); err != nil {
		return err
	}
	printer, err := consumer.NewTraces(printBatch)
	if err != nil {
		return err
	}
	log := zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig()), output, zap.InfoLevel))
	traces, err := factory.CreateTraces(ctx, receiver.Settings{
		ID: component.NewID(factory.Type()),
		TelemetrySettings: component.TelemetrySettings{
			Logger: log, MeterProvider: metricnoop.NewMeterProvider(), TracerProvider: tracenoop.NewTracerProvider(),
		},
	}, config, printer)
	if err != nil {
		return err
	}
	if err := traces.Start(ctx, host{}); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func printBatch(ctx context.Context, traces ptrace.Traces) error {
	encoded, err := new(ptrace.JSONMarshaler).MarshalTraces(traces)
	if err != nil {
		return err
	}
	metadata, headers := client.FromContext(ctx).Metadata, map[string][]string{}
	for name := range metadata.Keys() {
		headers[name] = metadata.Get(name)
	}
	return json.NewEncoder(output).Encode(struct {
		Headers map[string][]string `json:"headers"`
		Traces  json.RawMessage     `json:"traces"`
	}{headers, encoded})
}

// host is a collector without extensions.
type host struct{}

func (host) GetExtensions() map[component.ID]component.Component { return nil }
