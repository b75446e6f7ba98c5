package pacing

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
)

// DefaultGroupGap is the time that the vendor keeps between the starts of creates into one server group.
const DefaultGroupGap = 5 * time.Second

// Options are the pacer's settings. All are required.
type Options struct {
	// Most is the ceiling of the limit.
	Most int
	// Timeout is the deadline of a create.
	Timeout time.Duration
	// GroupGap is the least time between the starts of two creates into one group.
	GroupGap  time.Duration
	Durations timing.Durations
	Clock     clock.PassiveClock
	Wake      func(machine types.NamespacedName, after time.Duration)
}

// Request asks for a Machine's turn.
type Request struct {
	Machine types.NamespacedName
	Created time.Time
	// Groups are the server groups that the create is known to name.
	Groups []string
	// Lapsed marks a Machine whose earlier create held a slot and left no server. It lets the others go first.
	Lapsed bool
}

// Outcome is how a create ended.
type Outcome int

// The outcomes.
const (
	// Failed says nothing of the cloud's pace.
	Failed Outcome = iota
	Created
	// PushedBack is HTTP 429 or 503.
	PushedBack
	// TimedOut and Unanswered may still be at work in the cloud.
	TimedOut
	Unanswered
)

// slot is a create in flight.
type slot struct {
	groups   []string
	sentAt   time.Time
	overlaps []time.Duration
	// heldUntil is set for a create without an answer.
	heldUntil time.Time
}

// Pacer holds the creates in flight and the Machines that wait.
type Pacer struct {
	options Options

	mu      sync.Mutex
	limit   limit
	slots   map[types.NamespacedName]*slot
	waiting map[types.NamespacedName]*waiter
	// startedIn holds when each group's latest create was sent.
	startedIn map[string]time.Time
	busyAt    time.Time
}

// New returns a pacer with nothing in flight.
func New(options Options) *Pacer {
	// The cloud counts from a request's arrival, which varies a little.
	options.GroupGap += options.GroupGap / 50
	return &Pacer{
		options: options,
		limit:   limit{most: options.Most, timeout: options.Timeout, coolDown: options.Durations.CreateCoolDown},
		slots:   map[types.NamespacedName]*slot{}, waiting: map[types.NamespacedName]*waiter{},
		startedIn: map[string]time.Time{},
	}
}

// lock also applies what the passing of time has changed.
func (p *Pacer) lock() (now time.Time) {
	p.mu.Lock()
	now = p.options.Clock.Now()
	maps.DeleteFunc(p.slots, func(_ types.NamespacedName, s *slot) bool {
		return !s.heldUntil.IsZero() && now.After(s.heldUntil)
	})
	if len(p.slots)+len(p.waiting) > 0 {
		p.busyAt = now
	} else if now.Sub(p.busyAt) > p.options.Durations.CreateCoolDown {
		p.limit.reset()
		maps.DeleteFunc(p.startedIn, func(_ string, at time.Time) bool { return now.Sub(at) > p.options.GroupGap })
	}
	return now
}

// unlock first gives whatever has come free to the Machines that wait.
func (p *Pacer) unlock(now time.Time) {
	p.wakeNext(now)
	p.mu.Unlock()
}

// Admit gives the Machine a slot, or queues it and returns an error that says what it waits for. A Machine that
// has learnt of a further group asks again. A slot lasts until Done or Release.
func (p *Pacer) Admit(request Request) error {
	now := p.lock()
	defer p.unlock(now)
	_, hadSlot := p.slots[request.Machine]
	delete(p.slots, request.Machine)
	w := cmp.Or(p.waiting[request.Machine], &waiter{})
	w.Request, w.wokenFor = request, time.Time{}

	pause, busy := p.groupWait(request.Groups, now)
	if busy || pause > 0 || !hadSlot && (len(p.slots) >= p.limit.at(now) || p.yields(w, now)) {
		p.waiting[request.Machine] = w
		return p.queued(w, now)
	}
	delete(p.waiting, request.Machine)
	p.slots[request.Machine] = &slot{groups: request.Groups, sentAt: now}
	return nil
}

// groupWait returns what is left of the groups' gaps, and whether one has a create in flight.
func (p *Pacer) groupWait(groups []string, now time.Time) (pause time.Duration, busy bool) {
	for _, group := range groups {
		if started, ok := p.startedIn[group]; ok {
			pause = max(pause, started.Add(p.options.GroupGap).Sub(now))
		}
		for _, s := range p.slots {
			busy = busy || slices.Contains(s.groups, group)
		}
	}
	return pause, busy
}

// Sent notes that the Machine's request has left.
func (p *Pacer) Sent(machine types.NamespacedName) {
	now := p.lock()
	defer p.mu.Unlock()
	if s := p.slots[machine]; s != nil {
		s.sentAt = now
		for _, group := range s.groups {
			p.startedIn[group] = now
		}
	}
}

// Done ends the Machine's create. One that got no answer keeps its slot until Release, or at most until then.
func (p *Pacer) Done(machine types.NamespacedName, outcome Outcome, until time.Time) {
	now := p.lock()
	defer p.unlock(now)
	done := p.slots[machine]
	if done == nil {
		return
	}
	if outcome == PushedBack || outcome == TimedOut {
		p.limit.cut(done.sentAt, now, outcome == TimedOut)
	}
	if outcome == TimedOut || outcome == Unanswered {
		done.heldUntil = until
		return
	}
	delete(p.slots, machine)
	if outcome == Created {
		p.limit.succeeded(now.Sub(done.sentAt), done.overlaps)
		for _, other := range p.slots {
			other.overlaps = append(other.overlaps, min(now.Sub(done.sentAt), now.Sub(other.sentAt)))
		}
	}
}

// Hold gives a slot to a create from before a restart, until Release or at most until then.
func (p *Pacer) Hold(machine types.NamespacedName, groups []string, until time.Time) {
	p.lock()
	defer p.mu.Unlock()
	p.slots[machine] = &slot{groups: groups, heldUntil: until}
}

// Release frees the Machine's slot, if it has one.
func (p *Pacer) Release(machine types.NamespacedName) {
	now := p.lock()
	defer p.mu.Unlock()
	if p.slots[machine] != nil {
		delete(p.slots, machine)
		p.wakeNext(now)
	}
}

// State is the pacer at one moment.
type State struct{ Limit, InFlight, Queued int }

// State returns the current figures.
func (p *Pacer) State() State {
	now := p.lock()
	defer p.mu.Unlock()
	return State{Limit: p.limit.at(now), InFlight: len(p.slots), Queued: len(p.waiting)}
}
