package templatesync

import (
	"context"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/specdiff"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// tokenSeesServer reports whether the template's token may become the Machine's. Through a token of another project
// the server would look deleted. The provider lists the servers of every template's token anyway.
func (s *scope) tokenSeesServer(ctx context.Context, m *member) bool {
	var servers cloud.Snapshot
	entry, err := s.options.Projects.ForMachine(ctx, machines.FromTemplate(s.Set))
	if err == nil {
		servers, err = entry.Project.Servers.Current(ctx)
	}
	const keeps = "keeps its token, as the template's "
	switch {
	case fault.Is(err, fault.SecretMissing, fault.Credentials, fault.InvalidSpec):
		s.delay(m, blocked, keeps+"cannot be used: %v", err)
	case err != nil:
		s.delay(m, waiting, keeps+"cannot be checked while the servers cannot be listed")
	case specdiff.ServerOf(m.Machine, servers) == nil:
		s.delay(m, blocked, keeps+"does not see its server. Put a token of the same project into %s", entry.Source)
	case entry.Project.Access().WritesRefused:
		s.delay(m, blocked, keeps+"is read-only. Put a token with write access into %s", entry.Source)
	default:
		return true
	}
	return false
}

// forgetTokenSecret completes the removal of tokenSecret. The status names the last Secret, so that a slip in an edit
// cannot move a Machine to the provider's own token. Here that token is known to be right.
func (s *scope) forgetTokenSecret(ctx context.Context, m *member, made syncplan.Changes) error {
	changes, providerStatus := made.Needing(syncplan.TokenSeesServer), machines.Status(m.Machine)
	if len(changes) == 0 || changes[0].Verb != syncplan.Remove || providerStatus.TokenSecret == "" {
		return nil
	}
	event := events.Normal("TemplateSynced", "Uses the provider's own token in place of Secret %s",
		providerStatus.TokenSecret)
	_, err := s.perform(ctx, write{of: m, changes: changes, event: event, send: func() (err error) {
		changed := m.Machine.DeepCopy()
		providerStatus.TokenSecret = ""
		if changed.Status.ProviderStatus, err = providerStatus.Encode(); err != nil {
			return err
		}
		if err := status.Save(ctx, s.options.Client, m.Machine, changed); err != nil {
			return err
		}
		m.Machine = changed
		return nil
	}})
	return err
}
