package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// Attachments are what depends on a server in the cloud, whoever set it up.
type Attachments struct {
	DataVolumes []Volume     `json:"dataVolumes,omitempty"`
	FloatingIPs []string     `json:"floatingIPs,omitempty"`
	PoolMembers []PoolMember `json:"members,omitempty"`
}

// Volume is a data volume.
type Volume struct {
	UUID   string `json:"uuid"`
	SizeGB int    `json:"sizeGB"`
}

// PoolMember is a load balancer pool's member with the server's address.
type PoolMember struct {
	Pool     string `json:"pool"`
	PoolUUID string `json:"poolUUID"`
	Port     int    `json:"port"`
	// State is the health monitor's word, or disabled.
	State string `json:"state"`
	// Managed is false for a member that someone else made.
	Managed bool `json:"managed"`
}

func dataVolumesOf(server *cloud.Server) (volumes []Volume) {
	if server == nil || len(server.Volumes) == 0 {
		return nil
	}
	for _, volume := range server.Volumes[1:] {
		volumes = append(volumes, Volume{volume.UUID, volume.SizeGB})
	}
	return volumes
}

func (o *observer) readAttachments(ctx context.Context, f facts) Attachments {
	server := f.cloud.Server
	source, err := projects.SourceOf(f.machine)
	if server == nil || err != nil {
		return Attachments{}
	}
	o.session.Progress.Step("Reading floating IPs and load balancer pools")
	project, found := o.list(ctx, source).entry.Project, Attachments{DataVolumes: dataVolumesOf(server)}
	addresses, err := project.FloatingIPs().All(ctx)
	o.readable(err)
	for _, network := range slices.Sorted(maps.Keys(addresses)) {
		if addresses[network].Server.UUID == server.UUID {
			found.FloatingIPs = append(found.FloatingIPs, network)
		}
	}
	pools, err := project.Pools().All(ctx)
	o.readable(err)
	for _, pool := range pools {
		// The cloud controller manager keeps every Node in the pools of every Service.
		if !pool.NamedAfterService() {
			found.PoolMembers = append(found.PoolMembers, o.membersIn(ctx, project, pool, f)...)
		}
	}
	slices.SortFunc(found.PoolMembers, func(a, b PoolMember) int {
		return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.PoolUUID, b.PoolUUID), cmp.Compare(a.Port, b.Port))
	})
	return found
}

func (o *observer) membersIn(ctx context.Context, project *cloud.Project, pool *cloud.Pool, f facts) []PoolMember {
	members, err := project.Members(pool.UUID).All(ctx)
	if err != nil && !fault.Is(err, fault.NotFound) {
		o.readable(fmt.Errorf("reading pool %s: %w", pool.UUID, err))
	}
	var found []PoolMember
	for _, member := range members {
		if !machines.PointsAt(member, f.cloud.Server) {
			continue
		}
		state := member.MonitorStatus
		if !member.Enabled {
			state = "disabled"
		}
		found = append(found, PoolMember{
			Pool: pool.Name, PoolUUID: pool.UUID, Port: member.Port, State: state,
			Managed: machines.IdentityOf(f.machine).OwnsMember(member.Tags),
		})
	}
	return found
}
