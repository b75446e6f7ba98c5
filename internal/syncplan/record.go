package syncplan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
)

// Ledger lists entries as KEY=VALUE, sorted. An entry whose value someone else has changed is no longer in it.
type Ledger map[Kind][]string

// line has a digest in place of a long value, since an object's annotations share a size limit.
func line(at Slot, value string) string {
	const longest = 63
	if len(value) > longest {
		value = fmt.Sprintf("sha256:%.12x", sha256.Sum256([]byte(value)))
	}
	return at.Key + "=" + value
}

func (l Ledger) has(at Slot, value string) bool { return slices.Contains(l[at.Kind], line(at, value)) }

func (l *Ledger) add(kind Kind, lines ...string) {
	if len(lines) == 0 {
		return
	}
	if *l == nil {
		*l = Ledger{}
	}
	(*l)[kind] = slices.Compact(slices.Sorted(slices.Values(slices.Concat((*l)[kind], lines))))
}

// Record is what template sync remembers of a Machine. It is written together with the change that it describes.
// It is stored data: fields may be added, never changed.
type Record struct {
	// Taken came from the template, and goes when that drops it.
	Taken Ledger `json:"taken"`
	// Node is nil once the Node is known to have followed.
	Node *NodeWork `json:"node,omitempty"`
}

// NodeWork is what has changed on a Machine and has to reach its Node.
type NodeWork struct {
	Set     Ledger `json:"set,omitempty"`
	Removed Ledger `json:"removed,omitempty"`
	// Evicts is set if a NoExecute taint is part of it. Controllers own the Pods that have to move.
	Evicts      bool        `json:"evicts,omitempty"`
	Controllers []types.UID `json:"controllers,omitempty"`
}

// RecordOf returns the Machine's record, and false if it has none that can be read.
func RecordOf(machine metav1.Object) (Record, bool) {
	var record Record
	text, ok := machine.GetAnnotations()[RecordAnnotation]
	if !ok || json.Unmarshal([]byte(text), &record) != nil {
		return Record{}, false
	}
	return record, true
}

// Store writes the record to the Machine in memory.
func (r Record) Store(machine *machinev1.Machine) {
	metav1.SetMetaDataAnnotation(&machine.ObjectMeta, RecordAnnotation, string(encode(r)))
}

// Disrupting reports whether the Machine has been given a NoExecute taint that has not yet settled.
func Disrupting(machine metav1.Object) bool {
	record, _ := RecordOf(machine)
	return record.Node != nil && record.Node.Evicts
}

func seenBy(set *machinev1.MachineSet) (seen Ledger) {
	if json.Unmarshal([]byte(set.Annotations[SeenAnnotation]), &seen) != nil {
		return nil
	}
	return seen
}

// Seen returns what the set's SeenAnnotation should hold: the template's entries, and the former ones that a Machine
// without a record may have been made with. The Machines are all that have to do with the set.
func Seen(set *machinev1.MachineSet, all []*machinev1.Machine) string {
	before, seen := seenBy(set), Ledger{}
	for at, value := range entriesOf(machines.FromTemplate(set)) {
		seen.add(at.Kind, line(at, value))
	}
	missing := ptr.Deref(set.Spec.Replicas, 1)
	for _, machine := range all {
		if machinesets.Counts(set, machine) {
			missing--
		}
		if _, recorded := RecordOf(machine); recorded {
			continue
		}
		for at, value := range entriesOf(machine) {
			if before.has(at, value) {
				seen.add(at.Kind, line(at, value))
			}
		}
	}
	// A scale-up that is under way still makes Machines from the template that it began with.
	if missing > 0 {
		for kind, lines := range before {
			seen.add(kind, lines...)
		}
	}
	return string(encode(seen))
}

func encode(value any) json.RawMessage {
	encoded, _ := json.Marshal(value) //nolint:errchkjson // This package's values always encode.
	return encoded
}
