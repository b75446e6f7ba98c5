package pools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// scope is one reconcile of one Machine.
type scope struct {
	*Controller
	machine  *machinev1.Machine
	identity machines.Identity
	began    time.Time
	// frozen is the error of the freeze, while it holds.
	frozen  error
	leaving bool
	// wanted are the members that the Machine should have. Unless sound, an edit broke the spec and nothing changes.
	wanted []providerspec.LoadBalancerPool
	sound  bool
	// record is what the annotation should hold. saveRecord stores it.
	record machines.PoolRecord

	entry  projects.Entry
	server *cloud.Server
	// mayJoin is set while the Node is Ready and the Machine is here to stay.
	mayJoin bool
	// confirmed is set once the API server has confirmed that the Machine is not control plane.
	confirmed bool
	// disabled is a member of ours that a person has disabled.
	disabled *cloud.Member
}

func (c *Controller) newScope(ctx context.Context, machine *machinev1.Machine) *scope {
	p := &scope{
		Controller: c, machine: machine, identity: machines.IdentityOf(machine), began: time.Now(), sound: true,
		frozen: c.options.Switches.Frozen(ctx), leaving: machines.LeavesPools(machine), record: recordOf(machine),
	}
	if !p.leaving {
		p.wanted, p.sound = machines.WantedPools(machine)
	}
	return p
}

func (p *scope) retryInputs() retryInputs {
	inputs := retryInputs{
		uid: p.machine.UID, deleting: machines.Deleting(p.machine), leaving: p.leaving, frozen: p.frozen != nil,
		abrupt: leavesAbruptly(p.machine),
	}
	if value := p.machine.Spec.ProviderSpec.Value; value != nil {
		inputs.spec = string(value.Raw)
	}
	return inputs
}

func (p *scope) run(ctx context.Context) error {
	result := p.converge(ctx)
	switch {
	case fault.Is(result, fault.DryRun):
		return fault.Of(result).After(dryRunPause)
	case fault.Is(result, fault.Conflict, fault.ControlPlane), ctx.Err() != nil:
		return result
	case fault.Is(result, fault.Waiting):
		// A wait is timed by the record, so it must not begin without it.
		return cmp.Or(p.saveRecord(ctx), result)
	default:
		return cmp.Or(result, p.saveRecord(ctx))
	}
}

func (p *scope) converge(ctx context.Context) error {
	if sign, err := p.options.Guard.Sign(ctx, p.machine, nil); sign != "" || err != nil {
		return controlPlaneError(sign, err)
	}
	if err := p.readNode(ctx); err != nil {
		return err
	}
	var failure error
	if !p.sound {
		failure = fault.New(fault.InvalidSpec, "%s. The Machine's pool members are left as they are", machines.Spec(p.machine).Errors)
	}
	pools := machines.PossiblePools(p.machine)
	if len(pools) == 0 || !p.mayJoin && !involved(p.machine) {
		return failure
	}
	var err error
	p.entry, err = p.options.Projects.ForMachine(ctx, p.machine)
	if err != nil {
		return err
	}
	return cmp.Or(failure, p.convergePools(ctx, pools))
}

// convergePools joins first and leaves then. One pool that fails does not keep the Machine out of the others.
func (p *scope) convergePools(ctx context.Context, pools []string) error {
	var failure error
	var views []*poolView
	for _, pool := range slices.DeleteFunc(slices.Clone(pools), p.dropped) {
		view, err := p.readPool(ctx, pool, false)
		if err == nil {
			err = p.stay(ctx, view)
			views = append(views, view)
			p.note(view)
		}
		if fault.Is(err, fault.Conflict, fault.ControlPlane) {
			return err
		}
		failure = cmp.Or(failure, err)
	}
	joined := p.hasEveryMember(views)
	for _, pool := range slices.DeleteFunc(pools, func(pool string) bool { return !p.dropped(pool) }) {
		view, err := p.readPool(ctx, pool, joined)
		if failure = cmp.Or(failure, err); err != nil {
			continue
		}
		if view.dropped = joined; joined {
			view.surplus = slices.Clone(view.ours)
		}
		views = append(views, view)
		p.note(view)
	}
	if !p.sound {
		return failure
	}
	return cmp.Or(failure, p.leave(ctx, views))
}

func (p *scope) wantedIn(pool string) []providerspec.LoadBalancerPool {
	return slices.DeleteFunc(slices.Clone(p.wanted), func(entry providerspec.LoadBalancerPool) bool {
		return entry.UUID != pool
	})
}

func (p *scope) dropped(pool string) bool { return p.sound && len(p.wantedIn(pool)) == 0 }

func (p *scope) stay(ctx context.Context, view *poolView) error {
	switch {
	case view.missing:
		return missingPool(view.uuid, p.entry.Source)
	case p.sound && p.mayJoin:
		return p.join(ctx, view, p.wantedIn(view.uuid))
	default:
		return nil
	}
}

func (p *scope) hasEveryMember(views []*poolView) bool {
	lacking := slices.Clone(p.wanted)
	for _, view := range views {
		for _, member := range view.ours {
			lacking = slices.DeleteFunc(lacking, func(entry providerspec.LoadBalancerPool) bool {
				return entry == entryOf(member)
			})
		}
	}
	return len(lacking) == 0
}

func (p *scope) readNode(ctx context.Context) (err error) {
	// A hook cannot be added to a Machine that is being deleted.
	if !p.leaving && !machines.Deleting(p.machine) {
		p.mayJoin, err = p.nodeReady(ctx, p.machine)
	}
	return err
}

func (p *scope) nodeReady(ctx context.Context, machine *machinev1.Machine) (bool, error) {
	if machine.Status.NodeRef == nil {
		return false, nil
	}
	var node corev1.Node
	err := p.options.Client.Get(ctx, client.ObjectKey{Name: machine.Status.NodeRef.Name}, &node)
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the Node of Machine %s: %w", machine.Name, err)
	}
	return machines.NodeReady(&node), nil
}

// readPool reads afresh for a Machine that leaves the pool, as what it misses then is leaked.
func (p *scope) readPool(ctx context.Context, pool string, leaving bool) (*poolView, error) {
	var moment time.Time
	if leaving {
		moment = p.began
	}
	view, err := p.read(ctx, p.entry.Project, p.machine, pool, moment)
	if err != nil || !view.missing {
		return view, err
	}
	// Through a token of another project every pool looks deleted.
	servers, err := p.entry.Project.Servers.Current(ctx)
	if err == nil && servers.Get(p.identity.Bound()) == nil {
		err = p.prover.Prove(ctx, p.machine, p.entry, servers)
	}
	return view, err
}

func missingPool(pool string, source projects.Source) error {
	return fault.New(fault.LoadBalancer, "loadBalancerPools: the project of the token in %s has no pool %s. Give the UUID of a pool, not of its load balancer", source, pool)
}

// mayWrite stands before every change in the cloud.
func (p *scope) mayWrite(ctx context.Context) error {
	if p.frozen != nil {
		return p.frozen
	}
	return p.confirm(ctx)
}

func (p *scope) confirm(ctx context.Context) error {
	if p.confirmed {
		return nil
	}
	err := controlPlaneError(p.options.Guard.Confirm(ctx, p.began, p.machine, p.server))
	p.confirmed = err == nil
	return err
}

func controlPlaneError(sign string, err error) error {
	if sign != "" {
		return fault.New(fault.ControlPlane, "the provider does not change the pools of the control plane, and this Machine is part of it: %s", sign)
	}
	return err
}
