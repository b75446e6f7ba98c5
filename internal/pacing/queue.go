package pacing

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// waiter is a Machine in the queue.
type waiter struct {
	Request
	// wokenFor is the moment for which it has been woken, until it asks again.
	wokenFor time.Time

	// message is its place as last counted. It changes seldom, as each change is a write to the Machine.
	message   string
	ahead     int
	countedAt time.Time
}

// Leave takes the Machine out of the queue, if it is there.
func (p *Pacer) Leave(machine types.NamespacedName) {
	now := p.lock()
	defer p.mu.Unlock()
	if p.waiting[machine] != nil {
		delete(p.waiting, machine)
		p.wakeNext(now)
	}
}

// order puts the oldest first. A group counts as old as its latest create, so that all groups get going.
func (p *Pacer) order(a, b *waiter) int {
	if a.Lapsed != b.Lapsed {
		if a.Lapsed {
			return 1
		}
		return -1
	}
	if order := p.waitingSince(a).Compare(p.waitingSince(b)); order != 0 {
		return order
	}
	return cmp.Compare(a.Machine.Name, b.Machine.Name)
}

func (p *Pacer) waitingSince(w *waiter) time.Time {
	since := w.Created
	for _, group := range w.Groups {
		if p.startedIn[group].After(since) {
			since = p.startedIn[group]
		}
	}
	return since
}

// yields keeps a Machine whose creates are never answered from taking back the slot that it has just freed.
func (p *Pacer) yields(w *waiter, now time.Time) bool {
	if !w.Lapsed {
		return false
	}
	free := p.limit.at(now) - len(p.slots)
	for _, other := range p.waiting {
		if pause, busy := p.groupWait(other.Groups, now); !other.Lapsed && !busy && pause <= 0 {
			free--
		}
	}
	return free <= 0
}

// wakeNext wakes a Machine for each free slot. While slots are left over, it also has a Machine of each group
// come back when the group's gap ends.
func (p *Pacer) wakeNext(now time.Time) {
	free := p.limit.at(now) - len(p.slots)
	if free <= 0 {
		return
	}
	asleep, spokenFor := p.sleepers(now)
	for _, w := range p.waiting {
		if !w.wokenFor.IsZero() && !w.wokenFor.After(now) {
			free--
		}
	}
	for free > 0 && len(asleep) > 0 {
		next := slices.MinFunc(asleep, p.order)
		pause, _ := p.groupWait(next.Groups, now)
		if pause <= 0 {
			free--
		}
		next.wokenFor = now.Add(pause)
		p.options.Wake(next.Machine, pause)
		spokenFor.Insert(next.Groups...)
		asleep = slices.DeleteFunc(asleep, func(w *waiter) bool { return w == next || spokenFor.HasAny(w.Groups...) })
	}
}

// sleepers returns the Machines that could be woken, and the groups in which none can. It drops a Machine that
// was woken and never came, which rejoins the queue when it next asks.
func (p *Pacer) sleepers(now time.Time) (asleep []*waiter, spokenFor sets.Set[string]) {
	spokenFor = sets.New[string]()
	for _, s := range p.slots {
		spokenFor.Insert(s.groups...)
	}
	for machine, w := range p.waiting {
		switch {
		case w.wokenFor.IsZero():
			asleep = append(asleep, w)
		case now.Sub(w.wokenFor) > p.options.Durations.TurnLapses:
			delete(p.waiting, machine)
		default:
			spokenFor.Insert(w.Groups...)
		}
	}
	return slices.DeleteFunc(asleep, func(w *waiter) bool { return spokenFor.HasAny(w.Groups...) }), spokenFor
}

// queued returns the error of a Machine that waits. While the queue stands still, so does its text.
func (p *Pacer) queued(w *waiter, now time.Time) error {
	ahead := len(p.slots)
	for _, other := range p.waiting {
		if p.order(other, w) < 0 {
			ahead++
		}
	}
	stale := now.Sub(w.countedAt) > p.options.Durations.QueueRecount
	if w.message == "" || ahead != w.ahead && (stale || ahead < w.ahead/2) {
		w.ahead, w.countedAt = ahead, now
		w.message = fmt.Sprintf("waiting for its turn, with %d ahead of it at %s. Creates are sent %d at a time",
			ahead, now.UTC().Format(time.RFC3339), p.limit.at(now))
		if len(w.Groups) > 0 {
			w.message += ", and one at a time into a server group"
		}
	}
	return fault.New(fault.Queued, "%s", w.message)
}
