package userdata

import (
	"context"
	"sync"
	"time"
)

// queue hands out turns, one at a time. Each template has one place in line,
// so a burst from one template delays another by a single render.
type queue struct {
	patience time.Duration
	turn     chan struct{}

	mu    sync.Mutex
	lanes map[string]*lane
	// slow is closed while the present turn has outlasted patience.
	slow chan struct{}
}

// lane is where the renders of one template wait for its place in line.
type lane struct {
	place chan struct{}
	users int
}

func newQueue(patience time.Duration) *queue {
	return &queue{patience: patience, turn: make(chan struct{}, 1), lanes: map[string]*lane{}, slow: make(chan struct{})}
}

// wait returns once it is the caller's turn, which lasts until it calls done.
func (q *queue) wait(ctx context.Context, template string) (done func(), err error) {
	l, slow := q.join(template)
	if err := take(ctx, l.place, slow); err != nil {
		q.leave(template, l)
		return nil, err
	}
	if err := take(ctx, q.turn, slow); err != nil {
		<-l.place
		q.leave(template, l)
		return nil, err
	}
	stopClock := q.startClock()
	return func() {
		stopClock()
		<-q.turn
		<-l.place
		q.leave(template, l)
	}, nil
}

func take(ctx context.Context, slot chan<- struct{}, slow <-chan struct{}) error {
	select {
	case slot <- struct{}{}:
		return nil
	case <-slow:
		return ErrBusy
	case <-ctx.Done():
		return ctx.Err()
	}
}

// startClock sends away those who wait once the turn has outlasted patience.
func (q *queue) startClock() (stop func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	slow := q.slow
	timer := time.AfterFunc(q.patience, func() { close(slow) })
	return func() {
		if !timer.Stop() {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.slow = make(chan struct{})
		}
	}
}

func (q *queue) join(template string) (*lane, <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lanes[template]
	if l == nil {
		l = &lane{place: make(chan struct{}, 1)}
		q.lanes[template] = l
	}
	l.users++
	return l, q.slow
}

func (q *queue) leave(template string, l *lane) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l.users--
	if l.users == 0 {
		delete(q.lanes, template)
	}
}
