package provider

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/clusterid"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/placement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/tracing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/upstream"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/version"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/actuator"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/strays"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

// spareWorkers serve updates and deletions while the most creates are in flight.
const spareWorkers = 20

// Surroundings are what the provider gets from its manager, or from a test that drives it step by step.
type Surroundings struct {
	// Client may read from a cache. Live must ask the API server.
	Client   client.Client
	Live     client.Reader
	Events   record.EventRecorder
	Registry prometheus.Registerer
	Clock    clock.Clock
	Renderer *userdata.Renderer
	// Wake replaces the machine controller's own queue, if it is set.
	Wake upstream.Wake
	// ListSpacing overrides the pause between lists that callers ask for.
	ListSpacing time.Duration
}

// Parts are the provider's pieces, connected and not yet running.
type Parts struct {
	Options Options
	Surroundings

	Secrets  *secrets.Store
	Projects *projects.Registry
	Guard    *controlplane.Guard
	Switches *safety.Switches
	Metrics  *metrics.Recorder
	Actuator *actuator.Actuator
	Orphans  *strays.Controller
	// MachineController is upstream's machine and drain controllers, around the actuator.
	MachineController *upstream.Controller

	clusterIDs *clusterid.Resolver
	durations  timing.Durations
	writes     *upstream.TrackingClient
}

// Assemble connects the parts.
func Assemble(options Options, s Surroundings) *Parts {
	p := &Parts{Options: options, Surroundings: s}
	p.durations = options.durations()
	var waker upstream.Waker
	if s.Wake == nil {
		s.Wake = waker.Wake
	}
	p.writes = upstream.TrackWrites(s.Client, options.DryRun, s.Wake)
	p.Metrics = metrics.NewRecorder(s.Registry, options.Telemetry.Gates)
	p.Secrets = secrets.NewStore(s.Client, s.Live)
	p.Guard = controlplane.NewGuard(s.Client, s.Live)
	p.Switches = safety.New(s.Client, s.Live, s.Clock)
	p.Projects = projects.NewRegistry(p.Secrets, options.CloudToken, p.cloudOptions())
	groups := placement.New()
	p.Actuator = actuator.New(actuator.Options{
		Limits: options.Limits, Client: p.writes, Live: s.Live, Recorder: s.Events, Clock: s.Clock, Wake: s.Wake,
		Secrets: p.Secrets, Projects: p.Projects, Guard: p.Guard, Switches: p.Switches, Placement: groups,
		Renderer: s.Renderer, Observer: p.Metrics, BeforeDelete: p.deleteSteps(), DryRun: options.DryRun,
	})
	p.clusterIDs = clusterid.NewResolver(s.Client, s.Live, s.Clock)
	p.Orphans = strays.NewController(strays.Options{
		ClusterIDs: p.clusterIDs,
		Reader:     s.Client, Projects: p.Projects, Placement: groups, Clock: s.Clock, Events: s.Events,
		Interval: p.durations.Sweep, PoolScan: p.durations.PoolScan, RetryInterval: p.durations.LongestRetry,
	})
	p.MachineController = upstream.NewController(upstream.Options{
		Client:   upstream.NewClient(p.writes, p.Actuator),
		Actuator: p.Actuator.ForUpstream(tracing.Actuator(p.Metrics.Measure(p.Actuator))),
		Waker:    &waker, Durations: p.durations, DrainWorkers: options.MaxConcurrentDrains,
		Workers:          options.MaxConcurrentCreates + spareWorkers,
		ReconcileTimeout: options.CreateTimeout + 2*time.Minute + options.WriteTimeout + 3*options.ReadTimeout,
	})
	return p
}

func (p *Parts) cloudOptions() cloud.Options {
	return cloud.Options{
		URL: p.Options.CloudURL, UserAgent: "machine-api-provider-cloudscale/" + version.String(), Clock: p.Clock,
		CreateTimeout: p.Options.CreateTimeout, InventoryInterval: p.Options.InventoryInterval, ListSpacing: p.ListSpacing,
		RetryInterval: p.Options.RetryInterval, CallsPerSecond: p.Options.CallsPerSecond,
		CallTimeout:    p.Options.ReadTimeout,
		WriteTimeout:   cmp.Or(p.Options.WriteTimeout, min(2*time.Minute, p.Options.CreateTimeout)),
		Watches:        func(server *cloud.Server) bool { return p.Actuator.Watches(server) },
		AllowWrite:     p.allowCloudWrite,
		Observe:        p.Metrics.CloudRequest,
		Trace:          tracing.CloudCall,
		ServersChanged: func(servers []*cloud.Server) { p.Actuator.ServersChanged(servers) },
		HealthChanged:  func() { p.Actuator.WakeAll() },
	}
}

// allowCloudWrite sits in the cloud client, so that no controller can forget the freeze or the dry run.
func (p *Parts) allowCloudWrite(ctx context.Context, write cloud.Write) error {
	if p.Options.DryRun {
		log.FromContext(ctx).Info("Dry run: would write to the cloud", "route", write.Route, "change", write.Summary)
		return fault.New(fault.DryRun, "dry run: would %s", write.Summary)
	}
	return p.Switches.Frozen(ctx)
}
