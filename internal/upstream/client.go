package upstream

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// Screen sees each Machine before the controllers do.
type Screen interface {
	// Shields reports whether a deleting Machine must be hidden from them.
	Shields(context.Context, *machinev1.Machine) (bool, error)
	// ExplainRejection says on a Machine why they will ignore it, if they will.
	ExplainRejection(context.Context, *machinev1.Machine) error
}

// Lacks names what a Machine needs before the machine controller passes it to the actuator, or nothing.
func Lacks(machine *machinev1.Machine) string {
	switch {
	case machines.ClusterID(machine) == "":
		return "the label " + machinev1.MachineClusterIDLabel
	case machine.Spec.ProviderSpec.Value == nil:
		return "spec.providerSpec.value"
	default:
		return ""
	}
}

// Client is the client of the machine and drain controllers.
type Client struct {
	*TrackingClient
	screen Screen
	// pretending makes the two controllers take turns, so that neither undoes what the other pretended.
	pretending sync.Mutex
}

// NewClient returns the client.
func NewClient(writes *TrackingClient, screen Screen) *Client {
	return &Client{TrackingClient: writes, screen: screen}
}

// Get answers NotFound for a Machine that the controllers must leave alone.
func (c *Client) Get(ctx context.Context, key client.ObjectKey, object client.Object, opts ...client.GetOption) error {
	err := c.Client.Get(ctx, key, object, opts...)
	machine, ok := object.(*machinev1.Machine)
	if ok && apierrors.IsNotFound(err) {
		c.forget(key)
	}
	if !ok || err != nil {
		return err
	}
	if c.dryRun {
		c.pretending.Lock()
		defer c.pretending.Unlock()
	}
	if hidden, err := c.hides(ctx, machine); err != nil {
		return err
	} else if hidden {
		return apierrors.NewNotFound(machinev1.Resource("machines"), key.Name)
	}
	if c.dryRun && machines.Deleting(machine) && machines.Phase(machine) != machinev1.PhaseDeleting {
		// The drain waits for this phase, and a pretended write causes no event that would tell it.
		before := machine.DeepCopy()
		machine.Status.Phase = new(machinev1.PhaseDeleting)
		return c.Status().Patch(ctx, machine, client.MergeFrom(before))
	}
	return c.screen.ExplainRejection(ctx, machine)
}

func (c *Client) hides(ctx context.Context, machine *machinev1.Machine) (bool, error) {
	switch {
	case !c.current(machine):
		return true, nil // The event of our own write is on its way, and starts a reconcile that sees it.
	case machines.Deleting(machine):
		return c.screen.Shields(ctx, machine)
	default:
		return false, nil
	}
}

// Patch is how the machine controller begins to fail a Machine, which it must not do to one that has changed.
func (c *Client) Patch(
	ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption,
) error {
	data, err := patch.Data(object)
	if err != nil {
		return err
	}
	locked, err := lock(object, data)
	if err != nil {
		return err
	}
	return c.TrackingClient.Patch(ctx, object, locked, options...)
}

// Status drops the empty patch that ends every reconcile. That of a drained Machine is kept: its answer is
// a fresh read of the lifecycle hooks.
func (c *Client) Status() client.SubResourceWriter {
	around := func(object client.Object, patch client.Patch, send sendPatch) error {
		data, err := patch.Data(object)
		if err != nil || string(data) == "{}" && (c.dryRun || !drained(object)) {
			return err
		}
		locked, err := lock(object, data)
		if err != nil {
			return err
		}
		return send(locked)
	}
	return statusWriter{c.TrackingClient.Status(), around}
}

// lock makes a merge patch fail if the object has changed since it was read. A deleting Machine is exempt,
// since a drain that took its time would be thrown away over any change. The patch that sets its phase is not:
// it could land on a new Machine of the same name.
func lock(object client.Object, mergePatch []byte) (client.Patch, error) {
	if machines.Deleting(object) && !bytes.Contains(mergePatch, []byte(`"phase":"Deleting"`)) {
		return client.RawPatch(types.MergePatchType, mergePatch), nil
	}
	version := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q}}`, object.GetResourceVersion())
	locked, err := jsonpatch.MergeMergePatches(mergePatch, version)
	return client.RawPatch(types.MergePatchType, locked), err
}

func drained(object client.Object) bool {
	machine, ok := object.(*machinev1.Machine)
	return ok && machines.Deleting(machine) && conditions.IsTrue(machine, machinev1.MachineDrained)
}
