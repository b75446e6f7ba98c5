package autoscaler

import (
	"cmp"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	oldCapacity = "machine.openshift.io/"
	newCapacity = "capacity.cluster-autoscaler.kubernetes.io/"
)

// template takes one of the group's Nodes as the model for a new one, and else the set's annotations.
func (s *state) template(g *group, nodeLabels map[string]string) *corev1.Node {
	for _, h := range s.started(g) {
		if h.schedulable() {
			node := h.node.DeepCopy()
			node.Name = ""
			delete(node.Labels, corev1.LabelHostname)
			return node
		}
	}
	capacity := annotatedCapacity(g.set)
	if capacity.Cpu().IsZero() || capacity.Memory().IsZero() {
		return nil
	}
	spec := g.set.Spec.Template.Spec
	node := &corev1.Node{Spec: corev1.NodeSpec{Taints: spec.Taints}, Status: corev1.NodeStatus{Allocatable: capacity}}
	node.Labels = labels.Merge(nodeLabels, labels.Set{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"})
	node.Labels = labels.Merge(node.Labels, spec.Labels)
	for entry := range strings.SplitSeq(g.set.Annotations[newCapacity+"labels"], ",") {
		if key, value, isPair := strings.Cut(entry, "="); isPair {
			node.Labels[key] = value
		}
	}
	return node
}

// annotatedCapacity prefers the new keys, which the autoscaler's operator fills from the old ones only if absent.
func annotatedCapacity(set *machinev1.MachineSet) corev1.ResourceList {
	annotation := func(prefix, key string) string { return set.Annotations[prefix+key] }
	gpu := corev1.ResourceName(cmp.Or(annotation(newCapacity, "gpu-type"), "nvidia.com/gpu"))
	texts := map[corev1.ResourceName]string{
		corev1.ResourceCPU:    cmp.Or(annotation(newCapacity, "cpu"), annotation(oldCapacity, "vCPU")),
		corev1.ResourceMemory: cmp.Or(annotation(newCapacity, "memory"), annotation(oldCapacity, "memoryMb")+"Mi"),
		corev1.ResourcePods:   cmp.Or(annotation(newCapacity, "maxPods"), annotation(oldCapacity, "maxPods"), "250"),
		gpu:                   cmp.Or(annotation(newCapacity, "gpu-count"), annotation(oldCapacity, "GPU")),

		corev1.ResourceEphemeralStorage: annotation(newCapacity, "ephemeral-disk"),
	}
	capacity := corev1.ResourceList{}
	for name, text := range texts {
		if quantity, err := resource.ParseQuantity(text); err == nil {
			capacity[name] = quantity
		}
	}
	return capacity
}
