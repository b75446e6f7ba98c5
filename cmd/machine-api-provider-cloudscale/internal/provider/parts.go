package provider

import (
	"context"
	"time"

	upstream "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/placement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/version"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/actuator"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/strays"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

// Surroundings are what the provider gets from its manager, or from a test that drives it step by step.
type Surroundings struct {
	// Client may read from a cache. Live must ask the API server.
	Client   client.Client
	Live     client.Reader
	Events   record.EventRecorder
	Registry prometheus.Registerer
	Clock    clock.Clock
	Renderer *userdata.Renderer
	// Wake has the machine controller look at a Machine after the delay at the latest.
	Wake func(machine types.NamespacedName, after time.Duration)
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
	Strays   *strays.Sweeper
	// Machines writes Machines so that the machine controller does not act on an older copy.
	Machines client.Client

	// UpstreamClient and UpstreamActuator are what upstream's machine and drain controllers are given.
	UpstreamClient   client.Client
	UpstreamActuator upstream.Actuator

	writes *ownWrites
}

// Assemble connects the parts.
func Assemble(options Options, s Surroundings) *Parts {
	p := &Parts{Options: options, Surroundings: s}
	p.writes = newOwnWrites(s.Client, options.DryRun, s.Wake)
	p.Machines = p.writes
	p.Metrics = p.newRecorder()
	p.Secrets = secrets.NewStore(s.Client, s.Live)
	p.Guard = controlplane.NewGuard(s.Client, s.Live)
	p.Switches = safety.New(s.Client, s.Live, s.Clock)
	p.Projects = projects.NewRegistry(p.Secrets, options.CloudToken, p.cloudOptions())
	groups := placement.New()
	p.Actuator = actuator.New(actuator.Options{
		Limits: options.Limits, Client: p.writes, Live: s.Live, Recorder: s.Events, Clock: s.Clock, Wake: s.Wake,
		Secrets: p.Secrets, Projects: p.Projects, Guard: p.Guard, Switches: p.Switches, Placement: groups,
		Renderer: s.Renderer, Observer: p.Metrics, BeforeDelete: p.deleteSteps(),
	})
	p.Strays = &strays.Sweeper{
		Reader: s.Client, Projects: p.Projects, Placement: groups, Clock: s.Clock,
		Interval: options.InventoryInterval / 2, RetryInterval: options.RetryInterval,
	}
	p.UpstreamClient = &upstreamClient{ownWrites: p.writes, actuator: p.Actuator}
	p.UpstreamActuator = p.Actuator.ForUpstream(p.Metrics.Measure(p.Actuator))
	return p
}

func (p *Parts) cloudOptions() cloud.Options {
	return cloud.Options{
		URL: p.Options.CloudURL, UserAgent: "machine-api-provider-cloudscale/" + version.String(), Clock: p.Clock,
		CreateTimeout: p.Options.CreateTimeout, InventoryInterval: p.Options.InventoryInterval, ListSpacing: p.ListSpacing,
		RetryInterval: p.Options.RetryInterval, CallsPerSecond: p.Options.CallsPerSecond,
		Watches:        func(server *cloud.Server) bool { return server.Tags[machines.NameTag] != "" },
		AllowWrite:     p.allowCloudWrite,
		Observe:        p.Metrics.CloudRequest,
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
