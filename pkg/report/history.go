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

// set selects the line's MachineSet.
func (l line) set() where {
	return where{namespaceLabel: l.labels[namespaceLabel], setLabel: l.labels[setLabel]}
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
	// usageOnly is set if the usage series stand in for the raw ones.
	usageOnly bool
	// central marks what is no cluster: the alerts of a central store's own rules, which have no cluster label.
	central bool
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
// The lines that stand in for it in a cluster of usage series bring their own zeros.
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
			if s.query != "" || value > 0 || h.usageOnly {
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

// totals returns a counter's total for each value of a label that has counted. It is nil without data.
func (h *history) totals(s *signal, label string) map[string]Figure {
	if !h.sum(s, nil).total().Known() {
		return nil
	}
	totals := map[string]Figure{}
	for _, group := range h.groups(s, nil, label) {
		totals[group[label]] = h.sum(s, group).total()
	}
	return totals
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

// lastSeen is the end of the last step in which the provider was scraped, or -1.
func (h *history) lastSeen() int {
	point := len(h.watched[providerTarget]) - 1
	for point >= 0 && !h.watched[providerTarget][point] {
		point--
	}
	return point
}

// nameLabels hold names that people chose, with what stands in for them.
var nameLabels = map[string]string{namespaceLabel: "namespace", setLabel: "set", checkLabel: "check"}

// selector is for a reader who wants to see for themselves. In an anonymous report it narrows by no name.
func (h *history) selector(metric string, w where) string {
	if h.usageOnly {
		metric, w = usageMetricFor(metric, w), nil
	}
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
		for label, standIn := range nameLabels {
			h.replaceNames(label, standIn)
		}
	}
}

func (h *history) replaceNames(label, standIn string) {
	lines := slices.DeleteFunc(slices.Concat(slices.Collect(maps.Values(h.lines))...), func(l line) bool {
		return l.labels[label] == "" || l.labels[label] == stockHealthCheck
	})
	var names []string
	for _, l := range lines {
		names = append(names, l.labels[label])
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, l := range lines {
		l.labels[label] = fmt.Sprintf("%s-%d", standIn, slices.Index(names, l.labels[label])+1)
	}
}
