// Package metrics defines every metric. It watches the provider from outside and decides nothing.
//
// Counters count effects. Gauges are computed from objects at scrape time, so they survive a restart and
// leave no stale series. Each file holds the definitions of one area and the code that feeds them.
package metrics

//go:generate go run ./internal/reference ../../docs/reference/metrics.md

import (
	"cmp"
	"fmt"
	"slices"
)

const prefix = "mapi_cloudscale_"

// Type is a Prometheus metric type.
type Type string

// The types.
const (
	Counter   Type = "counter"
	Gauge     Type = "gauge"
	Histogram Type = "histogram"
)

// Stability says how a metric may change between releases.
type Stability string

// The levels.
const (
	// Alpha may change or go in any release.
	Alpha Stability = "alpha"
	// Beta may gain labels and label values, and goes only by deprecation.
	Beta Stability = "beta"
	// Stable keeps its labels, and goes only by deprecation.
	Stable Stability = "stable"
)

// Stage is how far a deprecation has come. Each lasts at least one minor release.
type Stage string

// The stages, in order.
const (
	// Announced is served as before, with a notice in the help text.
	Announced Stage = "announced"
	// OffByDefault is served only if its family's gate is set to true by name.
	OffByDefault Stage = "off by default"
	// Removed is never served. Its gate is still accepted.
	Removed Stage = "removed"
)

// Deprecation is the zero value for a metric that stays.
type Deprecation struct {
	Stage Stage
	// Since is the release that announced it, and Instead what to use.
	Since, Instead string
}

// Family is a group of metrics that one feature gate switches.
type Family struct {
	Gate    string
	Summary string
}

// Definition describes one metric.
type Definition struct {
	// Name is given to define without the prefix mapi_cloudscale_, and has it afterwards.
	Name   string
	Type   Type
	Help   string
	Labels []string
	// Buckets are the upper bounds of a histogram.
	Buckets     []float64
	Family      Family
	Stability   Stability
	Deprecation Deprecation

	// zero lists the label values of the series that exist before they first move, so that rate sees the
	// step. For a metric whose labels begin with namespace and machineset it leaves those two out, and
	// holds for every MachineSet.
	zero [][]string
}

var definitions []*Definition

// define adds a metric to the provider and to the reference. Call it in a package-level variable.
func define(d Definition) *Definition {
	d.Name = prefix + d.Name
	definitions = append(definitions, &d)
	return &d
}

// Definitions returns every metric, by family and name.
func Definitions() []Definition {
	all := make([]Definition, len(definitions))
	for i, d := range definitions {
		all[i] = *d
	}
	slices.SortFunc(all, func(a, b Definition) int {
		return cmp.Or(cmp.Compare(a.Family.Gate, b.Family.Gate), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// perSet returns the labels of a metric that has series for each MachineSet.
func perSet(further ...string) []string {
	return append([]string{"namespace", "machineset"}, further...)
}

func (d *Definition) isPerSet() bool {
	return len(d.Labels) >= 2 && slices.Equal(d.Labels[:2], perSet())
}

// servedHelp is the help text as a scrape shows it.
func (d *Definition) servedHelp() string {
	if gone := d.Deprecation; gone.Stage != "" {
		return fmt.Sprintf("[%s] (Deprecated since %s; use %s.) %s", d.Stability, gone.Since, gone.Instead, d.Help)
	}
	return fmt.Sprintf("[%s] %s", d.Stability, d.Help)
}

// combinations returns every choice of one value from each list.
func combinations(lists ...[]string) [][]string {
	all := [][]string{nil}
	for _, list := range lists {
		var longer [][]string
		for _, begun := range all {
			for _, value := range list {
				longer = append(longer, append(slices.Clone(begun), value))
			}
		}
		all = longer
	}
	return all
}

func texts[T ~string](values ...T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = string(value)
	}
	return all
}
