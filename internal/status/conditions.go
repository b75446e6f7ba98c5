package status

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// SetCondition changes the object in memory, and reports whether the condition is news.
func SetCondition(object client.Object, condition *machinev1.Condition) bool {
	condition = escaped(condition)
	if conditions.IsEquivalentTo(conditions.Get(object, condition.Type), condition) {
		return false
	}
	conditions.Set(object, condition)
	return true
}

// escaped returns a copy whose message, which may quote the cloud, is safe to show.
func escaped(condition *machinev1.Condition) *machinev1.Condition {
	if condition = condition.DeepCopy(); condition != nil {
		condition.Message = fault.Escape(condition.Message)
	}
	return condition
}

func removeCondition(object client.Object, kind machinev1.ConditionType) {
	ofKind := func(condition machinev1.Condition) bool { return condition.Type == kind }
	switch object := object.(type) {
	case *machinev1.Machine:
		object.Status.Conditions = slices.DeleteFunc(object.Status.Conditions, ofKind)
	case *machinev1.MachineSet:
		object.Status.Conditions = slices.DeleteFunc(object.Status.Conditions, ofKind)
	}
}

// Failing returns the False condition that shows a failure. While one fault lasts, that is the condition
// which the object has: each new text would wake the controllers, and restart the startup clock of a
// MachineHealthCheck. A cause that may change with every try replaces another only once that has stood for hold.
func Failing(
	object client.Object, kind machinev1.ConditionType, failure *fault.Error, hold time.Duration,
) *machinev1.Condition {
	stored := conditions.Get(object, kind)
	if stored != nil && stored.Reason == failure.Class.Reason() && sameFault(stored, failure, hold) {
		return stored
	}
	severity := machinev1.ConditionSeverityWarning
	if failure.Class.Routine() {
		severity = machinev1.ConditionSeverityInfo
	} else if failure.Terminal() {
		severity = machinev1.ConditionSeverityError
	}
	return conditions.FalseCondition(kind, failure.Class.Reason(), severity, "%s", failure.Message)
}

// ids matches the words of a message that may differ each time, such as a request ID.
var ids = regexp.MustCompile(`[\w-]*\d[\w-]{3,}|[\w-]{3,}\d[\w-]*`)

// failedCall matches a message up to the route of the call that failed.
var failedCall = regexp.MustCompile(`^.*[A-Z]+ /v1/\S+: `)

func sameFault(stored *machinev1.Condition, failure *fault.Error, hold time.Duration) bool {
	shown := stored.Message
	switch failure.Class.Wording() {
	case fault.Unstable:
		return time.Since(stored.LastTransitionTime.Time) < hold ||
			failedCall.ReplaceAllString(shown, "") == failedCall.ReplaceAllString(failure.Message, "")
	case fault.QuotesIDs:
		return ids.ReplaceAllString(shown, "") == ids.ReplaceAllString(failure.Message, "")
	default:
		// Only the try that opens an attempt knows why its result is unknown.
		return failure.Class == fault.CreateUnknown && failure.Repeated
	}
}

// Condition writes one type of condition.
type Condition struct {
	client client.Client
	kind   machinev1.ConditionType
	// ignored holds the writes that left no trace, as in a dry run.
	ignored *lru.Cache
}

// NewCondition returns the writer of a type.
func NewCondition(writer client.Client, kind machinev1.ConditionType) *Condition {
	return &Condition{client: writer, kind: kind, ignored: lru.New(4096)}
}

// Of returns the object's condition, or nil.
func (c *Condition) Of(object client.Object) *machinev1.Condition {
	if set, isSet := object.(*machinev1.MachineSet); isSet {
		return SetConditions(set).Get(c.kind)
	}
	return conditions.Get(object, c.kind)
}

// Due reports whether Store would write.
func (c *Condition) Due(object client.Object, wanted *machinev1.Condition) bool {
	if conditions.IsEquivalentTo(c.Of(object), escaped(wanted)) && !c.halfMoved(object) {
		return false
	}
	ignored, _ := c.ignored.Get(object.GetUID())
	return ignored != attempt(object, wanted)
}

// attempt tells one write from another. A set's is tried again for each new version: while its CRD is upgraded, the
// cache can hide a stored condition, so that the write seems to leave no trace and another writer then drops it.
func attempt(object client.Object, wanted *machinev1.Condition) string {
	if _, isSet := object.(*machinev1.MachineSet); isSet {
		return fmt.Sprint(object.GetResourceVersion(), wanted)
	}
	return fmt.Sprint(wanted)
}

func (c *Condition) apply(object client.Object, wanted *machinev1.Condition) {
	if wanted == nil {
		removeCondition(object, c.kind)
	} else {
		SetCondition(object, wanted)
	}
}

// Store writes the condition, or removes it for nil, and reports whether that was news. The object is not changed.
func (c *Condition) Store(ctx context.Context, object client.Object, wanted *machinev1.Condition) (bool, error) {
	if !c.Due(object, wanted) {
		return false, nil
	}
	changed := object.DeepCopyObject().(client.Object)
	var err error
	if set, isSet := changed.(*machinev1.MachineSet); isSet {
		err = c.storeOnSet(ctx, set, wanted)
	} else {
		c.apply(changed, wanted)
		err = Save(ctx, c.client, object, changed)
	}
	if err != nil {
		return false, fmt.Errorf("storing the condition %s of %s: %w", c.kind, object.GetName(), err)
	}
	if changed.GetResourceVersion() == object.GetResourceVersion() {
		c.ignored.Add(object.GetUID(), attempt(object, wanted))
	}
	return true, nil
}
