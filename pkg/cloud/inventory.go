package cloud

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// staleIntervals is how many inventory intervals a list stays usable while newer ones fail.
const staleIntervals = 2

// Inventory is the one server list that serves every Machine of a token. It can prove that a server
// exists. That one does not takes a fresh read, and proof that the token is of the right project.
type Inventory struct {
	*mirror[Server]
	options Options
	nudge   chan struct{}

	activity  sync.Mutex
	changedAt time.Time
	// outage is why the list is unusable, or empty.
	outage string
}

func newInventory(options Options, list func(context.Context) ([]*Server, error)) *Inventory {
	inventory := &Inventory{mirror: newMirror(options, list), options: options, nudge: make(chan struct{}, 1)}
	inventory.listed = inventory.notify
	return inventory
}

// Since returns the servers from a list that began after the moment, which must come from time.Now.
// Callers that ask together share one list.
func (i *Inventory) Since(ctx context.Context, moment time.Time) (Snapshot, error) {
	servers, err := i.since(ctx, moment, staleIntervals*i.options.InventoryInterval)
	return Snapshot{servers}, err
}

// Current returns the latest servers. It rides out a failed list or two, but not a refused token.
func (i *Inventory) Current(ctx context.Context) (Snapshot, error) {
	if snapshot, _, usable := i.Cached(); usable {
		return snapshot, nil
	}
	return i.Since(ctx, time.Time{})
}

// Cached returns the last good list and when it was read, at no cloud call. The time is zero if there is none.
func (i *Inventory) Cached() (snapshot Snapshot, readAt time.Time, usable bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	usable = i.items != nil && !fault.Is(i.failure, fault.Credentials) &&
		i.clock.Since(i.loadedAt) <= staleIntervals*i.options.InventoryInterval
	return Snapshot{i.items}, i.loadedAt, usable
}

// Failure returns the error of the latest list, or nil if it succeeded.
func (i *Inventory) Failure() error {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.failure
}

// Run keeps the inventory current until the context ends.
func (i *Inventory) Run(ctx context.Context) {
	for ctx.Err() == nil {
		pause, latest := i.untilDue()
		if pause <= 0 {
			// Any later list will do, one under way too. A failure is kept, and reaches every reader.
			_, _ = i.Since(ctx, latest)
			pause = i.options.ListSpacing / 2
		}
		timer := i.clock.NewTimer(pause)
		select {
		case <-ctx.Done():
		case <-i.nudge:
		case <-timer.C():
		}
		timer.Stop()
	}
}

// untilDue polls quickly while one of our servers is changing, and ever more slowly the longer nothing
// has happened, so that a server which hangs in that state costs no more than a fleet at rest. It
// also returns when the latest list began.
func (i *Inventory) untilDue() (time.Duration, time.Time) {
	i.mu.Lock()
	servers, began, loadedAt, failed, retryAt := i.items, i.began, i.loadedAt, i.failure != nil, i.retryAt
	i.mu.Unlock()
	if failed {
		return retryAt.Sub(i.clock.Now()), began
	}
	interval := i.options.InventoryInterval
	for _, server := range servers {
		if (server.Status == StatusChanging || server.RootVolume().UUID == "") && i.options.Watches(server) {
			i.activity.Lock()
			interval = min(max(i.clock.Since(i.changedAt)/10, i.options.ListSpacing), interval)
			i.activity.Unlock()
			break
		}
	}
	return interval - i.clock.Since(loadedAt), began
}

func (i *Inventory) learn(uuid string, server *Server) {
	i.mirror.learn(uuid, server)
	if server != nil {
		i.noteChange()
	}
}

func (i *Inventory) noteChange() {
	i.activity.Lock()
	i.changedAt = i.clock.Now()
	i.activity.Unlock()
	select {
	case i.nudge <- struct{}{}:
	default:
	}
}

func (i *Inventory) notify(before, after map[string]*Server) {
	// Host keys wake a Machine, but are no sign that the cloud is at work, so they do not speed the lists up.
	var changed, booted []*Server
	for uuid, server := range after {
		switch old := before[uuid]; {
		case old == nil:
			changed = append(changed, server)
		case old == server:
		case !sameButForHostKeys(*old, *server):
			changed = append(changed, old, server)
		case old.ShowsHostKeys() != server.ShowsHostKeys():
			booted = append(booted, old, server)
		}
	}
	for uuid, old := range before {
		if after[uuid] == nil {
			changed = append(changed, old)
		}
	}
	if slices.ContainsFunc(changed, i.options.Watches) {
		i.noteChange()
	}
	changed = append(changed, booted...)
	// Whoever asked for the first list gets it as the answer, and needs no waking.
	if len(changed) > 0 && before != nil {
		i.options.ServersChanged(changed)
	}
	i.notifyHealth()
}

func (i *Inventory) notifyHealth() {
	outage := ""
	if _, _, usable := i.Cached(); !usable {
		outage = fmt.Sprint(i.Failure())
	}
	i.activity.Lock()
	changed := i.outage != outage
	i.outage = outage
	i.activity.Unlock()
	if changed {
		i.options.HealthChanged()
	}
}
