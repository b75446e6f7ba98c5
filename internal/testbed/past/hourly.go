// Package past invents the telemetry of clusters, a sample an hour, and serves it from a real Prometheus.
package past

import "time"

// Start is where the hours of a history are counted from. It is a Tuesday, and its month has 22 weekdays.
var Start = time.Date(2026, time.September, 1, 0, 0, 0, 0, time.UTC)

// Hourly gives a figure for the hour that ends so many hours after [Start].
type Hourly func(hour int) float64

// Never is zero throughout.
var Never = Always(0)

// Always is one value throughout.
func Always(value float64) Hourly { return func(int) float64 { return value } }

// At is zero but for the given hours.
func At(values map[int]float64) Hourly { return func(hour int) float64 { return values[hour] } }

// During is 1 from the first hour to the last.
func During(first, last int) Hourly {
	return When(func(hour int) bool { return hour >= first && hour <= last })
}

// Every is 1 in each hour that is a multiple of the interval.
func Every(interval int) Hourly { return When(func(hour int) bool { return hour%interval == 0 }) }

// When is 1 while the condition holds.
func When(holds func(hour int) bool) Hourly {
	return func(hour int) float64 {
		if holds(hour) {
			return 1
		}
		return 0
	}
}

// Weekdays is 1 from Monday to Friday.
var Weekdays = When(func(hour int) bool {
	day := Start.Add(time.Duration(hour-1) * time.Hour).Weekday()
	return day != time.Saturday && day != time.Sunday
})

// OfficeHours is 1 for ten hours of each weekday.
var OfficeHours = Weekdays.While(func(hour int) float64 { return During(8, 17)((hour - 1) % 24) })

// Times multiplies by a constant.
func (h Hourly) Times(factor float64) Hourly { return h.While(Always(factor)) }

// While multiplies by the other, which usually is 0 or 1.
func (h Hourly) While(other Hourly) Hourly {
	return func(hour int) float64 { return h(hour) * other(hour) }
}

// Plus adds the other.
func (h Hourly) Plus(other Hourly) Hourly {
	return func(hour int) float64 { return h(hour) + other(hour) }
}

// Rises is by how much the figure rose in each hour.
func (h Hourly) Rises() Hourly { return func(hour int) float64 { return max(h(hour)-h(hour-1), 0) } }

// Falls is by how much the figure fell in each hour.
func (h Hourly) Falls() Hourly { return h.Times(-1).Rises() }

func (h Hourly) or(other Hourly) Hourly {
	if h == nil {
		return other
	}
	return h
}
