package actuator

import (
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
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
	if !s.state.missedAt.IsZero() {
		s.dropReusedAddresses(found.servers)
	}
	if err := s.options.Switches.BreakerOpen(ctx, s.machine.Namespace); err != nil {
		s.noteMissing()
		return nil, err
	}
	secondLook := s.secondLookDue()
	if secondLook || s.state.missedAt.IsZero() {
		if err := s.lookUpByUUID(ctx, found); err != nil || found.server != nil {
			return found, err
		}
	}
	if !secondLook {
		return nil, s.awaitSecondLook()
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
