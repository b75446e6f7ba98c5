package cloud

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"
	"k8s.io/utils/clock"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	// longestListLag is how long a direct call is believed while lists still say otherwise.
	longestListLag = 20 * time.Second
	// listBurst lists may follow each other without a pause, so that a burst fills its create slots at once.
	listBurst = 9
)

// mirror keeps a copy of one collection. Callers share its lists, and what our own calls learn is laid
// over it at once.
//
// It uses two times. Whether a list began after some event is a matter of order, so that is taken from
// the process's monotonic clock; ages and pauses use the injected one.
type mirror[T resource] struct {
	clock clock.Clock
	list  func(context.Context) ([]*T, error)
	pace  *rate.Limiter
	lag   time.Duration
	// listed is called without the lock after each try. Both maps are nil after a failure.
	listed func(before, after map[string]*T)

	mu sync.Mutex
	// items is replaced and never changed, so callers may keep it.
	items    map[string]*T
	learnt   map[string]knowledge[T]
	began    time.Time
	floor    time.Time
	loadedAt time.Time
	inFlight chan struct{}

	failure error
	retryAt time.Time
	pauses  *backoff.ExponentialBackOff
}

// knowledge is what a direct call said about one resource. A nil item is gone.
type knowledge[T resource] struct {
	item      *T
	order, at time.Time
	// unlisted marks a resource that no list has shown yet. One that drops out of the lists is not lagging.
	unlisted bool
}

func newMirror[T resource](options Options, list func(context.Context) ([]*T, error)) *mirror[T] {
	return &mirror[T]{
		clock: options.Clock, list: list, pace: rate.NewLimiter(rate.Every(options.ListSpacing), listBurst),
		lag:    min(longestListLag, staleIntervals*options.InventoryInterval),
		listed: func(_, _ map[string]*T) {}, learnt: map[string]knowledge[T]{}, pauses: NewBackoff(options.RetryInterval),
	}
}

// since returns the collection from a list that began after the moment, and is no older than maxAge.
// While lists fail it answers at once with their error, so that an outage holds up no worker.
func (m *mirror[T]) since(ctx context.Context, moment time.Time, maxAge time.Duration) (map[string]*T, error) {
	for waited := false; ; waited = true {
		m.mu.Lock()
		if m.floor.After(moment) && !waited {
			moment = m.floor
		}
		left := m.retryAt.Sub(m.clock.Now())
		switch {
		case m.failure == nil && m.items != nil && m.began.After(moment) && (waited || m.clock.Since(m.loadedAt) <= maxAge):
			defer m.mu.Unlock()
			return m.items, nil
		case m.failure != nil && (waited || left > 0 || m.inFlight != nil):
			defer m.mu.Unlock()
			failure := fault.Of(m.failure).After(max(left, 0))
			failure.Repeated = !waited
			return nil, failure
		case m.inFlight == nil:
			m.inFlight = make(chan struct{})
			// The list serves other callers too, so it outlives this one. Its own deadline bounds it.
			go m.refresh(context.WithoutCancel(ctx))
		}
		done := m.inFlight
		m.mu.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
			return nil, fault.New(fault.CloudUnavailable, "the wait for the cloud's answer was cancelled")
		}
	}
}

func (m *mirror[T]) refresh(ctx context.Context) {
	_ = m.pace.Wait(ctx) // The context never ends.
	began := time.Now()
	listed, err := m.list(ctx)

	m.mu.Lock()
	var before, after map[string]*T
	m.failure = err
	if err != nil {
		m.retryAt = m.clock.Now().Add(max(m.pauses.NextBackOff(), fault.Of(err).RetryAfter))
	} else {
		before, after = m.items, m.merge(listed, began)
		m.items, m.began, m.loadedAt = after, began, m.clock.Now()
		m.pauses.Reset()
	}
	done := m.inFlight
	m.inFlight = nil
	m.mu.Unlock()

	m.listed(before, after)
	close(done)
}

func (m *mirror[T]) merge(listed []*T, began time.Time) map[string]*T {
	items := make(map[string]*T, len(listed))
	for _, item := range listed {
		items[(*item).id()] = item
	}
	for id, known := range m.learnt {
		lagging := known.item == nil && items[id] != nil || known.unlisted && items[id] == nil
		if known.order.After(began) || lagging && m.clock.Since(known.at) < m.lag {
			put(items, id, known.item)
		} else {
			delete(m.learnt, id)
		}
	}
	return items
}

// learn records what a direct call said about a resource. Nil means that it is gone.
func (m *mirror[T]) learn(id string, item *T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if item == nil && m.items != nil && m.items[id] == nil {
		// Remembering this would hide a resource that comes back, and there is nothing to correct.
		return
	}
	unlisted := item != nil && (m.items[id] == nil || m.learnt[id].unlisted)
	m.learnt[id] = knowledge[T]{item: item, order: time.Now(), at: m.clock.Now(), unlisted: unlisted}
	if m.items != nil {
		m.items = maps.Clone(m.items)
		put(m.items, id, item)
	}
}

func put[T any](items map[string]*T, id string, item *T) {
	if item == nil {
		delete(items, id)
	} else {
		items[id] = item
	}
}

// Invalidate makes the next reader wait for a new list.
func (m *mirror[T]) Invalidate() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.floor = time.Now()
}
