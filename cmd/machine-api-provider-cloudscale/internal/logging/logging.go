// Package logging sends everything that the process logs through one logger, in one format, free of secrets.
package logging

import (
	"errors"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/upstream"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	// topVerbosity is below the levels at which client-go logs request and response bodies, Secrets among them.
	topVerbosity = 5
	// chatter is the level of upstream's line for every step of every pass, and of lines said twice.
	chatter = 2
	// warning is zap's level of that name, which only its sink takes.
	warning = -1
)

// Install makes the logger that of controller-runtime and of klog.
func Install(logger logr.Logger) logr.Logger {
	log.SetLogger(logr.New(sink{base: logger}))
	klog.SetLogger(logr.New(sink{base: logger.WithName("upstream"), demotion: chatter}))
	return log.Log
}

type sink struct {
	base     logr.Logger
	demotion int
	// values are kept from base, which would write a key twice.
	values []any
}

func (sink) Init(logr.RuntimeInfo) {}

func (s sink) Enabled(level int) bool {
	return level+s.demotion <= topVerbosity && s.base.V(level+s.demotion).Enabled()
}

func (s sink) Info(level int, message string, keysAndValues ...any) {
	keysAndValues = merge(s.values, keysAndValues)
	if upstream.RoutineWarning(message) {
		level += chatter
	}
	at := indexOfKey(keysAndValues, events.TypeKey)
	if at >= 0 && keysAndValues[at+1] == corev1.EventTypeWarning {
		s.base.GetSink().Info(warning, message, keysAndValues...)
		return
	}
	s.base.V(level+s.demotion).Info(message, keysAndValues...)
}

func (s sink) Error(err error, message string, keysAndValues ...any) {
	keysAndValues = merge(s.values, keysAndValues)
	text := message
	if err != nil {
		text += err.Error()
	}
	_, classified := errors.AsType[*fault.Error](err)
	if classified && message == "Reconciler error" || upstream.RoutineError(text) {
		if err != nil {
			keysAndValues = merge(keysAndValues, []any{"error", err})
		}
		s.base.V(chatter).Info(message, keysAndValues...)
		return
	}
	s.base.Error(err, message, keysAndValues...)
}

func (s sink) WithValues(keysAndValues ...any) logr.LogSink {
	s.values = merge(s.values, keysAndValues)
	return s
}

// merge returns a copy of values with the further pairs, of which each replaces an earlier one of its key. Log stores
// differ in what they make of a JSON object that has a key twice.
func merge(values, further []any) []any {
	merged := append(make([]any, 0, len(values)+len(further)), values...)
	for pair := range slices.Chunk(further, 2) {
		if len(pair) < 2 {
			pair = []any{pair[0], nil}
		}
		if at := indexOfKey(merged, pair[0]); at >= 0 {
			merged[at+1] = pair[1]
		} else {
			merged = append(merged, pair...)
		}
	}
	return merged
}

func indexOfKey(keysAndValues []any, key any) int {
	name, isText := key.(string)
	for i := 0; isText && i < len(keysAndValues); i += 2 {
		if keysAndValues[i] == name {
			return i
		}
	}
	return -1
}

func (s sink) WithName(name string) logr.LogSink {
	if name == "events" {
		s.demotion = chatter // Whoever records an event logs it too.
	}
	s.base = s.base.WithName(name)
	return s
}
