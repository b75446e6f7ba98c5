package disruption

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// What the Machine Config Operator's daemon writes on a Node.
const (
	configState   = "machineconfiguration.openshift.io/state"
	currentConfig = "machineconfiguration.openshift.io/currentConfig"
	desiredConfig = "machineconfiguration.openshift.io/desiredConfig"
)

// gpuVendor starts the names of whole, shared and partitioned GPUs alike.
const gpuVendor = "nvidia.com/"

// Settling is the answer of Unusable for a Node that lacks nothing but time.
const Settling = "has a Node that is still settling"

// SlimNode copies what the gate reads of a cached Node, beyond its Ready condition and cordon.
func SlimNode(node, slim *corev1.Node) {
	slim.Spec.Taints = node.Spec.Taints
	for _, key := range []string{configState, currentConfig, desiredConfig} {
		if value, ok := node.Annotations[key]; ok {
			metav1.SetMetaDataAnnotation(&slim.ObjectMeta, key, value)
		}
	}
	if gpus := gpusOf(node); gpus > 0 {
		count := resource.NewQuantity(gpus, resource.DecimalSI)
		slim.Status.Allocatable = corev1.ResourceList{gpuVendor + "gpu": *count}
	}
}

func gpusOf(node *corev1.Node) (gpus int64) {
	for name, quantity := range node.Status.Allocatable {
		if strings.HasPrefix(string(name), gpuVendor) {
			gpus += quantity.Value()
		}
	}
	return gpus
}

// Unusable says why a Machine of the set cannot be relied on for work, or nothing. The answer follows its name.
func (r *Review) Unusable(ctx context.Context, machine *machinev1.Machine) string {
	node, now := r.NodeOf(machine), r.options.Clock.Now()
	if reason := r.unfit(ctx, machine, node); reason != "" {
		r.fitSince.Remove(machine.UID)
		return reason
	}
	since := machines.ReadyCondition(node).LastTransitionTime.Time
	if r.options.Watches {
		seen, ok := r.fitSince.Get(machine.UID)
		if !ok {
			seen = now
			r.fitSince.Add(machine.UID, now)
		}
		since = slices.MaxFunc([]time.Time{since, seen.(time.Time)}, time.Time.Compare)
	}
	if now.Sub(since) < r.settle {
		return Settling
	}
	return ""
}

// unfit is Unusable without the settle time.
func (r *Review) unfit(ctx context.Context, machine *machinev1.Machine, node *corev1.Node) string {
	switch blocked := machines.Blocked(machine); {
	case machines.Deleting(machine):
		return "is being deleted"
	case machines.Phase(machine) == machinev1.PhaseFailed:
		return "has failed: " + ptr.Deref(machine.Status.ErrorMessage, "no cause is recorded")
	case !machines.Provisioned(machine) && blocked != nil:
		return "has no server: " + blocked.Message
	case machines.OperationOf(machine) != nil:
		return machines.OperationOf(machine).String()
	case syncplan.Disrupting(machine):
		return "has a new NoExecute taint that has yet to settle"
	case node == nil:
		return "has no Node"
	}
	return cmp.Or(unfitNode(machine, node), r.lacksGPUs(ctx, machine, node), outsidePools(machine))
}

func unfitNode(machine *machinev1.Machine, node *corev1.Node) string {
	unasked := slices.IndexFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return repels(&taint) &&
			!slices.ContainsFunc(machine.Spec.Taints, func(asked corev1.Taint) bool { return asked.MatchTaint(&taint) })
	})
	switch state, managed := node.Annotations[configState]; {
	case !machines.NodeReady(node):
		return "has a Node that is not Ready"
	case node.Spec.Unschedulable:
		return "has a cordoned Node"
	case unasked >= 0:
		return "has a Node with the taint " + node.Spec.Taints[unasked].ToString()
	case managed && state != "Done", node.Annotations[currentConfig] != node.Annotations[desiredConfig]:
		return "has a Node that is not done with its MachineConfig"
	default:
		return ""
	}
}

func repels(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }

func (r *Review) lacksGPUs(ctx context.Context, machine *machinev1.Machine, node *corev1.Node) string {
	var flavors map[string]*cloud.Flavor
	project, err := r.projectOf(ctx, machine)
	if err == nil {
		// The GPUs of a flavor never change, so a list of any age will do.
		if flavors = project.Flavors.AtHand(); flavors == nil {
			flavors, err = project.Flavors.All(ctx)
		}
	}
	if err != nil {
		return "has a flavor that cannot be looked up"
	}
	slug := cmp.Or(machine.Labels[machinecontroller.MachineInstanceTypeLabelName], machines.Spec(machine).Spec.Flavor)
	if flavor := flavors[slug]; flavor != nil && gpusOf(node) < int64(flavor.GPU.Count) {
		return fmt.Sprintf("has a Node that offers %d of its %d GPUs", gpusOf(node), flavor.GPU.Count)
	}
	return ""
}

func outsidePools(machine *machinev1.Machine) string {
	switch joined := conditions.Get(machine, machines.PoolsJoined); {
	case machines.ServesItsPools(machine):
		return ""
	case joined != nil && joined.Status == corev1.ConditionFalse:
		return "is not in its load balancer pools: " + joined.Message
	default:
		return "is not in its load balancer pools"
	}
}
