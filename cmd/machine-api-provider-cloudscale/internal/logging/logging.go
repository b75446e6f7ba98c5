// Package logging sends everything that the process logs through one logger, in one format, free of secrets.
package logging

import (
	"errors"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/upstream"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	// topVerbosity is below the levels at which client-go logs request and response bodies, Secrets among them.
	topVerbosity = 5
	// chatter is the level of upstream's line for every step of every pass, and of lines said twice.
	chatter = 2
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
}

func (sink) Init(logr.RuntimeInfo) {}

func (s sink) Enabled(level int) bool {
	return level+s.demotion <= topVerbosity && s.base.V(level+s.demotion).Enabled()
}

func (s sink) Info(level int, message string, keysAndValues ...any) {
	s.base.V(level+s.demotion).Info(message, keysAndValues...)
}

func (s sink) Error(err error, message string, keysAndValues ...any) {
	text := message
	if err != nil {
		text += err.Error()
	}
	_, classified := errors.AsType[*fault.Error](err)
	if classified && message == "Reconciler error" || upstream.RoutineError(text) {
		s.base.V(chatter).Info(message, append(keysAndValues, "error", err)...)
		return
	}
	s.base.Error(err, message, keysAndValues...)
}

func (s sink) WithValues(keysAndValues ...any) logr.LogSink {
	s.base = s.base.WithValues(keysAndValues...)
	return s
}

func (s sink) WithName(name string) logr.LogSink {
	if name == "events" {
		s.demotion = chatter // Whoever records an event logs it too.
	}
	s.base = s.base.WithName(name)
	return s
}
