package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// line is one labelled series: a gauge's value in each step, or a counter's rise.
type line struct {
	labels map[string]string
	series
}

// history is all that was read of one cluster.
type history struct {
	name string
	// matcher selects the cluster in its source. It is empty if its series have no cluster label.
	matcher   string
	anonymous bool
	grid      grid
	lines     map[*signal][]line
	// watched says by metric before which points it existed.
	watched map[string][]bool
	// lowerBounds is set if counters were reset too often to follow each reset.
	lowerBounds bool
}

// where is label values that a line must have.
type where map[string]string

func (w where) matches(labels map[string]string) bool {
	for name, value := range w {
		if labels[name] != value {
			return false
		}
	}
	return true
}

// sum adds up the matching lines. A counter is zero while its process was watched, and otherwise unknown.
func (h *history) sum(s *signal, w where) series {
	sum := unknownSeries(h.grid.steps)
	watched := h.watched[s.evidenceMetric()]
	for i := 1; i < len(watched); i++ {
		if watched[i] {
			sum[i-1] = 0
		}
	}
	for _, l := range h.lines[s] {
		if !w.matches(l.labels) {
			continue
		}
		for i, value := range l.series {
			if s.query != "" || value > 0 {
				sum[i] = sum[i].plus(value)
			}
		}
	}
	return sum
}

// groups returns the distinct values that the signal's lines have for the labels, in order.
func (h *history) groups(s *signal, w where, labels ...string) []where {
	distinct := map[string]where{}
	for _, l := range h.lines[s] {
		if w.matches(l.labels) {
			group := where{}
			maps.Copy(group, w)
			for _, label := range labels {
				group[label] = l.labels[label]
			}
			distinct[fmt.Sprintf("%q", group)] = group
		}
	}
	var groups []where
	for _, key := range slices.Sorted(maps.Keys(distinct)) {
		groups = append(groups, distinct[key])
	}
	return groups
}

// count returns how many objects of a kind there are at the end.
func (h *history) count(kind string) Figure { return h.sum(objects, where{"kind": kind}).last() }

func (h *history) coverage() float64 {
	watched := 0
	for point, seen := range h.watched[providerTarget] {
		if seen && point > 0 {
			watched++
		}
	}
	return float64(watched) / float64(h.grid.steps)
}

// nameLabels hold names that people chose, with what stands in for them.
var nameLabels = map[string]string{namespaceLabel: "namespace", setLabel: "set", checkLabel: "check"}

// selector is for a reader who wants to see for themselves. In an anonymous report it narrows by no name.
func (h *history) selector(metric string, w where) string {
	matchers := []string{h.matcher}
	for _, label := range slices.Sorted(maps.Keys(w)) {
		if !h.anonymous || nameLabels[label] == "" {
			matchers = append(matchers, equals(label, w[label]))
		}
	}
	return selector(metric, matchers...)
}

func (h *history) wholeRange() string { return promDuration(h.grid.span(h.grid.steps)) }

// increase is the PromQL that comes closest to a counter's total.
func (h *history) increase(s *signal, w where, by ...string) string {
	grouping := ""
	if len(by) > 0 {
		grouping = " by (" + strings.Join(by, ", ") + ") "
	}
	return fmt.Sprintf("sum%s(increase(%s[%s]))", grouping, h.selector(s.metric, w), h.wholeRange())
}

// anonymize replaces names before any text is written, so that none can slip into one.
func anonymize(histories []*history) {
	// By size, as the alphabet would hint at the names.
	slices.SortStableFunc(histories, func(a, b *history) int { return cmp.Compare(b.count("Machine"), a.count("Machine")) })
	for i, h := range histories {
		h.name, h.matcher, h.anonymous = fmt.Sprintf("cluster-%d", i+1), "", true
		lines := slices.Concat(slices.Collect(maps.Values(h.lines))...)
		for label, standIn := range nameLabels {
			var names []string
			for _, l := range lines {
				names = append(names, l.labels[label])
			}
			names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
			for _, l := range lines {
				if n, found := slices.BinarySearch(names, l.labels[label]); found {
					l.labels[label] = fmt.Sprintf("%s-%d", standIn, n+1)
				}
			}
		}
	}
}
