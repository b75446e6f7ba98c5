// Package pools keeps Machines in the load balancer pools that their specs name.
//
// A Machine joins once its Node is Ready, and leaves before that Node is drained. The pool and a
// pre-drain hook are written to the Machine before a member is asked for, so that no crash leaks one.
// A member that leaves is disabled first, and Machines take turns at that.
// Only members that bear the Machine's tags are ever changed.
package pools

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/ccm"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/retry"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/tracing"
)

const (
	workers = 8
	// byNode indexes the Machines that have to do with pools.
	byNode = "pools.node"
	// remembered is far above the number of requests that matter at one time.
	remembered = 1024
	// dryRunPause keeps a dry run from repeating what it would do.
	dryRunPause = 10 * time.Minute
)

// Observer is told of each member that was really added or removed, and of each warning of a floating IP.
type Observer interface {
	PoolMemberAdded()
	PoolMemberRemoved()
	FloatingIPAbandoned()
}

// Options are the controller's parts. All are required.
type Options struct {
	// Client may read from a cache. Live must ask the API server.
	Client   client.Client
	Live     client.Reader
	Events   record.EventRecorder
	Clock    clock.PassiveClock
	Projects *projects.Registry
	Guard    *controlplane.Guard
	Switches *safety.Switches
	Observer Observer

	// CheckInterval is the pause between checks of a Machine that needs nothing.
	CheckInterval time.Duration
	// RetryInterval is the longest pause after a failure.
	RetryInterval time.Duration
	// SettleWindow is how long a request without an answer may still take effect.
	SettleWindow time.Duration
}

// Controller adds and removes members.
type Controller struct {
	membership
	prover    *projects.Prover
	services  *ccm.Claims
	condition *status.MachineWriter
	health    *status.MachineWriter
	backoff   *retry.Backoff[retryInputs]
	// admitting is held from the last check that a Machine may leave until its record says that it does.
	admitting sync.Mutex
}

// retryInputs are what may fix a failure by changing. The generation will not do: our own hook raises it.
type retryInputs struct {
	uid                               types.UID
	spec                              string
	deleting, leaving, abrupt, frozen bool
}

// NewController returns the controller.
func NewController(options Options) *Controller {
	m := newMembership(options)
	return &Controller{
		membership: m, prover: projects.NewProver(options.Client, options.Clock, m.durations.EvidenceMaxAge),
		services:  ccm.NewClaims(options.Live, options.Clock, m.durations.ServicesMaxAge),
		condition: status.OnMachines(options.Client, machines.PoolsJoined),
		health:    status.OnMachines(options.Client, machines.PoolsHealthy),
		backoff:   retry.NewBackoff[retryInputs](options.Clock, m.durations),
	}
}

// AddTo has the manager run the controller.
func (c *Controller) AddTo(mgr manager.Manager) error {
	err := mgr.GetFieldIndexer().IndexField(context.Background(), &machinev1.Machine{}, byNode, func(object client.Object) []string {
		if machine, ok := object.(*machinev1.Machine); ok && machine.Status.NodeRef != nil && concerned(machine) {
			return []string{machine.Status.NodeRef.Name}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("indexing Machines by Node: %w", err)
	}
	return builder.ControllerManagedBy(mgr).Named("load-balancer-pools").
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		For(&machinev1.Machine{}, builder.WithPredicates(predicate.NewPredicateFuncs(func(object client.Object) bool {
			machine, ok := object.(*machinev1.Machine)
			return ok && concerned(machine)
		}))).
		Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(c.machinesOfNode)).
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(c.concernedMachines)).
		Complete(c)
}

// concerned reports whether the Machine asks for pools, or bears a trace of having done so.
func concerned(machine *machinev1.Machine) bool {
	return involved(machine) || len(machines.Spec(machine).Spec.LoadBalancerPools) > 0 ||
		conditions.Get(machine, machines.PoolsJoined) != nil || conditions.Get(machine, machines.PoolsHealthy) != nil
}

// involved reports whether a member may have been made for the Machine.
func involved(machine *machinev1.Machine) bool {
	_, recorded := machine.Annotations[machines.PoolsAnnotation]
	return recorded || hooked(machine)
}

func (c *Controller) machinesOfNode(ctx context.Context, node client.Object) []reconcile.Request {
	var list machinev1.MachineList
	if err := c.options.Client.List(ctx, &list, client.MatchingFields{byNode: node.GetName()}, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).V(2).Info("The Machine of a Node is left to its next regular check", "node", node.GetName(), "error", err)
	}
	var requests []reconcile.Request
	for i := range list.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&list.Items[i])})
	}
	return requests
}

// concernedMachines lets work go on as soon as a freeze is lifted.
func (c *Controller) concernedMachines(ctx context.Context, _ client.Object) []reconcile.Request {
	fleet, err := machines.List(ctx, c.options.Client, "")
	if err != nil {
		log.FromContext(ctx).V(2).Info("The Machines are left to their next regular check", "error", err)
	}
	var requests []reconcile.Request
	for i := range fleet {
		if concerned(&fleet[i]) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&fleet[i])})
		}
	}
	return requests
}

// Reconcile brings one Machine's members in line with its spec.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, machine := request.NamespacedName, &machinev1.Machine{}
	if err := c.options.Client.Get(ctx, key, machine); err != nil || !concerned(machine) {
		c.backoff.Forget(key)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if machine.Status.NodeRef == nil && !involved(machine) {
		return reconcile.Result{}, nil
	}
	ctx = tracing.ForMachine(ctx, machine)
	p := c.newScope(ctx, machine)
	result := c.backoff.Do(key, p.retryInputs(), func() error { return p.run(ctx) })
	// A failure outranks a conflict over showing it, or it would be tried again without a pause.
	err := cmp.Or(result, p.show(ctx, result))
	if err == nil {
		return reconcile.Result{RequeueAfter: c.options.CheckInterval}, nil
	}
	log.FromContext(ctx).V(2).Info("The Machine's pools are tried again later", "error", err)
	return reconcile.Result{RequeueAfter: retry.After(err, c.durations)}, nil
}
