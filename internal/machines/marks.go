package machines

import (
	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DeleteMark makes a MachineSet that has too many Machines remove this one first.
const DeleteMark = "machine.openshift.io/delete-machine"

// The values with which the provider sets DeleteMark. It removes no other.
const (
	MarkedWithoutServer = AnnotationPrefix + "no-server"
	MarkedAsReplaced    = AnnotationPrefix + "replaced"
)

// GoesFirst reports whether every delete policy picks the Machine before an ordinary one.
func GoesFirst(machine *machinev1.Machine) bool {
	const formerMark = "machine.openshift.io/cluster-api-delete-machine"
	return machine.Annotations[DeleteMark] != "" || machine.Annotations[formerMark] != "" ||
		machine.Status.ErrorReason != nil || machine.Status.ErrorMessage != nil
}

// Replaced reports whether a rollout has marked the Machine as the one to go.
func Replaced(machine metav1.Object) bool {
	return machine.GetAnnotations()[DeleteMark] == MarkedAsReplaced
}
