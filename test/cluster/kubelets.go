package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	kubeletInterval   = 50 * time.Millisecond
	kubeletRetryPause = time.Second
	kubeletWriters    = 8
)

// KubeletOptions configure the kubelets of one project. A zero duration means at once.
type KubeletOptions struct {
	// RunsOn picks the servers on which a kubelet comes up. Nil picks all.
	RunsOn func(cloudsim.Server) bool
	// RealSize makes Nodes as large as on OpenShift, for measuring memory.
	RealSize bool
	// NodeLabels are set on every Node.
	NodeLabels map[string]string
	// StartupTime is how long a new Node, though Ready, keeps StartupTaint.
	StartupTime time.Duration
	// PodStartTime is how long a Pod runs before it is ready.
	PodStartTime time.Duration
	// PodStopTime is how long a deleted Pod takes to end, within its grace period.
	PodStopTime time.Duration

	holdsStartup, failsPods func(cloudsim.Server) bool
}

// NoServer picks no server. As RunsOn, it keeps every Node from joining.
func NoServer(cloudsim.Server) bool { return false }

// Kubelets stands in for the kubelets on a project's servers. A booted server registers a Node under its
// short name and runs the Pods that are bound to it. The Node turns Ready=Unknown when the server stops or
// vanishes: after NodeGracePeriod in a cluster with Workloads, and at once in any other.
type Kubelets struct {
	cluster *Cluster
	project *cloudsim.Project
	stop    func()

	mu   sync.Mutex
	opts KubeletOptions

	// byServer belongs to the loop until it has stopped.
	byServer map[string]*kubelet
}

// StartKubelets joins a project's servers to the cluster, which must not be Bare.
func (c *Cluster) StartKubelets(project *cloudsim.Project, opts KubeletOptions) *Kubelets {
	k := &Kubelets{cluster: c, project: project, opts: opts, byServer: map[string]*kubelet{}}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	k.stop = sync.OnceFunc(func() { close(stopping); <-stopped })
	go func() {
		defer close(stopped)
		for {
			if err := k.sync(); err != nil {
				logf.Log.Error(err, "A stand-in kubelet could not write")
			}
			// Copying a large fleet is dear, so look less often as it grows.
			pause := kubeletInterval + time.Duration(k.running())*200*time.Microsecond
			select {
			case <-stopping:
				return
			case <-time.After(pause):
			}
		}
	}()
	c.onStop(func() error { k.stop(); return nil })
	return k
}

// RunOn changes which servers have a working kubelet; nil is all. A Node that is left out stops being Ready.
func (k *Kubelets) RunOn(pick func(cloudsim.Server) bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.opts.RunsOn = pick
}

// HoldStartupOn has the new Nodes of these servers keep StartupTaint. NoServer ends that.
func (k *Kubelets) HoldStartupOn(pick func(cloudsim.Server) bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.opts.holdsStartup = pick
}

// FailPodsOn keeps the Pods on these servers from being ready. NoServer ends that.
func (k *Kubelets) FailPodsOn(pick func(cloudsim.Server) bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.opts.failsPods = pick
}

// RemoveNodes stops the kubelets for good and deletes their Nodes.
func (k *Kubelets) RemoveNodes(ctx context.Context) error {
	k.stop()
	var errs []error
	for _, kubelet := range k.byServer {
		if kubelet.node != "" {
			errs = append(errs, client.IgnoreNotFound(k.cluster.Client.Delete(ctx, namedNode(kubelet.node))))
		}
	}
	return errors.Join(errs...)
}

func (k *Kubelets) running() (count int) {
	for _, kubelet := range k.byServer {
		if kubelet.server != nil {
			count++
		}
	}
	return count
}

// sync has every kubelet write what has changed.
func (k *Kubelets) sync() error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	k.findServers()
	pods, err := k.podsByNode(ctx)
	if err != nil {
		return err
	}

	var writers errgroup.Group
	writers.SetLimit(kubeletWriters)
	for _, kubelet := range k.byServer {
		if kubelet.server == nil && !kubelet.reportedUp || time.Now().Before(kubelet.retryAt) {
			continue
		}
		writers.Go(func() error {
			err := kubelet.sync(ctx, pods[kubelet.node])
			if err != nil {
				kubelet.retryAt = time.Now().Add(kubeletRetryPause)
			}
			return err
		})
	}
	return writers.Wait()
}

// findServers gives each kubelet the present state of its server, or nil if it does not run there.
func (k *Kubelets) findServers() {
	k.mu.Lock()
	opts := k.opts
	k.mu.Unlock()

	for _, kubelet := range k.byServer {
		kubelet.server = nil
	}
	servers := k.project.Servers()
	for i, server := range servers {
		if !server.Booted || server.Deleting || opts.RunsOn != nil && !opts.RunsOn(server) {
			continue
		}
		if k.byServer[server.UUID] == nil {
			k.byServer[server.UUID] = &kubelet{cluster: k.cluster}
		}
		k.byServer[server.UUID].server, k.byServer[server.UUID].opts = &servers[i], opts
	}
}

// podsByNode returns the cache's own objects, which must not be changed.
func (k *Kubelets) podsByNode(ctx context.Context) (map[string][]*corev1.Pod, error) {
	var pods corev1.PodList
	err := k.cluster.Cache.List(ctx, &pods, client.UnsafeDisableDeepCopy)
	byNode := map[string][]*corev1.Pod{}
	for i := range pods.Items {
		if node := pods.Items[i].Spec.NodeName; node != "" {
			byNode[node] = append(byNode[node], &pods.Items[i])
		}
	}
	return byNode, err
}
