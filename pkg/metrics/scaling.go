package metrics

import (
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	up   = "up"
	down = "down"
)

var scalingFamily = Family{Gate: "ScalingMetrics", Summary: "Servers made and removed, and the tries that failed."}

var (
	scaleEvents = define(Definition{
		Name: "scale_events_total", Type: Counter, Family: scalingFamily, Stability: Stable, Labels: perSet("direction", "role"),
		Help: "Servers made (up) and removed (down).",
	})
	scaleFailures = define(Definition{
		Name: "scale_failures_total", Type: Counter, Family: scalingFamily, Stability: Stable, Labels: perSet("direction", "reason"),
		Help: "Failed tries to make or remove a server, by error class.",
		// Every class would cost each set over 40 series. The rules count the first step of the others too.
		zero: slices.Concat(
			combinations([]string{up}, texts(fault.InvalidSpec, fault.UserData, fault.Quota)),
			combinations([]string{up, down}, texts(fault.Credentials, fault.Throttled, fault.CloudUnavailable))),
	})
	failedCleanups = define(Definition{
		Name: "failed_machine_cleanups_total", Type: Counter, Family: scalingFamily, Stability: Stable, Labels: perSet(),
		Help: "Machines deleted without ever having had a Node.",
	})
)

// ServerCreated counts a server that was made.
func (r *Recorder) ServerCreated(machine *machinev1.Machine) { r.scaled(machine, up).Inc() }

// ServerDeleted counts a server that was removed.
func (r *Recorder) ServerDeleted(machine *machinev1.Machine) { r.scaled(machine, down).Inc() }

func (r *Recorder) scaled(machine *machinev1.Machine, direction string) prometheus.Counter {
	return r.counter(scaleEvents, machine.Namespace, machines.SetName(machine), direction, machines.Role(machine))
}

// MachineGone counts a Machine that was deleted without ever having had a Node.
func (r *Recorder) MachineGone(machine *machinev1.Machine) {
	if machine.Status.NodeRef == nil && machines.Status(machine).Timeline.NodeJoined == nil {
		r.counter(failedCleanups, machine.Namespace, machines.SetName(machine)).Inc()
	}
}
