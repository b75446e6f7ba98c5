package autoscaler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelpers "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// toBeDeleted is the taint that keeps Pods off a Node that the autoscaler removes.
const toBeDeleted = "ToBeDeletedByClusterAutoscaler"

// host is a Node, real or expected, with the Pods that run on it or are meant to.
type host struct {
	node *corev1.Node
	pods []*corev1.Pod
}

func (h *host) tainted(key string) bool {
	return slices.ContainsFunc(h.node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

func (h *host) starting() bool {
	return h.tainted(cluster.StartupTaint) || h.tainted(corev1.TaintNodeNotReady) && cluster.NodeReady(h.node)
}

func (h *host) leaving() bool { return h.tainted(toBeDeleted) }

func (h *host) schedulable() bool { return cluster.NodeReady(h.node) && !h.node.Spec.Unschedulable }

// empty is true of a Node that has only a DaemonSet's Pods and Pods that are ending.
func (h *host) empty() bool {
	return !slices.ContainsFunc(h.pods, func(pod *corev1.Pod) bool {
		owner := metav1.GetControllerOf(pod)
		return pod.DeletionTimestamp == nil && (owner == nil || owner.Kind != "DaemonSet")
	})
}

// place gives the Pod to the first host that it fits on.
func place(pod *corev1.Pod, hosts []*host) bool {
	i := slices.IndexFunc(hosts, func(h *host) bool { return h.fits(pod) })
	if i >= 0 {
		hosts[i].pods = append(hosts[i].pods, pod)
	}
	return i >= 0
}

// fits knows the scheduler's rules for Node labels, taints, host ports and resources.
func (h *host) fits(pod *corev1.Pod) bool {
	selected, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(h.node)
	_, repelled := scheduling.FindMatchingUntoleratedTaint(h.node.Spec.Taints, pod.Spec.Tolerations,
		func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule })
	return err == nil && selected && !repelled && h.hasPortsFor(pod) && h.hasRoomFor(pod)
}

func (h *host) hasPortsFor(pod *corev1.Pod) bool {
	taken := hostPorts(h.pods...)
	return !slices.ContainsFunc(hostPorts(pod), func(port int32) bool { return slices.Contains(taken, port) })
}

func hostPorts(pods ...*corev1.Pod) []int32 {
	var ports []int32
	for _, pod := range pods {
		for _, container := range pod.Spec.Containers {
			for _, port := range container.Ports {
				ports = append(ports, port.HostPort)
			}
		}
	}
	return slices.DeleteFunc(ports, func(port int32) bool { return port == 0 })
}

func (h *host) hasRoomFor(pod *corev1.Pod) bool {
	for name, needed := range requests(pod) {
		for _, other := range h.pods {
			needed.Add(requests(other)[name])
		}
		if needed.Cmp(h.node.Status.Allocatable[name]) > 0 {
			return false
		}
	}
	return true
}

func requests(pod *corev1.Pod) corev1.ResourceList {
	list := resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{})
	list[corev1.ResourcePods] = resource.MustParse("1")
	return list
}
