// Package fault holds the one set of error classes. A class picks the retry, the severity, the event, the
// condition's reason and the metric label. Every message is public: it reaches logs and Machine status.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Error is a classified error.
type Error struct {
	Class   Class
	Message string
	// RetryAfter is the pause before another try is useful. Zero leaves it to the caller.
	RetryAfter time.Duration
	// Repeated marks an earlier failure that is reported again without a new try.
	Repeated bool
	// Final fails a Machine without a server although the class would have it wait.
	Final bool
}

// New returns an error of the class. Its message is escaped.
func New(class Class, format string, args ...any) *Error {
	return &Error{Class: class, Message: Escape(fmt.Sprintf(format, args...))}
}

func (e *Error) Error() string { return e.Message }

// Terminal reports whether a Machine without a server is failed for this error.
func (e *Error) Terminal() bool { return e.Final || e.Class.Terminal() }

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
