package actuator

import (
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// deletion is the work of Delete.
type deletion struct{ *scope }

func (s deletion) run(ctx context.Context) error {
	if s.providerStatus.Timeline.Released != nil {
		return nil
	}
	if err := s.refuseControlPlane(ctx, nil); err != nil {
		return err
	}
	// Without this condition no provider has looked at the Machine, so none has created anything for it.
	if conditions.Get(s.machine, machinev1.InstanceExistsCondition) != nil {
		if err := s.inheritAttempt(ctx); err != nil {
			return err
		}
	}
	if s.neverHadServer() {
		s.stamp(&s.providerStatus.Timeline.Released)
		return nil
	}
	entry, err := s.options.Projects.ForMachine(ctx, s.machine)
	if err != nil {
		return err
	}
	if err := s.awaitRemoval(ctx, entry.Project); err != nil {
		return withSource(entry.Source, err)
	}
	return s.withBackoff(entry.Project, func() error { return s.removeServers(ctx) })
}

// neverHadServer lets a Machine go without the cloud, as after a first install with a bad token.
func (s deletion) neverHadServer() bool {
	return !machines.Provisioned(s.machine) && s.providerStatus.InstanceID == "" && s.providerStatus.Attempt == nil &&
		s.providerStatus.LapsedAttempts == 0 && !machines.FailedWithServer(s.machine)
}

func (s deletion) removeServers(ctx context.Context) error {
	// Only a list that begins after the settle window can close an attempt.
	settled := s.providerStatus.Attempt != nil && s.attemptLeft() <= 0
	secondLook := s.secondLookDue()
	found, err := s.lookUpBeforeDelete(ctx)
	if err != nil {
		return err
	}
	if err := s.checkBeforeDelete(ctx, found, secondLook); err != nil {
		return err
	}
	for _, step := range s.options.BeforeDelete {
		if err := step(ctx, s.machine, found.Project, found.server); err != nil {
			return withSource(found.Source, err)
		}
	}
	if len(found.owned()) > 0 {
		if err := s.sendDeletes(ctx, found); err != nil {
			return withSource(found.Source, err)
		}
		if err := s.confirmRemoval(ctx, found); err != nil {
			return withSource(found.Source, err)
		}
	}
	if s.providerStatus.Attempt != nil && !settled {
		return s.outcomeUnknown(nil)
	}
	// No attempt can open on a deleting Machine, so the proof holds for any later version of it.
	return s.retryOnConflict(ctx, func() error { return s.recordGone(ctx) })
}

// checkBeforeDelete returns nil if the servers may be deleted, or their absence believed.
func (s deletion) checkBeforeDelete(ctx context.Context, found *lookup, secondLook bool) error {
	for _, server := range found.owned() {
		if err := s.refuseControlPlane(ctx, server); err != nil {
			return err
		}
	}
	if found.server == nil {
		return s.proveGone(ctx, found, secondLook)
	}
	return s.record(ctx, found, false)
}

// lookUpBeforeDelete always reads afresh: a drain can take hours, and tags can change meanwhile.
func (s deletion) lookUpBeforeDelete(ctx context.Context) (found *lookup, err error) {
	if s.providerStatus.Attempt != nil && s.identity().Bound() == "" {
		s.state.lastLookup = time.Time{}
		return s.lookUpAttempt(ctx)
	}
	found, err = s.lookUp(ctx, time.Now())
	if err == nil && found.server == nil {
		err = s.lookUpByUUID(ctx, found)
	}
	return found, s.preferControlPlane(ctx, err)
}

// proveGone stands between a server that is not seen and the removal of its Machine's finalizer.
func (s deletion) proveGone(ctx context.Context, found *lookup, secondLook bool) error {
	if err := s.prover.Prove(ctx, s.machine, found.Entry, found.servers); err != nil {
		return err
	}
	// A server whose DELETE this process saw accepted is expected to go. Nor is a failed Machine's loss news.
	switch {
	case s.identity().Bound() == "", !s.state.deleteSentAt.IsZero():
		return nil
	case !secondLook && !s.lossOnRecord():
		return s.awaitSecondLook()
	case s.providerStatus.Timeline.DeleteRequested != nil:
		return nil
	}
	return s.options.Switches.BreakerOpen(ctx, s.machine.Namespace)
}

func (s deletion) lossOnRecord() bool {
	running := conditions.Get(s.machine, machines.ServerRunning)
	return running != nil && running.Reason == fault.ServerMissing.Reason() && !machines.FailedWithServer(s.machine)
}

func (s deletion) sendDeletes(ctx context.Context, found *lookup) error {
	if err := s.options.Switches.Frozen(ctx); err != nil {
		return err
	}
	if s.providerStatus.Timeline.DeleteRequested == nil {
		s.stamp(&s.providerStatus.Timeline.DeleteRequested)
		for _, server := range found.owned() {
			s.queueEvent(events.Normal("Deleting", "Deleting server %s (%s) with addresses %s",
				server.Name, server.UUID, ipList(server)))
		}
		if err := s.save(ctx); err != nil {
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
	s.state.deleteSentAt = s.options.Clock.Now()
	return nil
}

// confirmRemoval returns nil once the API answers 404 for each server.
func (s deletion) confirmRemoval(ctx context.Context, found *lookup) error {
	for _, sent := range found.owned() {
		if server, err := found.Project.GetServer(ctx, sent.UUID); err != nil {
			return err
		} else if server != nil {
			s.state.lingering, s.state.lastLookup = sent.UUID, time.Now()
			return s.stillRemoving()
		}
	}
	return nil
}

// awaitRemoval returns an error while a server lingers after its DELETE, going by the lists that all
// Machines share. After a whole retry interval it returns nil, so that the DELETE is sent again.
func (s deletion) awaitRemoval(ctx context.Context, project *cloud.Project) error {
	if s.state.lingering != "" && s.options.Clock.Since(s.state.deleteSentAt) <= s.durations.RepeatDelete {
		servers, err := project.Servers.Since(ctx, s.state.lastLookup)
		if err != nil {
			return err
		}
		s.state.lastLookup = time.Now()
		if servers.Get(s.state.lingering) != nil {
			return s.stillRemoving()
		}
	}
	s.state.lingering = ""
	return nil
}

func (s deletion) stillRemoving() error {
	pause := s.durations.Poll(s.options.Clock.Since(s.state.deleteSentAt))
	return fault.New(fault.Waiting, "the cloud is still removing server %s", s.state.lingering).After(pause)
}

// recordGone stores the proof on which Exists lets upstream remove the finalizer.
func (s deletion) recordGone(ctx context.Context) error {
	deleted := s.providerStatus.Timeline.DeleteRequested != nil && s.providerStatus.Timeline.Released == nil
	s.closeAttempt()
	s.machine.Status.Addresses = nil
	s.stamp(&s.providerStatus.Timeline.Released)
	s.markReconciled()
	if deleted {
		s.queueEvent(events.Normal("ServerDeleted", "The cloud has removed server %s", s.identity().Bound()))
	}
	if err := s.save(ctx); err != nil {
		return err
	}
	if deleted {
		s.options.Observer.ServerDeleted(s.machine)
	}
	return nil
}
