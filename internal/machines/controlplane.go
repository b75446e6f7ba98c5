package machines

import (
	"fmt"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
)

var controlPlaneRoles = []string{"master", "control-plane"}

// ControlPlaneNodeLabels returns the labels of which any one marks a control-plane Node.
func ControlPlaneNodeLabels() []string {
	return []string{NodeRolePrefix + controlPlaneRoles[0], NodeRolePrefix + controlPlaneRoles[1]}
}

// ControlPlaneNodeLabel returns the control-plane label among a Node's labels, if there is one.
func ControlPlaneNodeLabel(labels map[string]string) string {
	for _, label := range ControlPlaneNodeLabels() {
		if _, ok := labels[label]; ok {
			return label
		}
	}
	return ""
}

// ControlPlaneSign says what on the Machine itself marks it as control plane, or nothing. Any one sign
// is enough: adopted masters have no role label. Nodes can give a further sign.
func ControlPlaneSign(machine *machinev1.Machine) string {
	if verdict := Status(machine).ControlPlane; verdict != "" {
		return verdict
	}
	for _, label := range []string{RoleLabel, TypeLabel, SetLabel} {
		if value := machine.Labels[label]; slices.Contains(controlPlaneRoles, value) {
			return fmt.Sprintf("its label %s is %s", label, value)
		}
	}
	if label := ControlPlaneNodeLabel(machine.Spec.Labels); label != "" {
		return "it gives its Node the label " + label
	}
	return ""
}
