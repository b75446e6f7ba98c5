// Package rollout replaces the Machines of a MachineSet that opts in, or has them resized in place.
//
// A successor is proven outside the set, as a candidate without an owner, while the old Machine stays untouched.
// Once the gate allows it, the old Machine is marked and the candidate joins the set, which then removes its
// surplus. Replicas are never written. All that matters is stored on the objects, so it can be killed at any point.
package rollout

import (
	"cmp"
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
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
	// Secrets and Renderer are optional. Without them, user data is neither checked nor followed.
	Secrets  *secrets.Store
	Renderer *userdata.Renderer
	// Interval is the pause between reconciles of a set at rest.
	Interval time.Duration
	// RetryInterval scales the settle time of a Node. Zero is the default.
	RetryInterval time.Duration
	DryRun        bool
}

// Controller has one worker, and makes at most one step in a reconcile.
type Controller struct {
	options   Options
	durations timing.Durations
	surveyor  *replacement.Surveyor
	events    *events.Recorder
	condition *status.SetWriter
	board     machinesets.Board[metrics.Rollout]
	states    map[client.ObjectKey]*setState
}

// setState holds what may be lost in a restart, which only makes the controller wait longer.
type setState struct {
	// trials holds the new Machines that are waited for.
	trials map[types.UID]*trial
	// shown is the step that a dry run last showed. It stays due, and would be logged again and again.
	shown string
}

// NewController returns the controller.
func NewController(options Options) *Controller {
	durations := timing.Of(timing.Intervals{Inventory: options.Interval, Retry: options.RetryInterval})
	return &Controller{
		options: options, durations: durations, states: map[client.ObjectKey]*setState{},
		events:    events.NewRecorder(options.Events),
		condition: status.OnSets(options.Client, options.Live, conditionType),
		surveyor: replacement.NewSurveyor(disruption.Options{
			Cached: options.Client, Live: options.Live, Clock: options.Clock, Projects: options.Projects,
			Secrets: options.Secrets, Renderer: options.Renderer, Durations: durations, Watches: true,
		}, options.Guard),
	}
}

// AddTo has the manager run the controller.
func (c *Controller) AddTo(mgr manager.Manager) error {
	wantsSet := func(set *machinev1.MachineSet) bool {
		return replacement.Feature.Mentioned(set) || c.condition.Of(set) != nil
	}
	wantsMachine := func(ctx context.Context, machine client.Object) bool {
		return inRollout(machine) || machine.GetAnnotations()[machines.ResizeFailedAnnotation] != "" ||
			replacement.Feature.MentionedBySetOf(ctx, c.options.Client, machine)
	}
	return machinesets.Watch(mgr, c.durations.RolloutDebounce, wantsSet, wantsMachine).Named("rollout").Complete(c)
}

// inRollout reports whether the Machine bears a trace of a rollout.
func inRollout(machine metav1.Object) bool {
	annotations := machine.GetAnnotations()
	return annotations[machines.CandidateAnnotation] != "" || annotations[machines.TakenOutAnnotation] != "" ||
		machines.Replaced(machine)
}

// Sets returns where each rollout stands.
func (c *Controller) Sets() []metrics.Rollout { return c.board.All() }

// Reconcile takes one set's rollout a step further.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	if c.states[key] == nil {
		c.states[key] = &setState{trials: map[types.UID]*trial{}}
	}
	// The cache only tells whether there may be something to do. Every step is decided again on a fresh read.
	p, next, err := c.decide(ctx, key, false)
	if err == nil && next.step != nil {
		c.options.Switches.Disrupting.Lock()
		defer c.options.Switches.Disrupting.Unlock()
		p, next, err = c.decide(ctx, key, true)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	// Nodes and servers are not watched, and neither is the clock.
	soon := reconcile.Result{RequeueAfter: c.durations.RolloutPoll}
	if next.step != nil {
		err := p.take(ctx, next)
		if err == nil || status.Overtaken(err) {
			return soon, nil
		}
		log.FromContext(ctx).Error(err, "A step of a rolling replacement failed")
		next = failedStep(next, err)
	}
	switch err := p.publish(ctx, next); {
	case err != nil && !status.Overtaken(err):
		return reconcile.Result{}, err
	case err != nil || len(p.underWaySince()) > 0 || next.cause != "":
		return soon, nil
	case next == optedOut:
		delete(c.states, key)
		return reconcile.Result{}, nil
	default:
		return reconcile.Result{RequeueAfter: c.options.Interval}, nil
	}
}

func (c *Controller) decide(ctx context.Context, key client.ObjectKey, fresh bool) (*scope, *decision, error) {
	p := &scope{Controller: c, key: key, state: c.states[key], began: time.Now()}
	var err error
	if p.View, err = c.surveyor.View(ctx, key, fresh); err != nil {
		return nil, nil, err
	}
	next := p.next(ctx)
	// What an interrupted or abandoned replacement has left is undone before anything else.
	return p, cmp.Or(p.tidyMachine(), p.releaseNode(), next), nil
}

func failedStep(step *decision, err error) *decision {
	if apierrors.IsForbidden(err) && step.message == createStep {
		refused := report(metrics.RolloutBlocked, "Nothing is replaced, as the provider may not create Machines. "+
			"Apply this release's RBAC, or look for an admission policy that refuses them")
		refused.cause = disruption.NoRights
		return refused
	}
	return report(metrics.RolloutBlocked, "A step failed, and is tried again: %s: %v", step.message, err)
}
