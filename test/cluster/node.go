package cluster

import (
	"crypto/sha256"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeReady reports whether the Node's Ready condition is True.
func NodeReady(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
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
	node.Status.Capacity = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("100Gi"), corev1.ResourcePods: resource.MustParse("250"),
	}
	node.Status.Allocatable = node.Status.Capacity
	node.Status.NodeInfo.MachineID, node.Status.NodeInfo.BootID = digest(-1)[:32], digest(-2)[:32]
}
