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
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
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
	// Interval is the pause between passes, in which changes by others are undone.
	Interval time.Duration
	DryRun   bool
}

// Controller has one worker.
type Controller struct {
	options    Options
	conditions *machinesets.Conditions
	board      machinesets.Board[metrics.HostExporter]
	// shown holds what a dry run last showed for each set, which it then does not repeat.
	shown map[client.ObjectKey]shown
}

type shown struct {
	goal string
	err  error
}

// Add adds the controller to the manager.
func Add(mgr manager.Manager, options Options) (*Controller, error) {
	c := &Controller{options: options, conditions: machinesets.NewConditions(options.Client, conditionType), shown: map[client.ObjectKey]shown{}}
	debounce := options.Interval / 10
	return c, builder.ControllerManagedBy(mgr).Named("host-exporters").
		Watches(&machinev1.MachineSet{}, machinesets.Debounced(debounce, func(_ context.Context, set client.Object) (string, bool) {
			return set.GetName(), feature.Mentioned(set) || c.conditions.Of(set) != nil
		})).
		Watches(&machinev1.Machine{}, machinesets.Debounced(debounce, func(ctx context.Context, machine client.Object) (string, bool) {
			return machinesets.Of(machine), feature.MentionedBySetOf(ctx, options.Cache, machine)
		})).
		Complete(reconcile.Func(c.reconcile))
}

// Sets returns where the scraping of each set stands.
func (c *Controller) Sets() []metrics.HostExporter { return c.board.All() }

func (c *Controller) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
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
		if machinesets.Overtaken(err) || apierrors.IsAlreadyExists(err) {
			return reconcile.Result{RequeueAfter: c.options.Interval / 10}, nil
		}
		condition = c.judge(ctx, key, wanted, unreachable, err)
	}
	c.board.Post(key, metrics.HostExporter{Namespace: key.Namespace, Set: key.Name, State: condition.Reason, Targets: len(targets)})

	stored, err := c.conditions.Store(ctx, set, condition)
	switch {
	case err != nil && !machinesets.Overtaken(err):
		return reconcile.Result{}, err
	case stored && condition.Status == corev1.ConditionTrue:
		c.options.Events.Event(set, corev1.EventTypeNormal, "HostExporterPublished", condition.Message)
	case stored:
		c.options.Events.Event(set, corev1.EventTypeWarning, "HostExporter"+condition.Reason, condition.Message)
	}
	return reconcile.Result{RequeueAfter: c.options.Interval}, nil
}

// onceInDryRun keeps a dry run, whose writes never take, from showing the same ones in every pass.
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
	stored, err := c.conditions.Store(ctx, set, nil)
	if stored {
		c.options.Events.Event(set, corev1.EventTypeNormal, "HostExporterRemoved", "Removed all that the provider had made to have the hosts scraped")
	}
	if machinesets.Overtaken(err) {
		return nil // The change that overtook the write starts another pass.
	}
	return err
}
