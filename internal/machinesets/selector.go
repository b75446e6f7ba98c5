package machinesets

import (
	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// Selects reports whether the set's selector matches the labels. To upstream, one that is empty or wrong matches none.
func Selects(set *machinev1.MachineSet, machineLabels map[string]string) bool {
	selector, err := metav1.LabelSelectorAsSelector(&set.Spec.Selector)
	return err == nil && !selector.Empty() && selector.Matches(labels.Set(machineLabels))
}

// LeftBehind reports whether the set owns the Machine and does not select it. Upstream then neither counts nor
// removes the Machine, and no other set can take it.
func LeftBehind(set *machinev1.MachineSet, machine *machinev1.Machine) bool {
	return metav1.IsControlledBy(machine, set) && !machines.Deleting(machine) &&
		machine.Annotations[machines.TakenOutAnnotation] == "" && !Selects(set, machine.Labels)
}

// Counts reports whether upstream counts the Machine towards the set's replicas.
func Counts(set *machinev1.MachineSet, machine *machinev1.Machine) bool {
	return metav1.IsControlledBy(machine, set) && !machines.Deleting(machine) && Selects(set, machine.Labels)
}
