package cluster

import (
	"context"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const heartbeatInterval = NodeGracePeriod / 8

// kubelet is the one on a single server.
type kubelet struct {
	cluster *Cluster
	opts    KubeletOptions
	// server is nil while the kubelet does not run.
	server  *cloudsim.Server
	retryAt time.Time

	// node is the name that it has registered, or empty.
	node         string
	nodeUID      types.UID
	registeredAt time.Time
	tainted      bool
	reportedUp   bool
	reportedBoot int
	heartbeatAt  time.Time
	pods         map[types.UID]*podRun
}

func (k *kubelet) sync(ctx context.Context, pods []*corev1.Pod) error {
	if k.server == nil {
		return k.fallSilent(ctx)
	}
	if !k.reportedUp || k.reportedBoot != k.server.Boots || k.takenForDead(ctx) {
		if err := k.reportUp(ctx); err != nil {
			return err
		}
	}
	return errors.Join(k.heartbeat(ctx), k.finishStartup(ctx), k.syncPods(ctx, pods))
}

// fallSilent does the node lifecycle controller's part in a cluster that has none.
func (k *kubelet) fallSilent(ctx context.Context) error {
	if !k.cluster.workloads {
		err := k.patchStatus(ctx, func(status *corev1.NodeStatus) {
			status.Conditions = []corev1.NodeCondition{readyCondition(false)}
		})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	k.reportedUp = false
	return nil
}

// takenForDead is true if the node lifecycle controller has missed heartbeats, as it can on a starved machine.
func (k *kubelet) takenForDead(ctx context.Context) bool {
	if !k.cluster.workloads {
		return false
	}
	var node corev1.Node
	err := k.cluster.Cache.Get(ctx, client.ObjectKey{Name: k.node}, &node, client.UnsafeDisableDeepCopy)
	return err == nil && readyStatus(&node) == corev1.ConditionUnknown
}

// reportUp registers the Node or, if it is there, posts its status. Like the real kubelet, it does not
// bring back a Node that is deleted while it runs.
func (k *kubelet) reportUp(ctx context.Context) (err error) {
	if k.node != "" {
		err = k.patchStatus(ctx, func(status *corev1.NodeStatus) { describeBoot(status, k.server) })
	}
	if k.node == "" || apierrors.IsNotFound(err) && !k.reportedUp {
		err = k.register(ctx)
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	k.reportedUp, k.reportedBoot = true, k.server.Boots
	return nil
}

func (k *kubelet) register(ctx context.Context) error {
	node := nodeOf(k.server, k.opts.NodeLabels)
	k.tainted = k.opts.StartupTime > 0 || k.picked(k.opts.holdsStartup)
	if k.tainted {
		node.Spec.Taints = []corev1.Taint{noSchedule(StartupTaint)}
	}
	if k.opts.RealSize {
		growToRealSize(node)
	}
	if err := k.cluster.Client.Create(ctx, node); err != nil {
		return err
	}
	k.node, k.nodeUID, k.registeredAt, k.heartbeatAt = node.Name, node.UID, time.Now(), time.Time{}
	return nil
}

// patchStatus writes the fields that set fills in, and leaves other conditions as they are.
func (k *kubelet) patchStatus(ctx context.Context, set func(*corev1.NodeStatus)) error {
	node := namedNode(k.node)
	set(&node.Status)
	return k.cluster.Client.Status().Patch(ctx, node, client.StrategicMergeFrom(namedNode(k.node)))
}

// heartbeat renews the Node's Lease, if there is a controller to read it.
func (k *kubelet) heartbeat(ctx context.Context) (err error) {
	if !k.cluster.workloads || time.Since(k.heartbeatAt) < heartbeatInterval {
		return nil
	}
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: k.node}}
	blank := client.MergeFrom(lease.DeepCopy())
	lease.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: k.node, UID: k.nodeUID}}
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: new(k.node), RenewTime: new(metav1.NowMicro())}
	err = k.cluster.Client.Patch(ctx, lease, blank)
	if apierrors.IsNotFound(err) {
		err = k.cluster.Client.Create(ctx, lease)
	}
	if err == nil {
		k.heartbeatAt = time.Now()
	}
	return err
}

func (k *kubelet) finishStartup(ctx context.Context) error {
	if !k.tainted || time.Since(k.registeredAt) < k.opts.StartupTime || k.picked(k.opts.holdsStartup) {
		return nil
	}
	err := client.IgnoreNotFound(SetTaint(ctx, k.cluster.Client, k.node, StartupTaint, false))
	k.tainted = err != nil
	return err
}

func (k *kubelet) picked(pick func(cloudsim.Server) bool) bool { return pick != nil && pick(*k.server) }
