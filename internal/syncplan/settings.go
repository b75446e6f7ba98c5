// Package syncplan says what template sync has still to change on a Machine and its Node, and makes those changes
// in memory. It makes no call, so the provider and the plugin judge alike.
package syncplan

import (
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
)

const (
	// ModeAnnotation on a MachineSet opts in.
	ModeAnnotation = machines.AnnotationPrefix + "template-sync"
	// SeenAnnotation on a MachineSet holds the Ledger that stands in for the Record of a Machine without one.
	SeenAnnotation = ModeAnnotation + "-seen"
	// RecordAnnotation on a Machine holds its Record.
	RecordAnnotation = ModeAnnotation + "-record"
	// Feature starts all of them.
	Feature = machinesets.Feature(ModeAnnotation)

	// ConditionType is on a set that opts in. It is False while a person is needed.
	ConditionType machinev1.ConditionType = "TemplateSync"
)

var modes = map[string]bool{"enabled": true, "true": true, "disabled": false, "false": false}

// Enabled reports whether the set's template is to flow to its Machines. The error says why it asks in vain.
func Enabled(set *machinev1.MachineSet) (bool, error) {
	annotations := Feature.Read(set)
	annotations.Ignore(SeenAnnotation)
	text, present := annotations.Text(ModeAnnotation)
	enabled, known := modes[strings.ToLower(text)]
	if present && !known {
		annotations.Reject(ModeAnnotation, "must be enabled or disabled, not %q", text)
	}
	err := annotations.Err()
	if err == nil && enabled {
		err = checkTemplate(set)
	}
	return enabled && err == nil, err
}

// checkTemplate also keeps Machines in their set and out of the control plane. Both go by labels one at a time, so
// any mix of a member's labels and those of a template that passes is as good as either.
func checkTemplate(set *machinev1.MachineSet) error {
	template := machines.FromTemplate(set)
	switch sign := machines.ControlPlaneSign(template); {
	case sign != "":
		return fmt.Errorf("the template is control plane, as %s", sign)
	case len(machines.Spec(template).Errors) > 0:
		return fmt.Errorf("the template has errors: %s", machines.Spec(template).Errors)
	case !machinesets.Selects(set, template.Labels):
		return fmt.Errorf("the selector of MachineSet %s does not match its template's labels", set.Name)
	}
	wanted := entriesOf(template)
	for _, at := range wanted.slots() {
		if problems := syntaxProblems(at, wanted[at]); len(problems) > 0 {
			return fmt.Errorf("the template's %s is not valid: %s", at, problems[0])
		}
	}
	return nil
}

// syntaxProblems finds what a MachineSet accepts and a Machine or Node does not. On a Machine, one such entry would
// keep all others from its Node.
func syntaxProblems(at Slot, value string) []string {
	switch at.Kind {
	case Label, NodeLabel:
		return append(validation.IsQualifiedName(at.Key), validation.IsValidLabelValue(value)...)
	case Annotation, NodeAnnotation:
		return validation.IsQualifiedName(strings.ToLower(at.Key))
	case Taint:
		taint := taintAt(at, value)
		effects := []corev1.TaintEffect{
			corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute,
		}
		if !slices.Contains(effects, taint.Effect) {
			return []string{"its effect must be NoSchedule, PreferNoSchedule or NoExecute"}
		}
		return append(validation.IsQualifiedName(taint.Key), validation.IsValidLabelValue(value)...)
	default:
		return nil
	}
}
