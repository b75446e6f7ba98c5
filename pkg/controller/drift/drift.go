// Package drift shows on each Machine and MachineSet where template, Machine and server differ, and which
// Machines a set's selector has left behind. It changes nothing else.
package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/specdiff"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// drifted is True while something differs. What has never drifted does not have it, which spares a write.
const drifted machinev1.ConditionType = "Drifted"

// Options are the controller's surroundings.
type Options struct {
	// Client reads from the cache. Live should ask the API server; without it, Client is used.
	Client   client.Client
	Live     client.Reader
	Events   record.EventRecorder
	Projects *projects.Registry
	Guard    *controlplane.Guard
	// Interval is the pause between reconciles, as a change to a server causes no event.
	Interval time.Duration
}

// Controller reconciles each MachineSet, and as one more each namespace's Machines without a set.
type Controller struct {
	options Options
	events  *events.Recorder
	board   machinesets.Board[metrics.SetDrift]

	machineCondition                  *status.MachineWriter
	setCondition, leftBehindCondition *status.SetWriter
}

// NewController returns the controller.
func NewController(options Options) *Controller {
	live := cmp.Or[client.Reader](options.Live, options.Client)
	return &Controller{
		options: options, events: events.NewRecorder(options.Events),
		machineCondition:    status.OnMachines(options.Client, drifted),
		setCondition:        status.OnSets(options.Client, live, drifted),
		leftBehindCondition: status.OnSets(options.Client, live, machinesLeftBehind),
	}
}

// AddTo has the manager run the controller.
func (c *Controller) AddTo(mgr manager.Manager) error {
	debounce := timing.Of(timing.Intervals{Inventory: c.options.Interval}).DriftDebounce
	everySet := func(*machinev1.MachineSet) bool { return true }
	everyMachine := func(context.Context, client.Object) bool { return true }
	return machinesets.Watch(mgr, debounce, everySet, everyMachine).Named("drift").Complete(c)
}

// Sets returns what the latest reconciles found.
func (c *Controller) Sets() []metrics.SetDrift { return c.board.All() }

// Reconcile compares one set with its Machines and their servers.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	began, key := time.Now(), request.NamespacedName
	set, err := machinesets.Get(ctx, c.options.Client, key)
	if err != nil {
		return reconcile.Result{}, err
	}
	members, err := machinesets.Machines(ctx, c.options.Client, key)
	if err != nil {
		return reconcile.Result{}, err
	}
	members = slices.DeleteFunc(members, func(machine *machinev1.Machine) bool { return machines.Deleting(machine) })
	if set == nil && len(members) == 0 {
		c.board.Remove(key)
		return reconcile.Result{}, nil
	}

	findings := machinesets.Survey(ctx, c.options.Projects, set, members)
	summary := metrics.SetDrift{Namespace: key.Namespace, Set: key.Name, Machines: map[string]specdiff.Report{}}
	leftBehind, complete := c.leftBehind(set, members), true
	summary.LeftBehind = len(leftBehind)
	for _, finding := range findings {
		complete = complete && finding.Complete
		if len(finding.Drift) > 0 {
			summary.Machines[finding.Machine.Name] = finding.Drift
		}
	}
	c.board.Post(key, summary)

	if set != nil && !machines.Deleting(set) {
		err = errors.Join(c.showLeftBehind(ctx, set, leftBehind), c.showOnSet(ctx, set, summary, complete))
	}
	for _, finding := range findings {
		if err == nil {
			err = c.showOnMachine(ctx, began, finding)
		}
	}
	if err != nil {
		// The next reconcile tries again. A backoff would let the metrics go stale as well.
		log.FromContext(ctx).Error(err, "Drift could not be recorded")
	}
	return reconcile.Result{RequeueAfter: c.options.Interval}, nil
}

// conditionAfter returns the condition to store, or nil to leave the object alone. While a server is out of sight,
// as just after a start, known drift is neither cleared nor called harmless.
func conditionAfter(
	stored *machinev1.Condition, reports []specdiff.Report, message string, complete bool,
) *machinev1.Condition {
	switch {
	case outdated(reports) > 0:
		return conditions.TrueConditionWithReason(drifted, "Outdated", "%s", message)
	case !complete && stored != nil && stored.Status == corev1.ConditionTrue, len(reports) == 0 && stored == nil:
		return nil
	case len(reports) == 0:
		return conditions.FalseCondition(drifted, "InSync", machinev1.ConditionSeverityNone, "Nothing differs")
	case !complete:
		return conditions.TrueConditionWithReason(drifted, "ServerUnknown",
			"%s. Whether more needs replacing is unknown until the provider can read every server concerned", message)
	default:
		return conditions.TrueConditionWithReason(drifted, "Tolerated", "%s", message)
	}
}

func outdated(reports []specdiff.Report) int {
	count := 0
	for _, report := range reports {
		if len(report.Outdated()) > 0 {
			count++
		}
	}
	return count
}

func (c *Controller) showOnSet(ctx context.Context, set *machinev1.MachineSet, summary metrics.SetDrift, complete bool) error {
	reports, counts := slices.Collect(maps.Values(summary.Machines)), map[string]int{}
	for _, report := range reports {
		for _, field := range report.Fields() {
			counts[field]++
		}
	}
	var fields []string
	for _, field := range slices.Sorted(maps.Keys(counts)) {
		fields = append(fields, fmt.Sprintf("%s (%d)", field, counts[field]))
	}
	message := fmt.Sprintf("Machines that differ: %d, in %s. In need of replacement: %d", len(reports), strings.Join(fields, ", "), outdated(reports))
	wanted := conditionAfter(c.setCondition.Of(set), reports, message, complete)
	if wanted == nil {
		return nil
	}
	change, err := c.setCondition.Store(ctx, set, wanted)
	if change.NewReason {
		c.events.Emit(ctx, set, eventFor(wanted))
	}
	return status.UnlessOvertaken(err)
}

func (c *Controller) showOnMachine(ctx context.Context, began time.Time, finding machinesets.Finding) error {
	var reports []specdiff.Report
	if len(finding.Drift) > 0 {
		reports = append(reports, finding.Drift)
	}
	machine := finding.Machine
	wanted := conditionAfter(c.machineCondition.Of(machine), reports, "Differs in "+finding.Drift.String(),
		finding.Complete)
	// A write in the middle of a create would make the actuator's own fail.
	if wanted == nil || !c.machineCondition.Due(machine, wanted) || !machines.Provisioned(machine) {
		return nil
	}
	if sign, err := c.options.Guard.Confirm(ctx, began, machine, finding.Server); sign != "" || err != nil {
		return err
	}
	// One edit of a template outdates every Machine, which the set's one event tells well enough.
	ownNews := wanted.Status == corev1.ConditionFalse ||
		slices.ContainsFunc(finding.Drift, func(d specdiff.Difference) bool { return d.ServerDiffers })
	change, err := c.machineCondition.Store(ctx, machine, wanted)
	if change.NewReason && ownNews {
		c.events.Emit(ctx, machine, eventFor(wanted))
	}
	return status.UnlessOvertaken(err)
}

func eventFor(condition *machinev1.Condition) events.Event {
	if condition.Status == corev1.ConditionFalse {
		return events.Normal("DriftEnded", "%s", condition.Message)
	}
	return events.Normal("Drifted", "%s", condition.Message)
}
