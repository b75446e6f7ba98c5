package metrics

import (
	"maps"
	"slices"
	"strings"
)

// Gates holds the feature gates that were set by name, in any case. A family that is not named is on.
type Gates map[string]bool

// GateNames returns the gate of every family.
func GateNames() []string {
	var names []string
	for _, d := range Definitions() {
		names = append(names, d.Family.Gate)
	}
	return slices.Compact(names)
}

// Unknown returns the names that are no family's gate.
func (g Gates) Unknown() []string {
	known := GateNames()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g)), func(name string) bool {
		return slices.ContainsFunc(known, func(gate string) bool { return strings.EqualFold(gate, name) })
	})
}

func (g Gates) serve(d *Definition) bool {
	if d.Deprecation.Stage == Removed {
		return false
	}
	for _, name := range slices.Sorted(maps.Keys(g)) {
		if strings.EqualFold(name, d.Family.Gate) {
			return g[name]
		}
	}
	return d.Deprecation.Stage != OffByDefault
}
