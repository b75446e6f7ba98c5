package provider

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// watchSwitches acts on a person's freeze or confirmation at once, and keeps the ConfigMap for them in place.
func (p *Parts) watchSwitches(mgr manager.Manager) error {
	atStart := source.Func(func(_ context.Context, requests queue) error {
		if p.Options.Namespace != "" {
			requests.Add(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: p.Options.Namespace, Name: safety.ConfigMapName}})
		}
		return nil
	})
	return builder.ControllerManagedBy(mgr).Named("safety-switches").
		Watches(&corev1.ConfigMap{}, &handler.EnqueueRequestForObject{}).WatchesRawSource(atStart).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			defer p.Actuator.WakeBlocked()
			if request.Namespace == p.Options.Namespace {
				if err := p.Switches.Ensure(ctx, request.Namespace); err != nil {
					return reconcile.Result{}, err
				}
			}
			return reconcile.Result{}, p.Switches.TakeConfirmation(ctx, request.Namespace)
		}))
}
