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
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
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
	// Interval is the pause between reconciles of a set at rest.
	Interval time.Duration
	DryRun   bool
}

// Controller has one worker, and makes at most one step in a reconcile.
type Controller struct {
	options   Options
	durations timing.Durations
	events    *events.Recorder
	condition *status.Condition
	board     machinesets.Board[metrics.Rollout]
	states    map[client.ObjectKey]*setState
}

// setState holds what may be lost in a restart, which only makes the controller wait longer.
type setState struct {
	// overwritten is the object of the last write as it was before. No step is made while the cache shows that.
	overwritten client.Object
	// patientSince is, by old Machine, when its replacement was last ready or had an excuse.
	patientSince map[types.UID]time.Time
	// shortSince is when a Machine first had to go back into a set that had yet to make its replacement.
	shortSince time.Time
	// warned holds the old Machines whose bad health has had its event.
	warned map[types.UID]bool
}

// NewController returns the controller.
func NewController(options Options) *Controller {
	return &Controller{
		options: options, durations: timing.Of(timing.Intervals{Inventory: options.Interval}),
		events: events.NewRecorder(options.Events), condition: status.NewCondition(options.Client, conditionType),
		states: map[client.ObjectKey]*setState{},
	}
}

// AddTo has the manager run the controller.
func (c *Controller) AddTo(mgr manager.Manager) error {
	wantsSet := func(set client.Object) bool { return feature.Mentioned(set) || c.condition.Of(set) != nil }
	wantsMachine := func(ctx context.Context, machine client.Object) bool {
		takenOut := machine.GetAnnotations()[machines.TakenOutAnnotation] != ""
		return takenOut || feature.MentionedBySetOf(ctx, c.options.Client, machine)
	}
	return machinesets.Watch(mgr, c.durations.RolloutDebounce, wantsSet, wantsMachine).Named("rollout").Complete(c)
}

// Sets returns where each rollout stands.
func (c *Controller) Sets() []metrics.Rollout { return c.board.All() }

// Reconcile takes one set's rollout a step further.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	if c.states[key] == nil {
		c.states[key] = &setState{patientSince: map[types.UID]time.Time{}, warned: map[types.UID]bool{}}
	}
	p := &scope{Controller: c, key: key, state: c.states[key], began: time.Now(), now: c.options.Clock.Now()}
	// Nodes and servers are not watched, and neither is the clock.
	soon := reconcile.Result{RequeueAfter: c.durations.RolloutPoll}
	if p.cacheLags(ctx) {
		return soon, nil
	}
	if err := p.load(ctx); err != nil {
		return reconcile.Result{}, err
	}

	result, err := p.run(ctx)
	if err != nil && !status.Overtaken(err) {
		log.FromContext(ctx).Error(err, "A step of a rolling replacement failed")
		result, err = report(metrics.RolloutBlocked, "A step failed, and is tried again: %v", err), nil
	}
	if err == nil && result != stepped {
		err = p.publish(ctx, result)
	}
	switch {
	case err != nil && !status.Overtaken(err):
		return reconcile.Result{}, err
	case err != nil || result == stepped || len(p.retired) > 0:
		return soon, nil
	case result == optedOut:
		delete(c.states, key)
		return reconcile.Result{}, nil
	default:
		return reconcile.Result{RequeueAfter: c.options.Interval}, nil
	}
}

// cacheLags stays true in a dry run, which so shows the next step once.
func (p *scope) cacheLags(ctx context.Context) bool {
	if before := p.state.overwritten; before != nil {
		cached := before.DeepCopyObject().(client.Object)
		if p.options.Client.Get(ctx, client.ObjectKeyFromObject(before), cached) == nil && cached.GetResourceVersion() == before.GetResourceVersion() {
			return true
		}
	}
	p.state.overwritten = nil
	return false
}

// publish shows the outcome as metrics, as the set's condition and, if the state is new, as an event.
func (p *scope) publish(ctx context.Context, result outcome) error {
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
	before := p.condition.Of(p.set)
	stored, err := p.condition.Store(ctx, p.set, condition)
	switch {
	case !stored || condition == nil:
	case result.needsAttention():
		p.events.Emit(ctx, p.set, events.Warning("Rollout"+condition.Reason, "%s", result.message))
	case (before == nil || before.Reason != condition.Reason) && result.state != metrics.RolloutReplacing && result.state != metrics.RolloutWaiting:
		p.events.Emit(ctx, p.set, events.Normal("Rollout"+condition.Reason, "%s", result.message))
	}
	return err
}
