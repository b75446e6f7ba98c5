package provider

import (
	"errors"
	"fmt"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controller/blocked"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controller/operations"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controller/templatesync"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/actuator"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/capacity"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/drift"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/exporters"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/pools"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/preflight"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/rollout"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/storage"
)

// addable is the shape of every controller: NewController(Options) returns one.
type addable interface{ AddTo(manager.Manager) error }

func (p *Parts) addControllers(mgr manager.Manager) error {
	hostExporters, err := p.newExporters(mgr)
	if err != nil {
		return err
	}
	preflights := preflight.NewController(preflight.Options{
		Reader: p.Client, Events: p.Events, Interval: p.durations.Recheck, ClusterIDs: p.clusterIDs,
		Checker: speccheck.SetChecker{Projects: p.Projects, Secrets: p.Secrets, Renderer: p.Renderer},
	})
	drifts := drift.NewController(drift.Options{
		Client: p.machineWriter(), Live: p.Live, Events: p.Events, Projects: p.Projects, Guard: p.Guard,
		Interval: p.durations.SetResync,
	})
	rollouts := rollout.NewController(rollout.Options{
		Client: p.machineWriter(), Live: p.Live, Events: p.Events, Clock: p.Clock, Projects: p.Projects, Guard: p.Guard,
		Switches: p.Switches, Metrics: p.Metrics, Interval: p.durations.SetResync, DryRun: p.Options.DryRun,
		Secrets: p.Secrets, Renderer: p.Renderer, RetryInterval: p.Options.RetryInterval,
	})
	serverOperations := operations.NewController(operations.Options{
		Client: p.machineWriter(), Live: p.Live, Events: p.Events, Clock: p.Clock, Projects: p.Projects, Guard: p.Guard,
		Switches: p.Switches, Metrics: p.Metrics, Durations: p.durations, DryRun: p.Options.DryRun,
	})
	templateSyncs := templatesync.NewController(templatesync.Options{
		Client: p.machineWriter(), Live: p.Live, Events: p.Events, Clock: p.Clock, Projects: p.Projects, Guard: p.Guard,
		Switches: p.Switches, Metrics: p.Metrics, Secrets: p.Secrets, Renderer: p.Renderer, Durations: p.durations,
		DryRun: p.Options.DryRun,
	})
	capacities := capacity.NewController(capacity.Options{
		Client: p.Client, Projects: p.Projects, Events: p.Events, RetryInterval: p.durations.LongestRetry,
	})
	p.Metrics.WatchPreflight(preflights.Results)
	p.Metrics.WatchPools()
	p.Metrics.WatchServerOperations()
	p.Metrics.WatchDrift(drifts.Sets)
	p.Metrics.WatchRollouts(rollouts.Sets)
	p.Metrics.WatchTemplateSync(templateSyncs.Sets)
	p.Metrics.WatchHostExporters(hostExporters.Sets)

	for _, c := range []addable{
		p.MachineController, p.Orphans, pools.NewController(p.poolOptions()),
		capacities, preflights, drifts, rollouts, serverOperations, templateSyncs, hostExporters,
		blocked.NewController(blocked.Options{
			Client: p.Client, Live: p.Live, Events: p.Events, Debounce: p.durations.DriftDebounce,
		}),
	} {
		err = errors.Join(err, c.AddTo(mgr))
	}
	return err
}

// machineWriter keeps the machine controller from acting on a copy that is older than another controller's
// write. In a dry run it must go on from its own pretended writes alone.
func (p *Parts) machineWriter() client.Client {
	if p.Options.DryRun {
		return p.Client
	}
	return p.writes
}

func (p *Parts) newExporters(mgr manager.Manager) (*exporters.Controller, error) {
	// Each read of an Endpoints would otherwise log that the kind is deprecated.
	config := rest.CopyConfig(mgr.GetConfig())
	config.WarningHandlerWithContext = rest.NoWarnings{}
	uncached, err := client.New(config, client.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
	})
	if err != nil {
		return nil, fmt.Errorf("making the exporters' client: %w", err)
	}
	return exporters.NewController(exporters.Options{
		Cache: p.Client, Client: uncached, Events: p.Events, Interval: p.durations.SetResync, DryRun: p.Options.DryRun,
	}), nil
}

func (p *Parts) poolOptions() pools.Options {
	options := pools.Options{
		Client: p.machineWriter(), Live: p.Live, Events: p.Events, Clock: p.Clock,
		Projects: p.Projects, Guard: p.Guard, Switches: p.Switches, Observer: p.Metrics,
		CheckInterval: p.durations.Recheck, RetryInterval: p.Options.RetryInterval,
		SettleWindow: p.Options.SettleWindow,
	}
	if p.Options.DryRun {
		options.CheckInterval = resyncPeriod // What is withheld stays due, and would be logged at each check.
	}
	return options
}

// deleteSteps stop the traffic before they wait for anything, and warn while there is time to act.
func (p *Parts) deleteSteps() []actuator.DeleteStep {
	deletion := pools.NewDeletion(p.poolOptions())
	volumes := storage.NewWaiter(storage.Options{
		Nodes: p.Client, Events: p.Events, Clock: p.Clock, Observer: p.Metrics, PollInterval: p.durations.VolumePoll,
	})
	return []actuator.DeleteStep{deletion.RemoveMembers, deletion.WarnOfFloatingIPs, volumes.AwaitDetach}
}
