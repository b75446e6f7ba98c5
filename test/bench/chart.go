package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// curve is the second at which each Machine of a burst was Running, in order.
type curve struct {
	label   string
	seconds []float64
}

// drawChart returns an SVG of Machines Running over time. Time is logarithmic, to fit the baseline in.
func drawChart(curves []curve) string {
	const (
		left, top, width, height = 56.0, 44.0, 520.0, 260.0
		first, last              = 2.0, 400.0
	)
	x := func(seconds float64) float64 {
		return left + width*math.Log(min(max(seconds, first), last)/first)/math.Log(last/first)
	}
	y := func(machines int) float64 { return top + height*(1-float64(machines)/setSize) }
	colours := []string{"#888888", "#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00"}

	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 356" font-family="sans-serif" font-size="13" fill="#222">`)
	draw(`<rect width="860" height="356" fill="#fff"/>`)
	draw(`<text x="%.0f" y="24" font-size="15" font-weight="bold">%s</text>`,
		left, "Machines Running after scaling from 0 to 100 (simulated parallel cloud)")
	for machines := 0; machines <= setSize; machines += 25 {
		draw(`<path d="M%.0f %.0fh%.0f" stroke="#e4e4e4"/><text x="%.0f" y="%.0f" text-anchor="end">%d</text>`, left, y(machines), width, left-8, y(machines)+4, machines)
	}
	for _, seconds := range []float64{2, 5, 10, 20, 50, 100, 200, 400} {
		draw(`<path d="M%.0f %.0fv%.0f" stroke="#e4e4e4"/><text x="%.0f" y="%.0f" text-anchor="middle">%.0f</text>`, x(seconds), top, height, x(seconds), top+height+18, seconds)
	}
	draw(`<text x="%.0f" y="%.0f" text-anchor="middle">seconds, logarithmic</text>`, left+width/2, top+height+40)
	for i, c := range curves {
		path := fmt.Sprintf("M%.0f %.0f", left, y(0))
		for machine, seconds := range c.seconds {
			path += fmt.Sprintf("H%.1fV%.1f", x(seconds), y(machine+1))
		}
		legend := top + 10 + 24*float64(i)
		draw(`<path d="%s M%.0f %.0fh20" fill="none" stroke="%s" stroke-width="2"/>`, path, left+width+16, legend, colours[i%len(colours)])
		draw(`<text x="%.0f" y="%.0f">%s: %.0f s</text>`, left+width+42, legend+4, html.EscapeString(c.label), c.seconds[len(c.seconds)-1])
	}
	draw(`</svg>`)
	return svg.String()
}
