package companions

import (
	"context"
	"sync"

	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Keeper keeps the Deployment of one namespace.
//
// Deprecated: use NewController.
type Keeper struct {
	Namespace string
	Client    client.Client
	Stock     client.Reader
	Events    record.EventRecorder

	once  sync.Once
	inner *Controller
}

func (k *Keeper) controller() *Controller {
	k.once.Do(func() {
		k.inner = NewController(Options{Namespace: k.Namespace, Client: k.Client, Events: k.Events})
		k.inner.stock = k.Stock
	})
	return k.inner
}

// Health is the Controller's.
func (k *Keeper) Health(ctx context.Context) (Health, bool) { return k.controller().Health(ctx) }

// Reconcile is the Controller's.
func (k *Keeper) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	return k.controller().Reconcile(ctx, request)
}
