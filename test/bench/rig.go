package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

const (
	createTime = 2 * time.Second
	callTime   = 50 * time.Millisecond
	bootTime   = time.Second

	// goMemoryLimit is what the provider derives from a container of 128 MiB.
	goMemoryLimit = "GOMEMLIMIT=70MiB"
	patience      = 20 * time.Minute
)

// rig is a namespace with its own cloud and provider.
type rig struct {
	cluster   *cluster.Cluster
	namespace string
	cloud     *cloudsim.Cloud
	project   *cloudsim.Project
	kubelets  *cluster.Kubelets
	provider  *cluster.Provider
	example   machinev1.MachineSet
	sets      []*machinev1.MachineSet
	unwatch   func() error
	// foreignServers counts the servers of the project that are another cluster's.
	foreignServers int

	mu sync.Mutex
	// runningAt holds when each existing Machine was first seen Running, or the zero time.
	runningAt map[string]time.Time
	writes    int
}

// setup is how a rig differs from the usual one.
type setup struct {
	provider cluster.ProviderOptions
	// serialCreateTime makes the cloud work creates off one at a time.
	serialCreateTime time.Duration
	// realSizeNodes gives Nodes the bulk that they have on OpenShift, where they register small and grow.
	realSizeNodes bool
}

// withRig starts a provider in a fresh namespace, and clears both away afterwards.
func (b *bench) withRig(ctx context.Context, setup setup, work func(*rig) error) (err error) {
	number := int(b.rigs.Add(1))
	r := &rig{cluster: b.cluster, namespace: fmt.Sprint("bench-", number), runningAt: map[string]time.Time{}}
	// Every request takes callTime, so a create takes createTime in all.
	cloud := cloudsim.Options{Latency: callTime, CreateLatency: createTime - callTime, BootTime: bootTime}
	if setup.serialCreateTime > 0 {
		cloud.CreateWorkers, cloud.CreateLatency = 1, setup.serialCreateTime
	}
	r.cloud = cloudsim.Start(cloud)
	defer r.cloud.Close()
	r.project = r.cloud.AddProject(r.namespace)
	r.project.SeedExample(number)
	r.project.AddToken(cloudsim.ExampleToken)
	if err := errors.Join(r.applyExample(ctx), r.watch(ctx)); err != nil {
		return err
	}
	r.kubelets = b.cluster.StartKubelets(r.project,
		cluster.KubeletOptions{RealSize: setup.realSizeNodes, PodStopTime: podStopTime})
	defer func() { err = errors.Join(err, r.clear(ctx)) }()
	if err := r.start(ctx, setup.provider); err != nil {
		return err
	}
	if err := work(r); err != nil {
		return fmt.Errorf("%w\nThe provider's log ends:\n%s", err, cluster.Tail(r.provider.Logs(), 20))
	}
	return nil
}

// start replaces the provider, and waits until its controllers run.
func (r *rig) start(ctx context.Context, options cluster.ProviderOptions) (err error) {
	if r.provider != nil {
		r.provider.Kill()
	}
	options.CloudURL, options.Namespace, options.Env = r.cloud.URL(), r.namespace, append(options.Env, goMemoryLimit)
	if r.provider, err = r.cluster.NewProvider(options); err != nil {
		return err
	}
	if err := r.provider.Start(ctx); err != nil {
		return err
	}
	return r.awaitMetric(ctx, "controller_runtime_max_concurrent_reconciles", 1)
}

func poll(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, patience, true, done)
}

func (r *rig) awaitMetric(ctx context.Context, name string, least float64) error {
	return poll(ctx, func(ctx context.Context) (bool, error) {
		metrics, err := r.provider.Metrics(ctx)
		return err == nil && metrics.Sum(name, cluster.Labels{"controller": "machine-controller"}) >= least, nil
	})
}

// applyExample creates the Secrets of the example worker set, whose template reads a further Secret.
func (r *rig) applyExample(ctx context.Context) error {
	objects, err := cluster.ReadManifests("test", "testdata", "specs", "worker-machineset.yaml")
	errs := []error{err, r.cluster.EnsureNamespace(ctx, r.namespace)}
	for _, object := range objects {
		object.SetNamespace(r.namespace)
		if object.GetKind() == "MachineSet" {
			errs = append(errs, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &r.example))
		} else {
			errs = append(errs, r.cluster.Client.Create(ctx, object))
		}
	}
	return errors.Join(errs...)
}

func (r *rig) watch(ctx context.Context) error {
	informer, err := r.cluster.Cache.GetInformer(ctx, &machinev1.Machine{})
	if err != nil {
		return err
	}
	note := func(object any, gone bool) {
		machine, ok := object.(*machinev1.Machine)
		if !ok || machine.Namespace != r.namespace {
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.writes++
		since := r.runningAt[machine.Name]
		if since.IsZero() && machines.Phase(machine) == machinev1.PhaseRunning {
			since = time.Now()
		}
		if r.runningAt[machine.Name] = since; gone {
			delete(r.runningAt, machine.Name)
		}
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { note(object, false) },
		UpdateFunc: func(_, object any) { note(object, false) },
		DeleteFunc: func(object any) { note(object, true) },
	})
	r.unwatch = func() error { return informer.RemoveEventHandler(registration) }
	return err
}

// await returns once the condition holds for the Machines that exist and the moments at which they were Running.
func (r *rig) await(ctx context.Context, holds func(existing int, running []time.Time) bool) error {
	return wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		if !r.provider.Running() {
			return false, errors.New("the provider has exited")
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		var running []time.Time
		for _, since := range r.runningAt {
			if !since.IsZero() {
				running = append(running, since)
			}
		}
		return holds(len(r.runningAt), running), nil
	})
}

// addSet creates a MachineSet like the example, at zero.
func (r *rig) addSet(ctx context.Context, antiAffinityKey string) (*machinev1.MachineSet, error) {
	set := r.example.DeepCopy()
	set.Name, set.Spec.Replicas = fmt.Sprintf("%s-set-%d", r.namespace, len(r.sets)), new(int32(0))
	set.Spec.Selector.MatchLabels[machines.SetLabel], set.Spec.Template.Labels[machines.SetLabel] = set.Name, set.Name
	spec := machines.Spec(machines.FromTemplate(set)).Spec
	spec.AntiAffinityKey = antiAffinityKey
	raw, err := json.Marshal(spec)
	set.Spec.Template.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: raw}
	r.sets = append(r.sets, set)
	return set, errors.Join(err, r.cluster.Client.Create(ctx, set))
}

func (r *rig) scale(ctx context.Context, replicas int, sets ...*machinev1.MachineSet) error {
	var errs []error
	for _, set := range sets {
		errs = append(errs, r.cluster.Client.Patch(ctx, set, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))))
	}
	return errors.Join(errs...)
}

// clear leaves nothing that would keep the API server busy in the next part.
func (r *rig) clear(ctx context.Context) error {
	if r.provider != nil {
		r.provider.Kill()
	}
	if ctx.Err() != nil {
		return nil // No part follows.
	}
	c, here := r.cluster.Client, client.InNamespace(r.namespace)
	var left machinev1.MachineList
	errs := []error{r.unwatch(), c.DeleteAllOf(ctx, &machinev1.MachineSet{}, here), c.DeleteAllOf(ctx, &machinev1.Machine{}, here), c.List(ctx, &left, here)}
	for i := range left.Items {
		errs = append(errs, client.IgnoreNotFound(c.Patch(ctx, &left.Items[i], client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))))
	}
	errs = append(errs, c.DeleteAllOf(ctx, &corev1.Pod{}, here, client.GracePeriodSeconds(0)))
	return errors.Join(append(errs, r.kubelets.RemoveNodes(ctx), c.DeleteAllOf(ctx, &corev1.Secret{}, here))...)
}
