package report

import (
	"fmt"
	"math"
	"time"

	"github.com/prometheus/common/model"
)

const (
	// usualSteps is 30 days by the hour. mostSteps stays below Prometheus's limit of 11,000 points.
	usualSteps = 750
	mostSteps  = 10_000
	// longestRange keeps a mistyped year from tying up a Prometheus.
	longestRange = 3 * 366 * 24 * time.Hour
)

var roundSteps = []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour}

// grid cuts the range into steps. Point i is the end of step i-1, and point 0 the start of the range.
type grid struct {
	end   time.Time
	step  time.Duration
	steps int
}

func newGrid(from, to time.Time, step time.Duration) (grid, error) {
	from, to = from.Truncate(time.Second), to.Truncate(time.Second)
	length := to.Sub(from)
	switch {
	case length <= 0:
		return grid{}, fmt.Errorf("the range is empty: it starts at %s and ends at %s", from.Format(time.RFC3339), to.Format(time.RFC3339))
	case length > longestRange:
		return grid{}, fmt.Errorf("the range is longer than the limit of 3 years")
	case step != 0 && (step < time.Second || length/step > mostSteps):
		return grid{}, fmt.Errorf("the step must be a second or more, and cut the range into at most %d steps", mostSteps)
	}
	if step == 0 {
		for _, step = range roundSteps {
			if length/step <= usualSteps {
				break
			}
		}
	}
	steps := int((length + step - 1) / step)
	return grid{end: to.UTC(), step: (length / time.Duration(steps)).Truncate(time.Millisecond), steps: steps}, nil
}

func (g grid) at(point int) time.Time { return g.end.Add(-time.Duration(g.steps-point) * g.step) }

// pointOf takes the nearest point, as a query frontend may shift them. It is false outside the range.
func (g grid) pointOf(stamp model.Time) (int, bool) {
	point := g.steps - int(math.Round(float64(g.end.Sub(stamp.Time()))/float64(g.step)))
	return point, point >= 0 && point <= g.steps
}

// span is how long that many steps last.
func (g grid) span(steps int) time.Duration { return time.Duration(steps) * g.step }

func (g grid) hours() Figure { return Figure(g.step.Hours()) }

// resolution is how closely a gauge is sampled within a step.
func (g grid) resolution() time.Duration {
	return min(max((g.step/12).Truncate(time.Second), time.Second), 5*time.Minute)
}

func promDuration(d time.Duration) string { return model.Duration(d).String() }

// spoken writes a duration as people say it.
func spoken(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return Figure(d.Hours() / 24).of("day")
	case d >= time.Hour:
		return Figure(d.Hours()).of("hour")
	case d >= time.Minute:
		return Figure(d.Minutes()).of("minute")
	default:
		return Figure(d.Seconds()).of("second")
	}
}

func stamp(t time.Time) string { return t.UTC().Format("2 Jan 2006 15:04") }
