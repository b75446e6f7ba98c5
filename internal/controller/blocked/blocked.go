// Package blocked shows on a MachineSet what keeps the provider from its work on the set's Machines.
package blocked

import (
	"context"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// conditionType is on a set only while a fault holds up one of its Machines. The reason is the commonest cause.
const conditionType machinev1.ConditionType = "MachinesBlocked"

// Options are the controller's surroundings.
type Options struct {
	// Client reads from the cache. Live must ask the API server.
	Client client.Client
	Live   client.Reader
	Events record.EventRecorder
	// Debounce lets the Machines that one fault hits share a write.
	Debounce time.Duration
}

// Controller reconciles the sets that have a blocked Machine, or had one.
type Controller struct {
	options   Options
	events    *events.Recorder
	condition *status.SetWriter
}

// NewController returns the controller.
func NewController(options Options) *Controller {
	return &Controller{
		options: options, events: events.NewRecorder(options.Events),
		condition: status.OnSets(options.Client, options.Live, conditionType),
	}
}

// AddTo has the manager run the controller.
func (c *Controller) AddTo(mgr manager.Manager) error {
	marked := func(set *machinev1.MachineSet) bool { return c.condition.Of(set) != nil }
	blocked := func(_ context.Context, machine client.Object) bool {
		return faultOf(machine.(*machinev1.Machine)) != nil
	}
	return machinesets.Watch(mgr, c.options.Debounce, marked, blocked).Named("blocked").Complete(c)
}

func faultOf(machine *machinev1.Machine) *fault.Error {
	if blocked := machines.Blocked(machine); blocked != nil && !blocked.Class.Routine() {
		return blocked
	}
	return nil
}

// Reconcile brings one set's condition up to date.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	set, err := machinesets.Get(ctx, c.options.Client, request.NamespacedName)
	if err != nil || set == nil {
		return reconcile.Result{}, err
	}
	members, err := machinesets.Machines(ctx, c.options.Client, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	wanted := summarize(members)
	change, err := c.condition.Store(ctx, set, wanted)
	if status.Overtaken(err) {
		return reconcile.Result{RequeueAfter: c.options.Debounce}, nil
	}
	if change.NewReason {
		c.events.Emit(ctx, set, events.Warning("MachinesBlocked", "%s", wanted.Message))
	}
	return reconcile.Result{}, err
}

// summarize quotes the oldest Machine that has the commonest cause. It returns nil if none is blocked.
func summarize(members []*machinev1.Machine) *machinev1.Condition {
	type blockage struct {
		machine string
		cause   *fault.Error
	}
	var all []blockage
	counts := map[fault.Class]int{}
	for _, machine := range members {
		if cause := faultOf(machine); cause != nil {
			all = append(all, blockage{machine.Name, cause})
			counts[cause.Class]++
		}
	}
	if len(all) == 0 {
		return nil
	}
	quoted := slices.MaxFunc(all, func(a, b blockage) int { return counts[a.cause.Class] - counts[b.cause.Class] })
	condition := conditions.TrueConditionWithReason(conditionType, quoted.cause.Class.Reason(),
		"Blocked Machines: %d of %d. Machine %s: %s", len(all), len(members), quoted.machine, quoted.cause.Message)
	condition.Severity = machinev1.ConditionSeverityWarning
	return condition
}
