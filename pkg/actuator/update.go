package actuator

import (
	"context"
	"strings"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

func (s *scope) update(ctx context.Context) error {
	found, err := s.findBound(ctx)
	if err != nil {
		return err
	}
	if found.server == nil {
		return fault.New(fault.Conflict, "the server has gone since Exists found it")
	}
	s.reportDuplicates(ctx, found)
	s.reviewSpec()
	// Tags come last, so that a fault there never withholds the addresses.
	if err := s.bind(ctx, found, false); err != nil || s.providerStatus.ControlPlane != "" {
		return err
	}
	return withSource(found.Source, tagging{s, found}.run(ctx))
}

// reportDuplicates does not wait for a save: it reports once, and a lost conflict would swallow that.
func (s *scope) reportDuplicates(ctx context.Context, found *lookup) {
	var uuids []string
	for _, server := range found.duplicates {
		uuids = append(uuids, server.UUID)
	}
	duplicates := strings.Join(uuids, ", ")
	if duplicates != "" && duplicates != s.state.duplicates {
		s.emit(ctx, events.Warning("DuplicateServers", "The Machine runs on server %s, but its tags are also on %s. "+
			"Deleting the Machine deletes them all", found.server.UUID, duplicates))
	}
	s.state.duplicates = duplicates
}
