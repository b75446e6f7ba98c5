package adopt

import (
	"context"
	"errors"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

const (
	// placeholderLabel stands in for the set's name in a selector that must match nothing yet.
	placeholderLabel = "adoption-in-progress"
	// cacheLag lets the MachineSet controller's cache catch up. Nothing shows when it has.
	cacheLag = 3 * time.Second
)

// conflictBackoff outlasts the flurry of writes to a Machine that has just become Running.
var conflictBackoff = wait.Backoff{Steps: 10, Duration: 50 * time.Millisecond, Factor: 1.5}

func isPlaceholder(set *machinev1.MachineSet) bool {
	return set.Spec.Selector.MatchLabels[machines.SetLabel] == placeholderLabel
}

// handOver makes the set the Machines' owner before it selects them. Left to itself, the MachineSet
// controller does not count a Machine whose takeover meets a conflict, and makes another in its place.
func (p *Plan) handOver(ctx context.Context) error {
	kube, set := p.session.Client, p.set.DeepCopy()
	set.Spec.Replicas = new(int32(0))
	set.Spec.Selector.MatchLabels[machines.SetLabel], set.Spec.Template.Labels[machines.SetLabel] = placeholderLabel, placeholderLabel
	err := kube.Create(ctx, set)
	if apierrors.IsAlreadyExists(err) {
		if err = kube.Get(ctx, client.ObjectKeyFromObject(p.set), set); err == nil && !isPlaceholder(set) {
			err = errors.New("someone else has created it meanwhile")
		}
	}
	if err != nil {
		return err
	}
	if err := p.ownAll(ctx, set); err != nil {
		return err
	}
	final := set.DeepCopy()
	final.Spec = p.set.Spec
	return kube.Patch(ctx, final, client.MergeFrom(set))
}

// ownAll returns once the MachineSet controller can be expected to know.
func (p *Plan) ownAll(ctx context.Context, set *machinev1.MachineSet) error {
	for _, c := range p.Servers {
		p.session.Progress.Step("Handing Machine %s to the set", c.Machine)
		if err := p.editMachine(ctx, c, func(machine *machinev1.Machine) error {
			return controllerutil.SetControllerReference(set, machine, p.session.Client.Scheme())
		}); err != nil {
			return err
		}
	}
	return awaitCache(ctx)
}

func awaitCache(ctx context.Context) error {
	select {
	case <-time.After(cacheLag):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *Plan) editMachine(ctx context.Context, c Candidate, edit func(*machinev1.Machine) error) error {
	return retry.RetryOnConflict(conflictBackoff, func() error {
		kube, machine := p.session.Client, &machinev1.Machine{}
		if err := kube.Get(ctx, client.ObjectKeyFromObject(c.machine), machine); err != nil {
			return err
		}
		edited := machine.DeepCopy()
		if err := edit(edited); err != nil {
			return err
		}
		return kube.Patch(ctx, edited, client.MergeFromWithOptions(machine, client.MergeFromWithOptimisticLock{}))
	})
}
