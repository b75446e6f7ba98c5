package provider

import (
	"fmt"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/exporters"
)

func (p *Parts) addExporters(mgr manager.Manager) error {
	// Each read of an Endpoints would otherwise log that the kind is deprecated.
	config := rest.CopyConfig(mgr.GetConfig())
	config.WarningHandlerWithContext = rest.NoWarnings{}
	uncached, err := client.New(config, client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return fmt.Errorf("making the exporters' client: %w", err)
	}
	controller, err := exporters.Add(mgr, exporters.Options{
		Cache: p.Client, Client: uncached, Events: p.Events, Interval: p.setInterval(), DryRun: p.Options.DryRun,
	})
	if err != nil {
		return err
	}
	p.Metrics.WatchHostExporters(controller.Sets)
	return nil
}
