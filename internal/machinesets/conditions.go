package machinesets

import (
	"context"
	"fmt"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Conditions keeps one type of condition on Machines and MachineSets.
type Conditions struct {
	client client.Client
	kind   machinev1.ConditionType
	// ignored holds the writes that left no trace, in a dry run or under a CRD without the field.
	ignored *lru.Cache
}

// NewConditions returns the keeper of a type.
func NewConditions(writer client.Client, kind machinev1.ConditionType) *Conditions {
	return &Conditions{client: writer, kind: kind, ignored: lru.New(4096)}
}

// Of returns the object's condition, or nil.
func (c *Conditions) Of(object client.Object) *machinev1.Condition {
	return conditions.Get(object, c.kind)
}

// Due reports whether Store would write.
func (c *Conditions) Due(object client.Object, wanted *machinev1.Condition) bool {
	if conditions.IsEquivalentTo(c.Of(object), wanted) {
		return false
	}
	ignored, _ := c.ignored.Get(object.GetUID())
	return ignored != fmt.Sprint(wanted)
}

// Store writes the condition, or removes it for nil, and reports whether that was news. The list is
// replaced whole, so the write is locked. The object is not changed.
func (c *Conditions) Store(ctx context.Context, object client.Object, wanted *machinev1.Condition) (bool, error) {
	if !c.Due(object, wanted) {
		return false, nil
	}
	changed := object.DeepCopyObject().(client.Object)
	if wanted != nil {
		conditions.Set(changed, wanted.DeepCopy())
	} else if set, ok := changed.(*machinev1.MachineSet); ok {
		set.Status.Conditions = slices.DeleteFunc(set.Status.Conditions, func(other machinev1.Condition) bool { return other.Type == c.kind })
	}
	if err := c.client.Status().Patch(ctx, changed, Locked(object)); err != nil {
		return false, fmt.Errorf("storing the condition %s of %s: %w", c.kind, object.GetName(), err)
	}
	if changed.GetResourceVersion() == object.GetResourceVersion() {
		c.ignored.Add(object.GetUID(), fmt.Sprint(wanted))
	}
	return true, nil
}

// Locked is a patch that fails if the object is no longer as it was read.
func Locked(read client.Object) client.Patch {
	return client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{})
}

// Overtaken reports whether a write failed only because the object has changed or gone since it was read.
func Overtaken(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }
