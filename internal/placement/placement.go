// Package placement fills anti-affinity groups. A group holds four servers, so a key has as many groups
// as it needs, and creates that run in parallel must not compete for one place.
package placement

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/keymutex"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// listReuse is how long the Machines of one burst share a list of groups before they make another group.
const listReuse = 30 * time.Second

// Placement knows the places that creates under way have taken.
type Placement struct {
	keys keymutex.KeyMutex

	mu sync.Mutex
	// reserved maps a Machine to the UUID of the group in which it holds a place.
	reserved map[types.UID]string
}

// New returns a placement without reservations.
func New() *Placement {
	return &Placement{keys: keymutex.NewHashed(256), reserved: map[types.UID]string{}}
}

// Request asks for a place. An empty Zone is the project's default.
type Request struct {
	Machine            types.UID
	Key, Zone, Cluster string
	// Seen is when this process first saw the Machine, from time.Now.
	Seen time.Time
}

// suits reports whether the group serves the request. Groups of APPUiO's provider have no cluster tag.
func (r Request) suits(group *cloud.ServerGroup) bool {
	inZone := group.Zone.Slug == r.Zone || r.Zone == "" && group.Tags[machines.DefaultZoneTag] != ""
	return inZone && group.Tags[machines.GroupTag] == r.Key && cmp.Or(group.Tags[machines.ClusterTag], r.Cluster) == r.Cluster
}

func (r Request) tags() cloud.Tags {
	tags := cloud.Tags{machines.GroupTag: r.Key, machines.ClusterTag: r.Cluster}
	if r.Zone == "" {
		tags[machines.DefaultZoneTag] = "true"
	}
	return tags
}

// Reserve takes a place in a group with room, and makes a group if there is none. The Machine keeps the place
// until Release, so that it can wait for its turn in that group.
func (p *Placement) Reserve(
	ctx context.Context, project *cloud.Project, request Request,
) (group *cloud.ServerGroup, created bool, err error) {
	held := project.Groups.AtHand()[p.Held(request.Machine)]
	if held != nil && request.suits(held) && len(held.Servers) < cloud.GroupCapacity {
		return held, false, nil
	}
	fresh := slices.MaxFunc([]time.Time{request.Seen, time.Now().Add(-listReuse)}, time.Time.Compare)
	p.Release(request.Machine)
	defer p.lock(request.Key)()
	// Before a group is made, a list newer than the Machine finds room that has come free.
	for _, moment := range []time.Time{{}, fresh} {
		groups, err := project.Groups.Since(ctx, moment)
		if err != nil {
			return nil, false, err
		}
		group = p.withRoom(project, groups, request)
		if group != nil {
			p.Hold(request.Machine, group.UUID)
			return group, false, nil
		}
	}
	group, err = project.CreateGroup(ctx, request.Key, request.Zone, request.tags())
	if err != nil {
		project.Groups.Invalidate() // The group may have been made all the same.
		return nil, false, err
	}
	p.Hold(request.Machine, group.UUID)
	return group, true, nil
}

func (p *Placement) lock(key string) (unlock func()) {
	p.keys.LockKey(key)
	return func() { _ = p.keys.UnlockKey(key) } // It cannot fail.
}

// withRoom prefers the fullest group: only servers of one group are sure to be on different hosts.
func (p *Placement) withRoom(project *cloud.Project, groups map[string]*cloud.ServerGroup, request Request) *cloud.ServerGroup {
	taken := p.taken(project)
	var best *cloud.ServerGroup
	bestSize := -1
	for _, uuid := range slices.Sorted(maps.Keys(groups)) {
		// The group's own list cannot be added to the rest, as it does not say which create a member is from.
		size := max(len(groups[uuid].Servers), len(taken[uuid]))
		if request.suits(groups[uuid]) && size < cloud.GroupCapacity && size > bestSize {
			best, bestSize = groups[uuid], size
		}
	}
	return best
}

// taken returns, by group, who is in it or holds a place.
func (p *Placement) taken(project *cloud.Project) map[string]sets.Set[string] {
	taken := map[string]sets.Set[string]{}
	add := func(group, who string) {
		if taken[group] == nil {
			taken[group] = sets.New[string]()
		}
		taken[group].Insert(who)
	}
	// Reservations are read first: a create enters the inventory before it gives its reservation up.
	p.mu.Lock()
	for machine, group := range p.reserved {
		add(group, string(machine))
	}
	p.mu.Unlock()
	servers, _, _ := project.Servers.Cached()
	for server := range servers.All() {
		for _, group := range server.ServerGroups {
			add(group.UUID, cmp.Or(server.Tags[machines.UIDTag], server.UUID))
		}
	}
	return taken
}

// Hold records a place that the Machine has already, such as that of an attempt from before a restart.
func (p *Placement) Hold(machine types.UID, group string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reserved[machine] = group
}

// Held returns the group in which the Machine has a place, if any.
func (p *Placement) Held(machine types.UID) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reserved[machine]
}

// Release gives the Machine's place up, once its server is in the inventory or will never be.
func (p *Placement) Release(machine types.UID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.reserved, machine)
}

// Unusable returns the first of the groups that a fresh list shows to be full or gone. It tells whether
// a refused create was refused for its group, without relying on the API's wording.
func Unusable(ctx context.Context, project *cloud.Project, uuids []string) string {
	if len(uuids) == 0 {
		return ""
	}
	groups, err := project.Groups.Since(ctx, time.Now())
	for _, uuid := range uuids {
		if err == nil && (groups[uuid] == nil || len(groups[uuid].Servers) >= cloud.GroupCapacity) {
			return uuid
		}
	}
	return ""
}

// Empty returns the groups that this provider made for one of the clusters and that nobody is in or
// holds a place in, by the lists at hand.
func (p *Placement) Empty(ctx context.Context, project *cloud.Project, clusters map[string]bool) ([]*cloud.ServerGroup, error) {
	groups, err := project.Groups.All(ctx)
	taken := p.taken(project)
	var empty []*cloud.ServerGroup
	for _, uuid := range slices.Sorted(maps.Keys(groups)) {
		if ours(groups[uuid], clusters) && len(taken[uuid]) == 0 {
			empty = append(empty, groups[uuid])
		}
	}
	return empty, err
}

func ours(group *cloud.ServerGroup, clusters map[string]bool) bool {
	return group.Tags[machines.GroupTag] != "" && clusters[group.Tags[machines.ClusterTag]]
}

// Remove deletes a group from Empty, if a list that began after the moment still shows it ours and empty.
func (p *Placement) Remove(ctx context.Context, project *cloud.Project, group *cloud.ServerGroup, clusters map[string]bool, moment time.Time) (bool, error) {
	groups, err := project.Groups.Since(ctx, moment)
	if err != nil {
		return false, err
	}
	defer p.lock(group.Tags[machines.GroupTag])()
	if fresh := groups[group.UUID]; fresh == nil || !ours(fresh, clusters) || len(fresh.Servers)+len(p.taken(project)[group.UUID]) > 0 {
		return false, nil
	}
	err = project.DeleteGroup(ctx, group)
	return err == nil, err
}
