package provider

import (
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/actuator"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/pools"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/storage"
)

func (p *Parts) poolOptions() pools.Options {
	options := pools.Options{
		Client: p.Machines, Live: p.Live, Events: p.Events, Clock: p.Clock,
		Projects: p.Projects, Guard: p.Guard, Switches: p.Switches, Observer: p.Metrics,
		CheckInterval: p.Options.InventoryInterval, RetryInterval: p.Options.RetryInterval, SettleWindow: p.Options.SettleWindow,
	}
	if p.Options.DryRun {
		// What is withheld stays due, and would be logged at each check. Nor may it mix with what the
		// machine controller pretends to have written.
		options.Client, options.CheckInterval = p.Client, resyncPeriod
	}
	return options
}

func (p *Parts) addPools(mgr manager.Manager) error {
	p.Strays.Events = p.Events
	p.Metrics.WatchPools()
	return pools.New(p.poolOptions()).AddTo(mgr)
}

// deleteSteps stop the traffic before they wait for anything, and warn while there is time to act.
func (p *Parts) deleteSteps() []actuator.DeleteStep {
	deletion := pools.NewDeletion(p.poolOptions())
	volumes := storage.NewWaiter(storage.Options{
		Nodes: p.Client, Events: p.Events, Clock: p.Clock, Observer: p.Metrics, PollInterval: p.Options.RetryInterval / 6,
	})
	return []actuator.DeleteStep{deletion.RemoveMembers, deletion.WarnOfFloatingIPs, volumes.AwaitDetach}
}
