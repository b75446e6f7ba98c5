package syncplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
)

// Verb is what happens to an entry.
type Verb string

// The verbs.
const (
	Add    Verb = "add"
	Update Verb = "update"
	Remove Verb = "remove"
)

// Precondition is what has to hold before a change is made. Its text follows "waits until".
type Precondition string

// The preconditions.
const (
	GateAllows      Precondition = "the disruption gate allows it"
	PoolKeepsMember Precondition = "the pool has another healthy member"
	TokenSeesServer Precondition = "the new token is shown to see the server"
)

// Change is one entry in which a Machine is to follow its template.
type Change struct {
	Verb Verb `json:"verb"`
	Slot
	// Value is empty for a removal. It is never shown, as an annotation may hold anything.
	Value string `json:"-"`
	// Needs is empty if the change can be made at once.
	Needs Precondition `json:"needs,omitempty"`
	// Refused says why the change is not made until a person has acted.
	Refused string `json:"refused,omitempty"`
}

func (c Change) String() string { return string(c.Verb) + " " + c.Slot.String() }

// Eviction returns the NoExecute taint that the change puts on the Node, if it does.
func (c Change) Eviction() (corev1.Taint, bool) {
	if c.Kind != Taint || c.Verb == Remove {
		return corev1.Taint{}, false
	}
	taint := taintAt(c.Slot, c.Value)
	return taint, taint.Effect == corev1.TaintEffectNoExecute
}

// Changes are sorted by kind and key, with removals last.
type Changes []Change

func (all Changes) String() string {
	const shown = 5
	var texts []string
	for _, change := range all[:min(len(all), shown)] {
		texts = append(texts, change.String())
	}
	if len(all) > shown {
		texts = append(texts, fmt.Sprintf("and %d more", len(all)-shown))
	}
	return strings.Join(texts, ", ")
}

// Needing returns the changes with that precondition.
func (all Changes) Needing(needs Precondition) Changes {
	return slices.DeleteFunc(slices.Clone(all), func(change Change) bool { return change.Needs != needs })
}

// Plan is what is still to sync for one Machine.
type Plan struct {
	Changes Changes `json:"changes,omitempty"`
	// Postponed says why nothing is changed for now.
	Postponed string `json:"postponed,omitempty"`
	// NodeUnconfirmed is set from a change that concerns the Node until that has kept it for the settle time.
	NodeUnconfirmed bool `json:"nodeUnconfirmed,omitempty"`

	wanted entries
	record Record
}

// Pending says in a sentence what is still to sync for the Machine and why, or nothing. The Node may be nil.
// What the gate and the cloud answer is in the set's condition.
func Pending(set *machinev1.MachineSet, machine *machinev1.Machine, node *corev1.Node) string {
	if enabled, _ := Enabled(set); !enabled || !Covers(set, machine) {
		return ""
	}
	plan := For(set, machine, node)
	var parts []string
	if len(plan.Changes) > 0 {
		parts = append(parts, "still to "+plan.Changes.String())
	}
	for _, change := range plan.Changes {
		if change.Refused != "" {
			parts = append(parts, change.Refused)
		} else if change.Needs != "" {
			parts = append(parts, fmt.Sprintf("the %s waits until %s", change.Slot, change.Needs))
		}
	}
	if plan.NodeUnconfirmed {
		parts = append(parts, "its Node has yet to settle after the last change")
	}
	if len(parts) > 0 && plan.Postponed != "" {
		parts = append(parts, "nothing is changed while "+plan.Postponed)
	}
	return strings.Join(slices.Compact(parts), "; ")
}

// Covers reports whether the Machine follows the set's template. Nodes can give a further sign of the control plane.
func Covers(set *machinev1.MachineSet, machine *machinev1.Machine) bool {
	return metav1.IsControlledBy(machine, set) && machinesets.Selects(set, machine.Labels) &&
		machine.Annotations[machines.TakenOutAnnotation] == "" &&
		machines.Phase(machine) != machinev1.PhaseFailed && machines.ControlPlaneSign(machine) == ""
}

// For compares a Machine that Covers accepts with the template of a set that is Enabled. The Node may be nil.
func For(set *machinev1.MachineSet, machine *machinev1.Machine, node *corev1.Node) Plan {
	record, recorded := RecordOf(machine)
	plan := Plan{wanted: entriesOf(machines.FromTemplate(set)), record: record, NodeUnconfirmed: record.Node != nil}
	own := entriesOf(machine)
	if !recorded {
		seen := seenBy(set)
		for at, value := range own {
			if seen.has(at, value) {
				plan.record.Taken.add(at.Kind, line(at, value))
			}
		}
	}
	for _, change := range plan.differences(own, node) {
		// A deletion has no use for the rest, but must be able to reach the server.
		if !machines.Deleting(machine) || change.Kind == TokenSecret {
			change.Needs, change.Refused = plan.precondition(change, own), refusal(change, machine)
			plan.Changes = append(plan.Changes, change)
		}
	}
	switch {
	case machines.OperationOf(machine) != nil:
		plan.Postponed = "work on its server is under way"
	case !machines.Provisioned(machine):
		// A write in the middle of a create would make the actuator's own fail.
		plan.Postponed = "it has no server yet"
	}
	return plan
}

func (p Plan) differences(own entries, node *corev1.Node) (changes Changes) {
	for _, at := range p.wanted.slots() {
		switch value, has := own[at]; {
		case !has:
			changes = append(changes, Change{Verb: Add, Slot: at, Value: p.wanted[at]})
		case value != p.wanted[at], p.nodeDisagrees(node, at):
			changes = append(changes, Change{Verb: Update, Slot: at, Value: p.wanted[at]})
		}
	}
	for _, at := range own.slots() {
		if _, wanted := p.wanted[at]; !wanted && p.record.Taken.has(at, own[at]) {
			changes = append(changes, Change{Verb: Remove, Slot: at})
		}
	}
	return changes
}

// nodeDisagrees finds a taint that the Node has with another value. Upstream never corrects that.
func (p Plan) nodeDisagrees(node *corev1.Node, at Slot) bool {
	if node == nil || at.Kind != Taint || p.record.Node != nil && p.record.Node.Set.has(at, p.wanted[at]) {
		return false
	}
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taintSlot(taint) == at && taint.Value != p.wanted[at]
	})
}

func (p Plan) precondition(change Change, own entries) Precondition {
	_, evicts := change.Eviction()
	switch {
	case evicts, change.Kind == Taint && change.Verb == Remove && p.becomesNoExecute(change.Slot, own):
		return GateAllows
	case change.Kind == TokenSecret:
		return TokenSeesServer
	// A new monitor port takes a new member, and the old one has to leave first. After a change of port, the pools
	// controller itself keeps the old member until the new one is healthy.
	case change.Kind == Pool && (change.Verb == Update || change.Verb == Remove && !p.staysIn(change.PoolUUID())):
		return PoolKeepsMember
	default:
		return ""
	}
}

// becomesNoExecute finds a taint that only changes its effect, so that the Node is not open to all in between.
func (p Plan) becomesNoExecute(at Slot, own entries) bool {
	stricter := taintSlot(corev1.Taint{Key: taintAt(at, "").Key, Effect: corev1.TaintEffectNoExecute})
	_, wanted := p.wanted[stricter]
	_, has := own[stricter]
	return wanted && !has
}

func (p Plan) staysIn(pool string) bool {
	return slices.ContainsFunc(p.wanted.slots(), func(at Slot) bool { return at.Kind == Pool && at.PoolUUID() == pool })
}

func refusal(change Change, machine *machinev1.Machine) string {
	switch {
	case change.Slot == Slot{Label, machinev1.MachineClusterIDLabel}:
		return fmt.Sprintf("its cluster ID proves which server is its own, and stays %q. The template has %q",
			machines.ClusterID(machine), cmp.Or(change.Value, "none"))
	case unsound(machine, change.Kind):
		return fmt.Sprintf("its own %s cannot be read. Correct it on the Machine: %s",
			change.Kind, machines.Spec(machine).Errors)
	default:
		return ""
	}
}

func unsound(machine *machinev1.Machine, kind Kind) bool {
	return slices.Contains(specKinds, kind) && !machines.Spec(machine).Sound(string(kind))
}
