package status

import (
	"context"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// conditionsAnnotation holds a MachineSet's conditions where its status cannot, as on OpenShift 4.16. It is stored
// data.
const conditionsAnnotation = machines.AnnotationPrefix + "conditions"

// Conditions are those of one MachineSet.
type Conditions []machinev1.Condition

// Get returns the condition of that type, or nil.
func (all Conditions) Get(kind machinev1.ConditionType) *machinev1.Condition {
	if i := slices.IndexFunc(all, func(c machinev1.Condition) bool { return c.Type == kind }); i >= 0 {
		return &all[i]
	}
	return nil
}

// SetConditions returns a MachineSet's conditions, wherever they are kept.
func SetConditions(set *machinev1.MachineSet) Conditions {
	all := Conditions(slices.Clone(set.Status.Conditions))
	for _, condition := range machines.Record[Conditions](set, conditionsAnnotation) {
		if all.Get(condition.Type) == nil {
			all = append(all, condition)
		}
	}
	return all
}

// halfMoved reports a condition that has reached a set's status and is still in its annotation. The move takes two
// writes, and the second can fail.
func (c *Condition) halfMoved(object client.Object) bool {
	set, isSet := object.(*machinev1.MachineSet)
	return isSet && Conditions(set.Status.Conditions).Get(c.kind) != nil &&
		machines.Record[Conditions](set, conditionsAnnotation).Get(c.kind) != nil
}

// storeOnSet tries the status each time, so that a condition moves there once the cluster has been upgraded.
func (c *Condition) storeOnSet(ctx context.Context, set *machinev1.MachineSet, wanted *machinev1.Condition) error {
	if wanted == nil && Conditions(set.Status.Conditions).Get(c.kind) == nil {
		return c.annotate(ctx, set, nil)
	}
	changed := set.DeepCopy()
	c.apply(changed, wanted)
	err := c.client.Status().Patch(ctx, changed, Locked(set), client.FieldValidation(metav1.FieldValidationStrict))
	if err != nil && strings.Contains(err.Error(), `unknown field "status.conditions"`) {
		return c.annotate(ctx, set, wanted)
	} else if err != nil {
		return err
	}
	*set = *changed
	return c.annotate(ctx, set, nil)
}

func (c *Condition) annotate(ctx context.Context, set *machinev1.MachineSet, wanted *machinev1.Condition) error {
	kept, read := machines.Record[Conditions](set, conditionsAnnotation), set.DeepCopy()
	if wanted == nil && kept.Get(c.kind) == nil {
		return nil
	}
	holder := &machinev1.MachineSet{Status: machinev1.MachineSetStatus{Conditions: kept}}
	c.apply(holder, wanted)
	if len(holder.Status.Conditions) == 0 {
		delete(set.Annotations, conditionsAnnotation)
	} else {
		machines.SetRecord(&set.ObjectMeta, conditionsAnnotation, holder.Status.Conditions)
	}
	return c.client.Patch(ctx, set, Locked(read))
}
