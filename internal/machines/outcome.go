package machines

import (
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// ProvisioningOutcome is how a Machine's start ended. Its text is a metric label value.
type ProvisioningOutcome string

// The outcomes.
const (
	// BecameReady is a Machine whose Node has been Ready.
	BecameReady ProvisioningOutcome = "ready"
	// Refused is a Machine that got no server.
	Refused ProvisioningOutcome = "refused"
	// NeverJoined is a Machine that got a server, and no Node.
	NeverJoined ProvisioningOutcome = "never_joined"
	// NeverReady is a Machine whose Node joined, and was never Ready.
	NeverReady ProvisioningOutcome = "never_ready"
	// Cancelled is a Machine that was deleted while it was still on time.
	Cancelled ProvisioningOutcome = "cancelled"
)

// ProvisioningOutcomes lists every outcome.
func ProvisioningOutcomes() []ProvisioningOutcome {
	return []ProvisioningOutcome{BecameReady, Refused, NeverJoined, NeverReady, Cancelled}
}

// How long a new server, and a Node that has joined, may take to be Ready. Each is just under the time after which
// the usual health check gives up, so that what such a check removes is never taken for cancelled.
const (
	onTime     = 9*time.Minute + 30*time.Second
	nodeOnTime = 4*time.Minute + 30*time.Second
)

// ProvisioningOutcomeOf returns how the Machine's start ended, and when. It returns nothing while that is open,
// and for a Machine whose start this provider did not follow to its end.
func ProvisioningOutcomeOf(machine *machinev1.Machine) (ProvisioningOutcome, time.Time) {
	timeline := Status(machine).Timeline
	if timeline.NodeReady != nil {
		return BecameReady, timeline.NodeReady.Time
	}
	var missed ProvisioningOutcome
	switch {
	case ControlPlaneSign(machine) != "":
		return "", time.Time{}
	case timeline.ServerCreated == nil && !Provisioned(machine) && machine.Status.NodeRef == nil:
		missed = Refused
	case timeline.ServerCreated == nil, timeline.NodeJoined != nil && !timeline.AwaitsNodeReady:
		return "", time.Time{}
	case timeline.NodeJoined == nil && machine.Status.NodeRef == nil:
		missed = NeverJoined
	default:
		missed = NeverReady
	}

	failed := Phase(machine) == machinev1.PhaseFailed || machine.Status.ErrorMessage != nil
	switch {
	case failed && machine.Status.LastUpdated != nil && !Deleting(machine):
		return missed, machine.Status.LastUpdated.Time
	case !Deleting(machine):
		return "", time.Time{}
	case failed || overdue(machine, timeline):
		return missed, machine.DeletionTimestamp.Time
	default:
		return Cancelled, machine.DeletionTimestamp.Time
	}
}

// overdue reports whether a deleting Machine was no longer on time. A wait in the queue for creates never is late.
func overdue(machine *machinev1.Machine, timeline providerspec.Timeline) bool {
	if timeline.NodeJoined != nil && machine.DeletionTimestamp.Sub(timeline.NodeJoined.Time) > nodeOnTime {
		return true
	}
	if timeline.ServerCreated != nil {
		return machine.DeletionTimestamp.Sub(timeline.ServerCreated.Time) > onTime
	}
	if blocked := Blocked(machine); blocked != nil {
		return !blocked.Class.Routine()
	}
	return machine.DeletionTimestamp.Sub(machine.CreationTimestamp.Time) > onTime
}
