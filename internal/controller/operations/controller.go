// Package operations starts, stops, reboots, resizes and repairs servers.
//
// All five are lists of steps of one state machine, which is stored on the Machine. A step is recorded before
// anything is sent and then goes by what it sees, so the provider can be killed at any point. An operation begins
// when the plugin asks for it, when a health check hands a Machine over, or when a rollout records a resize.
package operations

import (
	"cmp"
	"context"
	"slices"
	"sync"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/retry"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/tracing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

const workers = 4

// Options are the controller's surroundings.
type Options struct {
	// Client reads from the cache. Live must ask the API server.
	Client    client.Client
	Live      client.Reader
	Events    record.EventRecorder
	Clock     clock.PassiveClock
	Projects  *projects.Registry
	Guard     *controlplane.Guard
	Switches  *safety.Switches
	Metrics   *metrics.Recorder
	Durations timing.Durations
	DryRun    bool
}

// Controller reconciles each Machine, and as one more the paused health checks of each namespace.
type Controller struct {
	options   Options
	gate      *disruption.Gate
	events    *events.Recorder
	condition *status.MachineWriter
	// namespaces holds those whose health checks have been looked at since the start.
	namespaces sync.Map
}

// NewController returns the controller.
func NewController(options Options) *Controller {
	return &Controller{
		options: options, events: events.NewRecorder(options.Events),
		condition: status.OnMachines(options.Client, machines.ServerOperation),
		gate: disruption.NewGate(disruption.Options{
			Cached: options.Client, Live: options.Live, Clock: options.Clock, Projects: options.Projects,
			Durations: options.Durations,
		}),
	}
}

// AddTo has the manager run the controller.
func (c *Controller) AddTo(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named("server-operations").
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Watches(&machinev1.Machine{}, handler.EnqueueRequestsFromMapFunc(c.requestsFor)).
		Complete(c)
}

// requestsFor also finds a pause whose Machine went while no provider ran.
func (c *Controller) requestsFor(_ context.Context, machine client.Object) (requests []reconcile.Request) {
	namespace := machine.GetNamespace()
	if _, seen := c.namespaces.LoadOrStore(namespace, nil); !seen || machines.OperationOf(machine) != nil {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace}})
	}
	if concerned(machine) {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(machine)})
	}
	return requests
}

func has(machine metav1.Object, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		_, found := machine.GetAnnotations()[key]
		return found
	})
}

func hasWork(machine metav1.Object) bool {
	return has(machine, machines.OperationAnnotation, machines.RequestAnnotation, machines.HandOverAnnotation)
}

// concerned reports whether the Machine has work, or bears a trace of some.
func concerned(machine client.Object) bool {
	return hasWork(machine) || has(machine, machines.HistoryAnnotation) ||
		conditions.Get(machine, machines.ServerOperation) != nil
}

// Reconcile takes one Machine's operation a step further.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if request.Name == "" {
		return c.resumeHealthChecks(ctx, request.Namespace)
	}
	machine := &machinev1.Machine{}
	err := c.options.Client.Get(ctx, request.NamespacedName, machine)
	if err == nil && hasWork(machine) {
		machine = &machinev1.Machine{}
		err = c.options.Live.Get(ctx, request.NamespacedName, machine)
	}
	if err != nil || !concerned(machine) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	ctx = tracing.ForMachine(ctx, machine)
	s := c.newScope(machine)
	result := s.run(ctx)
	durations := c.options.Durations
	switch err := cmp.Or(s.show(ctx, result), result); {
	case err == nil && !hasWork(s.stored):
		return reconcile.Result{}, nil
	case err != nil && !fault.Is(err, fault.Waiting):
		log.FromContext(ctx).V(2).Info("The server operation is tried again later", "error", err)
		return reconcile.Result{RequeueAfter: retry.After(err, durations)}, nil
	case s.operation == nil || s.operation.Step() == machines.Stopped:
		return reconcile.Result{RequeueAfter: durations.SetResync}, nil
	default:
		// Nodes, Pods and servers are not watched.
		return reconcile.Result{RequeueAfter: min(durations.Poll(s.inStep()), durations.RolloutPoll)}, nil
	}
}
