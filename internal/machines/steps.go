package machines

import (
	"cmp"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// StepName names a stretch of a Machine's life. Its text is a metric label value.
type StepName string

// The steps, in order.
const (
	WaitingToCreate  StepName = "waiting_to_create"
	CreateCall       StepName = "create_call"
	ServerStart      StepName = "server_start"
	GuestBoot        StepName = "guest_boot"
	NodeJoin         StepName = "node_join"
	NodeStart        StepName = "node_ready"
	PreDrainHook     StepName = "pre_drain_hook"
	Drain            StepName = "drain"
	PreTerminateHook StepName = "pre_terminate_hook"
	CloudDelete      StepName = "cloud_delete"
)

// StepNames lists every step, in order.
func StepNames() []StepName {
	return []StepName{
		WaitingToCreate, CreateCall, ServerStart, GuestBoot, NodeJoin, NodeStart,
		PreDrainHook, Drain, PreTerminateHook, CloudDelete,
	}
}

// Step is one stretch of a Machine's life.
type Step struct {
	Name StepName
	// End is zero while the step goes on, and never before Start.
	Start, End time.Time
	// Abandoned marks a step that the Machine's deletion cut short.
	Abandoned bool
}

// Done reports whether the step reached its goal.
func (s Step) Done() bool { return !s.End.IsZero() && !s.Abandoned }

// Duration is how long the step took, or has taken so far.
func (s Step) Duration(now time.Time) time.Duration {
	if s.End.IsZero() {
		return max(now.Sub(s.Start), 0)
	}
	return s.End.Sub(s.Start)
}

// Steps returns the Machine's timeline from the timestamps on it. Only the last step can be open. A
// step that did not happen is left out: the create of an adopted server, the wait for a Node that joined Ready,
// or a hook that held nothing up.
// GuestBoot is the first part of NodeJoin, and is listed only once it has ended, as a guest may never show that.
func Steps(machine *machinev1.Machine) []Step {
	steps := creationSteps(machine)
	if !Deleting(machine) {
		return steps
	}
	if last := len(steps) - 1; last >= 0 && steps[last].End.IsZero() {
		steps[last].End, steps[last].Abandoned = later(steps[last].Start, machine.DeletionTimestamp.Time), true
	}
	return append(steps, deletionSteps(machine)...)
}

// chain lays steps end to end, and takes no more after an open one.
type chain struct {
	at    time.Time
	steps []Step
}

// add clamps the end: the stamps come from several clocks, and some are cut to the second.
func (c *chain) add(name StepName, end time.Time) {
	if c.at.IsZero() {
		return
	}
	if !end.IsZero() {
		end = later(c.at, end)
	}
	c.steps, c.at = append(c.steps, Step{Name: name, Start: c.at, End: end}), end
}

func creationSteps(machine *machinev1.Machine) []Step {
	status, c := Status(machine), chain{at: machine.CreationTimestamp.Time}
	timeline := status.Timeline
	switch {
	case timeline.ServerCreated != nil:
		if timeline.CreateRequested != nil {
			c.add(WaitingToCreate, timeline.CreateRequested.Time)
		}
		c.add(CreateCall, timeline.ServerCreated.Time)
		// A Node can join before a list shows its server running. The steps must not change once it does.
		c.add(ServerStart, timeOf(cmp.Or(timeline.ServerRunning, timeline.NodeJoined)))
		if booted := timeline.GuestBooted; booted != nil && !c.at.IsZero() {
			c.steps = append(c.steps, Step{Name: GuestBoot, Start: c.at, End: later(c.at, booted.Time)})
		}
		c.add(NodeJoin, timeOf(timeline.NodeJoined))
		if ready := timeOf(timeline.NodeReady); timeline.AwaitsNodeReady || ready.After(timeOf(timeline.NodeJoined)) {
			c.add(NodeStart, ready)
		}
	case machine.Status.NodeRef != nil:
	case Provisioned(machine):
		c.add(NodeJoin, time.Time{})
	case status.Attempt != nil && timeline.CreateRequested != nil:
		c.add(WaitingToCreate, timeline.CreateRequested.Time)
		c.add(CreateCall, time.Time{})
	default:
		c.add(WaitingToCreate, time.Time{}) // Also after a create that the cloud refused.
	}
	return c.steps
}

func deletionSteps(machine *machinev1.Machine) []Step {
	if ControlPlaneSign(machine) != "" {
		return nil
	}
	c, hooks := chain{at: machine.DeletionTimestamp.Time}, machine.Spec.LifecycleHooks
	drained := trueSince(machine, machinev1.MachineDrained)
	// The condition follows the hook's removal a moment later, and the next step may end before it does.
	hook := func(name StepName, present bool, lifted machinev1.ConditionType, nextEnd time.Time) {
		end, condition := trueSince(machine, lifted), conditions.Get(machine, lifted)
		held := present || condition != nil && condition.Status == corev1.ConditionFalse
		if held || !nextEnd.IsZero() && end.After(nextEnd) {
			end = nextEnd
		}
		if held && end.IsZero() || end.After(c.at) {
			c.add(name, end)
		}
	}
	released := timeOf(Status(machine).Timeline.Released)
	hook(PreDrainHook, len(hooks.PreDrain) > 0, machinev1.MachineDrainable, drained)
	c.add(Drain, drained)
	hook(PreTerminateHook, len(hooks.PreTerminate) > 0, machinev1.MachineTerminable, released)
	c.add(CloudDelete, released)
	return c.steps
}

func trueSince(machine *machinev1.Machine, kind machinev1.ConditionType) time.Time {
	if condition := conditions.Get(machine, kind); condition != nil && condition.Status == corev1.ConditionTrue {
		return condition.LastTransitionTime.Time
	}
	return time.Time{}
}

func timeOf(stamp *metav1.MicroTime) time.Time {
	if stamp == nil {
		return time.Time{}
	}
	return stamp.Time
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
