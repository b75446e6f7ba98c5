package replacement

import (
	"time"
	_ "time/tzdata" // The image has no time zone files.

	cron "github.com/netresearch/go-cron"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
)

// schedules reads the five fields of a crontab, and treats the two kinds of day as cron does.
var schedules = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom)

// Window is the recurring time in which Nodes may be drained. A nil window is always open.
type Window struct {
	starts   cron.Schedule
	duration time.Duration
}

func windowOf(annotations *machinesets.Annotations, now time.Time) *Window {
	text, scheduled := annotations.Text(windowAnnotation)
	duration := annotations.Duration(windowDurationAnnotation, 0)
	if !scheduled {
		if duration > 0 {
			annotations.Reject(windowDurationAnnotation, "needs %s, which says when the window opens", windowAnnotation)
		}
		return nil
	}
	starts, err := schedules.Parse(text)
	switch {
	case err != nil:
		annotations.Reject(windowAnnotation, `must be a cron schedule such as "CRON_TZ=Europe/Zurich 0 22 * * TUE": %v`, err)
	case starts.Next(now.UTC()).IsZero():
		annotations.Reject(windowAnnotation, "never opens: %q", text)
	case duration == 0:
		annotations.Reject(windowAnnotation, "needs a valid %s", windowDurationAnnotation)
	default:
		return &Window{starts: starts, duration: duration}
	}
	return nil
}

// OpenFor reports whether the window is open, and stays so for the time needed. A window that is too
// short for that offers its first half.
func (w *Window) OpenFor(now time.Time, needed time.Duration) bool {
	if w == nil {
		return true
	}
	// A schedule without a zone takes that of the time it is given.
	start := w.starts.Next(now.UTC().Add(min(needed, w.duration/2) - w.duration))
	return !start.IsZero() && !start.After(now)
}

// NextOpening is for people.
func (w *Window) NextOpening(now time.Time) string {
	return w.starts.Next(now.UTC()).UTC().Format("Mon 2006-01-02 15:04 MST")
}
