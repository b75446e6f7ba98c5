package actuator

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// slots limits the creates in flight without holding a worker: a Machine that gets no slot is woken,
// oldest first, when one frees. The limit halves when the cloud pushes back and regrows with successes.
type slots struct {
	most int
	wake func(types.NamespacedName)

	mu           sync.Mutex
	limit, inUse int
	waiting      map[types.NamespacedName]time.Time
	recheck      *time.Timer
	// sent counts the slots whose create is on its way. refilled is closed, and replaced, whenever that is all of them.
	sent     int
	refilled chan struct{}
}

func newSlots(most int, wake func(types.NamespacedName)) *slots {
	return &slots{most: most, limit: most, wake: wake, waiting: map[types.NamespacedName]time.Time{}, refilled: make(chan struct{})}
}

func (s *slots) take(machine types.NamespacedName, born time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inUse >= s.limit {
		s.waiting[machine] = born
		return false
	}
	delete(s.waiting, machine)
	s.inUse++
	return true
}

// sending counts a slot's create as on its way, until the returned function is called.
func (s *slots) sending() (answered func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sent++; s.sent >= s.limit {
		close(s.refilled)
		s.refilled = make(chan struct{})
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sent--
	}
}

// busy reports whether a create is in flight or waits for its turn.
func (s *slots) busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inUse > 0 || len(s.waiting) > 0
}

func (s *slots) queued() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.waiting)
}

func (s *slots) leave(machine types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.waiting, machine)
}

// release frees a slot. If a Machine waits for it, the result is closed once all slots are at work again.
func (s *slots) release(succeeded, overloaded bool) (refilled <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting) > 0 {
		refilled = s.refilled
	}
	s.inUse--
	if overloaded {
		s.limit = max(1, s.limit/2)
	} else if succeeded {
		s.limit = min(s.most, s.limit+1)
	}
	// One Machine for the slot that was freed, and one for a slot that was gained.
	s.offer(2)
	return refilled
}

// offer wakes Machines for free slots. One that is woken may have no use for its slot any more, so the
// offer is repeated while any wait.
func (s *slots) offer(most int) {
	for range min(most, s.limit-s.inUse, len(s.waiting)) {
		oldest := slices.MinFunc(slices.Collect(maps.Keys(s.waiting)), func(a, b types.NamespacedName) int {
			return s.waiting[a].Compare(s.waiting[b])
		})
		delete(s.waiting, oldest)
		s.wake(oldest)
	}
	if len(s.waiting) > 0 && s.recheck == nil {
		s.recheck = time.AfterFunc(500*time.Millisecond, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.recheck = nil
			s.offer(s.most)
		})
	}
}
