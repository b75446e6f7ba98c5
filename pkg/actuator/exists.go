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

func (s *scope) exists(ctx context.Context) (bool, error) {
	switch {
	case machines.Deleting(s.machine):
		// Upstream asks only after Delete has succeeded, which records its proof.
		return s.providerStatus.Timeline.Released == nil, nil
	case !machines.Provisioned(s.machine):
		// False is harmless here: it leads to Create, which looks for a server before it creates one.
		if machines.Phase(s.machine) == "" {
			s.markAsOurs()
			s.reviewSpec()
		}
		return false, s.save(ctx)
	}

	found, err := s.findBound(ctx)
	if err == nil && found.server != nil {
		return true, nil
	}
	if err == nil {
		err = s.permitFailing(ctx, found)
	}
	if err == nil {
		return false, s.recordLoss(ctx)
	}
	err = s.finish(ctx, s.preferControlPlane(ctx, err))
	if blocked := machines.Blocked(s.machine); blocked != nil && blocked.Class == fault.ClassOf(err) {
		// Upstream copies the text into a condition of its own, so it has to be as steady as ours.
		steady := fault.Of(err)
		steady.Message = blocked.Message
		return false, steady
	}
	return false, err
}

// markAsOurs notes that every create for this Machine, from now on, has its attempt on record.
func (s *scope) markAsOurs() {
	if conditions.Get(s.machine, machines.ServerCreated) == nil {
		s.setCondition(conditions.FalseCondition(machines.ServerCreated,
			"NotYetCreated", machinev1.ConditionSeverityInfo, "The Machine has no server yet"))
	}
}

// findBound returns a lookup without a server only if the server is proven absent.
func (s *scope) findBound(ctx context.Context) (*lookup, error) {
	if err := s.checkProviderID(); err != nil {
		return nil, err
	}
	found, err := s.lookUp(ctx, time.Time{})
	if err != nil || found.server != nil {
		return found, err
	}
	// These two cost no cloud call, and usually hold for a whole fleet at once.
	if err := s.prover.Prove(ctx, s.machine, found.Entry, found.servers); err != nil {
		return nil, err
	}
	if err := s.options.Switches.BreakerOpen(ctx, s.machine.Namespace); err != nil {
		return nil, err
	}
	if err := s.lookUpByUUID(ctx, found); err != nil || found.server != nil {
		return found, err
	}

	token := found.Project
	found, err = s.lookUp(ctx, time.Now())
	if err != nil || found.server != nil {
		return found, err
	}
	if found.Project != token {
		return nil, fault.New(fault.Conflict, "the token changed during the lookup")
	}
	if id := s.identity(); id.Named != id.Recorded && len(found.duplicates) > 0 {
		return nil, fault.New(fault.Ownership, "spec.providerID names server %s, which does not exist, but server %s "+
			"is this Machine's; correct the providerID",
			id.Named, found.duplicates[0].UUID)
	}
	return found, nil
}

// permitFailing returns nil if the Machine may be failed for the loss of its server.
func (s *scope) permitFailing(ctx context.Context, found *lookup) error {
	if sign, err := s.confirmControlPlane(ctx, nil); err != nil {
		return err
	} else if sign != "" {
		return fault.New(fault.ServerMissing,
			"server %s no longer exists. A control-plane Machine is never failed or replaced", s.identity().Bound())
	}
	fleet, err := machines.List(ctx, s.options.Client, s.machine.Namespace)
	if err != nil {
		return err
	}
	// Read after the Machines, so that no server of theirs is too new to be in it.
	servers, _, _ := found.Project.Servers.Cached()
	loss := safety.Loss{Namespace: s.machine.Namespace, Machine: s.machine.UID}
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
	return s.options.Switches.PermitFailing(ctx, loss)
}

func (s *scope) recordLoss(ctx context.Context) error {
	loss := fault.New(fault.ServerMissing, "server %s no longer exists, and this provider did not delete it. Delete "+
		"the Machine to have it replaced", s.identity().Bound())
	s.showFailure(loss)
	s.setCondition(conditions.FalseCondition(machines.ServerRunning, loss.Class.Reason(),
		machinev1.ConditionSeverityError, "The server no longer exists"))
	return s.save(ctx)
}
