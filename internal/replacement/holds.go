package replacement

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// The annotations of a Node that hold a Hold. Their values are stored data: fields may be added, never changed.
const (
	HoldAnnotation          = ModeAnnotation + "-hold"
	OperationHoldAnnotation = machines.OperationAnnotation + "-hold"
)

// ScaleDownDisabled keeps the cluster autoscaler from removing a Node.
const ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// Hold is what a rollout or an operation has changed on a Node, and will change back. What someone else had set
// is never on record.
type Hold struct {
	// Set is the namespace and name of the rollout's MachineSet.
	Set string `json:"set,omitempty"`
	// ExcludedAt is when the Node was excluded from the cloud controller manager's load balancers.
	ExcludedAt        time.Time `json:"excludedAt,omitzero"`
	ScaleDownDisabled bool      `json:"scaleDownDisabled,omitempty"`
	Cordoned          bool      `json:"cordoned,omitempty"`
}

// HoldOf returns a rollout's record on the Node, which is zero if there is none.
func HoldOf(node *corev1.Node) Hold { return machines.Record[Hold](node, HoldAnnotation) }

// Apply changes the Node in memory, together with its record under the key, so that one write stores both.
func (h Hold) Apply(node *corev1.Node, key string) {
	before := machines.Record[Hold](node, key)
	if !h.ExcludedAt.IsZero() {
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, "true")
	} else if !before.ExcludedAt.IsZero() {
		delete(node.Labels, corev1.LabelNodeExcludeBalancers)
	}
	if h.ScaleDownDisabled {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, ScaleDownDisabled, "true")
	} else if before.ScaleDownDisabled {
		delete(node.Annotations, ScaleDownDisabled)
	}
	if h.Cordoned || before.Cordoned {
		node.Spec.Unschedulable = h.Cordoned
	}
	if h == (Hold{Set: h.Set}) {
		delete(node.Annotations, key)
	} else {
		machines.SetRecord(&node.ObjectMeta, key, h)
	}
}

// SlimNode copies what a rollout, an operation and the gate read of a cached Node.
func SlimNode(node, slim *corev1.Node) {
	disruption.SlimNode(node, slim)
	for _, key := range []string{HoldAnnotation, OperationHoldAnnotation, ScaleDownDisabled} {
		if value, ok := node.Annotations[key]; ok {
			metav1.SetMetaDataAnnotation(&slim.ObjectMeta, key, value)
		}
	}
	if value, ok := node.Labels[corev1.LabelNodeExcludeBalancers]; ok {
		metav1.SetMetaDataLabel(&slim.ObjectMeta, corev1.LabelNodeExcludeBalancers, value)
	}
}
