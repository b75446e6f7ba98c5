package machines

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations of work on a running server. Their values are stored data: fields may be added, never changed.
const (
	// OperationAnnotation holds the Operation that is under way. Removing it abandons the work.
	OperationAnnotation = AnnotationPrefix + "operation"
	// HistoryAnnotation holds an OperationHistory.
	HistoryAnnotation = OperationAnnotation + "-history"
	// RequestAnnotation holds a PowerRequest until the provider takes it up or refuses it.
	RequestAnnotation = OperationAnnotation + "-request"
	// ApprovalAnnotation, with any value, lets one operation pass the pre-drain hooks of others.
	ApprovalAnnotation = OperationAnnotation + "-approved"
	// ResizeFailedAnnotation holds the cause of a failed resize until the set's rollout has halted.
	ResizeFailedAnnotation = AnnotationPrefix + "resize-failed"
	// HandOverAnnotation is how a health check asks for a repair. Removing it reports back.
	HandOverAnnotation = "host.metal3.io/external-remediation"

	// ServerOperation shows the operation that is under way, or how the last one ended.
	ServerOperation machinev1.ConditionType = "ServerOperation"
)

// Reasons of that condition while no operation is under way.
const (
	// OperationWaiting is a repair that waits for its health check, or for its turn.
	OperationWaiting = "Waiting"
	// AwaitingApproval is a stop or reboot that waits for ApprovalAnnotation.
	AwaitingApproval = "AwaitingApproval"
	// BeyondRepair is a sick Machine that is neither repaired again nor replaced.
	BeyondRepair = "BeyondRepair"
)

// OperationKind is what is done to a server. Its text is a metric label value.
type OperationKind string

// The kinds.
const (
	Start  OperationKind = "start"
	Stop   OperationKind = "stop"
	Reboot OperationKind = "reboot"
	Resize OperationKind = "resize"
	Repair OperationKind = "repair"
)

// OperationStep is where an operation stands. Its text is a metric label value.
type OperationStep string

// The steps, in order. Each kind takes some of them.
const (
	LeavingPools   OperationStep = "leaving_pools"
	Draining       OperationStep = "draining"
	Stopping       OperationStep = "stopping"
	Stopped        OperationStep = "stopped"
	ChangingFlavor OperationStep = "changing_flavor"
	Starting       OperationStep = "starting"
	Rebooting      OperationStep = "rebooting"
	AwaitingNode   OperationStep = "awaiting_node"
	GrowingVolume  OperationStep = "growing_volume"
	Rejoining      OperationStep = "rejoining"
)

// Operation is work on a running server. Each step is recorded before anything is sent, so a restart resumes it.
type Operation struct {
	Kind  OperationKind `json:"kind"`
	Since time.Time     `json:"since"`
	// Steps are those that remain. The first is under way.
	Steps     []OperationStep `json:"steps"`
	StepSince time.Time       `json:"stepSince"`
	Call      Call            `json:"call,omitzero"`
	// Withdraws is set if the Node is taken out of service until the step Rejoining.
	Withdraws bool `json:"withdraws,omitempty"`
	// DownSince is when the first step began that may take the Node down.
	DownSince time.Time `json:"downSince,omitzero"`
	// BootID and Taints are what the Node had before the server was started or rebooted.
	BootID string   `json:"bootID,omitempty"`
	Taints []string `json:"taints,omitempty"`
	// FitSince is since when the Node has been back.
	FitSince time.Time `json:"fitSince,omitzero"`
	// Size is what a resize is to reach. FormerFlavor is what it goes back to while Reverting.
	Size         Size   `json:"size,omitzero"`
	FormerFlavor string `json:"formerFlavor,omitempty"`
	Reverting    bool   `json:"reverting,omitempty"`
	// Failure is why the operation will not succeed. The steps that remain undo it.
	Failure   string `json:"failure,omitempty"`
	Cancelled bool   `json:"cancelled,omitempty"`
}

// Call is a step's request to the cloud.
type Call struct {
	SentAt time.Time `json:"sentAt"`
	// Accepted is set once the cloud has taken it. Otherwise it is sent again at RetryAt, and Error may say why.
	Accepted bool      `json:"accepted,omitempty"`
	RetryAt  time.Time `json:"retryAt"`
	Error    string    `json:"error,omitempty"`
}

// Size is what can be changed in place. What is zero stays as it is.
type Size struct {
	Flavor       string `json:"flavor,omitempty"`
	RootVolumeGB int    `json:"rootVolumeSizeGB,omitempty"`
}

// NewOperation returns an operation at its first step.
func NewOperation(kind OperationKind, now time.Time, steps ...OperationStep) *Operation {
	now = now.UTC()
	return &Operation{
		Kind: kind, Since: now, Steps: steps, StepSince: now, Withdraws: slices.Contains(steps, LeavingPools),
	}
}

// Begin puts the operation on the Machine in memory, and uses up the approval that let it begin.
func (o *Operation) Begin(machine *machinev1.Machine) {
	SetRecord(&machine.ObjectMeta, OperationAnnotation, o)
	if o.Withdraws {
		delete(machine.Annotations, ApprovalAnnotation)
	}
}

// OperationOf returns the Machine's operation, or nil. One that cannot be read has only its Node to give back.
func OperationOf(machine metav1.Object) *Operation {
	text, found := machine.GetAnnotations()[OperationAnnotation]
	if !found {
		return nil
	}
	var record Operation
	if json.Unmarshal([]byte(text), &record) != nil || len(record.Steps) == 0 {
		return &Operation{
			Kind: "operation", Steps: []OperationStep{Rejoining},
			Failure: "the annotation " + OperationAnnotation + " cannot be read",
		}
	}
	return &record
}

// Step returns the step that is under way, or nothing for no operation.
func (o *Operation) Step() OperationStep {
	if o == nil {
		return ""
	}
	return o.Steps[0]
}

// OutOfService reports whether the Node is to have no traffic and no new Pods.
func (o *Operation) OutOfService() bool { return o != nil && o.Withdraws && o.Step() != Rejoining }

// String follows the Machine's name in a sentence.
func (o *Operation) String() string {
	if o.Step() == Stopped {
		return "was stopped by an operator"
	}
	return "is in the middle of a " + string(o.Kind)
}

// Progress is a sentence about where the operation stands.
func (o *Operation) Progress() string {
	step := strings.ReplaceAll(string(o.Step()), "_", " ")
	switch {
	case o.Step() == Stopped:
		return "An operator stopped the server"
	case o.Failure != "":
		return fmt.Sprintf("The %s is being undone (%s), and is at the step %s", o.Kind, o.Failure, step)
	default:
		return fmt.Sprintf("The %s is at the step %s", o.Kind, step)
	}
}

// PowerRequest is what the plugin asks for.
type PowerRequest struct {
	Kind    OperationKind `json:"kind"`
	At      time.Time     `json:"at"`
	NoDrain bool          `json:"noDrain,omitempty"`
}

// OperationResult is how an operation ended. Its text is a metric label value.
type OperationResult string

// The results. ResultReplaced follows a repair that failed, or was not tried again.
const (
	ResultSucceeded OperationResult = "succeeded"
	ResultFailed    OperationResult = "failed"
	ResultRefused   OperationResult = "refused"
	ResultCancelled OperationResult = "cancelled"
	ResultReplaced  OperationResult = "replaced"
)

// Outcome is the end of one operation.
type Outcome struct {
	Kind    OperationKind   `json:"kind"`
	Result  OperationResult `json:"result"`
	At      time.Time       `json:"at"`
	Message string          `json:"message"`
}

// String is a sentence.
func (o Outcome) String() string {
	switch o.Result {
	case ResultReplaced:
		return "The Machine is replaced, as " + o.Message
	case ResultRefused, ResultCancelled:
		return fmt.Sprintf("The %s was %s: %s", o.Kind, o.Result, o.Message)
	default:
		return fmt.Sprintf("The %s %s: %s", o.Kind, o.Result, o.Message)
	}
}

// OperationHistory is what a Machine remembers of earlier operations.
type OperationHistory struct {
	Last Outcome `json:"last,omitzero"`
	// Repairs holds when each of the recent repairs began.
	Repairs []time.Time `json:"repairs,omitempty"`
	// BeyondRepair says why no repair is tried until the Node has been healthy again.
	BeyondRepair string `json:"beyondRepair,omitempty"`
}

// HistoryOf returns the Machine's record, which is zero if there is none.
func HistoryOf(machine metav1.Object) OperationHistory {
	return Record[OperationHistory](machine, HistoryAnnotation)
}

// ForeignPreDrainHooks returns the names of the pre-drain hooks that are not the provider's.
func ForeignPreDrainHooks(hooks machinev1.LifecycleHooks) (names []string) {
	for _, hook := range hooks.PreDrain {
		if hook.Name != PoolsHook {
			names = append(names, hook.Name)
		}
	}
	return names
}
