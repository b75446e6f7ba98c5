package testbed

import (
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
)

// Events is an event recorder that keeps what it is given.
type Events struct {
	mu       sync.Mutex
	recorded []events.Event
}

// Event implements record.EventRecorder.
func (e *Events) Event(_ runtime.Object, kind, reason, message string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.recorded = append(e.recorded, events.Event{Type: kind, Reason: reason, Message: message})
}

// Eventf implements record.EventRecorder.
func (e *Events) Eventf(object runtime.Object, kind, reason, format string, args ...any) {
	e.Event(object, kind, reason, fmt.Sprintf(format, args...))
}

// AnnotatedEventf implements record.EventRecorder.
func (e *Events) AnnotatedEventf(object runtime.Object, _ map[string]string, kind, reason, format string, args ...any) {
	e.Eventf(object, kind, reason, format, args...)
}

// Reasons returns the reason of every event so far, in order.
func (e *Events) Reasons() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	var reasons []string
	for _, recorded := range e.recorded {
		reasons = append(reasons, recorded.Reason)
	}
	return reasons
}

// Messages returns the message of every event with the reason.
func (e *Events) Messages(reason string) []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	var messages []string
	for _, recorded := range e.recorded {
		if recorded.Reason == reason {
			messages = append(messages, recorded.Message)
		}
	}
	return messages
}
