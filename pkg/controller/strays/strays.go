// Package strays reports this cluster's cloud resources that no Machine accounts for. It never deletes
// a server. It does remove the empty anti-affinity groups that the provider made.
package strays

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/placement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// The kinds of stray. They are metric label values.
const (
	kindServer    = "server"
	kindDuplicate = "duplicate_server"
	kindGroup     = "server_group"
)

// Sweeper looks for strays in the lists that the provider keeps anyway, so a clean sweep costs no cloud call.
type Sweeper struct {
	// Reader is the cache of Machines and MachineSets.
	Reader    client.Reader
	Projects  *projects.Registry
	Placement *placement.Placement
	Clock     clock.PassiveClock
	Interval  time.Duration
	// RetryInterval is the pause after a group could not be removed.
	RetryInterval time.Duration

	// clusters outlives the last Machine and MachineSet, whose leftovers matter most.
	clusters       map[string]bool
	removalPausing time.Time

	mu sync.Mutex
	// found maps the UUID of each stray to its kind.
	found   map[string]string
	sweptAt time.Time
}

// Start sweeps until the context ends.
func (s *Sweeper) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := s.Sweep(ctx); err != nil {
			log.FromContext(ctx).V(2).Info("The sweep for strays failed; its last result stands", "error", err)
		}
	}, s.Interval)
	return nil
}

// Counts returns the strays of the last complete sweep by kind, or nil before the first.
func (s *Sweeper) Counts() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.found == nil {
		return nil
	}
	counts := map[string]int{kindServer: 0, kindDuplicate: 0, kindGroup: 0}
	for _, kind := range s.found {
		counts[kind]++
	}
	return counts
}

// SweptAt returns when a sweep last covered every project. It is zero before the first.
func (s *Sweeper) SweptAt() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sweptAt
}

// Sweep looks once. If a project cannot be read, what was found before stands and new finds are added.
func (s *Sweeper) Sweep(ctx context.Context) error {
	if err := s.Projects.Sync(ctx, s.Reader); err != nil {
		return err
	}
	if err := s.learnClusters(ctx); err != nil {
		return err
	}
	found, swept := map[string]string{}, map[*cloud.Project]bool{}
	var failures []error
	for _, entry := range s.Projects.Entries() {
		if !swept[entry.Project] {
			swept[entry.Project] = true
			failures = append(failures, s.sweepServers(ctx, entry.Project, found), s.sweepGroups(ctx, entry.Project, found))
		}
	}
	err := errors.Join(failures...)

	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.found, s.sweptAt = found, s.Clock.Now()
	} else if s.found != nil {
		maps.Copy(s.found, found)
	} else if len(found) > 0 {
		s.found = found
	}
	return err
}

func (s *Sweeper) learnClusters(ctx context.Context) error {
	actual, templates, err := machines.ListWithTemplates(ctx, s.Reader, "")
	if s.clusters == nil {
		s.clusters = map[string]bool{}
	}
	for _, group := range [][]machinev1.Machine{actual, templates} {
		for i := range group {
			s.clusters[machines.ClusterID(&group[i])] = true
		}
	}
	delete(s.clusters, "")
	return err
}

func (s *Sweeper) known(uuid string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.found[uuid] != ""
}

func (s *Sweeper) sweepServers(ctx context.Context, project *cloud.Project, found map[string]string) error {
	servers, err := project.Servers.Current(ctx)
	if err != nil {
		return err
	}
	fleet, err := machines.List(ctx, s.Reader, "")
	if err != nil {
		return err
	}
	strays, suspected := machines.Strays(fleet, s.clusters, servers), time.Now()
	for _, stray := range strays {
		server := stray.Server
		if !s.known(server.UUID) {
			// The list may be older than the deletion of the server and its Machine.
			if servers, err = project.Servers.Since(ctx, suspected); err != nil {
				return err
			} else if servers.Get(server.UUID) == nil {
				continue
			}
			log.FromContext(ctx).Info("A server of this cluster has no Machine running on it. It is billed, and the provider will not delete it",
				"server", server.Name, "uuid", server.UUID, "flavor", server.Flavor.Slug, "duplicate", stray.DuplicateOf != nil)
		}
		found[server.UUID] = kindServer
		if stray.DuplicateOf != nil {
			found[server.UUID] = kindDuplicate
		}
	}
	return nil
}

func (s *Sweeper) sweepGroups(ctx context.Context, project *cloud.Project, found map[string]string) error {
	if _, _, usable := project.Servers.Cached(); !usable {
		return nil // Without the servers, every group looks empty.
	}
	empty, err := s.Placement.Empty(ctx, project, s.clusters)
	if err != nil || len(empty) == 0 {
		return err
	}
	wanted, err := s.keysOfPendingMachines(ctx)
	if err != nil {
		return err
	}
	suspected := time.Now()
	for _, group := range empty {
		if wanted[group.Tags[machines.GroupTag]] {
			continue
		}
		if s.Clock.Now().Before(s.removalPausing) {
			found[group.UUID] = kindGroup
			continue
		}
		removed, err := s.Placement.Remove(ctx, project, group, s.clusters, suspected)
		if removed {
			log.FromContext(ctx).Info("Removed an empty anti-affinity group", "group", group.Name, "uuid", group.UUID)
		} else if err != nil {
			found[group.UUID], s.removalPausing = kindGroup, s.Clock.Now().Add(s.RetryInterval)
			if !s.known(group.UUID) && !fault.Is(err, fault.DryRun) {
				log.FromContext(ctx).Info("An empty anti-affinity group could not be removed", "group", group.Name, "uuid", group.UUID, "error", err)
			}
		}
	}
	return nil
}

// keysOfPendingMachines spares the groups that a Machine without a server is about to join, or may have joined.
func (s *Sweeper) keysOfPendingMachines(ctx context.Context) (map[string]bool, error) {
	fleet, err := machines.List(ctx, s.Reader, "")
	keys := map[string]bool{}
	for i := range fleet {
		if machine := &fleet[i]; !machines.Provisioned(machine) && machines.Phase(machine) != machinev1.PhaseFailed {
			keys[machines.Spec(machine).Spec.AntiAffinityKey] = true
		}
	}
	return keys, err
}
