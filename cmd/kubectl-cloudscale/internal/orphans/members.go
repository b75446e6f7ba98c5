package orphans

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/strays"
)

// Member is a load balancer pool member that was made for a Machine which will not remove it.
type Member struct {
	Name    string `json:"name"`
	UUID    string `json:"uuid"`
	Pool    string `json:"pool"`
	Address string `json:"address"`
	Port    int    `json:"port"`
	// Refusal says why it is not deleted.
	Refusal string `json:"refusal,omitempty"`
	Deleted bool   `json:"deleted"`

	member *cloud.Member
	source projects.Source
}

func (m Member) id() string { return m.UUID }

func (r *Result) lookupMembers(ctx context.Context, session *live.Session, source projects.Source) ([]Member, error) {
	entry, err := session.Open(ctx, source)
	if err != nil {
		return nil, err
	}
	fleet, err := machines.List(ctx, session.Client, "")
	if err != nil {
		return nil, err
	}
	session.Progress.Step("Listing load balancer pools")
	leftovers, err := strays.LeftoverMembers(ctx, entry.Project, fleet, r.clusters)
	if err != nil || len(leftovers) == 0 {
		return nil, err
	}
	nodes, err := session.Nodes(ctx)
	var members []Member
	for _, m := range leftovers {
		member := Member{Name: m.Name, UUID: m.UUID, Pool: m.Pool.Name, Address: m.Address, Port: m.Port, member: m, source: source}
		for _, node := range nodes {
			if slices.ContainsFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Address == m.Address }) {
				member.Refusal = "it may carry traffic to Node " + node.Name
			}
		}
		members = append(members, member)
	}
	return members, err
}

func (r *Result) deleteMember(ctx context.Context, session *live.Session, member *Member) error {
	entry, err := session.Open(ctx, member.source)
	if err != nil {
		return err
	}
	entry.Project.Members(member.member.Pool.UUID).Invalidate()
	leftovers, err := r.lookupMembers(ctx, session, member.source)
	if err != nil {
		return err
	}
	if member.Refusal = "it is no longer a leftover of this cluster"; find(leftovers, member.UUID) != nil {
		member.Refusal = find(leftovers, member.UUID).Refusal
	}
	if member.Refusal != "" {
		session.Progress.Done("Kept pool member %s (%s): %s", member.Name, member.UUID, member.Refusal)
		return nil
	}
	if _, err := entry.Project.DeleteMember(ctx, member.member); err != nil {
		return err
	}
	member.Deleted = true
	session.Progress.Done("Removed member %s (%s) from pool %s", member.Name, member.UUID, member.Pool)
	return nil
}
