// Package capacity tells the cluster autoscaler what a MachineSet's Nodes would offer, so that it can
// scale the set from zero.
package capacity

import (
	"context"
	"maps"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// Options are the controller's parts. Only Events may be left out.
type Options struct {
	Client   client.Client
	Projects *projects.Registry
	Events   record.EventRecorder
	// RetryInterval is the pause after a set's flavor could not be found.
	RetryInterval time.Duration
}

// Controller keeps the capacity annotations of MachineSets in step with their flavor.
type Controller struct {
	options Options
	events  *events.Recorder
}

// NewController returns the controller.
func NewController(options Options) *Controller {
	return &Controller{options: options, events: events.NewRecorder(options.Events)}
}

// AddTo has the manager run the controller.
func (c *Controller) AddTo(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named("machineset-capacity").For(&machinev1.MachineSet{}).Complete(c)
}

// Reconcile leaves a set as it is while its flavor is unknown. Saying why is the preflight's job.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var set machinev1.MachineSet
	if err := c.options.Client.Get(ctx, request.NamespacedName, &set); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	machine := machines.FromTemplate(&set)
	spec := machines.Spec(machine)
	if speccheck.Exempt(&set) != "" || !spec.Sound("flavor") {
		return reconcile.Result{}, nil
	}
	flavor, err := c.flavor(ctx, machine, spec.Spec.Flavor)
	if err != nil {
		log.FromContext(ctx).V(2).Info("The MachineSet's capacity is unknown", "error", err)
		return reconcile.Result{RequeueAfter: c.options.RetryInterval}, nil
	}
	annotations, err := annotate(&set, flavor)
	if err != nil {
		c.events.EmitOnce(ctx, &set, events.Warning("CapacityInvalid", "The capacity is left as it is: %v", err))
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, c.store(ctx, &set, annotations)
}

func (c *Controller) store(ctx context.Context, set *machinev1.MachineSet, annotations map[string]string) error {
	if maps.Equal(annotations, set.Annotations) {
		return nil
	}
	// The lock keeps a label that someone adds at this moment. Their write brings the next reconcile.
	patch, changes := status.Locked(set.DeepCopy()), overwritten(set.Annotations, annotations)
	set.Annotations = annotations
	err := c.options.Client.Patch(ctx, set, patch)
	if err == nil && len(changes) > 0 {
		c.events.Emit(ctx, set, events.Normal("CapacityUpdated", "Changed %s, as the template says. "+
			"To keep values of your own, list them in the annotation %s", strings.Join(changes, ", "), keepKey))
	}
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// flavor never asks for a fresh list: the preflight does, once, for a flavor that the cached one lacks.
func (c *Controller) flavor(ctx context.Context, machine *machinev1.Machine, slug string) (*cloud.Flavor, error) {
	entry, err := c.options.Projects.ForMachine(ctx, machine)
	if err != nil {
		return nil, err
	}
	flavors, err := entry.Project.Flavors.All(ctx)
	if err != nil {
		return nil, err
	}
	if flavor := flavors[slug]; flavor != nil && flavor.VCPUs > 0 && flavor.MemoryGB > 0 {
		return flavor, nil
	}
	return nil, fault.New(fault.InvalidSpec, "the cloud gives no size for flavor %q", slug)
}
