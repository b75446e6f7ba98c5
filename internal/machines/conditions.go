package machines

import (
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// The conditions that the provider sets.
const (
	// CloudReconciled is False while something keeps the provider from its work. The reason is the cause.
	CloudReconciled machinev1.ConditionType = "CloudReconciled"
	// ServerCreated is True once the Machine has a server. It is first set before any create is possible,
	// so a Machine without it was handled by another provider.
	ServerCreated machinev1.ConditionType = "ServerCreated"
	// ServerRunning mirrors the server's state.
	ServerRunning machinev1.ConditionType = "ServerRunning"
	// GuestBooted is True once a new server's guest has printed its SSH host keys, or its Node has joined. Until
	// then it is False if like Machines print them, and otherwise Unknown.
	GuestBooted machinev1.ConditionType = "GuestBooted"
	// ProviderSpecValid is False while the providerSpec has errors. Warnings are in its message.
	ProviderSpecValid machinev1.ConditionType = "ProviderSpecValid"
)

// ServerAfterFailure is the reason of ServerCreated on a Failed Machine whose server exists.
const ServerAfterFailure = "ServerAfterFailure"

// FailedWithServer reports whether a server has appeared, or come back, after its Machine had failed.
func FailedWithServer(machine *machinev1.Machine) bool {
	condition := conditions.Get(machine, ServerCreated)
	return condition != nil && condition.Reason == ServerAfterFailure
}

// Blocked returns what keeps the provider from its work on the Machine, or what failed it. It is nil if nothing does.
func Blocked(machine *machinev1.Machine) *fault.Error {
	condition := conditions.Get(machine, CloudReconciled)
	if condition == nil || condition.Status != corev1.ConditionFalse {
		return nil
	}
	return &fault.Error{Class: fault.OfReason(condition.Reason), Message: condition.Message}
}

// BlockedBy reports whether the Machine is blocked for that cause.
func BlockedBy(machine *machinev1.Machine, class fault.Class) bool {
	blocked := Blocked(machine)
	return blocked != nil && blocked.Class == class
}

// DeletionStep is where a deleting Machine stands. Its text is a metric label value.
type DeletionStep string

// The steps of a deletion, in order, after the one that never ends by itself.
const (
	StepControlPlane     DeletionStep = "control_plane"
	StepPreDrainHook     DeletionStep = "pre_drain_hook"
	StepDrain            DeletionStep = "drain"
	StepPreTerminateHook DeletionStep = "pre_terminate_hook"
	StepVolumes          DeletionStep = "volumes"
	StepCloud            DeletionStep = "cloud"
	StepFinalizer        DeletionStep = "finalizer"
)

// DeletionStepOf returns what a deleting Machine waits for.
func DeletionStepOf(machine *machinev1.Machine) DeletionStep {
	drained := conditions.IsTrue(machine, machinev1.MachineDrained)
	switch {
	case ControlPlaneSign(machine) != "":
		return StepControlPlane
	case !drained && len(machine.Spec.LifecycleHooks.PreDrain) > 0:
		return StepPreDrainHook
	case !drained:
		return StepDrain
	case len(machine.Spec.LifecycleHooks.PreTerminate) > 0:
		return StepPreTerminateHook
	case BlockedBy(machine, fault.VolumesAttached):
		return StepVolumes
	case Status(machine).Timeline.Released == nil:
		return StepCloud
	default:
		return StepFinalizer
	}
}
