package actuator

import (
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// lookup is what a read of the cloud found for a Machine.
type lookup struct {
	projects.Entry
	servers cloud.Snapshot
	// askedAt is a moment before the list began.
	askedAt time.Time
	// server is the Machine's server, or nil if none was found.
	server *cloud.Server
	// duplicates are further servers that are provably the Machine's, oldest first.
	duplicates []*cloud.Server
}

func (c *lookup) owned() []*cloud.Server {
	if c.server == nil {
		return c.duplicates
	}
	return append([]*cloud.Server{c.server}, c.duplicates...)
}

// lookUp finds the Machine's servers in a list that began after the moment. The zero time takes the cached list.
func (s *scope) lookUp(ctx context.Context, moment time.Time) (*lookup, error) {
	id := s.identity()
	entry, err := s.options.Projects.ForMachine(ctx, s.machine)
	s.states.edit(func() { s.state.server, s.state.tokenSecret = id.Bound(), entry.Source.Secret })
	if err != nil {
		return nil, err
	}
	found := &lookup{Entry: entry, askedAt: moment}
	if moment.IsZero() {
		found.servers, err = entry.Project.Servers.Current(ctx)
	} else {
		found.servers, err = entry.Project.Servers.Since(ctx, moment)
	}
	if err != nil {
		return nil, withSource(entry.Source, err)
	}
	found.duplicates, err = s.unclaimedByOthers(ctx, id, found.servers.Where(id.Owns))
	if err != nil {
		return nil, err
	}
	if id.Bound() != "" {
		return found, s.take(found, found.servers.Get(id.Bound()))
	}
	if len(found.duplicates) > 0 {
		err = s.take(found, found.duplicates[0])
	}
	return found, err
}

// take makes the server the lookup's own, if it is the Machine's. Nil is no server.
func (s *scope) take(found *lookup, server *cloud.Server) error {
	if server == nil {
		return nil
	}
	if id := s.identity(); !id.Owns(server) {
		return notOurs(id, server)
	}
	found.server, s.hasServer, s.state.missedAt = server, true, time.Time{}
	found.duplicates = slices.DeleteFunc(found.duplicates, func(other *cloud.Server) bool {
		return other.UUID == server.UUID
	})
	return nil
}

// lookUpByUUID asks for the bound server by its UUID, since a list may lag.
func (s *scope) lookUpByUUID(ctx context.Context, found *lookup) error {
	bound := s.identity().Bound()
	if bound == "" {
		return nil
	}
	server, err := found.Project.GetServer(ctx, bound)
	if err != nil {
		return withSource(found.Source, err)
	}
	return s.take(found, server)
}

// unclaimedByOthers drops the servers that another Machine runs on. Tags copied onto such a server by
// hand must not make it a duplicate that is deleted.
func (s *scope) unclaimedByOthers(
	ctx context.Context, id machines.Identity, servers []*cloud.Server,
) ([]*cloud.Server, error) {
	if !slices.ContainsFunc(servers, func(server *cloud.Server) bool { return server.UUID != id.Bound() }) {
		return servers, nil
	}
	fleet, err := machines.List(ctx, s.options.Client, "")
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(servers, func(server *cloud.Server) bool {
		return server.UUID != id.Bound() && slices.ContainsFunc(fleet, func(other machinev1.Machine) bool {
			return other.UID != s.machine.UID && machines.ServerUUID(&other) == server.UUID
		})
	}), nil
}

// checkProviderID refuses a providerID that names no server of this cloud.
func (s *scope) checkProviderID() error {
	providerID := ptr.Deref(s.machine.Spec.ProviderID, "")
	if providerID != "" && machines.ServerUUID(s.machine) == "" {
		return fault.New(fault.Ownership,
			"spec.providerID %.80q is not of the form cloudscale://<server UUID>; correct or remove it", providerID)
	}
	return nil
}

func notOurs(id machines.Identity, server *cloud.Server) error {
	name, cluster := server.Tags[machines.NameTag], server.Tags[machines.ClusterTag]
	why := fmt.Sprintf("its tags name Machine %.80q of cluster %.80q", name, cluster)
	if name == "" && cluster == "" {
		why = "it has no identity tags, and a providerID alone proves nothing"
	}
	return fault.New(fault.Ownership,
		"server %s (%s) is left alone, as it is not provably that of Machine %s of cluster %s: %s",
		server.Name, server.UUID, id.Name, id.Cluster, why)
}

// withSource says which token was refused.
func withSource(source projects.Source, err error) error {
	if fault.Is(err, fault.Credentials) {
		return fmt.Errorf("%s: %w", source, err)
	}
	return err
}
