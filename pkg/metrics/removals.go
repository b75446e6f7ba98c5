package metrics

import (
	"context"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
)

type removalReason string

const (
	removedByScaleDown  removalReason = "scale_down"
	removedByAutoscaler removalReason = "autoscaler"
	removedAsSick       removalReason = "remediation"
	removedByRollout    removalReason = "rollout"
	removedWithSet      removalReason = "set_deleted"
	removedOtherwise    removalReason = "other"
)

var removalReasons = []removalReason{
	removedByScaleDown, removedByAutoscaler, removedAsSick, removedByRollout, removedWithSet, removedOtherwise,
}

// removalReasonOf tells why a Machine has just been deleted. Nothing records who deleted it, so this goes by the
// state of the Machine and its set: a sick Machine that a person deletes counts as a remediation too.
func removalReasonOf(ctx context.Context, cache client.Reader, machine *machinev1.Machine) removalReason {
	if machines.Replaced(machine) || machines.IsCandidate(machine) {
		return removedByRollout
	}
	owner := metav1.GetControllerOfNoCopy(machine)
	if owner == nil || owner.Kind != "MachineSet" {
		return removedOtherwise
	}
	sets, err := machines.ListSets(ctx, cache, machine.Namespace)
	if err != nil {
		return removedOtherwise
	}
	i := slices.IndexFunc(sets, func(set machinev1.MachineSet) bool { return set.Name == owner.Name })
	if i < 0 || sets[i].UID != owner.UID || machines.Deleting(&sets[i]) {
		return removedWithSet
	}
	set, mark := &sets[i], machine.Annotations[machines.DeleteMark]
	switch surplus := wasSurplus(ctx, cache, machine, set); {
	case slices.Contains(replacement.AwaitedOf(set).Machines, machine.Name):
		return removedByRollout
	case surplus && machinesets.Autoscaled(set) && mark != "" && mark != machines.MarkedWithoutServer:
		return removedByAutoscaler
	case surplus:
		return removedByScaleDown
	case isSick(ctx, cache, machine):
		return removedAsSick
	default:
		return removedOtherwise
	}
}

// wasSurplus reports whether the set is full without the Machine, and without any that it has made in its place.
func wasSurplus(ctx context.Context, cache client.Reader, machine *machinev1.Machine, set *machinev1.MachineSet) bool {
	fleet, _ := machines.List(ctx, cache, machine.Namespace) // An empty fleet proves no surplus.
	var others int32
	for i := range fleet {
		other := &fleet[i]
		if other.Name != machine.Name && metav1.IsControlledBy(other, set) && !machines.Deleting(other) &&
			other.CreationTimestamp.Before(machine.DeletionTimestamp) {
			others++
		}
	}
	return others >= ptr.Deref(set.Spec.Replicas, 1)
}

func isSick(ctx context.Context, cache client.Reader, machine *machinev1.Machine) bool {
	if machine.Status.NodeRef == nil || machine.Status.ErrorMessage != nil ||
		metav1.HasAnnotation(machine.ObjectMeta, machines.HandOverAnnotation) {
		return true
	}
	var node corev1.Node
	err := cache.Get(ctx, client.ObjectKey{Name: machine.Status.NodeRef.Name}, &node)
	return err != nil || !machines.NodeReady(&node)
}
