package workload

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

const pollInterval = 50 * time.Millisecond

// Tracker follows every change to the Pods of a namespace, in order. A server of the project answers
// health monitors for as long as it runs and has a ready router Pod.
type Tracker struct {
	client    client.Client
	project   *cloudsim.Project
	namespace string

	mu       sync.Mutex
	pods     map[types.UID]*corev1.Pod
	serving  sets.Set[string]
	watchers []*Watcher
}

// Track starts a Tracker, which runs until the context ends.
func Track(ctx context.Context, c *cluster.Cluster, project *cloudsim.Project, namespace string) (*Tracker, error) {
	t := &Tracker{client: c.Client, project: project, namespace: namespace, pods: map[types.UID]*corev1.Pod{}}
	informer, err := c.Cache.GetInformer(ctx, &corev1.Pod{})
	if err != nil {
		return nil, err
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { t.observe(object, false) },
		UpdateFunc: func(_, object any) { t.observe(object, false) },
		DeleteFunc: func(object any) { t.observe(object, true) },
	})
	if err != nil {
		return nil, err
	}
	go func() {
		// A server that stops sends no event, and its Pods look ready for some time yet.
		wait.Until(func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.answerMonitors()
		}, pollInterval, ctx.Done())
		_ = informer.RemoveEventHandler(registration) // It fails only for another informer's handler.
	}()
	return t, nil
}

func (t *Tracker) observe(object any, gone bool) {
	if last, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
		object = last.Obj
	}
	pod := object.(*corev1.Pod)
	if pod.Namespace != t.namespace {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pods[pod.UID] = pod
	if gone {
		delete(t.pods, pod.UID)
	}
	t.answerMonitors()
	for _, w := range t.watchers {
		w.readyPods = min(w.readyPods, t.readyPods(w.app))
	}
}

func (t *Tracker) readyPods(app string) (ready int) {
	for _, pod := range t.pods {
		if pod.Labels[AppLabel] == app && cluster.PodReady(pod) {
			ready++
		}
	}
	return ready
}

func (t *Tracker) answerMonitors() {
	serving := t.routerAddresses()
	for address := range t.serving.Difference(serving) {
		t.project.SetServing(address, false)
	}
	for address := range serving.Difference(t.serving) {
		t.project.SetServing(address, true)
	}
	t.serving = serving
}

func (t *Tracker) routerAddresses() sets.Set[string] {
	nodes, addresses := sets.New[string](), sets.New[string]()
	for _, pod := range t.pods {
		if pod.Labels[routerLabel] != "" && cluster.PodReady(pod) {
			nodes.Insert(pod.Spec.NodeName)
		}
	}
	if len(nodes) == 0 {
		return addresses
	}
	for _, server := range t.project.Servers() {
		node, _, _ := strings.Cut(server.Name, ".")
		if nodes.Has(node) && server.Booted && !server.Deleting {
			addresses.Insert(server.PrivateAddresses()...)
		}
	}
	return addresses
}

// whenCurrent calls then, under the lock, once the tracker has seen all that the API server has.
func (t *Tracker) whenCurrent(ctx context.Context, then func()) error {
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		var live corev1.PodList
		if err := t.client.List(ctx, &live, client.InNamespace(t.namespace)); err != nil {
			return false, err
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		behind := len(live.Items) != len(t.pods) || slices.ContainsFunc(live.Items, func(pod corev1.Pod) bool {
			return t.pods[pod.UID] == nil || t.pods[pod.UID].ResourceVersion != pod.ResourceVersion
		})
		if !behind {
			t.answerMonitors()
			then()
		}
		return !behind, nil
	})
}
