package upstream

import (
	"context"
	"slices"
	"sync"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// drainControllerName is upstream's, so that logs and metrics keep it.
const drainControllerName = "machine-drain-controller"

// drains runs upstream's drain on several Nodes at once. An attempt that cannot finish holds its worker for
// 20 seconds, so drains that have failed before take turns on half of the workers.
type drains struct {
	upstream   reconcile.Reconciler
	reader     client.Reader
	waker      Waker
	maxRetries int

	mu     sync.Mutex
	failed sets.Set[types.NamespacedName]
	// retries holds the failed drains that are due, oldest first. The first maxRetries may run.
	retries []types.NamespacedName
}

func addDrains(mgr manager.Manager, upstream reconcile.Reconciler, o Options) error {
	d := &drains{
		upstream: upstream, reader: o.Client, maxRetries: max(o.DrainWorkers/2, 1),
		failed: sets.New[types.NamespacedName](),
	}
	c, err := controller.New(drainControllerName, mgr, controller.Options{
		Reconciler:              d,
		MaxConcurrentReconciles: o.DrainWorkers,
		NewQueue:                d.waker.newQueue,
		// Upstream's backoff grows to 17 minutes, for which a Node would linger after its budget has relented.
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](
			o.Durations.QuickRetry, o.Durations.LongestRetry),
		SkipNameValidation: new(true),
	})
	if err != nil {
		return err
	}
	deleting := func(machine *machinev1.Machine) bool { return machines.Deleting(machine) }
	return c.Watch(source.Kind(mgr.GetCache(), &machinev1.Machine{},
		&handler.TypedEnqueueRequestForObject[*machinev1.Machine]{}, predicate.NewTypedPredicateFuncs(deleting)))
}

// Reconcile implements reconcile.Reconciler.
func (d *drains) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	if !d.admit(key) && !d.needsNoDrain(ctx, key) {
		return reconcile.Result{}, nil // finish wakes it when its turn comes.
	}
	result, err := d.upstream.Reconcile(ctx, request)
	d.finish(key, err != nil || !result.IsZero())
	return result, err
}

// admit reports whether the drain may run now. A retry that may not keeps its place in the line.
func (d *drains) admit(key types.NamespacedName) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.failed.Has(key) {
		return true
	}
	if !slices.Contains(d.retries, key) {
		d.retries = append(d.retries, key)
	}
	return slices.Index(d.retries, key) < d.maxRetries
}

// needsNoDrain lets a Machine leave the line at once if it has gone, or a person has given up on its drain.
func (d *drains) needsNoDrain(ctx context.Context, key types.NamespacedName) bool {
	var machine machinev1.Machine
	if err := d.reader.Get(ctx, key, &machine); err != nil {
		return apierrors.IsNotFound(err)
	}
	return metav1.HasAnnotation(machine.ObjectMeta, machinecontroller.ExcludeNodeDrainingAnnotation)
}

func (d *drains) finish(key types.NamespacedName, failed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if failed {
		d.failed.Insert(key)
	} else {
		d.failed.Delete(key)
	}
	place := slices.Index(d.retries, key)
	if place < 0 {
		return
	}
	d.retries = slices.Delete(d.retries, place, place+1)
	if place < d.maxRetries && len(d.retries) >= d.maxRetries {
		d.waker.Wake(d.retries[d.maxRetries-1], 0)
	}
}
