package cloudresources

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// watch is the polling of one project.
type watch struct {
	project  *cloud.Project
	snapshot Snapshot
	// triedAt holds the last call for each turn, so that a list which keeps failing holds up no other.
	triedAt map[string]time.Time
}

// turn is one call that could be made.
type turn struct {
	watch *watch
	// name is that of a list, or the UUID of a pool.
	name string
	// last is when it was last read or tried.
	last time.Time
	read func(ctx context.Context, now time.Time) error
}

func newWatch(project *cloud.Project) *watch {
	return &watch{project: project, snapshot: Snapshot{Members: map[string]Members{}}, triedAt: map[string]time.Time{}}
}

func (w *watch) listTurns() []turn {
	return []turn{
		listTurn(w, "volumes", &w.snapshot.Volumes, w.project.ListDataVolumes),
		listTurn(w, "load_balancers", &w.snapshot.LoadBalancers, w.project.ListLoadBalancers),
		listTurn(w, "floating_ips", &w.snapshot.FloatingIPs, w.project.ListFloatingIPs),
		listTurn(w, "subnets", &w.snapshot.Subnets, w.project.ListSubnets),
		listTurn(w, "pools", &w.snapshot.Pools, w.listPools),
	}
}

func listTurn[T any](w *watch, name string, into *List[T], list func(context.Context) ([]*T, error)) turn {
	return turn{watch: w, name: name, last: w.triedAt[name], read: func(ctx context.Context, now time.Time) error {
		items, err := list(ctx)
		if err == nil {
			*into = List[T]{Items: items, At: now}
		}
		return err
	}}
}

// listPools also forgets the pools that are gone.
func (w *watch) listPools(ctx context.Context) ([]*cloud.Pool, error) {
	pools, err := w.project.ListPools(ctx)
	if err != nil {
		return nil, err
	}
	for _, old := range w.snapshot.Pools.Items {
		if !slices.ContainsFunc(pools, func(pool *cloud.Pool) bool { return pool.UUID == old.UUID }) {
			delete(w.snapshot.Members, old.UUID)
			delete(w.triedAt, old.UUID)
		}
	}
	return pools, nil
}

func (w *watch) poolTurns() []turn {
	var turns []turn
	for _, pool := range w.snapshot.Pools.Items {
		last := w.triedAt[pool.UUID]
		if at := w.snapshot.Members[pool.UUID].At; at.After(last) {
			last = at
		}
		read := func(ctx context.Context, now time.Time) error {
			members, err := w.project.ListMembers(ctx, pool.UUID)
			if err == nil {
				w.snapshot.Members[pool.UUID] = countMembers(slices.Values(members), now)
			}
			return err
		}
		turns = append(turns, turn{watch: w, name: pool.UUID, last: last, read: read})
	}
	return turns
}

// reuseMembers takes over what the controllers have listed: each minute, the pools that Machines are in.
func (w *watch) reuseMembers() {
	for _, pool := range w.snapshot.Pools.Items {
		if members, at := w.project.CachedMembers(pool.UUID); at.After(w.snapshot.Members[pool.UUID].At) {
			w.snapshot.Members[pool.UUID] = countMembers(maps.Values(members), at)
		}
	}
}
