package strays

import (
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// noteRecorded adds the fleet's servers, and forgets those that no project lists any more.
func (s *Controller) noteRecorded(fleet []machinev1.Machine) {
	entries := s.options.Projects.Entries()
	for uuid := range s.recorded {
		gone := len(entries) > 0
		for _, entry := range entries {
			servers, _, usable := entry.Project.Servers.Cached()
			gone = gone && usable && servers.Get(uuid) == nil
		}
		if gone {
			s.recorded.Delete(uuid)
		}
	}
	for i := range fleet {
		s.recorded.Insert(machines.IdentityOf(&fleet[i]).Recorded)
	}
}

func (s sweep) servers(ctx context.Context) error {
	servers, err := s.Project.Servers.Current(ctx)
	if err != nil {
		return err
	}
	fleet, err := machines.List(ctx, s.options.Reader, "")
	if err != nil {
		return err
	}
	orphans := slices.DeleteFunc(machines.Orphans(fleet, s.labelled, servers), s.isAnotherClusters)
	if len(orphans) == 0 {
		return nil
	}
	var nodes corev1.NodeList
	if err := s.options.Reader.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing Nodes: %w", err)
	}
	suspected := time.Now()
	for _, orphan := range orphans {
		kind, event := describe(orphan, orphan.AdoptableNode(fleet, nodes.Items))
		if !s.known(orphan.Server.UUID, kind) {
			// The list may be older than the deletion of the server and its Machine.
			servers, err = s.Project.Servers.Since(ctx, suspected)
			if err != nil {
				return err
			} else if servers.Get(orphan.Server.UUID) == nil {
				continue
			}
			s.emit(ctx, event)
		}
		s.note(orphan.Server.UUID, kind)
	}
	return nil
}

func (s sweep) isAnotherClusters(orphan machines.Orphan) bool {
	server := orphan.Server
	return !s.clusters[server.Tags[machines.ClusterTag]] && !s.recorded.Has(server.UUID) && orphan.DuplicateOf == nil
}

func describe(orphan machines.Orphan, node string) (kind string, event events.Event) {
	server := fmt.Sprintf("Server %s (%s, %s)", orphan.Server.Name, orphan.Server.UUID, orphan.Server.Flavor.Slug)
	switch {
	case orphan.DuplicateOf != nil:
		return kindDuplicate, events.Warning("StrayServer", "%s bears the tags of Machine %s, which runs on another. "+
			"It is billed until it, or that Machine, is deleted", server, orphan.DuplicateOf.Name)
	case node != "":
		return kindAdoptable, events.Warning("NodeWithoutMachine",
			"%s runs Node %s but has no Machine. Give it one with oc cloudscale adopt", server, node)
	default:
		return kindServer, events.Warning("StrayServer", "%s belongs to this cluster (%s) but has no Machine. "+
			"It is billed, and the provider will not delete it", server, orphan.Server.Tags[machines.ClusterTag])
	}
}
