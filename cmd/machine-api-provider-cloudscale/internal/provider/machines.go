package provider

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/openshift/api/features"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	upstream "github.com/openshift/machine-api-operator/pkg/controller/machine"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/component-base/featuregate"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
)

// spareWorkers serve updates and deletions while every create slot is in use.
const spareWorkers = 20

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// waker reaches the machine controller's queue, since upstream lets no watch be added to it.
type waker struct{ queue atomic.Pointer[queue] }

func (w *waker) newQueue(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) queue {
	made := workqueue.NewTypedRateLimitingQueueWithConfig(limiter, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: name})
	w.queue.Store(&made)
	return made
}

// wake does nothing before the controller starts, which then looks at every Machine anyway.
func (w *waker) wake(machine types.NamespacedName, after time.Duration) {
	if made := w.queue.Load(); made != nil {
		(*made).AddAfter(reconcile.Request{NamespacedName: machine}, after)
	}
}

type managerWithClient struct {
	manager.Manager
	client client.Client
}

func (m managerWithClient) GetClient() client.Client { return m.client }

// AddMachineController adds upstream's machine and drain controllers.
func (p *Parts) AddMachineController(mgr manager.Manager, options controller.Options) error {
	// Upstream needs this gate registered. It stays off: the default Machine CRD lacks the field that it reads.
	gate := featuregate.NewFeatureGate()
	if err := gate.Add(map[featuregate.Feature]featuregate.FeatureSpec{
		featuregate.Feature(features.FeatureGateMachineAPIMigration): {PreRelease: featuregate.Alpha},
	}); err != nil {
		return fmt.Errorf("registering upstream's feature gate: %w", err)
	}
	options.MaxConcurrentReconciles = p.Options.MaxConcurrentCreates + spareWorkers
	options.ReconciliationTimeout = p.Options.CreateTimeout + 2*time.Minute
	options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](p.Options.RetryInterval/120, p.Options.RetryInterval)
	return upstream.AddWithActuatorOpts(managerWithClient{mgr, p.UpstreamClient}, p.UpstreamActuator, options, gate)
}

// watchMachines tells the actuator and the metrics of Machines and Secrets as they come and go.
func (p *Parts) watchMachines(mgr manager.Manager) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		err := watch(ctx, mgr, &machinev1.Machine{}, func(_, machine *machinev1.Machine) { p.Actuator.Notice(machine) }, p.MachineGone)
		if err == nil {
			secretChanged := func(secret *metav1.PartialObjectMetadata) {
				p.Actuator.SecretChanged(client.ObjectKeyFromObject(secret))
			}
			err = watch(ctx, mgr, secrets.Metadata(), func(_, secret *metav1.PartialObjectMetadata) { secretChanged(secret) }, secretChanged)
		}
		if ctx.Err() != nil {
			return nil
		}
		return err
	}))
}

// MachineGone is told of each Machine that no longer exists.
func (p *Parts) MachineGone(machine *machinev1.Machine) {
	p.Actuator.Forget(machine)
	p.Metrics.MachineGone(machine)
}

// watch calls changed for each new version of an object, with nil as the old one at first, and gone at its end.
func watch[T client.Object](ctx context.Context, mgr manager.Manager, kind T, changed func(old, latest T), gone func(T)) error {
	informer, err := mgr.GetCache().GetInformer(ctx, kind)
	if err != nil {
		return fmt.Errorf("watching %T: %w", kind, err)
	}
	update := func(oldObject, object any) {
		old, existed := oldObject.(T)
		switch latest, ok := object.(T); {
		case !ok:
		case existed && old.GetUID() != latest.GetUID():
			// After a gap in the watch, a namesake arrives as an update.
			gone(old)
			changed(*new(T), latest)
		case !existed || old.GetResourceVersion() != latest.GetResourceVersion():
			changed(old, latest)
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { update(nil, object) },
		UpdateFunc: update,
		DeleteFunc: func(object any) {
			if last, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = last.Obj
			}
			if last, ok := object.(T); ok {
				gone(last)
			}
		},
	})
	return err
}
