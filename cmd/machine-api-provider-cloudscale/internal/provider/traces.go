package provider

import (
	"context"
	"os"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/informer"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/tracing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/tracing/otlp"
)

// startTracing returns the context from which the manager's work derives. A setting that cannot work costs only
// the traces: a namespace may inject these variables into every pod, and Machines must not wait for their repair.
func startTracing(dryRun bool) (base context.Context, stop func()) {
	if dryRun {
		// It runs beside the real provider, and would write into the same traces.
		return context.Background(), func() {}
	}
	base, stop, err := otlp.Start(context.Background(), log.Log, os.Getenv)
	if err != nil {
		log.Log.Error(err, "Tracing is off")
	}
	return base, stop
}

// traceTimelines has the leader send the steps of each Machine as they end.
func (p *Parts) traceTimelines(mgr manager.Manager) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		if !tracing.Enabled(ctx) {
			return nil
		}
		seen := func(old, latest *machinev1.Machine) { tracing.MachineSeen(ctx, old, latest, p.Clock.Now()) }
		gone := func(machine *machinev1.Machine) { tracing.MachineGone(ctx, machine, p.Clock.Now()) }
		if err := informer.Watch(ctx, mgr.GetCache(), &machinev1.Machine{}, seen, gone); ctx.Err() == nil {
			return err
		}
		return nil
	}))
}
