// Package disruption is the one gate for taking a healthy Node away. It says whether a Node is usable, whether
// the budgets allow a disruption, and what else blocks it. It only reads, so the provider and the plugin judge alike.
// Whatever it cannot find out blocks.
package disruption

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/ccm"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

// Cause is a kind of blocker. Its text is a metric label value.
type Cause string

// The causes.
const (
	SetBudget      Cause = "set_budget"
	ClusterBudget  Cause = "cluster_budget"
	Upgrade        Cause = "cluster_upgrade"
	Preflight      Cause = "preflight"
	NotCarriedOver Cause = "not_carried_over"
	PoolMemberDown Cause = "pool_member_down"
	LastPoolMember Cause = "last_pool_member"
	DoNotDisrupt   Cause = "do_not_disrupt"
	SuccessorUnfit Cause = "successor_unfit"
	Busy           Cause = "busy"
	NeedsApproval  Cause = "needs_approval"
	Impossible     Cause = "impossible"
	NoRights       Cause = "no_rights"
	Unknown        Cause = "unknown"
)

// NeedsPerson reports whether the cause is one that neither passes by itself nor has an alert of its own.
func (c Cause) NeedsPerson() bool {
	return slices.Contains([]Cause{NotCarriedOver, LastPoolMember, NeedsApproval, Impossible, NoRights}, c)
}

// Blocker is one reason against a disruption.
type Blocker struct {
	Cause   Cause  `json:"cause"`
	Message string `json:"message"`
}

func block(cause Cause, format string, args ...any) *Blocker {
	return &Blocker{Cause: cause, Message: fmt.Sprintf(format, args...)}
}

// unreadable returns nil for no error.
func unreadable(what string, err error) *Blocker {
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return block(NoRights, "the right to read %s is missing: apply this release's RBAC", what)
	default:
		return block(Unknown, "%s cannot be read: %v", what, err)
	}
}

// Options are the gate's surroundings.
type Options struct {
	// Cached may be a cache of Nodes that keeps what SlimNode keeps. Live must ask the API server.
	Cached, Live client.Reader
	Clock        clock.PassiveClock
	Projects     *projects.Registry
	// Secrets and Renderer let the preflight cover user data. They may be nil.
	Secrets   *secrets.Store
	Renderer  *userdata.Renderer
	Durations timing.Durations
	// Watches is set if the gate is asked regularly. It then goes by how long it has itself seen a Node fit for work.
	Watches bool
}

// Gate answers for any namespace.
type Gate struct {
	options Options
	claims  *ccm.Claims
	// fitSince holds a time for each Machine whose Node was fit for work when it was last looked at.
	fitSince *lru.Cache
}

// NewGate returns the gate.
func NewGate(options Options) *Gate {
	const mostMachines = 8192
	return &Gate{
		options: options, fitSince: lru.New(mostMachines),
		claims: ccm.NewClaims(options.Live, options.Clock, options.Durations.ServicesMaxAge),
	}
}

// Review is one look at a MachineSet and the cluster around it. It is not for concurrent use.
type Review struct {
	*Gate
	set    *machinev1.MachineSet
	fleet  []machinev1.Machine
	nodes  map[string]*corev1.Node
	settle time.Duration
	// listedAfter is when the cloud's lists must have begun. Zero takes recent ones.
	listedAfter time.Time

	opened map[projects.Source]openedProject
	// upgrades and templateFaults are the same for every target, and are looked for once.
	upgrades, templateFaults []*Blocker
}

type openedProject struct {
	project *cloud.Project
	err     error
}

// Subject is what a review is about.
type Subject struct {
	// Set is a blank with the namespace for a Machine that has none.
	Set *machinev1.MachineSet
	// Fleet holds all Machines of the set's namespace.
	Fleet []machinev1.Machine
	// Settle is how long a Node of the set must have been fit for work to count as usable.
	Settle time.Duration
	// Fresh asks for the cloud's word as of now, as the last check before a disruption does.
	Fresh bool
}

// Review reads the Nodes. All else is read when it is asked for.
func (g *Gate) Review(ctx context.Context, subject Subject) (*Review, error) {
	var list corev1.NodeList
	if err := g.options.Cached.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing Nodes: %w", err)
	}
	r := &Review{
		Gate: g, set: subject.Set, fleet: subject.Fleet, settle: subject.Settle,
		nodes: make(map[string]*corev1.Node, len(list.Items)), opened: map[projects.Source]openedProject{},
	}
	for i := range list.Items {
		r.nodes[list.Items[i].Name] = &list.Items[i]
	}
	if subject.Fresh {
		r.listedAfter = time.Now()
	}
	return r, nil
}

// Nodes returns every Node by name. They are shared: never change one.
func (r *Review) Nodes() map[string]*corev1.Node { return r.nodes }

// NodeOf returns the Machine's Node, or nil.
func (r *Review) NodeOf(machine *machinev1.Machine) *corev1.Node {
	if machine.Status.NodeRef == nil {
		return nil
	}
	return r.nodes[machine.Status.NodeRef.Name]
}

func (r *Review) projectOf(ctx context.Context, machine *machinev1.Machine) (*cloud.Project, error) {
	source, err := projects.SourceOf(machine)
	if err != nil {
		return nil, err
	}
	known, ok := r.opened[source]
	if !ok {
		known.project, known.err = r.options.Projects.For(ctx, source)
		r.opened[source] = known
	}
	return known.project, known.err
}

// Request asks whether a Machine may go.
type Request struct {
	Target *machinev1.Machine
	// Server is the target's, or nil if it has none.
	Server *cloud.Server
	// Successor is the usable Machine that takes over, if there is one yet.
	Successor *machinev1.Machine
	// Rehearsal asks whether a successor is worth making. Other successors then count as disruptions.
	Rehearsal bool
	// Budget is how many of the set's Machines may be unusable or disrupted at once, the target included.
	Budget int
	// InPlace asks to take the Machine down for a while. Flavor is set if its server comes back with another.
	InPlace bool
	Flavor  string
}

type check func(context.Context, Request) []*Blocker

// Blockers yields all that stands against the request, the cheapest checks first.
func (r *Review) Blockers(ctx context.Context, request Request) iter.Seq[*Blocker] {
	checks := []check{
		r.setBudget, r.clusterBudget, r.upgrade, r.template, r.Busy, r.hooks, r.floatingIPs, r.pools, r.pods,
	}
	if request.InPlace {
		checks = r.inPlaceChecks(request)
	}
	return func(yield func(*Blocker) bool) {
		for _, check := range checks {
			for _, blocker := range check(ctx, request) {
				if blocker != nil && !yield(blocker) {
					return
				}
			}
		}
	}
}

// Blocker returns the first of Blockers, or nil if the Machine may go.
func (r *Review) Blocker(ctx context.Context, request Request) *Blocker {
	return First(r.Blockers(ctx, request))
}

// First returns the first of the blockers, or nil.
func First(blockers iter.Seq[*Blocker]) *Blocker {
	for blocker := range blockers {
		return blocker
	}
	return nil
}
