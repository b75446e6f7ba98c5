// Package pools keeps Machines in the load balancer pools that their specs name.
//
// A Machine joins once its Node is Ready, and leaves before that Node is drained. The pool and a
// pre-drain hook are written to the Machine before a member is asked for, so that no crash leaks one.
// Only members that bear the Machine's tags are ever changed.
package pools

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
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

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	workers = 8
	// byNode indexes the Machines that have to do with pools.
	byNode = "pools.node"
	// remembered is far above the number of requests and warnings that matter at one time.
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

	// CheckInterval is the pause between looks at a Machine that needs nothing.
	CheckInterval time.Duration
	// RetryInterval is the longest pause after a failure.
	RetryInterval time.Duration
	// SettleWindow is how long a request without an answer may still take effect.
	SettleWindow time.Duration
}

// Controller adds and removes members.
type Controller struct {
	membership
	prover   *projects.Prover
	services *serviceClaims

	mu    sync.Mutex
	holds map[types.NamespacedName]*hold
}

// hold is the pause after a failure. A pass writes to its Machine, and the event of that write must not start the next.
type hold struct {
	circumstances circumstances
	failure       error
	until         time.Time
	pauses        *backoff.ExponentialBackOff
}

// circumstances are what ends a hold early.
type circumstances struct {
	uid             types.UID
	generation      int64
	leaving, frozen bool
}

// New returns a controller.
func New(options Options) *Controller {
	return &Controller{
		membership: newMembership(options), prover: projects.NewProver(options.Client, options.Clock, options.RetryInterval/60),
		services: &serviceClaims{live: options.Live, clock: options.Clock, reuseFor: options.RetryInterval / 2},
		holds:    map[types.NamespacedName]*hold{},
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
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(c.heldMachines)).
		Complete(c)
}

// concerned reports whether the Machine asks for pools, or bears a trace of having done so.
func concerned(machine *machinev1.Machine) bool {
	return involved(machine) || len(machines.Spec(machine).Spec.LoadBalancerPools) > 0 || conditions.Get(machine, machines.PoolsJoined) != nil
}

// involved reports whether a member may have been made for the Machine.
func involved(machine *machinev1.Machine) bool {
	_, recorded := machine.Annotations[machines.PoolsAnnotation]
	return recorded || slices.ContainsFunc(machine.Spec.LifecycleHooks.PreDrain, isOurHook)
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

// heldMachines lets work go on as soon as a freeze is lifted.
func (c *Controller) heldMachines(context.Context, client.Object) []reconcile.Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	var requests []reconcile.Request
	for key := range c.holds {
		requests = append(requests, reconcile.Request{NamespacedName: key})
	}
	return requests
}

// Reconcile brings one Machine's members in line with its spec.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, machine := request.NamespacedName, &machinev1.Machine{}
	if err := c.options.Client.Get(ctx, key, machine); err != nil || !concerned(machine) {
		c.release(key)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if machine.Status.NodeRef == nil && !involved(machine) {
		return reconcile.Result{}, nil
	}
	p := c.begin(ctx, machine)
	if h, holds := c.held(key, p.circumstances()); holds {
		// Upstream replaces all conditions without a lock, which can drop ours.
		if !fault.Is(h.failure, fault.DryRun) && machine.Generation == h.circumstances.generation {
			_ = p.saveCondition(ctx, h.failure) // The next event or pass tries again.
		}
		left := max(h.until.Sub(c.options.Clock.Now()), time.Millisecond)
		return reconcile.Result{RequeueAfter: left}, nil
	}
	switch err := p.run(ctx); {
	case err == nil:
		c.release(key)
		return reconcile.Result{RequeueAfter: c.options.CheckInterval}, nil
	case fault.Is(err, fault.Conflict):
		// The event of the other write is on its way.
		return reconcile.Result{RequeueAfter: c.options.RetryInterval}, nil
	default:
		log.FromContext(ctx).V(2).Info("The Machine's pools are tried again later", "error", err)
		return reconcile.Result{RequeueAfter: c.hold(key, p.circumstances(), fault.Of(err))}, nil
	}
}

func (c *Controller) held(key types.NamespacedName, now circumstances) (hold, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if h := c.holds[key]; h != nil {
		// The cache may not show the pass's own write yet.
		if now.generation = max(now.generation, h.circumstances.generation); now == h.circumstances {
			return *h, c.options.Clock.Now().Before(h.until)
		}
	}
	delete(c.holds, key)
	return hold{}, false
}

func (c *Controller) hold(key types.NamespacedName, now circumstances, failure *fault.Error) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.holds[key]
	if h == nil {
		h = &hold{pauses: cloud.NewBackoff(c.options.RetryInterval)}
		c.holds[key] = h
	}
	pause := max(h.pauses.NextBackOff(), failure.RetryAfter)
	if failure.Class == fault.DryRun {
		pause = dryRunPause
	}
	h.circumstances, h.failure, h.until = now, failure, c.options.Clock.Now().Add(pause)
	return pause
}

func (c *Controller) release(key types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.holds, key)
}
