package capacity

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Annotator keeps the capacity annotations.
//
// Deprecated: use NewController.
type Annotator Options

// Reconcile is the Controller's.
func (a *Annotator) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	return NewController(Options(*a)).Reconcile(ctx, request)
}
