package upstream

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/openshift/api/features"
	machinev1 "github.com/openshift/api/machine/v1beta1"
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

	// Workers are the machine controller's, and DrainWorkers the most Nodes that are drained at once.
	Workers          int
	DrainWorkers     int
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
	adapted := &adaptedManager{Manager: mgr, client: o.Client}
	err := machinecontroller.AddWithActuatorOpts(adapted, o.Actuator, controller.Options{
		MaxConcurrentReconciles: o.Workers,
		ReconciliationTimeout:   o.ReconcileTimeout,
		NewQueue:                o.Waker.newQueue,
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](
			o.Durations.FirstRequeue, o.Durations.LongestRetry),
	}, gate)
	if err != nil {
		return err
	}
	if len(adapted.added) != 2 {
		return fmt.Errorf("upstream added %d controllers, not one for Machines and one for drains", len(adapted.added))
	}
	return errors.Join(mgr.Add(adapted.added[0]), addDrains(mgr, adapted.added[1], o))
}

// adaptedManager gives upstream's controllers our client, and keeps them instead of running them.
type adaptedManager struct {
	manager.Manager
	client client.Client
	added  []controller.Controller
}

func (m *adaptedManager) GetClient() client.Client { return m.client }

func (m *adaptedManager) Add(runnable manager.Runnable) error {
	added, ok := runnable.(controller.Controller)
	if !ok {
		return fmt.Errorf("upstream added a %T, which is no controller", runnable)
	}
	m.added = append(m.added, added)
	return nil
}

var routineErrors = regexp.MustCompile(`the object has been modified|requeue in:|failed to check if machine exists|` +
	`the Machine is gone|machines\.machine\.openshift\.io "[^"]+" not found`)

// RoutineError reports whether an error line of the controllers only tells of waiting, of a Machine that
// has just gone, or of a fault that is already logged with its Machine.
func RoutineError(line string) bool { return routineErrors.MatchString(line) }

// RoutineWarning reports whether a line is the API server's advice on the name of the controllers' finalizer. It
// comes with each new Machine, and nobody can act on it.
func RoutineWarning(line string) bool {
	return strings.Contains(line, `"`+machinev1.MachineFinalizer+`": prefer a domain-qualified finalizer name`)
}
