package machines

import (
	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// Cloud tags. They are stored data, and all but the last two are shared with APPUiO's provider: a
// change here would disown every existing server and group.
const (
	NameTag    = "machine-api-provider-cloudscale_appuio_io_name"
	ClusterTag = "machine-api-provider-cloudscale_appuio_io_cluster_id"
	GroupTag   = "machine-api-provider-cloudscale_appuio_io_antiAffinityKey"
	// UIDTag is sent with the create and never added later. A rollback erases it, so nothing needs it.
	UIDTag = "machine-api-provider-cloudscale_uid"
	// DefaultZoneTag marks a group that was made for specs without a zone.
	DefaultZoneTag = "machine-api-provider-cloudscale_default_zone"
)

// Identity is all that ties a Machine to a server.
type Identity struct {
	Name, Cluster, UID string
	// Named is the server in spec.providerID, which anyone may have typed.
	Named string
	// Recorded is the server that a provider itself wrote to the status.
	Recorded string
}

// IdentityOf returns the Machine's identity.
func IdentityOf(machine *machinev1.Machine) Identity {
	return Identity{
		Name: machine.Name, Cluster: ClusterID(machine), UID: string(machine.UID),
		Named: ServerUUID(machine), Recorded: Status(machine).InstanceID,
	}
}

// Tags returns the two identity tags.
func (id Identity) Tags() cloud.Tags { return cloud.Tags{NameTag: id.Name, ClusterTag: id.Cluster} }

// Bound returns the UUID of the server that the Machine points at, if any.
func (id Identity) Bound() string {
	if id.Named != "" {
		return id.Named
	}
	return id.Recorded
}

// Owns reports whether the server is provably the Machine's. Nothing else may be changed or deleted.
func (id Identity) Owns(server *cloud.Server) bool {
	differs := func(tag, own string) bool {
		value := server.Tags[tag]
		return value != "" && value != own
	}
	switch {
	case differs(NameTag, id.Name), differs(ClusterTag, id.Cluster):
		return false
	case server.UUID == id.Recorded, id.Made(server):
		return true
	default:
		return id.Tagged(server) && (server.Tags[UIDTag] == "" || server.UUID == id.Named)
	}
}

// Tagged reports whether the server bears both identity tags. It may still be that of an earlier
// Machine of the same name.
func (id Identity) Tagged(server *cloud.Server) bool {
	return id.Name != "" && id.Cluster != "" && server.Tags[NameTag] == id.Name && server.Tags[ClusterTag] == id.Cluster
}

// Made reports whether this provider made the server for this very Machine.
func (id Identity) Made(server *cloud.Server) bool {
	return id.UID != "" && server.Tags[UIDTag] == id.UID
}

// Orphan is a server of this cluster that no Machine runs on.
type Orphan struct {
	Server *cloud.Server
	// DuplicateOf is the Machine that owns the server but is bound to another. It is nil if no Machine does.
	DuplicateOf *machinev1.Machine
}

// Orphans returns the orphans among the servers tagged for one of the clusters, oldest first.
func Orphans(fleet []machinev1.Machine, clusters map[string]bool, servers cloud.Snapshot) []Orphan {
	inUse := map[string]bool{}
	byName := map[string][]*machinev1.Machine{}
	for i := range fleet {
		inUse[ServerUUID(&fleet[i])] = true
		byName[fleet[i].Name] = append(byName[fleet[i].Name], &fleet[i])
	}
	var orphans []Orphan
	for _, server := range servers.Where(func(s *cloud.Server) bool { return clusters[s.Tags[ClusterTag]] && !inUse[s.UUID] }) {
		orphan, accounted := Orphan{Server: server}, false
		for _, machine := range byName[server.Tags[NameTag]] {
			if id := IdentityOf(machine); id.Owns(server) {
				orphan.DuplicateOf = machine
				accounted = accounted || id.Bound() == "" || id.Bound() == server.UUID
			}
		}
		if !accounted {
			orphans = append(orphans, orphan)
		}
	}
	return orphans
}
