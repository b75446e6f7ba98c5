package actuator

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

func (p *pass) update(ctx context.Context) error {
	found := p.memory.found
	p.memory.found = nil
	if found == nil {
		return fault.New(fault.Conflict, "Update was called without a server found by Exists")
	}
	// Once the server is on record, nothing depends on when the rest is stored, unless a tag is to change.
	p.postponing = p.status.InstanceID == found.server.UUID && p.status.Attempt == nil
	p.reportDuplicates(ctx, found)
	p.reviewSpec()
	// Tags come last, so that a fault there never withholds the addresses.
	if err := p.bind(ctx, found, false); err != nil || p.status.ControlPlane != "" {
		return err
	}
	return withSource(found.Source, p.keepTags(ctx, found))
}

// reportDuplicates does not wait for a save: it reports once, and a lost conflict would swallow that.
func (p *pass) reportDuplicates(ctx context.Context, found *claim) {
	var uuids []string
	for _, server := range found.duplicates {
		uuids = append(uuids, server.UUID)
	}
	duplicates := strings.Join(uuids, ", ")
	if duplicates != "" && duplicates != p.memory.duplicates {
		p.event(corev1.EventTypeWarning, "DuplicateServers", "The Machine runs on server %s, but its tags are also on %s. "+
			"Deleting the Machine deletes them all", found.server.UUID, duplicates)
		p.announce(ctx)
	}
	p.memory.duplicates = duplicates
}
