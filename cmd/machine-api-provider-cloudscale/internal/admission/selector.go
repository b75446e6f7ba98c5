package admission

import (
	"context"
	"fmt"
	"maps"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
)

// selectorProblem says why the set's selector is refused, or nothing. It judges only a write that sets the selector
// or the template's labels, so that a set which is already wrong can still be scaled.
func (v *Validator) selectorProblem(ctx context.Context, old, set *machinev1.MachineSet) (string, error) {
	sameSelector := old != nil && equality.Semantic.DeepEqual(old.Spec.Selector, set.Spec.Selector)
	if sameSelector && maps.Equal(old.Spec.Template.Labels, set.Spec.Template.Labels) {
		return "", nil
	}
	if _, err := metav1.LabelSelectorAsSelector(&set.Spec.Selector); err != nil {
		return err.Error(), nil //nolint:nilerr // It is the answer.
	}
	if !machinesets.Selects(set, set.Spec.Template.Labels) {
		return "must match spec.template.metadata.labels and not be empty, or the set neither creates nor removes " +
			"any Machine", nil
	}
	if old == nil || sameSelector {
		return "", nil
	}

	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	fleet, err := machines.List(ctx, v.Live, set.Namespace)
	var dropped []string
	for i := range fleet {
		if machinesets.LeftBehind(set, &fleet[i]) && !machinesets.LeftBehind(old, &fleet[i]) {
			dropped = append(dropped, fleet[i].Name)
		}
	}
	if len(dropped) == 0 {
		return "", err
	}
	return fmt.Sprintf("would no longer match %d of the set's Machines, such as %s. The set would create others and "+
		"never remove these. First give them labels that both selectors match, or make a new MachineSet",
		len(dropped), dropped[0]), nil
}
