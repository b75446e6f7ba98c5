package provider

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/drift"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/rollout"
)

// setInterval paces the controllers that work set by set. They make no cloud call, so a slow inventory need not slow them.
func (p *Parts) setInterval() time.Duration { return min(p.Options.InventoryInterval, 30*time.Second) }

func (p *Parts) addRollouts(mgr manager.Manager) error {
	writer := p.Machines
	if p.Options.DryRun {
		writer = p.Client // The machine controller must go on from its own pretended writes, not from these.
	}
	drifts, err := drift.Add(mgr, drift.Options{
		Client: writer, Events: p.Events, Projects: p.Projects, Guard: p.Guard, Interval: p.setInterval(),
	})
	if err != nil {
		return err
	}
	rollouts, err := rollout.Add(mgr, rollout.Options{
		Client: writer, Live: p.Live, Events: p.Events, Clock: p.Clock, Projects: p.Projects, Guard: p.Guard, Switches: p.Switches,
		Metrics: p.Metrics, Interval: p.setInterval(), DryRun: p.Options.DryRun,
	})
	if err != nil {
		return err
	}
	p.Metrics.WatchDrift(drifts.Sets)
	p.Metrics.WatchRollouts(rollouts.Sets)
	return nil
}
