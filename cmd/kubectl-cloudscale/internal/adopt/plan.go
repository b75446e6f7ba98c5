// Package adopt brings servers that were made by hand or by Terraform under a MachineSet.
package adopt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/clusterid"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

// Options say which servers to adopt, and what cannot be read off them.
type Options struct {
	// Patterns are shell patterns for a server's name, or for its part before the first dot.
	Patterns   []string
	MachineSet string

	// Role and AntiAffinityKey follow from the MachineSet's name if empty, and ClusterID from the cluster.
	Role, AntiAffinityKey, ClusterID string
	TokenSecret, UserDataSecret      string
	// Flavor and Image replace those of the newest server in the MachineSet's template.
	Flavor, Image string
	// WithoutNode admits servers that have no Node in this cluster.
	WithoutNode bool
	// PoolMembers is TakeOver or Leave. If it is empty, servers with pool members are refused.
	PoolMembers string
	// IgnoreNodeLabels are shell patterns for Node labels that are not carried over.
	IgnoreNodeLabels []string
	// SyncPaused says that no GitOps tool will put an existing set's replicas back.
	SyncPaused bool
}

// Candidate is a server that a pattern matches.
type Candidate struct {
	Server  string `json:"server"`
	UUID    string `json:"uuid"`
	Flavor  string `json:"flavor"`
	Image   string `json:"image"`
	Machine string `json:"machine"`
	Node    string `json:"node,omitempty"`
	// Retag is false for a server that already has the right tags.
	Retag bool `json:"retag"`
	// Refusal says why it cannot be adopted.
	Refusal     string   `json:"refusal,omitempty"`
	PoolMembers []Member `json:"poolMembers,omitempty"`

	server  *cloud.Server
	node    *corev1.Node
	machine *machinev1.Machine
	// existing is the Machine that an earlier run made, if any.
	existing *machinev1.Machine
}

// Plan is what an adoption would do. Any refusal stops all of it.
type Plan struct {
	ClusterID  string      `json:"clusterID"`
	MachineSet string      `json:"machineSet"`
	Servers    []Candidate `json:"servers"`
	// SetExists is true if the servers join a set that is there already.
	SetExists bool `json:"setExists"`
	// NodeLabels are those that the Machines and the set's template give their Nodes.
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`
	// Refusals concern the plan as a whole.
	Refusals []string `json:"refusals,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Complete: the set and its Machines exist, so nothing is left to do.
	Complete bool `json:"complete"`

	options Options
	session *live.Session
	entry   projects.Entry
	set     *machinev1.MachineSet
	// existingSet is nil for a set that the adoption creates, or has begun to.
	existingSet *machinev1.MachineSet
	// unsharedLabels are the Node labels that one template cannot carry over.
	unsharedLabels []string
}

func (p *Plan) refuse(format string, args ...any) {
	p.Refusals = append(p.Refusals, fmt.Sprintf(format, args...))
}

func (p *Plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// Refused reports whether the plan cannot be carried out.
func (p *Plan) Refused() bool {
	return len(p.Refusals) > 0 || slices.ContainsFunc(p.Servers, func(c Candidate) bool { return c.Refusal != "" })
}

func (o Options) check() error {
	if !slices.Contains([]string{"", TakeOver, Leave}, o.PoolMembers) {
		return fmt.Errorf("--pool-members must be %s or %s, not %q", TakeOver, Leave, o.PoolMembers)
	}
	for _, pattern := range slices.Concat(o.Patterns, o.IgnoreNodeLabels) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is not a valid pattern; use *, ? and [a-z] as in a shell", pattern)
		}
	}
	for flag, name := range map[string]string{"machineset": o.MachineSet, "role": o.role()} {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("--%s must be up to 63 lower case letters, digits and hyphens", flag)
		}
	}
	if len(validation.IsValidLabelValue(o.ClusterID)) > 0 {
		return errors.New("--cluster-id is not valid as the value of a label")
	}
	return nil
}

func (o Options) matches(server *cloud.Server) bool {
	return slices.ContainsFunc(o.Patterns, func(pattern string) bool {
		long, _ := path.Match(pattern, server.Name)
		short, _ := path.Match(pattern, server.ShortName())
		return long || short
	})
}

// NewPlan reads the cluster and the cloud, and changes nothing.
func NewPlan(ctx context.Context, session *live.Session, options Options) (*Plan, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	began := time.Now()
	entry, servers, err := session.Servers(ctx, projects.Source{Namespace: session.Namespace, Secret: options.TokenSecret}, began)
	if err != nil {
		return nil, err
	}
	fleet, err := session.Fleet(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := session.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	p := &Plan{ClusterID: options.ClusterID, MachineSet: options.MachineSet, options: options, session: session, entry: entry}
	if p.ClusterID == "" {
		if p.ClusterID, err = clusterID(ctx, session, fleet); err != nil {
			return nil, err
		}
	}
	for _, server := range servers.Where(options.matches) {
		c := Candidate{
			Server: server.Name, UUID: server.UUID, Flavor: server.Flavor.Slug, Image: server.Image.Slug,
			Machine: machineName(server), server: server, node: nodes.Of(server),
		}
		if c.node != nil {
			c.Node = c.node.Name
		}
		p.Servers = append(p.Servers, c)
	}
	if len(p.Servers) == 0 {
		return nil, fmt.Errorf("no server that the token in %s sees matches %s", entry.Source, strings.Join(options.Patterns, " or "))
	}
	p.findSet(fleet)
	p.collectNodeLabels(fleet.Machines)
	if err := p.findMembers(ctx, began); err != nil {
		return nil, err
	}
	if err := p.describe(); err != nil {
		return nil, err
	}
	for i := range p.Servers {
		if p.Servers[i].Refusal, err = p.judge(ctx, began, &p.Servers[i], fleet, servers); err != nil {
			return nil, err
		}
	}
	p.judgeSet(fleet)
	slices.SortFunc(p.Servers, func(a, b Candidate) int { return strings.Compare(a.Server, b.Server) })
	p.judgeMembers()
	p.judgeNodes()
	if err := p.judgeHealth(ctx); err != nil {
		return nil, err
	}
	return p, p.reviewTemplate(ctx)
}

func (p *Plan) findSet(fleet live.Fleet) {
	for i := range fleet.Sets {
		if set := &fleet.Sets[i]; set.Name == p.MachineSet && !isPlaceholder(set) {
			p.existingSet, p.SetExists = set, true
		}
	}
}

// machineName is the server's short name, unless its tag shows that the Machine's name had a dot.
func machineName(server *cloud.Server) string {
	if tagged := server.Tags[machines.NameTag]; tagged != "" && strings.HasPrefix(server.Name+".", tagged+".") {
		return strings.ToLower(tagged)
	}
	return strings.ToLower(server.ShortName())
}

// clusterID takes the ID that the Machines have, else the one that OpenShift's installer gave the cluster.
func clusterID(ctx context.Context, session *live.Session, fleet live.Fleet) (string, error) {
	ids := slices.Sorted(maps.Keys(fleet.Clusters()))
	if len(ids) == 1 {
		return ids[0], nil
	} else if len(ids) > 1 {
		return "", fmt.Errorf("the Machines name several clusters (%s); choose with --cluster-id", strings.Join(ids, ", "))
	}
	id, err := clusterid.InfrastructureName(ctx, session.Client)
	if id != "" {
		return id, nil
	}
	return "", errors.Join(errors.New("neither a Machine nor the Infrastructure object gives the cluster's ID; give --cluster-id"), err)
}

// reviewTemplate warns of what would keep the set from making a new Machine. Adoption itself needs none of it.
func (p *Plan) reviewTemplate(ctx context.Context) error {
	if p.Refused() || p.Complete {
		return nil
	}
	p.session.Progress.Step("Checking the MachineSet's template")
	template := machines.FromTemplate(p.set)
	spec := machines.Spec(template).Spec
	checked, err := speccheck.Check(ctx, p.entry.Project, spec, time.Time{})
	if err != nil {
		return err
	}
	for _, problem := range checked.Problems {
		p.warn("the set could make no new Machine: %s; see --image and --flavor", problem)
	}
	renderer := userdata.NewRenderer()
	defer renderer.Close()
	if _, err := p.session.Secrets.RenderUserData(ctx, renderer, template, spec); fault.Is(err, fault.SecretMissing, fault.UserData) {
		p.warn("the set could make no new Machine: %v; see --user-data-secret", err)
	} else if err != nil {
		return err
	}
	for _, c := range p.Servers {
		if fields := differences(machines.Spec(c.machine).Spec, spec); len(fields) > 0 {
			p.warn("%s differs from the set's template in %s, and stays as it is",
				c.Machine, strings.Join(fields, ", "))
		}
	}
	return nil
}
