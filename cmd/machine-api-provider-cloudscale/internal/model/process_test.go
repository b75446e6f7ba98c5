package model

import (
	"context"
	"errors"
	"flag"
	"maps"
	"slices"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	eventrecord "k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/machine-api-provider-cloudscale/internal/provider"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
)

var errCrashed = errors.New("the process has crashed")

// process is one run of the provider, with its cache of Machines and its work queue in the test's hands.
type process struct {
	*provider.Parts
	world       *world
	controllers []reconcile.Reconciler
	events      *eventrecord.FakeRecorder

	cached map[string]*machinev1.Machine
	// stale keeps the cache as it is.
	stale bool

	mu  sync.Mutex
	due map[string]time.Time
	// fuse counts the moments, before and after each call, left until the process crashes. Zero is never.
	fuse    int
	crashed bool
}

func (w *world) startProcess() *process {
	p := &process{world: w, due: map[string]time.Time{}, events: eventrecord.NewFakeRecorder(10000)}
	var options provider.Options
	options.Bind(flag.NewFlagSet("defaults", flag.PanicOnError))
	options.Namespace, options.CloudURL, options.CloudToken, options.CallsPerSecond = w.namespace, w.cloud.URL(), "", 1e9
	p.Parts = provider.Assemble(options, provider.Surroundings{
		Client: p.client(true), Live: p.client(false), Events: p.events, Registry: prometheus.NewRegistry(),
		Clock: w.clock, Renderer: w.renderer, Wake: p.wake, ListSpacing: time.Nanosecond,
	})
	mgr := &testbed.SteppedManager{Events: p.events, Config: w.cluster.Config}
	require.NoError(w.t, p.MachineController.AddTo(mgr))
	p.controllers = mgr.Controllers
	p.syncCache()
	return p
}

func (p *process) wake(machine types.NamespacedName, after time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := p.world.clock.Now().Add(after)
	if earlier, ok := p.due[machine.Name]; !ok || at.Before(earlier) {
		p.due[machine.Name] = at
	}
}

func (p *process) takeDue() map[string]bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	due := map[string]bool{}
	for name, at := range p.due {
		if !at.After(p.world.clock.Now()) {
			due[name] = true
			delete(p.due, name)
		}
	}
	return due
}

// syncCache does what the informer does.
func (p *process) syncCache() {
	if p.stale {
		return
	}
	for name, old := range p.cached {
		if p.world.stored[name] == nil {
			p.MachineGone(old)
		}
	}
	for name, machine := range p.world.stored {
		if old := p.cached[name]; old == nil || old.ResourceVersion != machine.ResourceVersion {
			p.Actuator.Notice(machine)
			p.wake(client.ObjectKeyFromObject(machine), 0)
		}
	}
	p.cached = p.world.stored
}

// run marks the cloud requests made meanwhile as this process's.
func (p *process) run(work func()) {
	w := p.world
	w.mu.Lock()
	outer := w.running
	w.running = p
	w.mu.Unlock()
	work()
	w.mu.Lock()
	w.running = outer
	w.mu.Unlock()
}

func (p *process) reconcile(name string) {
	key := types.NamespacedName{Namespace: p.world.namespace, Name: name}
	p.run(func() {
		for _, upstream := range p.controllers {
			result, err := upstream.Reconcile(p.world.ctx, reconcile.Request{NamespacedName: key})
			if err != nil {
				p.wake(key, p.Options.RetryInterval)
			} else if result.RequeueAfter > 0 {
				p.wake(key, result.RequeueAfter)
			}
		}
	})
}

// poll is a turn of the inventories and of the sweep for strays. Both keep their failures to themselves.
func (p *process) poll() {
	p.run(func() {
		for _, entry := range p.Projects.Entries() {
			_, _ = entry.Project.Servers.Since(p.world.ctx, time.Now())
		}
		_ = p.Orphans.Sweep(p.world.ctx)
	})
}

// moment burns the fuse, and reports whether the process is still alive.
func (p *process) moment() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fuse--
	p.crashed = p.crashed || p.fuse == 0
	return !p.crashed
}

func (p *process) hasCrashed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.crashed
}

func (p *process) write(object client.Object, send func() error) error {
	if !p.moment() {
		return errCrashed
	}
	err := send()
	p.world.backdate(object)
	if !p.moment() {
		return errCrashed
	}
	return err
}

// client reaches the real API server. With a cache, it reads Machines from there.
func (p *process) client(withCache bool) client.Client {
	w := p.world
	return client.NewNamespacedClient(interceptor.NewClient(w.cluster.Client, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
			machine, ok := object.(*machinev1.Machine)
			switch {
			case !ok || !withCache:
				defer w.backdate(object)
				return c.Get(ctx, key, object, options...)
			case p.cached[key.Name] == nil:
				return apierrors.NewNotFound(machinev1.Resource("machines"), key.Name)
			}
			p.cached[key.Name].DeepCopyInto(machine)
			return nil
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			fleet, ok := list.(*machinev1.MachineList)
			if !ok || !withCache {
				return c.List(ctx, list, options...)
			}
			for _, name := range slices.Sorted(maps.Keys(p.cached)) {
				fleet.Items = append(fleet.Items, *p.cached[name].DeepCopy())
			}
			return nil
		},
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
			return p.write(object, func() error { return c.Create(ctx, object, options...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.UpdateOption) error {
			return p.write(object, func() error { return c.Update(ctx, object, options...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.DeleteOption) error {
			return p.write(object, func() error { return c.Delete(ctx, object, options...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			return p.write(object, func() error { return c.Patch(ctx, object, patch, options...) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, sub string, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
			return p.write(object, func() error { return c.SubResource(sub).Patch(ctx, object, patch, options...) })
		},
	}), w.namespace)
}
