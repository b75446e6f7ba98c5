// Package events emits the provider's Kubernetes events, each with a line in the log.
package events

import (
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-logr/logr"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/tracing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// remembered is far above the number of objects for which EmitOnce matters at one time.
const remembered = 1024

// TypeKey is the log key of an event's type. logr has no level for warnings, so the log's sink goes by this.
const TypeKey = "eventType"

// Event is one thing to say about an object. Its reason is an interface: never change one.
type Event struct{ Type, Reason, Message string }

// Normal returns an event about work that went as it should.
func Normal(reason, format string, args ...any) Event {
	return Event{Type: corev1.EventTypeNormal, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Warning returns an event that a person should read.
func Warning(reason, format string, args ...any) Event {
	return Event{Type: corev1.EventTypeWarning, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Failure returns the event of an error's class.
func Failure(failure *fault.Error) Event {
	return Warning(failure.Class.EventReason(), "%s", sentence(failure.Message))
}

// sentence capitalises an error's text, unless that starts with the name of a field.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if word == "" || strings.ContainsAny(word, ":.[") || word != strings.ToLower(word) {
		return text
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// Recorder emits events.
type Recorder struct {
	sink    record.EventRecorder
	emitted *lru.Cache
}

// NewRecorder returns a recorder that sends to the sink. With a nil sink it only logs.
func NewRecorder(sink record.EventRecorder) *Recorder {
	return &Recorder{sink: sink, emitted: lru.New(remembered)}
}

// Emit records the events on the object, and logs them.
func (r *Recorder) Emit(ctx context.Context, object client.Object, events ...Event) {
	for _, event := range events {
		event.Message = fault.Escape(event.Message)
		loggerFor(ctx, object).Info(event.Message, "event", event.Reason, TypeKey, event.Type)
		if r.sink != nil {
			r.sink.Event(object, event.Type, event.Reason, event.Message)
		}
	}
}

// loggerFor names the object, which need not be the one that is being reconciled.
func loggerFor(ctx context.Context, object client.Object) logr.Logger {
	switch object := object.(type) {
	case *machinev1.Machine:
		return tracing.Logger(ctx, object)
	case *machinev1.MachineSet:
		return log.FromContext(ctx, "namespace", object.Namespace, "machineset", object.Name)
	default:
		return log.FromContext(ctx)
	}
}

// EmitOnce is Emit unless the object has had an event of that type and reason. It reports whether it emitted.
func (r *Recorder) EmitOnce(ctx context.Context, object client.Object, event Event) bool {
	key := [...]string{string(object.GetUID()), event.Type, event.Reason}
	if _, emitted := r.emitted.Get(key); emitted {
		return false
	}
	r.emitted.Add(key, nil)
	r.Emit(ctx, object, event)
	return true
}
