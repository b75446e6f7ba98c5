package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// StartupTaint is on a new Node until the cloud controller manager has looked at it.
const StartupTaint = "node.cloudprovider.kubernetes.io/uninitialized"

// NodeReady reports whether the Node's Ready condition is True.
func NodeReady(node *corev1.Node) bool { return readyStatus(node) == corev1.ConditionTrue }

func readyStatus(node *corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return ""
}

// SetTaint adds a NoSchedule taint to a Node, or removes it.
func SetTaint(ctx context.Context, c client.Client, name, key string, present bool) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node := &corev1.Node{}
		if err := c.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
			return err
		}
		node.Spec.Taints = slices.DeleteFunc(
			node.Spec.Taints,
			func(taint corev1.Taint) bool { return taint.Key == key },
		)
		if present {
			node.Spec.Taints = append(node.Spec.Taints, noSchedule(key))
		}
		return c.Update(ctx, node)
	})
}

func noSchedule(key string) corev1.Taint {
	return corev1.Taint{Key: key, Value: "true", Effect: corev1.TaintEffectNoSchedule}
}

func namedNode(name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// CSIZoneLabel is what the node affinity of a cloudscale.ch volume names.
const CSIZoneLabel = "csi.cloudscale.ch/zone"

// nodeOf is the Node as the kubelet, cloudscale's cloud controller manager and its CSI driver leave it.
func nodeOf(server *cloudsim.Server, labels map[string]string) *corev1.Node {
	name, _, _ := strings.Cut(server.Name, ".")
	node := namedNode(name)
	node.Labels = map[string]string{
		corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
		corev1.LabelInstanceTypeStable: server.Flavor, corev1.LabelTopologyZone: server.Zone,
		corev1.LabelTopologyRegion: strings.TrimRight(server.Zone, "0123456789"), CSIZoneLabel: server.Zone,
	}
	maps.Copy(node.Labels, labels)
	node.Spec.ProviderID = "cloudscale://" + server.UUID
	node.Status.NodeInfo = corev1.NodeSystemInfo{
		KubeletVersion: "v1.34.1", OperatingSystem: "linux", Architecture: "amd64",
	}
	describeBoot(&node.Status, server)
	add := func(kind corev1.NodeAddressType, addresses ...string) {
		for _, address := range addresses {
			node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: kind, Address: address})
		}
	}
	add(corev1.NodeHostName, name)
	add(corev1.NodeInternalIP, server.PrivateAddresses()...)
	add(corev1.NodeExternalIP, server.PublicAddresses()...)
	return node
}

// describeBoot fills in what a kubelet finds out when it starts.
func describeBoot(status *corev1.NodeStatus, server *cloudsim.Server) {
	status.Conditions = []corev1.NodeCondition{readyCondition(true)}
	status.NodeInfo.BootID = uuid.NewSHA1(uuid.Nil, fmt.Append(nil, server.UUID, server.Boots)).String()
	status.Capacity = capacityOf(server)
	status.Allocatable = status.Capacity.DeepCopy()
	// OpenShift's default reservation for the system.
	reserves := map[corev1.ResourceName]string{corev1.ResourceCPU: "500m", corev1.ResourceMemory: "1Gi"}
	for name, reserved := range reserves {
		left := status.Allocatable[name]
		left.Sub(resource.MustParse(reserved))
		status.Allocatable[name] = left
	}
}

// flavorSize finds memory, CPUs and any GPUs in a slug such as flex-16-4 or gpu2-128-16-1-200.
var flavorSize = regexp.MustCompile(`-(\d+)-(\d+)(?:-(\d+)-\d+)?$`)

// capacityOf takes a flavor whose slug tells no size for the example's.
func capacityOf(server *cloudsim.Server) corev1.ResourceList {
	size := flavorSize.FindStringSubmatch(server.Flavor)
	if size == nil {
		size = flavorSize.FindStringSubmatch(cloudsim.ExampleFlavor)
	}
	capacity := corev1.ResourceList{
		corev1.ResourceMemory:           resource.MustParse(size[1] + "Gi"),
		corev1.ResourceCPU:              resource.MustParse(size[2]),
		corev1.ResourceEphemeralStorage: resource.MustParse(fmt.Sprint(server.RootVolumeSizeGB, "Gi")),
		corev1.ResourcePods:             resource.MustParse("250"),
	}
	if gpus := size[3]; gpus != "" {
		capacity["nvidia.com/gpu"] = resource.MustParse(gpus)
	}
	return capacity
}

// readyCondition is what a kubelet posts, or what the node controller sets once it has gone silent.
func readyCondition(alive bool) corev1.NodeCondition {
	condition := corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionTrue,
		Reason: "KubeletReady", Message: "kubelet is posting ready status",
		LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
	}
	if !alive {
		condition.Status = corev1.ConditionUnknown
		condition.Reason, condition.Message = "NodeStatusUnknown", "Kubelet stopped posting node status."
	}
	return condition
}

// growToRealSize adds the bulk of an OpenShift Node, about 15 KB of JSON: the 50 images that a kubelet
// lists at most, and the annotations of the network and machine-config operators.
func growToRealSize(node *corev1.Node) {
	digest := func(i int) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, node.Name, i))) }
	for i := range 50 {
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names: []string{
				"registry.example.net/openshift-release/ocp-components@sha256:" + digest(i),
				fmt.Sprintf("registry.example.net/openshift-release/component-%d:4.22", i),
			},
			SizeBytes: int64(400_000_000 + i),
		})
	}
	for i := range 20 {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, fmt.Sprintf("operator.example.net/setting-%d", i), strings.Repeat(digest(i), 2))
	}
	for _, pressure := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
			Type: pressure, Status: corev1.ConditionFalse,
			Reason: "KubeletHasNo" + string(pressure), Message: "kubelet has no " + string(pressure),
			LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
		})
	}
	node.Status.NodeInfo.MachineID = digest(-1)[:32]
}
