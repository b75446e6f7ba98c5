// Package rollout replaces the outdated Machines of a MachineSet that opts in.
//
// It never writes replicas, and upstream removes any surplus Machine. So it takes an old Machine out of
// its set, which then makes a new one, and deletes the old one once that is ready. All that it must
// remember is on the old Machine and on the set, so it can be killed at any point.
package rollout

import (
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// conditionType is on a set that opts in. Its reason is the state, and it is False while a person is needed.
const conditionType machinev1.ConditionType = "RollingReplacement"

// Options are the controller's surroundings.
type Options struct {
	// Client reads from the cache. Live must ask the API server.
	Client   client.Client
	Live     client.Reader
	Events   record.EventRecorder
	Clock    clock.PassiveClock
	Projects *projects.Registry
	Guard    *controlplane.Guard
	Switches *safety.Switches
	Metrics  *metrics.Recorder
	// Interval is the pause between passes over a set at rest.
	Interval time.Duration
	DryRun   bool
}

// Controller has one worker, and makes at most one step in a pass.
type Controller struct {
	options    Options
	conditions *machinesets.Conditions
	board      machinesets.Board[metrics.Rollout]
	memories   map[client.ObjectKey]*memory
}

// memory holds what may be lost in a restart, which only makes the controller wait longer.
type memory struct {
	// overwritten is the object of the last write as it was before. No step is made while the cache shows that.
	overwritten client.Object
	// patientSince is, by old Machine, when its replacement was last ready or had an excuse.
	patientSince map[types.UID]time.Time
	// shortSince is when a Machine first had to go back into a set that had yet to make its replacement.
	shortSince time.Time
	// warned holds the old Machines whose bad health has been announced.
	warned map[types.UID]bool
}

// Add adds the controller to the manager.
func Add(mgr manager.Manager, options Options) (*Controller, error) {
	c := &Controller{options: options, conditions: machinesets.NewConditions(options.Client, conditionType), memories: map[client.ObjectKey]*memory{}}
	debounce := options.Interval / 15
	return c, builder.ControllerManagedBy(mgr).Named("rollout").
		Watches(&machinev1.MachineSet{}, machinesets.Debounced(debounce, func(_ context.Context, set client.Object) (string, bool) {
			return set.GetName(), feature.Mentioned(set) || c.conditions.Of(set) != nil
		})).
		Watches(&machinev1.Machine{}, machinesets.Debounced(debounce, func(ctx context.Context, machine client.Object) (string, bool) {
			return machinesets.Of(machine), machine.GetAnnotations()[machines.TakenOutAnnotation] != "" || feature.MentionedBySetOf(ctx, options.Client, machine)
		})).
		Complete(reconcile.Func(c.reconcile))
}

// Sets returns where each rollout stands.
func (c *Controller) Sets() []metrics.Rollout { return c.board.All() }

func (c *Controller) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	if c.memories[key] == nil {
		c.memories[key] = &memory{patientSince: map[types.UID]time.Time{}, warned: map[types.UID]bool{}}
	}
	p := &pass{Controller: c, key: key, memory: c.memories[key], began: time.Now(), now: c.options.Clock.Now()}
	// Nodes and servers are not watched, and neither is the clock.
	soon := reconcile.Result{RequeueAfter: c.options.Interval / 3}
	if p.cacheLags(ctx) {
		return soon, nil
	}
	if err := p.load(ctx); err != nil {
		return reconcile.Result{}, err
	}

	result, err := p.run(ctx)
	if err != nil && !machinesets.Overtaken(err) {
		log.FromContext(ctx).Error(err, "A step of a rolling replacement failed")
		result, err = report(metrics.RolloutBlocked, "A step failed, and is tried again: %v", err), nil
	}
	if err == nil && result != stepped {
		err = p.publish(ctx, result)
	}
	switch {
	case err != nil && !machinesets.Overtaken(err):
		return reconcile.Result{}, err
	case err != nil || result == stepped || len(p.retired) > 0:
		return soon, nil
	case result == optedOut:
		delete(c.memories, key)
		return reconcile.Result{}, nil
	default:
		return reconcile.Result{RequeueAfter: c.options.Interval}, nil
	}
}

// cacheLags stays true in a dry run, which so shows the next step once.
func (p *pass) cacheLags(ctx context.Context) bool {
	if before := p.memory.overwritten; before != nil {
		cached := before.DeepCopyObject().(client.Object)
		if p.options.Client.Get(ctx, client.ObjectKeyFromObject(before), cached) == nil && cached.GetResourceVersion() == before.GetResourceVersion() {
			return true
		}
	}
	p.memory.overwritten = nil
	return false
}

// publish shows the outcome as metrics, as the set's condition and, if the state is new, as an event.
func (p *pass) publish(ctx context.Context, result outcome) error {
	rollout := metrics.Rollout{Namespace: p.key.Namespace, Set: p.key.Name, State: result.state}
	for _, old := range p.retired {
		rollout.TakenOut = append(rollout.TakenOut, old.record.Since)
	}
	var condition *machinev1.Condition
	if result == optedOut {
		p.board.Remove(p.key)
	} else {
		p.board.Post(p.key, rollout)
		p.options.Metrics.RolloutEnabled(p.key)
		condition = conditions.TrueConditionWithReason(conditionType, string(result.state), "%s", result.message)
		if result.needsAttention() {
			condition.Status, condition.Severity = corev1.ConditionFalse, machinev1.ConditionSeverityWarning
		}
	}
	if p.set == nil {
		return nil
	}
	before := p.conditions.Of(p.set)
	stored, err := p.conditions.Store(ctx, p.set, condition)
	switch {
	case !stored || condition == nil:
	case result.needsAttention():
		p.options.Events.Event(p.set, corev1.EventTypeWarning, "Rollout"+condition.Reason, result.message)
	case (before == nil || before.Reason != condition.Reason) && result.state != metrics.RolloutReplacing && result.state != metrics.RolloutWaiting:
		p.options.Events.Event(p.set, corev1.EventTypeNormal, "Rollout"+condition.Reason, result.message)
	}
	return err
}
