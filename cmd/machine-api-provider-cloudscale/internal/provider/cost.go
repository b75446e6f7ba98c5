package provider

import (
	"cmp"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/cloudresources"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/cost"
)

// addCost has the leader read prices and quota, and list the cloud's other resources for the metrics.
func (p *Parts) addCost(mgr manager.Manager) (err error) {
	settings := cost.NewLoader(cost.Options{
		Cache: p.Client, Live: p.Live, Namespace: cmp.Or(p.Options.Namespace, p.Options.LeaseNamespace),
		Projects: p.Projects, Events: p.Events, Clock: p.Clock, Interval: p.durations.CostSettings,
	})
	resources := cloudresources.NewPoller(p.Projects, p.Clock, p.durations)
	p.Metrics.WatchCost(settings.Settings, p.Projects.Entries, resources.Of, p.Orphans.IdleServers)
	if p.Metrics.WatchCloudResources(p.Projects.Entries, resources.Of) {
		err = mgr.Add(resources)
	}
	return errors.Join(err, mgr.Add(settings))
}
