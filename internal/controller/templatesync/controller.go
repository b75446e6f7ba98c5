// Package templatesync lets the edits of a MachineSet's template flow to its Machines and their Nodes, if the set
// opts in. Each write to a Machine holds both a change and its record, so it can be killed at any point.
package templatesync

import (
	"context"
	"errors"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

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
	// Secrets and Renderer let the gate's preflight cover user data. They may be nil.
	Secrets   *secrets.Store
	Renderer  *userdata.Renderer
	Durations timing.Durations
	DryRun    bool
}

// Controller has one worker.
type Controller struct {
	options   Options
	surveyor  *replacement.Surveyor
	events    *events.Recorder
	condition *status.SetWriter
	board     machinesets.Board[metrics.TemplateSync]
	states    map[client.ObjectKey]*setState
}

// setState holds what may be lost in a restart, which only makes the controller wait longer.
type setState struct {
	// settling holds, by Machine, the Nodes that have followed and are being watched.
	settling map[types.UID]sighting
	// shown is what a dry run last showed. It stays due, and would be logged again and again.
	shown sets.Set[string]
}

// NewController returns the controller.
func NewController(options Options) *Controller {
	return &Controller{
		options: options, states: map[client.ObjectKey]*setState{}, events: events.NewRecorder(options.Events),
		condition: status.OnSets(options.Client, options.Live, syncplan.ConditionType),
		surveyor: replacement.NewSurveyor(disruption.Options{
			Cached: options.Client, Live: options.Live, Clock: options.Clock, Projects: options.Projects,
			Secrets: options.Secrets, Renderer: options.Renderer, Durations: options.Durations, Watches: true,
		}, options.Guard),
	}
}

// AddTo has the manager run the controller.
func (c *Controller) AddTo(mgr manager.Manager) error {
	wantsSet := func(set *machinev1.MachineSet) bool {
		return syncplan.Feature.Mentioned(set) || c.condition.Of(set) != nil
	}
	wantsMachine := func(ctx context.Context, machine client.Object) bool {
		record, _ := syncplan.RecordOf(machine)
		return record.Node != nil || syncplan.Feature.MentionedBySetOf(ctx, c.options.Client, machine)
	}
	return machinesets.Watch(mgr, c.options.Durations.RolloutDebounce, wantsSet, wantsMachine).
		Named("template-sync").Complete(c)
}

// Sets returns where each sync stands.
func (c *Controller) Sets() []metrics.TemplateSync { return c.board.All() }

// Reconcile brings one set's Machines and Nodes closer to its template.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	if c.states[key] == nil {
		c.states[key] = &setState{settling: map[types.UID]sighting{}}
	}
	// The cache only tells whether there may be something to do. Every write is decided again on a fresh read.
	s, err := c.sync(ctx, key, false)
	if errors.Is(err, errNeedsFreshRead) {
		s, err = c.sync(ctx, key, true)
	}
	if err == nil {
		err = s.publish(ctx)
	}
	// Nodes, pools and the clock are not watched.
	switch {
	case err != nil && !status.Overtaken(err):
		return reconcile.Result{}, err
	case s.writes >= mostWrites:
		return reconcile.Result{RequeueAfter: c.options.Durations.ShortestPoll}, nil
	case err != nil, s.failure != nil, s.writes > 0, s.has(syncing):
		return reconcile.Result{RequeueAfter: c.options.Durations.RolloutPoll}, nil
	case s.optedOut() && len(s.delays) == 0:
		delete(c.states, key)
		return reconcile.Result{}, nil
	default:
		return reconcile.Result{RequeueAfter: c.options.Durations.SetResync}, nil
	}
}

func (c *Controller) sync(ctx context.Context, key client.ObjectKey, fresh bool) (*scope, error) {
	if fresh {
		c.options.Switches.Disrupting.Lock()
		defer c.options.Switches.Disrupting.Unlock()
	}
	s := &scope{
		Controller: c, key: key, state: c.states[key], fresh: fresh, began: time.Now(), shown: sets.New[string](),
	}
	if err := s.read(ctx); err != nil {
		return s, err
	}
	for _, stage := range []func(context.Context) error{s.noteTemplate, s.syncMachines, s.syncNodes, s.taintNext} {
		if err := stage(ctx); err != nil {
			return s, err
		}
	}
	s.state.shown = s.shown
	return s, nil
}
