package strays

import (
	"context"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

func (s sweep) groups(ctx context.Context) error {
	if _, _, usable := s.Project.Servers.Cached(); !usable {
		return nil // Without the servers, every group looks empty.
	}
	empty, err := s.options.Placement.Empty(ctx, s.Project, s.clusters)
	if err != nil || len(empty) == 0 {
		return err
	}
	keys, uuids, err := s.wantedGroups(ctx)
	if err != nil {
		return err
	}
	suspected := time.Now()
	for _, group := range empty {
		if keys.Has(group.Tags[machines.GroupTag]) || uuids.Has(group.UUID) {
			continue
		}
		if s.options.Clock.Now().Before(s.removalPausing) {
			s.note(group.UUID, kindGroup)
			continue
		}
		removed, err := s.options.Placement.Remove(ctx, s.Project, group, s.clusters, suspected)
		if removed {
			s.emit(ctx, events.Normal("ServerGroupRemoved",
				"Removed the empty anti-affinity group %s (%s)", group.Name, group.UUID))
		} else if err != nil {
			s.note(group.UUID, kindGroup)
			s.removalPausing = s.options.Clock.Now().Add(s.options.RetryInterval)
			if !s.known(group.UUID, kindGroup) && !fault.Is(err, fault.DryRun) {
				s.emit(ctx, events.Warning("StrayServerGroup",
					"The empty anti-affinity group %s (%s) could not be removed: %v", group.Name, group.UUID, err))
			}
		}
	}
	return nil
}

// wantedGroups returns the keys of the groups that a Machine without a server is about to join, or may have
// joined, and the UUIDs that any Machine or MachineSet names.
func (s *Controller) wantedGroups(ctx context.Context) (keys, uuids sets.Set[string], err error) {
	actual, templates, err := machines.ListWithTemplates(ctx, s.options.Reader, "")
	keys, uuids = sets.New[string](), sets.New[string]()
	for i := range actual {
		if machine := &actual[i]; !machines.Provisioned(machine) && machines.Phase(machine) != machinev1.PhaseFailed {
			keys.Insert(machines.Spec(machine).Spec.AntiAffinityKey)
		}
	}
	for _, fleet := range [][]machinev1.Machine{actual, templates} {
		for i := range fleet {
			for _, uuid := range machines.Spec(&fleet[i]).Spec.ServerGroups {
				uuids.Insert(strings.ToLower(uuid))
			}
		}
	}
	return keys, uuids, err
}
