// Package fault holds the one set of error classes. A class picks the retry, the event reason, the
// condition reason and the metric label. Every message is public: it reaches logs and Machine status.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Class names a cause. Its text is a metric label value, so it never changes.
type Class string

// The classes. docs/architecture.md says what each means to an operator.
const (
	InvalidSpec       Class = "invalid_spec"
	UserData          Class = "user_data"
	Credentials       Class = "credentials"
	SecretMissing     Class = "secret_missing"
	ProjectUnverified Class = "project_unverified"
	Quota             Class = "quota"
	Refused           Class = "refused"
	Throttled         Class = "throttled"
	CloudUnavailable  Class = "cloud_unavailable"
	CreateUnknown     Class = "create_unknown"
	GroupFull         Class = "group_full"
	Ownership         Class = "ownership"
	ControlPlane      Class = "control_plane"
	ServerMissing     Class = "server_missing"
	Breaker           Class = "breaker"
	Frozen            Class = "frozen"
	DryRun            Class = "dry_run"
	TooLate           Class = "too_late"
	NotFound          Class = "not_found"
	Kubernetes        Class = "kubernetes"
	Conflict          Class = "conflict"
	Queued            Class = "queued"
	Waiting           Class = "waiting"
	VolumesAttached   Class = "volumes_attached"
	LoadBalancer      Class = "load_balancer"
)

// Classes lists every class, so that their series can start at zero.
func Classes() []Class {
	return []Class{
		InvalidSpec, UserData, Credentials, SecretMissing, ProjectUnverified, Quota, Refused, Throttled,
		CloudUnavailable, CreateUnknown, GroupFull, Ownership, ControlPlane, ServerMissing, Breaker, Frozen,
		DryRun, TooLate, NotFound, Kubernetes, Conflict, Queued, Waiting, VolumesAttached, LoadBalancer,
	}
}

var eventReasons = map[Class]string{
	UserData:         "UserDataInvalid",
	Credentials:      "CredentialsUnusable",
	Quota:            "QuotaExceeded",
	Refused:          "CloudRefused",
	Throttled:        "CloudThrottled",
	CreateUnknown:    "CreateOutcomeUnknown",
	Ownership:        "OwnershipConflict",
	ControlPlane:     "ControlPlaneRefused",
	Breaker:          "BreakerOpen",
	Frozen:           "CloudWritesFrozen",
	Kubernetes:       "KubernetesError",
	NotFound:         "CloudObjectNotFound",
	CloudUnavailable: "CloudUnavailable",
}

var classOfReason = func() map[string]Class {
	classes := map[string]Class{}
	for _, class := range Classes() {
		classes[class.Reason()] = class
	}
	return classes
}()

// Reason is the class as a condition reason: InvalidSpec for invalid_spec.
func (c Class) Reason() string {
	var reason strings.Builder
	for word := range strings.FieldsFuncSeq(string(c), func(r rune) bool { return r == '_' }) {
		reason.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return reason.String()
}

// OfReason is the inverse of Reason. An unknown reason gives the empty class.
func OfReason(reason string) Class { return classOfReason[reason] }

// EventReason is the reason of the event that announces the class.
func (c Class) EventReason() string {
	if reason, ok := eventReasons[c]; ok {
		return reason
	}
	return c.Reason()
}

// Routine reports whether the class is part of normal work and not a failure.
func (c Class) Routine() bool {
	return c == Conflict || c == Queued || c == Waiting || c == VolumesAttached
}

// Terminal reports whether a Machine without a server is failed for this class.
func (c Class) Terminal() bool { return c == InvalidSpec || c == TooLate }

// Error is a classified error.
type Error struct {
	Class   Class
	Message string
	// RetryAfter is the pause before another try is useful. Zero leaves it to the caller.
	RetryAfter time.Duration
	// Repeated marks an earlier failure that is reported again without a new try.
	Repeated bool
}

// New returns an error of the class.
func New(class Class, format string, args ...any) *Error {
	return &Error{Class: class, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// After sets RetryAfter.
func (e *Error) After(pause time.Duration) *Error {
	e.RetryAfter = pause
	return e
}

// Of returns a classified copy of err with its whole text. The cloud client classifies all that it
// returns, so an error without a class comes from the Kubernetes API.
func Of(err error) *Error {
	described := Error{Class: Kubernetes}
	if classified, ok := errors.AsType[*Error](err); ok {
		described = *classified
	} else if apierrors.IsConflict(err) {
		described.Class = Conflict
	}
	described.Message = err.Error()
	return &described
}

// ClassOf returns the class of err, which is empty for nil.
func ClassOf(err error) Class {
	if err == nil {
		return ""
	}
	return Of(err).Class
}

// Is reports whether err has one of the classes.
func Is(err error, classes ...Class) bool { return slices.Contains(classes, ClassOf(err)) }
