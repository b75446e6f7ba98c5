package provider

import (
	"context"
	"strconv"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/actuator"
)

// ownWrites is a client that remembers the last write to each Machine until the cache shows it.
type ownWrites struct {
	client.Client
	dryRun bool
	wake   func(types.NamespacedName, time.Duration)

	mu      sync.Mutex
	written map[types.NamespacedName]uint64
	// pretended holds, in a dry run, what each Machine would be had the writes been made.
	pretended map[types.NamespacedName]*machinev1.Machine
}

func newOwnWrites(inner client.Client, dryRun bool, wake func(types.NamespacedName, time.Duration)) *ownWrites {
	return &ownWrites{
		Client: inner, dryRun: dryRun, wake: wake,
		written: map[types.NamespacedName]uint64{}, pretended: map[types.NamespacedName]*machinev1.Machine{},
	}
}

func (c *ownWrites) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return c.track(object, func() error { return c.Client.Update(ctx, object, options...) })
}

func (c *ownWrites) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return c.track(object, func() error { return c.Client.Patch(ctx, object, patch, options...) })
}

func (c *ownWrites) Status() client.SubResourceWriter {
	return statusWriter{SubResourceWriter: c.Client.Status(), around: func(object client.Object, patch client.Patch, write func(client.Patch) error) error {
		return c.track(object, func() error { return write(patch) })
	}}
}

type statusWriter struct {
	client.SubResourceWriter
	around func(object client.Object, patch client.Patch, write func(client.Patch) error) error
}

func (w statusWriter) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	return w.around(object, patch, func(patch client.Patch) error {
		return w.SubResourceWriter.Patch(ctx, object, patch, options...)
	})
}

func (c *ownWrites) track(object client.Object, write func() error) error {
	machine, ok := object.(*machinev1.Machine)
	if !ok {
		return write()
	}
	if c.dryRun {
		return c.pretend(machine, write)
	}
	if err := write(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	key := client.ObjectKeyFromObject(machine)
	c.written[key] = max(c.written[key], versionOf(machine))
	return nil
}

// pretend lets a dry run go on past its first write, to show those that would follow.
func (c *ownWrites) pretend(machine *machinev1.Machine, write func() error) error {
	wanted, key := machine.DeepCopy(), client.ObjectKeyFromObject(machine)
	if err := write(); err != nil {
		return err
	}
	wanted.DeepCopyInto(machine)
	c.mu.Lock()
	defer c.mu.Unlock()
	// A create that is withheld opens and closes an attempt each time, and sets its own pace.
	if old := c.pretended[key]; old == nil || !equality.Semantic.DeepEqual(old, wanted) {
		c.pretended[key] = wanted
		c.wake(key, 0)
	}
	return nil
}

// versionOf is zero for a resourceVersion that cannot be ordered, which turns the comparison off.
func versionOf(machine *machinev1.Machine) uint64 {
	version, _ := strconv.ParseUint(machine.ResourceVersion, 10, 64)
	return version
}

// current reports whether the Machine from the cache is as new as our last write to it.
func (c *ownWrites) current(machine *machinev1.Machine) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := client.ObjectKeyFromObject(machine)
	if pretended := c.pretended[key]; pretended != nil && pretended.ResourceVersion == machine.ResourceVersion {
		pretended.DeepCopyInto(machine)
	}
	if versionOf(machine) < c.written[key] {
		return false
	}
	delete(c.written, key)
	return true
}

func (c *ownWrites) forget(key types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.written, key)
	delete(c.pretended, key)
}

// upstreamClient is the client of upstream's machine and drain controllers. Both end their pass without
// a trace when their Machine is not found, which is the only way to stop them from outside.
type upstreamClient struct {
	*ownWrites
	actuator *actuator.Actuator
	// pretending makes the two controllers take turns, so that neither undoes what the other pretended.
	pretending sync.Mutex
}

func (c *upstreamClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := c.Client.Get(ctx, key, object, options...)
	machine, ok := object.(*machinev1.Machine)
	if !ok || err != nil {
		if ok && apierrors.IsNotFound(err) {
			c.forget(key)
		}
		return err
	}
	if c.dryRun {
		c.pretending.Lock()
		defer c.pretending.Unlock()
	}
	// If the copy is stale, the event of our own write is on its way, and will start a pass that sees it.
	hidden := !c.current(machine) || c.actuator.Rests(machine)
	if !hidden && machines.Deleting(machine) {
		if hidden, err = c.actuator.Shields(ctx, machine); err != nil {
			return err
		}
	}
	if hidden {
		return apierrors.NewNotFound(machinev1.Resource("machines"), key.Name)
	}
	if c.dryRun && machines.Deleting(machine) && machines.Phase(machine) != machinev1.PhaseDeleting {
		// The drain waits for this phase, and a pretended write causes no event that would tell it.
		before := machine.DeepCopy()
		machine.Status.Phase = new(machinev1.PhaseDeleting)
		return c.Status().Patch(ctx, machine, client.MergeFrom(before))
	}
	return c.actuator.ExplainRejection(ctx, machine)
}

// Status drops the empty patch with which upstream ends every pass. That of a drained Machine is kept:
// its answer is a fresh look at the lifecycle hooks.
func (c *upstreamClient) Status() client.SubResourceWriter {
	return statusWriter{SubResourceWriter: c.ownWrites.Status(), around: func(object client.Object, patch client.Patch, write func(client.Patch) error) error {
		patch = c.actuator.StatusPatch(object, patch)
		data, err := patch.Data(object)
		if err != nil || string(data) == "{}" && (c.dryRun || !drained(object)) {
			return err
		}
		return write(client.RawPatch(patch.Type(), data))
	}}
}

func drained(object client.Object) bool {
	machine, ok := object.(*machinev1.Machine)
	return ok && machines.Deleting(machine) && conditions.IsTrue(machine, machinev1.MachineDrained)
}
