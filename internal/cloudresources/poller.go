package cloudresources

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// Poller reads the lists. Its rate of calls is the same for any number of tokens and pools.
type Poller struct {
	projects  *projects.Registry
	clock     clock.PassiveClock
	durations timing.Durations

	// These belong to the goroutine that polls.
	watches   map[*cloud.Project]*watch
	calledAt  time.Time
	poolsNext bool

	mu        sync.Mutex
	published map[*cloud.Project]Snapshot
}

// NewPoller returns a poller for the projects that are in use.
func NewPoller(registry *projects.Registry, clock clock.PassiveClock, durations timing.Durations) *Poller {
	return &Poller{projects: registry, clock: clock, durations: durations}
}

// Of returns what is known of a project, at no cloud call.
func (p *Poller) Of(project *cloud.Project) Snapshot {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.published[project]
}

// Start polls until the context ends.
func (p *Poller) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, p.Poll, p.durations.ResourceFirstList)
	return nil
}

// Poll makes one cloud call at most. The first makes none, so that a crash loop adds no load.
func (p *Poller) Poll(ctx context.Context) {
	now := p.clock.Now()
	if p.calledAt.IsZero() {
		p.calledAt = now
	}
	lists, pools := p.survey()
	if next := p.pick(now, p.stalest(lists, now), p.stalest(pools, now)); next != nil {
		p.calledAt, next.watch.triedAt[next.name] = now, now
		if err := next.read(ctx, now); err != nil {
			log.FromContext(ctx).V(2).Info("A list for the metrics failed; its last result stands",
				"list", next.name, "error", err)
		}
	}

	published := map[*cloud.Project]Snapshot{}
	for project, w := range p.watches {
		snapshot := w.snapshot
		snapshot.Members = maps.Clone(snapshot.Members)
		published[project] = snapshot
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.published = published
}

// survey follows the tokens in use, and returns the lists that could be read now.
func (p *Poller) survey() (lists, pools []turn) {
	watches := map[*cloud.Project]*watch{}
	for _, entry := range p.projects.Entries() {
		project := entry.Project
		if watches[project] != nil {
			continue
		}
		w := p.watches[project]
		if w == nil {
			w = newWatch(project)
		}
		watches[project] = w
		w.reuseMembers()
		// A cloud that fails or throttles has better uses for a call.
		_, _, usable := project.Servers.Cached()
		if usable && project.Servers.Failure() == nil && project.Paused() == nil {
			lists, pools = append(lists, w.listTurns()...), append(pools, w.poolTurns()...)
		}
	}
	p.watches = watches
	return lists, pools
}

// stalest returns the turn that has waited longest, or nil if none is due.
func (p *Poller) stalest(turns []turn, now time.Time) *turn {
	if len(turns) == 0 {
		return nil
	}
	oldest := slices.MinFunc(turns, func(a, b turn) int { return a.last.Compare(b.last) })
	if now.Sub(oldest.last) < p.durations.ResourceMaxAge {
		return nil
	}
	return &oldest
}

// pick gives the pools every other call at most, so that many of them cannot starve the other lists.
func (p *Poller) pick(now time.Time, list, pool *turn) *turn {
	paused := now.Sub(p.calledAt)
	switch {
	case list != nil && list.last.IsZero() && paused >= p.durations.ResourceFirstList:
		p.poolsNext = true
		return list
	case paused < p.durations.ResourceList:
		return nil
	case pool != nil && (p.poolsNext || list == nil):
		p.poolsNext = false
		return pool
	default:
		p.poolsNext = true
		return list
	}
}
