package syncplan

import (
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
)

// Apply returns a copy of the plan's Machine with those of the changes, and with the record to match.
func (p Plan) Apply(machine *machinev1.Machine, changes Changes) (*machinev1.Machine, error) {
	changed := machine.DeepCopy()
	for _, change := range changes {
		if err := applyTo(changed, change); err != nil {
			return nil, err
		}
	}
	record := Record{Taken: p.taken(changed)}
	record.Node = p.nodeWork(machine, changes, record.Taken)
	record.Store(changed)
	return changed, nil
}

func (p Plan) taken(machine *machinev1.Machine) Ledger {
	taken := Ledger{}
	for at, value := range entriesOf(machine) {
		if p.wanted.holds(at, value) || p.record.Taken.has(at, value) {
			taken.add(at.Kind, line(at, value))
		}
	}
	// What cannot be read may well be there still.
	for _, kind := range specKinds {
		if unsound(machine, kind) {
			taken.add(kind, p.record.Taken[kind]...)
		}
	}
	return taken
}

func (p Plan) nodeWork(before *machinev1.Machine, changes Changes, taken Ledger) *NodeWork {
	var work NodeWork
	if record, _ := RecordOf(before); record.Node != nil {
		work = *record.Node
	}
	own := entriesOf(before)
	for _, change := range changes {
		if change.Verb == Remove || !slices.Contains(nodeKinds, change.Kind) {
			continue
		}
		_, evicts := change.Eviction()
		work.Evicts = work.Evicts || evicts
		work.Set.add(change.Kind, line(change.Slot, change.Value))
		// The Node may still have the old value when the template drops the new one.
		if old, had := own[change.Slot]; had && old != change.Value {
			work.Removed.add(change.Kind, line(change.Slot, old))
		}
	}
	for _, kind := range nodeKinds {
		work.Removed.add(kind, slices.DeleteFunc(slices.Clone(p.record.Taken[kind]), func(line string) bool {
			return slices.Contains(taken[kind], line)
		})...)
	}
	if len(work.Set)+len(work.Removed) == 0 {
		return nil
	}
	return &work
}

func applyTo(machine *machinev1.Machine, change Change) error {
	switch hooks := &machine.Spec.LifecycleHooks; change.Kind {
	case Label:
		applyToMap(&machine.Labels, change)
	case Annotation:
		applyToMap(&machine.Annotations, change)
	case NodeLabel:
		applyToMap(&machine.Spec.Labels, change)
	case NodeAnnotation:
		applyToMap(&machine.Spec.Annotations, change)
	case Taint:
		applyToTaints(&machine.Spec.Taints, change)
	case PreDrainHook:
		applyToHooks(&hooks.PreDrain, change)
	case PreTerminateHook:
		applyToHooks(&hooks.PreTerminate, change)
	default:
		return applyToProviderSpec(machine, change)
	}
	return nil
}

func applyToMap(values *map[string]string, change Change) {
	switch {
	case change.Verb == Remove:
		delete(*values, change.Key)
	case *values == nil:
		*values = map[string]string{change.Key: change.Value}
	default:
		(*values)[change.Key] = change.Value
	}
}

func applyToTaints(taints *[]corev1.Taint, change Change) {
	*taints = slices.DeleteFunc(*taints, func(taint corev1.Taint) bool { return taintSlot(taint) == change.Slot })
	if change.Verb != Remove {
		*taints = append(*taints, taintAt(change.Slot, change.Value))
	}
}

func applyToHooks(hooks *[]machinev1.LifecycleHook, change Change) {
	*hooks = slices.DeleteFunc(*hooks, func(hook machinev1.LifecycleHook) bool { return hook.Name == change.Key })
	if change.Verb != Remove {
		*hooks = append(*hooks, machinev1.LifecycleHook{Name: change.Key, Owner: change.Value})
	}
}
