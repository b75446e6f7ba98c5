package actuator

import (
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

func (p *pass) exists(ctx context.Context) (bool, error) {
	p.memory.found = nil
	switch {
	case machines.Deleting(p.machine):
		// Upstream asks only after Delete has succeeded, which records its proof.
		return p.status.Timeline.Released == nil, nil
	case !machines.Provisioned(p.machine):
		// False is harmless here: it leads to Create, which looks for a server before it makes one.
		if machines.Phase(p.machine) == "" {
			p.markAsOurs()
			p.reviewSpec()
			p.announce(ctx)
		}
		return false, nil
	}

	p.upstreamSavesConditions = true
	found, err := p.findBound(ctx)
	if err == nil && found.server != nil {
		p.memory.found = found
		return true, nil
	}
	if err == nil {
		if err = p.permitFailing(ctx, found); err == nil {
			return false, p.recordLoss(ctx)
		}
	}
	err = p.conclude(ctx, p.preferControlPlane(ctx, err))
	if blocked := machines.Blocked(p.machine); blocked != nil && blocked.Class == fault.ClassOf(err) {
		// Upstream copies the text into a condition of its own, so it has to be as steady as ours.
		steady := fault.Of(err)
		steady.Message = blocked.Message
		return false, steady
	}
	return false, err
}

// markAsOurs notes that every create for this Machine, from now on, has its attempt on record.
func (p *pass) markAsOurs() {
	if conditions.Get(p.machine, machines.ServerCreated) == nil {
		p.setCondition(conditions.FalseCondition(machines.ServerCreated, "NotYetCreated", machinev1.ConditionSeverityInfo, "The Machine has no server yet"))
	}
}

// findBound returns a claim without a server only if the server is proven absent.
func (p *pass) findBound(ctx context.Context) (*claim, error) {
	if err := p.checkProviderID(); err != nil {
		return nil, err
	}
	found, err := p.look(ctx, time.Time{})
	if err != nil || found.server != nil {
		return found, err
	}
	// These two cost no cloud call, and usually hold for a whole fleet at once.
	if err := p.prover.Prove(ctx, p.machine, found.Entry, found.servers); err != nil {
		return nil, err
	}
	if err := p.options.Switches.BreakerOpen(ctx, p.machine.Namespace); err != nil {
		return nil, err
	}
	if err := p.lookDirectly(ctx, found); err != nil || found.server != nil {
		return found, err
	}

	token := found.Project
	if found, err = p.look(ctx, time.Now()); err != nil || found.server != nil {
		return found, err
	}
	if found.Project != token {
		return nil, fault.New(fault.Conflict, "the token changed during the lookup")
	}
	if id := p.identity(); id.Named != id.Recorded && len(found.duplicates) > 0 {
		return nil, fault.New(fault.Ownership, "spec.providerID names server %s, which does not exist, but server %s is this Machine's; correct the providerID",
			id.Named, found.duplicates[0].UUID)
	}
	return found, nil
}

// permitFailing returns nil if the Machine may be failed for the loss of its server.
func (p *pass) permitFailing(ctx context.Context, found *claim) error {
	if sign, err := p.confirmControlPlane(ctx, nil); err != nil {
		return err
	} else if sign != "" {
		return fault.New(fault.ServerMissing, "server %s no longer exists. A control-plane Machine is never failed or replaced", p.identity().Bound())
	}
	fleet, err := machines.List(ctx, p.options.Client, p.machine.Namespace)
	if err != nil {
		return err
	}
	// Read after the Machines, so that no server of theirs is too new to be in it.
	servers, _, _ := found.Project.Servers.Cached()
	loss := safety.Loss{Namespace: p.machine.Namespace, Machine: p.machine.UID}
	for i := range fleet {
		other := &fleet[i]
		uuid := machines.ServerUUID(other)
		if uuid == "" || machines.Deleting(other) || machines.Phase(other) == machinev1.PhaseFailed {
			continue
		}
		loss.Fleet++
		if source, err := projects.SourceOf(other); err == nil && source == found.Source && servers.Get(uuid) == nil {
			loss.Missing = append(loss.Missing, other.UID)
		}
	}
	return p.options.Switches.PermitFailing(ctx, loss)
}

func (p *pass) recordLoss(ctx context.Context) error {
	loss := fault.New(fault.ServerMissing, "server %s no longer exists, and this provider did not delete it. Delete the Machine to have it replaced", p.identity().Bound())
	p.block(loss)
	p.setCondition(conditions.FalseCondition(machines.ServerRunning, loss.Class.Reason(), machinev1.ConditionSeverityError, "The server no longer exists"))
	// Upstream fails the Machine without asking whether it has changed meanwhile, so this write asks.
	return p.store(ctx)
}
