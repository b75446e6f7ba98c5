package status

import (
	"regexp"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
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
