package upstream

import (
	"context"
	"strconv"
	"sync"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// TrackingClient remembers the last write to each Machine until the cache shows it, so that the
// controllers never act on an older copy.
type TrackingClient struct {
	client.Client
	dryRun bool
	wake   Wake

	mu      sync.Mutex
	written map[types.NamespacedName]uint64
	// pretended holds, in a dry run, what each Machine would be had the writes been made.
	pretended map[types.NamespacedName]*machinev1.Machine
}

// TrackWrites returns the client through which all of the provider writes Machines.
func TrackWrites(inner client.Client, dryRun bool, wake Wake) *TrackingClient {
	return &TrackingClient{
		Client: inner, dryRun: dryRun, wake: wake,
		written: map[types.NamespacedName]uint64{}, pretended: map[types.NamespacedName]*machinev1.Machine{},
	}
}

// Update implements client.Client.
func (c *TrackingClient) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return c.track(object, func() error { return c.Client.Update(ctx, object, options...) })
}

// Patch implements client.Client.
func (c *TrackingClient) Patch(
	ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption,
) error {
	return c.track(object, func() error { return c.Client.Patch(ctx, object, patch, options...) })
}

// Status implements client.Client.
func (c *TrackingClient) Status() client.SubResourceWriter {
	return statusWriter{c.Client.Status(), func(object client.Object, patch client.Patch, send sendPatch) error {
		return c.track(object, func() error { return send(patch) })
	}}
}

type sendPatch func(client.Patch) error

type statusWriter struct {
	client.SubResourceWriter
	around func(object client.Object, patch client.Patch, send sendPatch) error
}

func (w statusWriter) Patch(
	ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption,
) error {
	return w.around(object, patch, func(patch client.Patch) error {
		return w.SubResourceWriter.Patch(ctx, object, patch, options...)
	})
}

func (c *TrackingClient) track(object client.Object, write func() error) error {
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
func (c *TrackingClient) pretend(machine *machinev1.Machine, write func() error) error {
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
func (c *TrackingClient) current(machine *machinev1.Machine) bool {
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

func (c *TrackingClient) forget(key types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.written, key)
	delete(c.pretended, key)
}
