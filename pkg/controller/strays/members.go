package strays

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// poolWatch holds the pools of one project that are read at each sweep: those that Machines are in, whose
// lists the pools controller reads anyway, and those that still hold a member of this cluster.
type poolWatch struct {
	uuids     map[string]bool
	scannedAt time.Time
}

// LeftoverMembers returns the members, in any pool of the project, that were made for one of the clusters
// and that no Machine of the fleet will remove. It only reads, and sorts by pool and name.
func LeftoverMembers(ctx context.Context, project *cloud.Project, fleet []machinev1.Machine, clusters map[string]bool) ([]*cloud.Member, error) {
	pools, err := joinablePools(ctx, project)
	if err != nil {
		return nil, err
	}
	var tagged []*cloud.Member
	for _, pool := range pools {
		members, err := project.Members(pool).Recent(ctx)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return nil, err
		}
		tagged = append(tagged, ofClusters(members, clusters)...)
	}
	return leftovers(tagged, fleet), nil
}

// joinablePools leaves out what is plainly the cloud controller manager's, which is most pools of most projects.
func joinablePools(ctx context.Context, project *cloud.Project) ([]string, error) {
	pools, err := project.Pools().Recent(ctx)
	var uuids []string
	for uuid, pool := range pools {
		if !pool.NamedAfterService() {
			uuids = append(uuids, uuid)
		}
	}
	return uuids, err
}

func ofClusters(members map[string]*cloud.Member, clusters map[string]bool) []*cloud.Member {
	return slices.DeleteFunc(slices.Collect(maps.Values(members)), func(member *cloud.Member) bool { return !clusters[member.Tags[machines.ClusterTag]] })
}

func leftovers(members []*cloud.Member, fleet []machinev1.Machine) []*cloud.Member {
	byName := map[string][]*machinev1.Machine{}
	for i := range fleet {
		byName[fleet[i].Name] = append(byName[fleet[i].Name], &fleet[i])
	}
	members = slices.DeleteFunc(members, func(member *cloud.Member) bool {
		return slices.ContainsFunc(byName[member.Tags[machines.NameTag]], func(machine *machinev1.Machine) bool {
			return machines.IdentityOf(machine).OwnsMember(member.Tags) && slices.Contains(machines.PossiblePools(machine), member.Pool.UUID)
		})
	})
	slices.SortFunc(members, func(a, b *cloud.Member) int {
		return cmp.Or(cmp.Compare(a.Pool.UUID, b.Pool.UUID), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UUID, b.UUID))
	})
	return members
}

func (s sweep) members(ctx context.Context) error {
	watch := s.pools[s.Project]
	var failures []error
	if watch.scannedAt.IsZero() || s.options.Clock.Since(watch.scannedAt) > s.options.PoolScan {
		pools, err := joinablePools(ctx, s.Project)
		for _, uuid := range pools {
			watch.uuids[uuid] = true
		}
		failures = append(failures, err)
		if err == nil {
			watch.scannedAt = s.options.Clock.Now()
		}
	}
	var tagged []*cloud.Member
	for uuid := range watch.uuids {
		members, err := s.Project.Members(uuid).Recent(ctx)
		if err != nil && !fault.Is(err, fault.NotFound) {
			failures = append(failures, err)
		} else if ours := ofClusters(members, s.clusters); len(ours) > 0 {
			tagged = append(tagged, ours...)
		} else {
			delete(watch.uuids, uuid)
		}
	}
	return errors.Join(append(failures, s.reportLeftovers(ctx, tagged))...)
}

func (s sweep) reportLeftovers(ctx context.Context, tagged []*cloud.Member) error {
	if len(tagged) == 0 {
		return nil
	}
	fleet, err := machines.List(ctx, s.options.Reader, "")
	if err != nil {
		return err
	}
	suspected := time.Now()
	for _, member := range leftovers(tagged, fleet) {
		if !s.known(member.UUID, kindMember) {
			// The list may be older than the removal of the member and its Machine.
			fresh, err := s.Project.Members(member.Pool.UUID).Since(ctx, suspected)
			if err != nil && !fault.Is(err, fault.NotFound) {
				return err
			} else if fresh[member.UUID] == nil {
				continue
			}
			s.emit(ctx, events.Warning("LeftoverPoolMember",
				"Member %s (%s) of pool %s (%s) has no Machine. It sends traffic to whichever server gets the address %s, and the provider will not remove it",
				member.Name, member.UUID, member.Pool.Name, member.Pool.UUID, member.Address))
		}
		s.note(member.UUID, kindMember)
	}
	return nil
}
