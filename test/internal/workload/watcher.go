package workload

import (
	"context"
	"fmt"
	"slices"
)

// Worst is the least that there was at any moment. The two figures may be from different moments.
type Worst struct {
	ReadyPods int
	// MembersUp counts the enabled members that are "up", in the pool that had the fewest. It is 0 without a pool.
	MembersUp int
}

// Watcher records the worst moment of an app and its pools. It samples nothing, and so misses no dip:
// it is told of every change to a Pod, and the simulator keeps every change to a pool.
type Watcher struct {
	tracker   *Tracker
	app       string
	readyPods int
	// since holds where each pool's history stood at the start.
	since map[string]int
}

// Watch starts to watch the Pods whose AppLabel is app, and these pools. It fails unless there is something
// to lose, as a watcher of a wrong name would otherwise report a 0 that means nothing.
func (t *Tracker) Watch(ctx context.Context, app string, poolUUIDs ...string) (*Watcher, error) {
	w := &Watcher{tracker: t, app: app, since: map[string]int{}}
	var start Worst
	err := t.whenCurrent(ctx, func() {
		w.readyPods, t.watchers = t.readyPods(app), append(t.watchers, w)
		for _, pool := range poolUUIDs {
			w.since[pool] = len(t.project.UpHistory(pool)) - 1
		}
		start = w.worst()
	})
	switch {
	case err != nil:
		return nil, err
	case start.ReadyPods == 0:
		return nil, fmt.Errorf("no Pod of %q is ready", app)
	case start.MembersUp == 0 && len(poolUUIDs) > 0:
		return nil, fmt.Errorf("one of the pools %v has no member that is up", poolUUIDs)
	}
	return w, nil
}

// Worst covers the time from Watch until now.
func (w *Watcher) Worst(ctx context.Context) (worst Worst, err error) {
	err = w.tracker.whenCurrent(ctx, func() { worst = w.worst() })
	return worst, err
}

func (w *Watcher) worst() Worst {
	var counts []int
	for pool, since := range w.since {
		for _, count := range w.tracker.project.UpHistory(pool)[since:] {
			counts = append(counts, count.Up)
		}
	}
	if len(counts) == 0 {
		return Worst{ReadyPods: w.readyPods}
	}
	return Worst{ReadyPods: w.readyPods, MembersUp: slices.Min(counts)}
}
