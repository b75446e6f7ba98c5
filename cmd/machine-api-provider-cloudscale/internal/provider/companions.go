package provider

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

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
		LeaderElectionID: companionsLeaseName, LeaderElectionReleaseOnCancel: true,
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
	keeper := &companions.Keeper{Namespace: o.Namespace, Client: mgr.GetClient(), Stock: stock.GetCache(), Events: mgr.GetEventRecorderFor(eventSource)}

	only := reconcile.Request{NamespacedName: client.ObjectKey{Namespace: o.Namespace, Name: companions.DeploymentName}}
	wake := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{only} })
	if err := errors.Join(
		mgr.Add(stock),
		runtimemetrics.Registry.Register(metrics.NewCompanions(o.Telemetry.Gates, o.Namespace, keeper.Health)),
		builder.ControllerManagedBy(mgr).Named("companions").
			WithOptions(controller.Options{
				RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](o.RetryInterval/120, o.RetryInterval),
			}).
			Watches(&corev1.ConfigMap{}, wake, builder.WithPredicates(predicate.ResourceVersionChangedPredicate{})).
			Watches(&appsv1.Deployment{}, wake, builder.WithPredicates(deploymentEdited)).
			WatchesRawSource(source.Kind[client.Object](stock.GetCache(), &appsv1.Deployment{}, wake, deploymentEdited)).
			WatchesRawSource(source.Func(func(_ context.Context, requests queue) error { requests.Add(only); return nil })).
			Complete(keeper),
	); err != nil {
		return fmt.Errorf("setting up: %w", err)
	}
	return mgr.Start(ctx)
}

// deploymentEdited passes over status changes and resyncs, each of which would cost a write.
var deploymentEdited = predicate.Or[client.Object](
	predicate.GenerationChangedPredicate{},
	predicate.LabelChangedPredicate{},
	predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || !reflect.DeepEqual(e.ObjectOld.GetOwnerReferences(), e.ObjectNew.GetOwnerReferences())
	}},
)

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
