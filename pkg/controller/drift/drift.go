// Package drift shows on each Machine and MachineSet where template, Machine and server differ.
// It changes nothing else.
package drift

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/specdiff"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// drifted is True while something differs. What has never drifted does not have it, which spares a write.
const drifted machinev1.ConditionType = "Drifted"

// Options are the controller's surroundings.
type Options struct {
	// Client reads from the cache.
	Client   client.Client
	Events   record.EventRecorder
	Projects *projects.Registry
	Guard    *controlplane.Guard
	// Interval is the pause between passes, as a change to a server causes no event.
	Interval time.Duration
}

// Controller makes one pass for each MachineSet, and one for each namespace's Machines without a set.
type Controller struct {
	options    Options
	conditions *machinesets.Conditions
	board      machinesets.Board[metrics.SetDrift]
}

// Add adds the controller to the manager.
func Add(mgr manager.Manager, options Options) (*Controller, error) {
	c := &Controller{options: options, conditions: machinesets.NewConditions(options.Client, drifted)}
	return c, builder.ControllerManagedBy(mgr).Named("drift").
		Watches(&machinev1.MachineSet{}, machinesets.Debounced(c.debounce(), func(_ context.Context, set client.Object) (string, bool) {
			return set.GetName(), true
		})).
		Watches(&machinev1.Machine{}, machinesets.Debounced(c.debounce(), func(_ context.Context, machine client.Object) (string, bool) {
			return machinesets.Of(machine), true
		})).
		Complete(reconcile.Func(c.reconcile))
}

func (c *Controller) debounce() time.Duration { return c.options.Interval / 3 }

// Sets returns what the latest passes found.
func (c *Controller) Sets() []metrics.SetDrift { return c.board.All() }

func (c *Controller) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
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
	complete := true
	for _, finding := range findings {
		complete = complete && finding.Complete
		if len(finding.Drift) > 0 {
			summary.Machines[finding.Machine.Name] = finding.Drift
		}
	}
	c.board.Post(key, summary)

	if set != nil && !machines.Deleting(set) {
		err = c.showOnSet(ctx, set, summary, complete)
	}
	for _, finding := range findings {
		if err == nil {
			err = c.showOnMachine(ctx, began, finding)
		}
	}
	if err != nil {
		// The next pass tries again. A backoff would let the metrics go stale as well.
		log.FromContext(ctx).Error(err, "Drift could not be recorded")
	}
	return reconcile.Result{RequeueAfter: c.options.Interval}, nil
}

// wanted returns the condition to store, or nil to leave the object alone. Without the cloud's lists,
// as just after a start, known drift is neither cleared nor reworded.
func (c *Controller) wanted(object client.Object, reports []specdiff.Report, message string, complete bool) *machinev1.Condition {
	stored := c.conditions.Of(object)
	switch {
	case !complete && stored != nil && stored.Status == corev1.ConditionTrue, len(reports) == 0 && stored == nil:
		return nil
	case len(reports) == 0:
		return conditions.FalseCondition(drifted, "InSync", machinev1.ConditionSeverityNone, "Nothing differs")
	case outdated(reports) > 0:
		return conditions.TrueConditionWithReason(drifted, "Outdated", "%s", message)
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
	return c.store(ctx, set, c.wanted(set, reports, message, complete), true)
}

func (c *Controller) showOnMachine(ctx context.Context, began time.Time, finding machinesets.Finding) error {
	var reports []specdiff.Report
	if len(finding.Drift) > 0 {
		reports = append(reports, finding.Drift)
	}
	machine := finding.Machine
	wanted := c.wanted(machine, reports, "Differs in "+finding.Drift.String(), finding.Complete)
	// A write in the middle of a create would make the actuator's own fail.
	if wanted == nil || !c.conditions.Due(machine, wanted) || !machines.Provisioned(machine) {
		return nil
	}
	if sign, err := c.options.Guard.Confirm(ctx, began, machine, finding.Server); sign != "" || err != nil {
		return err
	}
	// One edit of a template outdates every Machine, which the set's one event tells well enough.
	ownNews := wanted.Status == corev1.ConditionFalse || slices.ContainsFunc(finding.Drift, func(d specdiff.Difference) bool { return d.ServerDiffers })
	return c.store(ctx, machine, wanted, ownNews)
}

func (c *Controller) store(ctx context.Context, object client.Object, wanted *machinev1.Condition, announce bool) error {
	if wanted == nil {
		return nil
	}
	stored, err := c.conditions.Store(ctx, object, wanted)
	if machinesets.Overtaken(err) {
		return nil // The change that overtook the write starts another pass.
	}
	if before := c.conditions.Of(object); stored && announce && (before == nil || before.Reason != wanted.Reason) {
		reason := "Drifted"
		if wanted.Status == corev1.ConditionFalse {
			reason = "DriftEnded"
		}
		c.options.Events.Event(object, corev1.EventTypeNormal, reason, wanted.Message)
	}
	return err
}
