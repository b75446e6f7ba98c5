package pacing

import (
	"cmp"
	"math"
	"time"
)

const (
	// startLimit keeps a serial cloud busy, and is the least that can show a parallel one.
	startLimit = 2
	// A create waited in the cloud if it took over queuedAbove times as long as the quickest.
	queuedAbove = 1.5
	// Creates ran in parallel if the cloud did over parallelAbove creates' work in the time of one.
	parallelAbove = 1.4
	// probeGain and steadyGain turn the measured parallelism into a limit, without and with a wait in the cloud.
	probeGain, steadyGain = 4, 2
)

// limit learns how many creates the cloud works on at once. The libraries for adaptive limits (Vegas, gradient)
// need hundreds of samples, and a burst may have twenty that take half a minute each.
type limit struct {
	most int
	// timeout is the deadline of a create, and coolDown how long a cut lasts.
	timeout, coolDown time.Duration

	learnt int
	// quickest is the shortest create of this burst, and stands for the time that the cloud works on one.
	quickest time.Duration

	cutAt time.Time
	cutTo int
}

func (l *limit) at(now time.Time) int {
	ceiling := l.most
	if now.Before(l.cutAt.Add(l.coolDown)) {
		ceiling = l.cutTo
	}
	return min(max(l.learnt, l.floor()), ceiling)
}

// floor is one where a second create could only time out behind the first.
func (l *limit) floor() int {
	if startLimit*l.quickest > l.timeout && l.learnt < startLimit {
		return 1
	}
	return startLimit
}

// reset forgets a past burst, since the cloud's other users have come and gone meanwhile.
func (l *limit) reset() { l.learnt, l.quickest = startLimit, 0 }

// succeeded takes a create's latency, and for how long it overlapped each create that succeeded meanwhile.
func (l *limit) succeeded(latency time.Duration, overlaps []time.Duration) {
	if latency <= 0 {
		return
	}
	l.quickest = min(cmp.Or(l.quickest, latency), latency)
	// A serial cloud cannot have done more work during this create than the create took.
	work := l.quickest
	for _, overlap := range overlaps {
		work += min(overlap, l.quickest)
	}
	parallelism := float64(work) / float64(latency)

	switch {
	case float64(latency) > queuedAbove*float64(l.quickest):
		l.learnt = min(l.learnt, max(startLimit, int(math.Round(steadyGain*parallelism))))
	case parallelism > parallelAbove && queuedAbove*float64(latency) < float64(l.timeout):
		// Behind other clusters' creates a serial cloud looks parallel, so add only what it could still finish in time.
		affordable := max(1, int((l.timeout/2-latency)/l.quickest))
		wanted := min(int(math.Round(probeGain*parallelism)), 1+len(overlaps)+affordable)
		l.learnt = min(max(l.learnt, wanted), l.most)
	}
}

// cut halves the limit, once for all the creates that were in flight together. After a timeout the limit has to
// grow back by successes. After a refusal it returns by itself.
func (l *limit) cut(sentAt, now time.Time, timedOut bool) {
	if !sentAt.After(l.cutAt) {
		return
	}
	l.cutTo, l.cutAt = max(1, l.at(now)/2), now
	if timedOut {
		l.learnt = l.cutTo
	}
}
