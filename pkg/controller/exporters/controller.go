// Package exporters has Prometheus scrape an exporter that runs as a service on the hosts of a MachineSet,
// where no DaemonSet can. It keeps a selectorless Service, its endpoints and a ServiceMonitor.
package exporters

import (
	"context"
	"errors"
	"fmt"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// conditionType is on a set that opts in, and stays until its objects are gone.
const conditionType machinev1.ConditionType = "HostExporter"

// Options are the controller's surroundings.
type Options struct {
	// Cache serves Machines, MachineSets and the names of Secrets.
	Cache client.Reader
	// Client has no cache, so that a cluster in which no set opts in pays nothing, and a CRD may come and go.
	Client client.Client
	Events record.EventRecorder
	// Interval is the pause between reconciles, in which changes by others are undone.
	Interval time.Duration
	DryRun   bool
}

// Controller has one worker.
type Controller struct {
	options   Options
	durations timing.Durations
	events    *events.Recorder
	condition *status.SetWriter
	board     machinesets.Board[metrics.HostExporter]
	// shown holds what a dry run last showed for each set, which it then does not repeat.
	shown map[client.ObjectKey]shown
}

type shown struct {
	goal string
	err  error
}

// NewController returns the controller.
func NewController(options Options) *Controller {
	return &Controller{
		options: options, durations: timing.Of(timing.Intervals{Inventory: options.Interval}),
		events:    events.NewRecorder(options.Events),
		condition: status.OnSets(options.Client, options.Client, conditionType),
		shown:     map[client.ObjectKey]shown{},
	}
}

// AddTo has the manager run the controller.
func (c *Controller) AddTo(mgr manager.Manager) error {
	wantsSet := func(set *machinev1.MachineSet) bool { return feature.Mentioned(set) || c.condition.Of(set) != nil }
	wantsMachine := func(ctx context.Context, machine client.Object) bool {
		return feature.MentionedBySetOf(ctx, c.options.Cache, machine)
	}
	return machinesets.Watch(mgr, c.durations.ExporterDebounce, wantsSet, wantsMachine).
		Named("host-exporters").Complete(c)
}

// Sets returns where the scraping of each set stands.
func (c *Controller) Sets() []metrics.HostExporter { return c.board.All() }

// Reconcile brings one set's Service, endpoints and ServiceMonitor in step.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	set, err := machinesets.Get(ctx, c.options.Cache, key)
	if err != nil {
		return reconcile.Result{}, err
	}
	var wanted settings
	var invalid error
	if set != nil && !machines.Deleting(set) {
		wanted, invalid = settingsOf(set)
	}
	if !wanted.enabled {
		return reconcile.Result{}, c.optOut(ctx, key, set)
	}
	members, err := machinesets.Machines(ctx, c.options.Cache, key)
	if err != nil {
		return reconcile.Result{}, err
	}
	targets, unreachable := targetsOf(members)

	var condition *machinev1.Condition
	if invalid != nil {
		condition = problem("Invalid", "Nothing is changed: %v", invalid)
	} else {
		err = c.onceInDryRun(key, fmt.Sprint(wanted, targets), func() error { return c.sync(ctx, set, wanted, targets) })
		if status.Overtaken(err) || apierrors.IsAlreadyExists(err) {
			return reconcile.Result{RequeueAfter: c.durations.ExporterDebounce}, nil
		}
		condition = c.judge(ctx, key, wanted, unreachable, err)
	}
	c.board.Post(key, metrics.HostExporter{Namespace: key.Namespace, Set: key.Name, State: condition.Reason, Targets: len(targets)})

	change, err := c.condition.Store(ctx, set, condition)
	switch {
	case err != nil && !status.Overtaken(err):
		return reconcile.Result{}, err
	case change.Stored && condition.Status == corev1.ConditionTrue:
		c.events.Emit(ctx, set, events.Normal("HostExporterPublished", "%s", condition.Message))
	case change.Stored:
		c.events.Emit(ctx, set, events.Warning("HostExporter"+condition.Reason, "%s", condition.Message))
	}
	return reconcile.Result{RequeueAfter: c.options.Interval}, nil
}

// onceInDryRun keeps a dry run, whose writes never take, from showing the same ones in every reconcile.
func (c *Controller) onceInDryRun(set client.ObjectKey, goal string, write func() error) error {
	if !c.options.DryRun {
		return write()
	}
	if c.shown[set].goal != goal {
		c.shown[set] = shown{goal: goal, err: write()}
	}
	return c.shown[set].err
}

func problem(reason, format string, args ...any) *machinev1.Condition {
	return conditions.FalseCondition(conditionType, reason, machinev1.ConditionSeverityWarning, format, args...)
}

// judge says whether every host can be scraped, as far as the provider can tell.
func (c *Controller) judge(ctx context.Context, set client.ObjectKey, wanted settings, unreachable []string, syncErr error) *machinev1.Condition {
	switch {
	case errors.Is(syncErr, errNoMonitorCRD):
		return problem("NoServiceMonitorCRD", "Nothing is scraped: %v", syncErr)
	case errors.Is(syncErr, errNameTaken):
		return problem("NameTaken", "%v", syncErr)
	case syncErr != nil:
		return problem("WriteFailed", "%v", syncErr)
	}
	for _, name := range []string{wanted.caSecret, wanted.clientSecret} {
		if name != "" && apierrors.IsNotFound(c.options.Cache.Get(ctx, client.ObjectKey{Namespace: set.Namespace, Name: name}, secrets.Metadata())) {
			return problem("SecretMissing", "Secret %s does not exist, so the Prometheus operator ignores the ServiceMonitor", name)
		}
	}
	if len(unreachable) > 0 {
		return problem("NoInternalAddress", "Machine %s has no internal address, and is not scraped. Add a Private interface", unreachable[0])
	}
	return conditions.TrueConditionWithReason(conditionType, "Published", "Service %s lists port %d of each Machine", nameFor(set.Name), wanted.port)
}

// optOut cleans up after a set that no longer wants scraping, or is gone.
func (c *Controller) optOut(ctx context.Context, key client.ObjectKey, set *machinev1.MachineSet) error {
	c.board.Remove(key)
	if err := c.onceInDryRun(key, "removed", func() error { return c.removeAll(ctx, key) }); err != nil || set == nil {
		return err
	}
	change, err := c.condition.Store(ctx, set, nil)
	if change.Stored {
		c.events.Emit(ctx, set,
			events.Normal("HostExporterRemoved", "Removed all that the provider had made to have the hosts scraped"))
	}
	return status.UnlessOvertaken(err)
}
