package actuator

import (
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

func (p *pass) delete(ctx context.Context) error {
	if p.status.Timeline.Released != nil {
		return nil
	}
	if err := p.refuseControlPlane(ctx, nil); err != nil {
		return err
	}
	// Without this condition no provider has looked at the Machine, so none has created anything for it.
	if conditions.Get(p.machine, machinev1.InstanceExistsCondition) != nil {
		if err := p.inheritAttempt(ctx); err != nil {
			return err
		}
	}
	if p.neverHadServer() {
		p.stamp(&p.status.Timeline.Released)
		return nil
	}
	entry, err := p.options.Projects.ForMachine(ctx, p.machine)
	if err != nil {
		return err
	}
	if err := p.awaitRemoval(ctx, entry.Project); err != nil {
		return withSource(entry.Source, err)
	}
	return p.paced(entry.Project, func() error { return p.removeServers(ctx) })
}

// neverHadServer lets a Machine go without the cloud, as after a first install with a bad token.
func (p *pass) neverHadServer() bool {
	return !machines.Provisioned(p.machine) && p.status.InstanceID == "" && p.status.Attempt == nil && p.status.LapsedAttempts == 0
}

func (p *pass) removeServers(ctx context.Context) error {
	// Only a list that begins after the settle window can close an attempt.
	settled := p.status.Attempt != nil && p.attemptLeft() <= 0
	found, err := p.lookBeforeDelete(ctx)
	if err != nil {
		return err
	}
	for _, server := range found.owned() {
		if err := p.refuseControlPlane(ctx, server); err != nil {
			return err
		}
	}
	if found.server == nil {
		if err := p.proveGone(ctx, found); err != nil {
			return err
		}
	} else if err := p.record(ctx, found, false); err != nil {
		return err
	}
	for _, step := range p.options.BeforeDelete {
		if err := step(ctx, p.machine, found.Project, found.server); err != nil {
			return withSource(found.Source, err)
		}
	}
	if len(found.owned()) > 0 {
		if err := p.sendDeletes(ctx, found); err != nil {
			return withSource(found.Source, err)
		}
		if err := p.confirmRemoval(ctx, found); err != nil {
			return withSource(found.Source, err)
		}
	}
	if p.status.Attempt != nil && !settled {
		return p.outcomeUnknown(nil)
	}
	// No attempt can open on a deleting Machine, so the proof holds for any later version of it.
	return p.insist(ctx, func() error { return p.release(ctx) })
}

// lookBeforeDelete always reads afresh: a drain can take hours, and tags can change meanwhile.
func (p *pass) lookBeforeDelete(ctx context.Context) (found *claim, err error) {
	if p.status.Attempt != nil && p.identity().Bound() == "" {
		p.memory.lastLook = time.Time{}
		return p.lookForAttempt(ctx)
	}
	if found, err = p.look(ctx, time.Now()); err == nil && found.server == nil {
		err = p.lookDirectly(ctx, found)
	}
	return found, p.preferControlPlane(ctx, err)
}

// proveGone stands between a server that is not seen and the removal of its Machine's finalizer.
func (p *pass) proveGone(ctx context.Context, found *claim) error {
	if err := p.prover.Prove(ctx, p.machine, found.Entry, found.servers); err != nil {
		return err
	}
	if p.status.Timeline.DeleteRequested != nil || p.identity().Bound() == "" {
		return nil
	}
	return p.options.Switches.BreakerOpen(ctx, p.machine.Namespace)
}

func (p *pass) sendDeletes(ctx context.Context, found *claim) error {
	if err := p.options.Switches.Frozen(ctx); err != nil {
		return err
	}
	if p.status.Timeline.DeleteRequested == nil {
		p.stamp(&p.status.Timeline.DeleteRequested)
		for _, server := range found.owned() {
			p.event(corev1.EventTypeNormal, "Deleting", "Deleting server %s (%s) with addresses %s", server.Name, server.UUID, ipList(server))
		}
		if err := p.save(ctx); err != nil {
			return err
		}
	}
	for _, server := range found.owned() {
		err := found.Project.DeleteServer(ctx, server)
		if fault.Is(err, fault.Refused) && server.Status == cloud.StatusChanging {
			return fault.New(fault.Waiting, "server %s cannot be deleted while it is changing: %v", server.UUID, err)
		} else if err != nil {
			return err
		}
	}
	p.memory.deleteSentAt = p.options.Clock.Now()
	return nil
}

// confirmRemoval returns nil once the API answers 404 for each server.
func (p *pass) confirmRemoval(ctx context.Context, found *claim) error {
	for _, sent := range found.owned() {
		if server, err := found.Project.GetServer(ctx, sent.UUID); err != nil {
			return err
		} else if server != nil {
			p.memory.lingering, p.memory.lastLook = sent.UUID, time.Now()
			return p.stillRemoving()
		}
	}
	return nil
}

// awaitRemoval returns an error while a server lingers after its DELETE, going by the lists that all
// Machines share. After a whole retry interval it returns nil, so that the DELETE is sent again.
func (p *pass) awaitRemoval(ctx context.Context, project *cloud.Project) error {
	if p.memory.lingering != "" && p.options.Clock.Since(p.memory.deleteSentAt) <= p.options.RetryInterval {
		servers, err := project.Servers.Since(ctx, p.memory.lastLook)
		if err != nil {
			return err
		}
		if p.memory.lastLook = time.Now(); servers.Get(p.memory.lingering) != nil {
			return p.stillRemoving()
		}
	}
	p.memory.lingering = ""
	return nil
}

func (p *pass) stillRemoving() error {
	pause := p.pollPause(p.options.Clock.Since(p.memory.deleteSentAt))
	return fault.New(fault.Waiting, "the cloud is still removing server %s", p.memory.lingering).After(pause)
}

func (p *pass) release(ctx context.Context) error {
	deleted := p.status.Timeline.DeleteRequested != nil && p.status.Timeline.Released == nil
	p.closeAttempt()
	p.stamp(&p.status.Timeline.Released)
	p.setCondition(conditions.TrueCondition(machines.CloudReconciled))
	if deleted {
		p.event(corev1.EventTypeNormal, "ServerDeleted", "The cloud has removed server %s", p.identity().Bound())
	}
	if err := p.save(ctx); err != nil {
		return err
	}
	if deleted {
		p.options.Observer.ServerDeleted(p.machine)
	}
	return nil
}
