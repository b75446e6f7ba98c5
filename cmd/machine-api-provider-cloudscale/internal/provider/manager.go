package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/dryrun"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

const (
	// shutdownGrace lets creates in flight record their result within the pod's 30 seconds.
	shutdownGrace = 27 * time.Second

	eventSource = "machine-api-provider-cloudscale"
)

// newManager returns a manager with what every target has: probes, metrics, the dry run and its Lease.
func newManager(config *rest.Config, o Options, options manager.Options) (manager.Manager, error) {
	if o.DryRun {
		// Upstream's drain builds its own client from this config, so the transport is the one safe place.
		config = rest.CopyConfig(config)
		config.Wrap(dryrun.Transport(log.Log))
	}
	options.HealthProbeBindAddress, options.PprofBindAddress = o.ProbeAddress, o.ProfileAddress
	options.LeaderElection, options.LeaderElectionNamespace = o.LeaderElect && !o.DryRun, o.LeaseNamespace
	durations := o.durations()
	options.LeaseDuration, options.RenewDeadline = &durations.Lease, &durations.LeaseRenewal
	options.LeaderElectionReleaseOnCancel = true
	options.GracefulShutdownTimeout = new(shutdownGrace)
	options.Metrics.BindAddress = "0" // serveMetrics takes its place.
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, fmt.Errorf("setting up: %w", err)
	}
	// Existing Deployments use /readyz for liveness, so neither may depend on the cloud or the Lease.
	return mgr, errors.Join(o.Telemetry.serveMetrics(mgr), mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping))
}

// Run runs the machine controller and all that goes with it, until the context ends or the Lease is lost.
func Run(ctx context.Context, config *rest.Config, o Options) error {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), machinev1.Install(scheme)); err != nil {
		return err
	}
	lease, err := newProviderLease(config, o)
	if err != nil {
		return fmt.Errorf("setting up: %w", err)
	}
	base, flushSpans := startTracing(o.DryRun)
	mgr, err := newManager(config, o, manager.Options{
		Scheme: scheme, Cache: cacheOptions(o.Namespace),
		LeaderElectionID: leaseName, LeaderElectionResourceLockInterface: lease,
		BaseContext: func() context.Context { return base },
	})
	if err != nil {
		return err
	}
	lease.mgr = mgr
	renderer := userdata.NewRenderer()
	defer renderer.Close()
	p := Assemble(o, Surroundings{
		Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Events: mgr.GetEventRecorderFor(eventSource),
		Registry: runtimemetrics.Registry, Clock: clock.RealClock{}, Renderer: renderer,
	})
	if err := errors.Join(
		p.addControllers(mgr),
		p.watchMachines(mgr),
		p.watchSwitches(mgr),
		p.addTelemetry(mgr),
		p.traceTimelines(mgr),
		p.addAdmission(mgr),
		p.addCost(mgr),
		mgr.Add(p.Projects),
	); err != nil {
		return fmt.Errorf("setting up: %w", err)
	}
	if err := mgr.Start(ctx); err != nil {
		return err // A process that has lost its Lease must not linger for a collector.
	}
	flushSpans()
	return nil
}
