// Package orphans finds this cluster's cloud resources that no Machine accounts for, and deletes them on request.
package orphans

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// Server is an orphan server.
type Server struct {
	Name      string    `json:"name"`
	UUID      string    `json:"uuid"`
	State     string    `json:"state"`
	Zone      string    `json:"zone"`
	CreatedAt time.Time `json:"createdAt"`
	Flavor    string    `json:"flavor"`
	ClusterID string    `json:"clusterID"`
	Size
	// DataVolumes are detached by a deletion, and kept.
	DataVolumes int `json:"dataVolumes"`
	// DuplicateOf is the Machine that it is tagged for, and which runs on another server.
	DuplicateOf string `json:"duplicateOf,omitempty"`
	// Node is set if the server runs a Node here, and needs only a Machine.
	Node string `json:"node,omitempty"`
	// Refusal says why it is not deleted.
	Refusal string `json:"refusal,omitempty"`
	Deleted bool   `json:"deleted"`

	source projects.Source
}

// Size is what servers are billed for.
type Size struct {
	VCPUs      int `json:"vcpus"`
	MemoryGB   int `json:"memoryGB"`
	RootDiskGB int `json:"rootDiskGB"`
}

// Result is the orphans.
type Result struct {
	// ClusterIDs were taken for this cluster's. IgnoredClusterIDs are only on labels, and may be another's.
	ClusterIDs        []string `json:"clusterIDs"`
	IgnoredClusterIDs []string `json:"ignoredClusterIDs,omitempty"`

	Servers []Server `json:"servers"`
	Total   Size     `json:"total"`
	Members []Member `json:"poolMembers"`

	clusters map[string]bool
}

// Options widen the search beyond what the Machines and MachineSets name, as is needed once they are gone.
type Options struct {
	ClusterIDs, TokenSecrets []string
	// Only holds names or UUIDs. Empty means all orphans.
	Only []string
}

// Find lists the orphans. It fails if any project cannot be read: a short list would pass for a clean one.
func Find(ctx context.Context, session *live.Session, options Options) (*Result, error) {
	fleet, err := session.Fleet(ctx)
	if err != nil {
		return nil, err
	}
	result, sources := &Result{Servers: []Server{}, Members: []Member{}}, fleet.Sources()
	if err := result.chooseClusters(ctx, session, fleet, options.ClusterIDs); err != nil {
		return nil, err
	}
	for _, name := range options.TokenSecrets {
		sources = append(sources, projects.Source{Namespace: session.Namespace, Secret: name})
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("no Machine or MachineSet in namespace %s names a cluster and a token; give --cluster-id and --token-secret", session.Namespace)
	}
	if len(result.clusters) == 0 {
		return nil, errors.New("neither a Machine with a Node nor the Infrastructure object says which cluster ID " +
			"is this cluster's; give --cluster-id")
	}
	for _, source := range sources {
		if err := collect(
			&result.Servers,
			func() ([]Server, error) { return result.lookupServers(ctx, session, source) },
		); err != nil {
			return nil, err
		}
		if err := collect(
			&result.Members,
			func() ([]Member, error) { return result.lookupMembers(ctx, session, source) },
		); err != nil {
			return nil, err
		}
	}
	if err := result.keepOnly(options.Only); err != nil {
		return nil, err
	}
	result.Total = TotalOf(result.Servers)
	return result, nil
}

// TotalOf adds up the servers' sizes.
func TotalOf(servers []Server) (total Size) {
	for _, s := range servers {
		total = Size{total.VCPUs + s.VCPUs, total.MemoryGB + s.MemoryGB, total.RootDiskGB + s.RootDiskGB}
	}
	return total
}

func (r *Result) chooseClusters(ctx context.Context, session *live.Session, fleet live.Fleet, given []string) error {
	own, err := session.ClusterIDs.Resolve(ctx)
	if err != nil {
		return err
	}
	for _, id := range given {
		own[id] = true
	}
	// Untagged servers have the empty ID, and are never ours.
	delete(own, "")
	r.clusters, r.ClusterIDs = own, slices.Sorted(maps.Keys(own))
	labelled := slices.Sorted(maps.Keys(fleet.Clusters()))
	r.IgnoredClusterIDs = slices.DeleteFunc(labelled, func(id string) bool { return own[id] })
	return nil
}

type orphan interface{ id() string }

func (s Server) id() string { return s.UUID }

func find[T orphan](orphans []T, uuid string) *T {
	if i := slices.IndexFunc(orphans, func(s T) bool { return s.id() == uuid }); i >= 0 {
		return &orphans[i]
	}
	return nil
}

// collect adds what two lookups agree on: one alone may straddle the creation or deletion of a Machine.
// Several tokens may open the same project.
func collect[T orphan](into *[]T, lookup func() ([]T, error)) error {
	first, err := lookup()
	if err != nil || len(first) == 0 {
		return err
	}
	second, err := lookup()
	for _, s := range second {
		if find(first, s.id()) != nil && find(*into, s.id()) == nil {
			*into = append(*into, s)
		}
	}
	return err
}

func (r *Result) keepOnly(names []string) error {
	if len(names) == 0 {
		return nil
	}
	used := map[string]bool{}
	unnamed := func(aliases ...string) bool {
		aliases = slices.DeleteFunc(aliases, func(alias string) bool { return !slices.Contains(names, alias) })
		for _, alias := range aliases {
			used[alias] = true
		}
		return len(aliases) == 0
	}
	r.Servers = slices.DeleteFunc(r.Servers, func(s Server) bool { return unnamed(s.UUID, s.Name, (&cloud.Server{Name: s.Name}).ShortName()) })
	r.Members = slices.DeleteFunc(r.Members, func(m Member) bool { return unnamed(m.UUID, m.Name) })
	for _, name := range names {
		if !used[name] {
			return fmt.Errorf("no stray has the name or UUID %q", name)
		}
	}
	return nil
}

// lookupServers reads everything afresh. The servers come first, so that the Machine of a new one is sure to be seen.
func (r *Result) lookupServers(ctx context.Context, session *live.Session, source projects.Source) ([]Server, error) {
	_, servers, err := session.Servers(ctx, source, time.Now())
	if err != nil {
		return nil, err
	}
	// A Machine in any namespace keeps its server from being an orphan.
	fleet, err := machines.List(ctx, session.Client, "")
	if err != nil {
		return nil, err
	}
	orphans := machines.Orphans(fleet, r.clusters, servers)
	if len(orphans) == 0 {
		return nil, nil
	}
	nodes, err := session.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	var described []Server
	for _, orphan := range orphans {
		server := describe(orphan, source)
		server.Node = orphan.AdoptableNode(fleet, nodes)
		if namedLikeControlPlane(orphan.Server) {
			server.Refusal = "its name is that of a control-plane server"
		}
		for i := range fleet {
			if machines.IdentityOf(&fleet[i]).Recorded == server.UUID {
				server.Refusal = "the status of Machine " + fleet[i].Name + " records it"
			}
		}
		if orphan.DuplicateOf != nil && machines.ControlPlaneSign(orphan.DuplicateOf) != "" {
			server.Refusal = "it is tagged for a control-plane Machine"
		}
		if node := nodes.Of(orphan.Server); node != nil {
			server.Refusal = "its providerID or name matches Node " + node.Name
		}
		described = append(described, server)
	}
	return described, nil
}

var controlPlaneName = regexp.MustCompile(`(?i)(^|[^a-z])(masters?|control-?plane|etcd)([^a-z]|$)`)

// namedLikeControlPlane is the only sign of a master whose Node is gone, or is in another cluster.
func namedLikeControlPlane(server *cloud.Server) bool {
	return controlPlaneName.MatchString(server.ShortName()) ||
		controlPlaneName.MatchString(server.Tags[machines.NameTag])
}

func describe(orphan machines.Orphan, source projects.Source) Server {
	s := orphan.Server
	server := Server{
		Name: s.Name, UUID: s.UUID, State: s.Status, Zone: s.Zone.Slug, CreatedAt: s.CreatedAt, Flavor: s.Flavor.Slug, source: source,
		Size: Size{VCPUs: s.Flavor.VCPUs, MemoryGB: s.Flavor.MemoryGB, RootDiskGB: s.RootVolume().SizeGB}, DataVolumes: max(len(s.Volumes)-1, 0),
	}
	server.ClusterID = s.Tags[machines.ClusterTag]
	if orphan.DuplicateOf != nil {
		server.DuplicateOf = orphan.DuplicateOf.Name
	}
	return server
}

// Deletable counts what Delete would try.
func (r *Result) Deletable() (servers, members int) {
	return len(slices.DeleteFunc(slices.Clone(r.Servers), func(s Server) bool { return s.Refusal != "" })),
		len(slices.DeleteFunc(slices.Clone(r.Members), func(m Member) bool { return m.Refusal != "" }))
}

// Remaining reports whether an orphan is left.
func (r *Result) Remaining() bool {
	return slices.ContainsFunc(r.Servers, func(s Server) bool { return !s.Deleted }) || slices.ContainsFunc(r.Members, func(m Member) bool { return !m.Deleted })
}

// Delete deletes the orphans without a refusal, judging each afresh just before. It stops at the first failure.
func (r *Result) Delete(ctx context.Context, session *live.Session) error {
	// Members first, so that none points at an address that the cloud may give out again.
	for i := range r.Members {
		if member := &r.Members[i]; member.Refusal == "" {
			if err := r.deleteMember(ctx, session, member); err != nil {
				return fmt.Errorf("removing pool member %s: %w", member.Name, err)
			}
		}
	}
	for i := range r.Servers {
		if server := &r.Servers[i]; server.Refusal == "" {
			if err := r.delete(ctx, session, server); err != nil {
				return fmt.Errorf("deleting server %s: %w", server.Name, err)
			}
		}
	}
	return nil
}

func (r *Result) delete(ctx context.Context, session *live.Session, server *Server) error {
	entry, err := session.Open(ctx, server.source)
	if err != nil {
		return err
	}
	// A list may lag, so the tags are also read directly.
	current, err := entry.Project.GetServer(ctx, server.UUID)
	if err != nil {
		return err
	} else if current == nil {
		server.Deleted = true
		session.Progress.Done("Server %s (%s) was already gone", server.Name, server.UUID)
		return nil
	}
	orphans, err := r.lookupServers(ctx, session, server.source)
	if err != nil {
		return err
	}
	if still := find(orphans, server.UUID); still == nil || !r.clusters[current.Tags[machines.ClusterTag]] {
		server.Refusal = "it is no longer a stray of this cluster"
	} else {
		server.Refusal = still.Refusal
	}
	if server.Refusal != "" {
		session.Progress.Done("Kept server %s (%s): %s", server.Name, server.UUID, server.Refusal)
		return nil
	}
	if err := entry.Project.DeleteServer(ctx, current); err != nil {
		return err
	}
	server.Deleted = true
	session.Progress.Done("Deleted server %s (%s)", server.Name, server.UUID)
	return nil
}
