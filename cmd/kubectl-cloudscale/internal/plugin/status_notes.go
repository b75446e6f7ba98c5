package plugin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/inspect"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
)

// namedInGroup is how many of the objects that share a note are named.
const namedInGroup = 3

// group is the objects of which the same is said.
type group struct {
	text  string
	names []string
}

// groups are in the order in which their texts first came.
type groups []group

func (all *groups) add(name, text string) {
	if i := slices.IndexFunc(*all, func(g group) bool { return g.text == text }); i >= 0 {
		(*all)[i].names = append((*all)[i].names, name)
	} else {
		*all = append(*all, group{text, []string{name}})
	}
}

// subject returns "Machine a", "Machines a, b" or "Machines a, b, c and 7 more".
func (g group) subject(kind string) string {
	if len(g.names) > 1 {
		kind += "s"
	}
	subject := kind + " " + strings.Join(g.names[:min(len(g.names), namedInGroup)], ", ")
	if more := len(g.names) - namedInGroup; more > 0 {
		subject += fmt.Sprintf(" and %d more", more)
	}
	return subject
}

// statusNotes says each thing once, however many sets or Machines it concerns.
func statusNotes(status *inspect.Status) (notes []string) {
	if status.Frozen {
		notes = append(notes, "Cloud writes are frozen.")
	}
	if status.BreakerOpen {
		notes = append(notes, "The breaker is open: many servers vanished at once.")
	}
	var ofSets groups
	for _, set := range status.MachineSets {
		for _, text := range set.Notes {
			ofSets.add(set.Name, text)
		}
	}
	for _, g := range ofSets {
		notes = append(notes, g.subject("MachineSet")+": "+g.text)
	}
	for _, g := range stuckByCause(status) {
		verb := " is stuck: "
		if len(g.names) > 1 {
			verb = " are stuck: "
		}
		notes = append(notes, g.subject("Machine")+verb+g.text)
	}
	return notes
}

func stuckByCause(status *inspect.Status) (causes groups) {
	for _, m := range status.Machines {
		if m.Stuck() {
			causes.add(m.Name, m.Diagnosis.Cause)
		}
	}
	return causes
}

func judgeStatus(status *inspect.Status) (health, string) {
	ready, desired, stuck := 0, 0, 0
	for _, set := range status.MachineSets {
		ready, desired = ready+set.Ready, desired+set.Desired
	}
	for _, g := range stuckByCause(status) {
		stuck += len(g.names)
	}
	summary := fmt.Sprintf("%s, %d/%d ready, %d stuck", console.Count(len(status.MachineSets), "MachineSet"),
		ready, desired, stuck)
	switch {
	case status.Troubled():
		return troubled, summary
	case len(status.Gaps) > 0:
		return incomplete, summary
	default:
		return healthy, summary
	}
}

func statusDetails(status *inspect.Status) []string {
	details := statusNotes(status)
	for _, gap := range status.Gaps {
		details = append(details, "Not read: "+gap)
	}
	return details
}
