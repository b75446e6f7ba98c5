package companions

import (
	"context"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// AddTo has the manager run the controller.
func (c *Controller) AddTo(mgr manager.Manager) error {
	only := reconcile.Request{NamespacedName: c.key(DeploymentName)}
	wake := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{only}
	})
	durations := timing.Of(timing.Intervals{Retry: c.options.RetryInterval})
	limiter := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](
		durations.FirstRequeue, durations.LongestRetry)
	return builder.ControllerManagedBy(mgr).Named("companions").
		WithOptions(controller.Options{RateLimiter: limiter}).
		Watches(&corev1.ConfigMap{}, wake, builder.WithPredicates(predicate.ResourceVersionChangedPredicate{})).
		Watches(&appsv1.Deployment{}, wake, builder.WithPredicates(deploymentEdited)).
		WatchesRawSource(source.Kind[client.Object](c.options.Stock, &appsv1.Deployment{}, wake, deploymentEdited)).
		WatchesRawSource(source.Func(func(_ context.Context, requests queue) error { requests.Add(only); return nil })).
		Complete(c)
}

// deploymentEdited skips status changes and resyncs, each of which would cost a write.
var deploymentEdited = predicate.Or[client.Object](
	predicate.GenerationChangedPredicate{},
	predicate.LabelChangedPredicate{},
	predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() ||
			!reflect.DeepEqual(e.ObjectOld.GetOwnerReferences(), e.ObjectNew.GetOwnerReferences())
	}},
)
