package actuator

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/upstream"
)

// reoffer is the pause before free capacity is offered again.
const reoffer = 500 * time.Millisecond

// createLimiter limits the creates in flight without holding a worker: a Machine that must wait is woken,
// oldest first, when a create ends. The limit halves when the cloud pushes back and regrows with successes.
type createLimiter struct {
	most int
	wake upstream.Wake

	mu              sync.Mutex
	limit, inFlight int
	// waiting holds when each waiting Machine was created.
	waiting map[types.NamespacedName]time.Time
	recheck *time.Timer
}

func newCreateLimiter(most int, wake upstream.Wake) *createLimiter {
	return &createLimiter{most: most, limit: most, wake: wake, waiting: map[types.NamespacedName]time.Time{}}
}

func (l *createLimiter) acquire(machine types.NamespacedName, created time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inFlight >= l.limit {
		l.waiting[machine] = created
		return false
	}
	delete(l.waiting, machine)
	l.inFlight++
	return true
}

func (l *createLimiter) leave(machine types.NamespacedName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.waiting, machine)
}

func (l *createLimiter) release(succeeded, overloaded bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inFlight--
	if overloaded {
		l.limit = max(1, l.limit/2)
	} else if succeeded {
		l.limit = min(l.most, l.limit+1)
	}
	// One Machine for the create that ended, and one for a limit that grew.
	l.offer(2)
}

// offer wakes Machines for the free capacity. One that is woken may have no use for it any more, so the
// offer is repeated while any wait.
func (l *createLimiter) offer(most int) {
	for range min(most, l.limit-l.inFlight, len(l.waiting)) {
		oldest := slices.MinFunc(slices.Collect(maps.Keys(l.waiting)), func(a, b types.NamespacedName) int {
			return l.waiting[a].Compare(l.waiting[b])
		})
		delete(l.waiting, oldest)
		l.wake(oldest, 0)
	}
	if len(l.waiting) > 0 && l.recheck == nil {
		l.recheck = time.AfterFunc(reoffer, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.recheck = nil
			l.offer(l.most)
		})
	}
}
