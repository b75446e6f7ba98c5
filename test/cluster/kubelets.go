package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	kubeletInterval   = 50 * time.Millisecond
	kubeletRetryPause = time.Second
	kubeletWriters    = 8
)

// KubeletOptions configure the kubelets of one project.
type KubeletOptions struct {
	// RunsOn picks the servers on which a kubelet comes up. Nil picks all.
	RunsOn func(cloudsim.Server) bool
	// RealSize makes Nodes as large as on OpenShift, for measuring memory.
	RealSize bool
}

// NoServer is the RunsOn under which no Node ever joins.
func NoServer(cloudsim.Server) bool { return false }

// Kubelets stands in for the kubelets on a project's servers. A booted server registers a Node under
// its short name, whose Ready condition turns Unknown when the server stops or vanishes.
type Kubelets struct {
	client  client.Client
	project *cloudsim.Project
	stop    func()

	mu   sync.Mutex
	opts KubeletOptions

	// byServer belongs to the loop until it has stopped.
	byServer map[string]*kubelet
}

type kubelet struct {
	// node is the name it registered, or empty.
	node    string
	ready   bool
	retryAt time.Time
}

// StartKubelets joins a project's servers to the cluster.
func (c *Cluster) StartKubelets(project *cloudsim.Project, opts KubeletOptions) *Kubelets {
	k := &Kubelets{client: c.Client, project: project, opts: opts, byServer: map[string]*kubelet{}}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	k.stop = sync.OnceFunc(func() { close(stopping); <-stopped })
	go func() {
		defer close(stopped)
		for {
			// Copying a large fleet is dear, so look less often as it grows.
			pause := kubeletInterval + time.Duration(k.sync())*200*time.Microsecond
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

// RemoveNodes stops the kubelets for good and deletes their Nodes.
func (k *Kubelets) RemoveNodes(ctx context.Context) error {
	k.stop()
	var errs []error
	for _, kubelet := range k.byServer {
		if kubelet.node != "" {
			errs = append(errs, client.IgnoreNotFound(k.client.Delete(ctx, namedNode(kubelet.node))))
		}
	}
	return errors.Join(errs...)
}

// sync writes only what has changed, and returns the number of servers.
func (k *Kubelets) sync() int {
	k.mu.Lock()
	opts := k.opts
	k.mu.Unlock()

	servers := k.project.Servers()
	alive := map[string]*cloudsim.Server{}
	for i, server := range servers {
		if server.Booted && !server.Deleting && (opts.RunsOn == nil || opts.RunsOn(server)) {
			alive[server.UUID] = &servers[i]
			if k.byServer[server.UUID] == nil {
				k.byServer[server.UUID] = &kubelet{}
			}
		}
	}

	var writers errgroup.Group
	writers.SetLimit(kubeletWriters)
	for uuid, kubelet := range k.byServer {
		server := alive[uuid]
		if kubelet.ready == (server != nil) || time.Now().Before(kubelet.retryAt) {
			continue
		}
		writers.Go(func() error {
			err := k.report(kubelet, server, opts.RealSize)
			if err != nil {
				kubelet.retryAt = time.Now().Add(kubeletRetryPause)
			}
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		logf.Log.Error(err, "A stand-in kubelet could not write its Node")
	}
	return len(servers)
}

// report brings a Node in line with its server, which is nil if no kubelet runs there any more.
func (k *Kubelets) report(kubelet *kubelet, server *cloudsim.Server, realSize bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	if kubelet.node != "" {
		patch, err := json.Marshal(map[string]any{"status": map[string]any{
			"conditions": []corev1.NodeCondition{readyCondition(server != nil)},
		}})
		if err != nil {
			return err
		}
		err = k.client.Status().Patch(ctx, namedNode(kubelet.node), client.RawPatch(types.StrategicMergePatchType, patch))
		if apierrors.IsNotFound(err) {
			kubelet.node = ""
		} else if err != nil {
			return err
		}
	}
	if kubelet.node == "" && server != nil {
		node := nodeOf(server)
		if realSize {
			growToRealSize(node)
		}
		if err := k.client.Create(ctx, node); err != nil {
			return err
		}
		kubelet.node = node.Name
	}
	kubelet.ready = server != nil
	return nil
}

func namedNode(name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// nodeOf is the Node as the kubelet and cloudscale's cloud controller manager leave it.
func nodeOf(server *cloudsim.Server) *corev1.Node {
	name, _, _ := strings.Cut(server.Name, ".")
	node := namedNode(name)
	node.Labels = map[string]string{
		corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
		corev1.LabelInstanceTypeStable: server.Flavor, corev1.LabelTopologyZone: server.Zone,
	}
	node.Spec.ProviderID = "cloudscale://" + server.UUID
	node.Status.Conditions = []corev1.NodeCondition{readyCondition(true)}
	node.Status.NodeInfo = corev1.NodeSystemInfo{KubeletVersion: "v1.34.1", OperatingSystem: "linux", Architecture: "amd64"}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: name}}
	for _, address := range server.PrivateAddresses() {
		node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: address})
	}
	for _, address := range server.PublicAddresses() {
		node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeExternalIP, Address: address})
	}
	return node
}
