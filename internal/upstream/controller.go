package upstream

import (
	"fmt"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/openshift/api/features"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/component-base/featuregate"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Waker reaches the machine controller's queue, since no watch can be added to that controller.
type Waker struct{ queue atomic.Pointer[queue] }

func (w *Waker) newQueue(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) queue {
	config := workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: name}
	created := workqueue.NewTypedRateLimitingQueueWithConfig(limiter, config)
	w.queue.Store(&created)
	return created
}

// Wake does nothing before the controller starts, which then reconciles every Machine anyway.
func (w *Waker) Wake(machine types.NamespacedName, after time.Duration) {
	if requests := w.queue.Load(); requests != nil {
		(*requests).AddAfter(reconcile.Request{NamespacedName: machine}, after)
	}
}

// Options are the parts of the two controllers. All are required.
type Options struct {
	// Client comes from NewClient, and Actuator from the function of that name.
	Client   client.Client
	Actuator machinecontroller.Actuator
	Waker    *Waker

	Workers          int
	ReconcileTimeout time.Duration
	Durations        timing.Durations
}

// Controller is the machine controller together with the drain controller.
type Controller struct{ options Options }

// NewController returns the controller.
func NewController(options Options) *Controller { return &Controller{options: options} }

// AddTo has the manager run the controller.
func (c *Controller) AddTo(mgr manager.Manager) error {
	// The gate must be registered. It stays off: the default Machine CRD lacks the field that it reads.
	gate := featuregate.NewFeatureGate()
	if err := gate.Add(map[featuregate.Feature]featuregate.FeatureSpec{
		featuregate.Feature(features.FeatureGateMachineAPIMigration): {PreRelease: featuregate.Alpha},
	}); err != nil {
		return fmt.Errorf("registering the machine controller's feature gate: %w", err)
	}
	o := c.options
	return machinecontroller.AddWithActuatorOpts(adaptedManager{mgr, o.Client}, o.Actuator, controller.Options{
		MaxConcurrentReconciles: o.Workers,
		ReconciliationTimeout:   o.ReconcileTimeout,
		NewQueue:                o.Waker.newQueue,
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](
			o.Durations.FirstRequeue, o.Durations.LongestRetry),
	}, gate)
}

type adaptedManager struct {
	manager.Manager
	client client.Client
}

func (m adaptedManager) GetClient() client.Client { return m.client }

var routineErrors = regexp.MustCompile(`the object has been modified|requeue in:|failed to check if machine exists|` +
	`the Machine is gone|machines\.machine\.openshift\.io "[^"]+" not found`)

// RoutineError reports whether an error line of the controllers only tells of waiting, of a Machine that
// has just gone, or of a fault that is already logged with its Machine.
func RoutineError(line string) bool { return routineErrors.MatchString(line) }
