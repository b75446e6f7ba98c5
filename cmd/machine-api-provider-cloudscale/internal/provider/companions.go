package provider

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/companions"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// companionsLeaseName is that of APPUiO's provider, so that old and new pods take turns.
const companionsLeaseName = "458f6dca.appuio.io"

// RunCompanions keeps the companion controllers' Deployment, until the context ends or the Lease is lost.
func RunCompanions(ctx context.Context, config *rest.Config, o Options) error {
	mgr, err := newManager(config, o, manager.Options{
		Cache: cacheByName(o.Namespace, map[client.Object]string{
			&corev1.ConfigMap{}: companions.ImagesName, &appsv1.Deployment{}: companions.DeploymentName,
		}),
		LeaderElectionID: companionsLeaseName,
	})
	if err != nil {
		return err
	}
	// A watch can select one name only, so the second Deployment takes a second cache.
	stock, err := cluster.New(mgr.GetConfig(), func(options *cluster.Options) {
		options.HTTPClient = mgr.GetHTTPClient()
		options.Cache = cacheByName(o.Namespace, map[client.Object]string{&appsv1.Deployment{}: companions.StockDeploymentName})
	})
	if err != nil {
		return fmt.Errorf("setting up: %w", err)
	}
	c := companions.NewController(companions.Options{
		Namespace: o.Namespace, Client: mgr.GetClient(), Stock: stock.GetCache(),
		Events: mgr.GetEventRecorderFor(eventSource), RetryInterval: o.RetryInterval,
	})
	if err := errors.Join(
		mgr.Add(stock),
		c.AddTo(mgr),
		runtimemetrics.Registry.Register(metrics.NewCompanions(o.Telemetry.Gates, o.Namespace, c.Health)),
	); err != nil {
		return fmt.Errorf("setting up: %w", err)
	}
	return mgr.Start(ctx)
}

// cacheByName holds one object of each kind, which lets RBAC name it too.
func cacheByName(namespace string, names map[client.Object]string) cache.Options {
	options := cache.Options{
		DefaultNamespaces: map[string]cache.Config{namespace: {}},
		DefaultTransform:  cache.TransformStripManagedFields(),
		ByObject:          map[client.Object]cache.ByObject{},
	}
	for kind, name := range names {
		options.ByObject[kind] = cache.ByObject{Field: fields.OneTermEqualSelector("metadata.name", name)}
	}
	return options
}
