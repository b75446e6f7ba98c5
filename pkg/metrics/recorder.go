// Package metrics defines every metric. It watches the provider from outside and decides nothing.
//
// Counters count effects. Gauges are computed from objects at scrape time, so they survive a restart and
// leave no stale series.
package metrics

import (
	"strconv"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

const (
	prefix = "mapi_cloudscale_"

	up   = "up"
	down = "down"
)

// Recorder owns the counters.
type Recorder struct {
	scaleEvents, scaleFailures, cleanups *prometheus.CounterVec
	operations, cloudRequests            *prometheus.CounterVec
}

// NewRecorder registers the counters.
func NewRecorder(registry prometheus.Registerer) *Recorder {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	return &Recorder{
		scaleEvents:   counter("scale_events_total", "Servers made (up) and removed (down).", "namespace", "machineset", "direction", "role"),
		scaleFailures: counter("scale_failures_total", "Failed tries to make or remove a server, by cause.", "namespace", "machineset", "direction", "reason"),
		cleanups:      counter("failed_machine_cleanups_total", "Machines deleted without ever having had a Node.", "namespace", "machineset"),
		operations:    counter("operations_total", "Calls of the actuator, by outcome.", "verb", "outcome"),
		cloudRequests: counter("cloud_requests_total", "Requests to the cloud. The status is none when no answer came.", "route", "status", "outcome"),
	}
}

// ServerCreated counts a server that was made.
func (r *Recorder) ServerCreated(machine *machinev1.Machine) { r.scaled(machine, up).Inc() }

// ServerDeleted counts a server that was removed.
func (r *Recorder) ServerDeleted(machine *machinev1.Machine) { r.scaled(machine, down).Inc() }

func (r *Recorder) scaled(machine *machinev1.Machine, direction string) prometheus.Counter {
	return r.scaleEvents.WithLabelValues(machine.Namespace, machines.SetName(machine), direction, machines.Role(machine))
}

// MachineGone counts a Machine that was deleted without ever having had a Node.
func (r *Recorder) MachineGone(machine *machinev1.Machine) {
	if machine.Status.NodeRef == nil && machines.Status(machine).Timeline.NodeJoined == nil {
		r.cleanups.WithLabelValues(machine.Namespace, machines.SetName(machine)).Inc()
	}
}

// CloudRequest counts a request to the cloud.
func (r *Recorder) CloudRequest(request cloud.Request) {
	status := "none"
	if request.Status != 0 {
		status = strconv.Itoa(request.Status)
	}
	r.cloudRequests.WithLabelValues(request.Route, status, string(request.Outcome)).Inc()
}

// startAtZero makes the series of the Machine's set exist before they first move, so that rate sees the step.
func (r *Recorder) startAtZero(machine *machinev1.Machine) {
	r.scaled(machine, up)
	r.scaled(machine, down)
	r.cleanups.WithLabelValues(machine.Namespace, machines.SetName(machine))
}
