package report

import (
	"fmt"
	"strings"
)

// A chart's own coordinates, which the page stretches. page.html has them in its viewBox.
const (
	chartWidth  = 300.0
	chartHeight = 60.0
	mostBars    = 60
	// leastHeight keeps a single event visible beside a thousand.
	leastHeight = 1.5
)

// chart is the geometry of one small SVG chart. It holds numbers and fixed words, and no label value.
type chart struct {
	Title, Caption string
	// Class picks the colour.
	Class string
	Empty bool
	// Area and Headroom are paths: a level, and that level with what was saved.
	Area, Headroom string
	Bars           []bar
	Gaps, Marks    []stretch
	Baseline       float64
}

type bar struct {
	stretch
	Y, Height float64
	Down      bool
	Tip       string
}

type stretch struct{ X, Width float64 }

func round(coordinate float64) float64 { return float64(int(coordinate*100+0.5)) / 100 }

// stretchOf covers the steps from first up to, but not including, end.
func (g grid) stretchOf(first, end int) stretch {
	unit := chartWidth / float64(g.steps)
	return stretch{X: round(float64(first) * unit), Width: round(float64(end-first) * unit)}
}

// runs calls visit for each longest run of steps that have data, or that have none.
func (s series) runs(visit func(first, end int, known bool)) {
	for first, end := 0, 0; first < len(s); first = end {
		for end < len(s) && s[end].Known() == s[first].Known() {
			end++
		}
		visit(first, end, s[first].Known())
	}
}

func (g grid) newChart(title, class string, values series) chart {
	c := chart{Title: title, Class: class, Baseline: chartHeight, Empty: !values.total().Known()}
	values.runs(func(first, end int, known bool) {
		if !known {
			c.Gaps = append(c.Gaps, g.stretchOf(first, end))
		}
	})
	return c
}

// levelChart draws a gauge from zero, and what was saved on top of it.
func (g grid) levelChart(title, class string, values, saved series) chart {
	c, unsaved := g.newChart(title, class, values), make(series, len(values))
	for i := range values {
		unsaved[i] = values[i] + saved[i]
	}
	c.Area, c.Headroom = g.area(values, unsaved.peak()), g.area(unsaved, unsaved.peak())
	return c
}

// area is a path that breaks where data is lacking.
func (g grid) area(values series, top Figure) string {
	var path strings.Builder
	values.runs(func(first, end int, known bool) {
		if !known {
			return
		}
		fmt.Fprintf(&path, "M%g %g", g.stretchOf(first, end).X, chartHeight)
		for i := first; i < end; i++ {
			if i == end-1 || values[i] != values[i+1] {
				fmt.Fprintf(&path, "V%gH%g", round(chartHeight*float64(1-values[i]/top)), g.stretchOf(i+1, i+1).X)
			}
		}
		fmt.Fprintf(&path, "V%gz", chartHeight)
	})
	return path.String()
}

// barChart draws counts upwards, and those of below, which may be nil, downwards.
func (g grid) barChart(title, class string, above, below series) chart {
	c, room := g.newChart(title, class, above), chartHeight
	sides := []series{above}
	if below != nil {
		sides, room, c.Baseline = append(sides, below), chartHeight/2, chartHeight/2
	}
	width, tallest := (g.steps+mostBars-1)/mostBars, Figure(0)
	for side, values := range sides {
		for first := 0; first < g.steps; first += width {
			end := min(first+width, g.steps)
			if count := values[first:end].total(); count > 0 {
				tallest = max(tallest, count)
				tip := fmt.Sprintf("%s between %s and %s", count, stamp(g.at(first)), stamp(g.at(end)))
				c.Bars = append(c.Bars, bar{stretch: g.stretchOf(first, end), Height: float64(count), Down: side > 0, Tip: tip})
			}
		}
	}
	for i := range c.Bars {
		b := &c.Bars[i]
		b.Height, b.Width = round(max(b.Height/float64(tallest)*room, leastHeight)), round(b.Width*0.8)
		b.Y = c.Baseline
		if !b.Down {
			b.Y = round(c.Baseline - b.Height)
		}
	}
	return c
}
