package report

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/number"
)

const noDataText = "no data"

// Figure is a number, or the lack of data, which is null in JSON. Arithmetic with the lack of data yields it again.
type Figure float64

var noData = Figure(math.NaN())

// Known reports whether there was data.
func (f Figure) Known() bool { return !math.IsNaN(float64(f)) && !math.IsInf(float64(f), 0) }

// MarshalJSON rounds away the noise of floating point.
func (f Figure) MarshalJSON() ([]byte, error) {
	if !f.Known() {
		return []byte("null"), nil
	}
	return json.Marshal(math.Round(float64(f)*1e6) / 1e6)
}

// UnmarshalJSON reads null as the lack of data.
func (f *Figure) UnmarshalJSON(text []byte) error {
	*f = noData
	return json.Unmarshal(text, (*float64)(f))
}

// String writes the figure for people. A small one never rounds to 0.
func (f Figure) String() string {
	switch {
	case !f.Known():
		return noDataText
	case f > 0 && f < 0.1:
		return "<0.1"
	case f >= 100:
		return f.format(number.MaxFractionDigits(0))
	default:
		return f.format(number.MaxFractionDigits(1))
	}
}

func (f Figure) format(options ...number.Option) string {
	return message.NewPrinter(language.English).Sprint(number.Decimal(float64(f), options...))
}

// in writes the figure with a unit, such as "%" or " h".
func (f Figure) in(unit string) string {
	if !f.Known() {
		return noDataText
	}
	return f.String() + unit
}

// of writes "1 Machine" or "2 Machines".
func (f Figure) of(noun string) string {
	if f != 1 {
		noun += "s"
	}
	return f.in(" " + noun)
}

// money leaves out the cents of a large amount.
func money(currency string, amount Figure) string {
	if amount >= 100 {
		return currency + " " + amount.String()
	}
	return currency + " " + amount.format(number.Scale(2))
}

// amounts writes money in several currencies, which cannot be added up. It is empty without any.
func amounts(byCurrency map[string]Figure) string {
	var parts []string
	for _, currency := range slices.Sorted(maps.Keys(byCurrency)) {
		parts = append(parts, money(currency, byCurrency[currency]))
	}
	return strings.Join(parts, " + ")
}

// or returns the figure if it is known, and otherwise the other.
func (f Figure) or(other Figure) Figure {
	if f.Known() {
		return f
	}
	return other
}

// plus is known if either is.
func (f Figure) plus(other Figure) Figure { return (f + other).or(f).or(other) }

// sumOf is unknown for a nil map.
func sumOf(figures map[string]Figure) Figure {
	if figures == nil {
		return noData
	}
	var sum Figure
	for _, f := range figures {
		sum += f
	}
	return sum
}

// addTo makes the map if it is nil.
func addTo(figures map[string]Figure, key string, f Figure) map[string]Figure {
	if figures == nil {
		figures = map[string]Figure{}
	}
	figures[key] += f
	return figures
}

func minutes(seconds Figure) string { return (seconds / 60).in(" min") }

// series has one figure for each step of the grid.
type series []Figure

func unknownSeries(length int) series { return slices.Repeat(series{noData}, length) }

func (s series) total() Figure {
	total := noData
	for _, f := range s {
		total = total.plus(f)
	}
	return total
}

func (s series) peak() Figure {
	peak := noData
	for _, f := range s {
		peak = max(peak, f).or(peak).or(f)
	}
	return peak
}

func (s series) last() Figure { return s[len(s)-1] }

func (s series) count(holds func(Figure) bool) int {
	count := 0
	for _, f := range s {
		if holds(f) {
			count++
		}
	}
	return count
}

func positive(f Figure) bool { return f > 0 }

func (s series) median() Figure {
	known := slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(s), func(f Figure) bool { return !f.Known() })))
	if len(known) == 0 {
		return noData
	}
	return known[(len(known)-1)/2]
}
