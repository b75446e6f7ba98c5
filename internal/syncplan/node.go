package syncplan

import (
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
)

// identityLabels come from the kubelet and the cloud controller manager, even if a template repeated one.
var identityLabels = []string{
	corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelInstanceTypeStable,
	corev1.LabelTopologyZone, corev1.LabelTopologyRegion,
}

// Changes returns what the Node lacks of the work. It must be whole, as the API server has it.
func (w *NodeWork) Changes(machine *machinev1.Machine, node *corev1.Node) (changes Changes) {
	wanted := nodeEntries(machine.Spec.Labels, machine.Spec.Annotations, machine.Spec.Taints)
	own := nodeEntries(node.Labels, node.Annotations, node.Spec.Taints)
	for _, at := range wanted.slots() {
		switch _, has := own[at]; {
		case !w.Set.has(at, wanted[at]), own.holds(at, wanted[at]):
		case has:
			changes = append(changes, Change{Verb: Update, Slot: at, Value: wanted[at]})
		default:
			changes = append(changes, Change{Verb: Add, Slot: at, Value: wanted[at]})
		}
	}
	for _, at := range own.slots() {
		_, stays := wanted[at]
		if !stays && w.Removed.has(at, own[at]) && (at.Kind != NodeLabel || !slices.Contains(identityLabels, at.Key)) {
			changes = append(changes, Change{Verb: Remove, Slot: at})
		}
	}
	return changes
}

// Evictions returns the Machine's NoExecute taints that are part of the work.
func (w *NodeWork) Evictions(machine *machinev1.Machine) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(machine.Spec.Taints), func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectNoExecute || !w.Set.has(taintSlot(taint), taint.Value)
	})
}

// OnNode returns a copy of the Node with the changes that NodeWork gave.
func (all Changes) OnNode(node *corev1.Node) *corev1.Node {
	changed := node.DeepCopy()
	for _, change := range all {
		switch change.Kind {
		case NodeLabel:
			applyToMap(&changed.Labels, change)
		case NodeAnnotation:
			applyToMap(&changed.Annotations, change)
		case Taint:
			applyToTaints(&changed.Spec.Taints, change)
		}
	}
	return changed
}
