package machines

import (
	"cmp"

	"github.com/google/uuid"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// AsAtCreate returns a copy of a Machine that exists only on paper, with all that a real one has when its
// server is made. A user data template may read any of it.
func AsAtCreate(draft *machinev1.Machine) *machinev1.Machine {
	machine := draft.DeepCopy()
	machine.Name = cmp.Or(machine.Name, machine.GenerateName+"xxxxx")
	machine.UID, machine.Generation, machine.ResourceVersion = types.UID(uuid.Nil.String()), 1, "1"
	machine.Finalizers, machine.Status.Phase = []string{machinev1.MachineFinalizer}, new(machinev1.PhaseProvisioning)
	if machine.CreationTimestamp.IsZero() {
		machine.CreationTimestamp = metav1.Now()
	}
	return machine
}
