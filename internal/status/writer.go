package status

import (
	"context"
	"fmt"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Conditions are those of one object.
type Conditions []machinev1.Condition

// Get returns the condition of that type, or nil.
func (all Conditions) Get(kind machinev1.ConditionType) *machinev1.Condition {
	if i := slices.IndexFunc(all, func(c machinev1.Condition) bool { return c.Type == kind }); i >= 0 {
		return &all[i]
	}
	return nil
}

// with returns a copy in which wanted, or nothing for nil, stands for the type.
func (all Conditions) with(kind machinev1.ConditionType, wanted *machinev1.Condition) Conditions {
	if wanted == nil {
		return slices.DeleteFunc(slices.Clone(all), func(c machinev1.Condition) bool { return c.Type == kind })
	}
	holder := &machinev1.Machine{Status: machinev1.MachineStatus{Conditions: slices.Clone(all)}}
	SetCondition(holder, wanted)
	return holder.Status.Conditions
}

// store keeps the conditions of one kind of object.
type store[T client.Object] interface {
	// get returns the condition or nil, and whether it is kept in one place only.
	get(object T, kind machinev1.ConditionType) (condition *machinev1.Condition, settled bool)
	// open returns the copy of a cached object that a write starts from.
	open(ctx context.Context, cached T) (T, error)
	// put writes the condition, and replaces the copy with the API server's answer.
	put(ctx context.Context, opened T, kind machinev1.ConditionType, wanted *machinev1.Condition) error
}

// Writer writes one type of condition on one kind of object.
type Writer[T client.Object] struct {
	store store[T]
	kind  machinev1.ConditionType
	// ignored holds the writes that left no trace, as in a dry run.
	ignored *lru.Cache
}

func newWriter[T client.Object](store store[T], kind machinev1.ConditionType) *Writer[T] {
	return &Writer[T]{store: store, kind: kind, ignored: lru.New(4096)}
}

// Change is what a write came to.
type Change struct {
	Stored bool
	// NewReason is set if a condition was stored where there was none, or one with another reason.
	NewReason bool
}

// Of returns the object's condition, or nil.
func (w *Writer[T]) Of(object T) *machinev1.Condition {
	condition, _ := w.store.get(object, w.kind)
	return condition
}

// Due reports whether the object lacks what Store would write.
func (w *Writer[T]) Due(object T, wanted *machinev1.Condition) bool {
	if stored, settled := w.store.get(object, w.kind); settled && conditions.IsEquivalentTo(stored, escaped(wanted)) {
		return false
	}
	ignored, _ := w.ignored.Get(object.GetUID())
	return ignored != fmt.Sprint(wanted)
}

// Store writes the condition, or removes it for nil. The object is not changed.
func (w *Writer[T]) Store(ctx context.Context, object T, wanted *machinev1.Condition) (Change, error) {
	if !w.Due(object, wanted) {
		return Change{}, nil
	}
	change, err := w.write(ctx, object, wanted)
	if err != nil {
		return Change{}, fmt.Errorf("storing the condition %s of %s: %w", w.kind, object.GetName(), err)
	}
	return change, nil
}

func (w *Writer[T]) write(ctx context.Context, object T, wanted *machinev1.Condition) (Change, error) {
	opened, err := w.store.open(ctx, object)
	if err != nil || !w.Due(opened, wanted) {
		return Change{}, err
	}
	before := w.Of(opened)
	change := Change{Stored: true, NewReason: wanted != nil && (before == nil || before.Reason != wanted.Reason)}
	if err = w.store.put(ctx, opened, w.kind, wanted); err == nil &&
		opened.GetResourceVersion() == object.GetResourceVersion() {
		w.ignored.Add(object.GetUID(), fmt.Sprint(wanted))
	}
	return change, err
}
