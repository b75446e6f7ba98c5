package actuator

import (
	"context"
	"time"

	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// inheritAttempt opens an attempt for a Machine that another provider may have been creating a server
// for: a Lease cannot recall a request that is already on its way.
func (s *scope) inheritAttempt(ctx context.Context) error {
	if conditions.Get(s.machine, machines.ServerCreated) != nil || machines.Provisioned(s.machine) {
		return nil
	}
	s.markAsOurs()
	if s.providerStatus.Attempt == nil {
		s.providerStatus.Attempt = &providerspec.Attempt{StartedAt: *s.now(), Inherited: true}
	}
	return s.save(ctx)
}

// settledAt is the end of an attempt's settle window.
func (a *Actuator) settledAt(attempt *providerspec.Attempt) time.Time {
	return attempt.StartedAt.Add(a.options.SettleWindow)
}

// attemptLeft is what remains of the open attempt's settle window.
func (s *scope) attemptLeft() time.Duration {
	return s.settledAt(s.providerStatus.Attempt).Sub(s.options.Clock.Now())
}

// lookUpAttempt looks for the server of an open attempt. It closes the attempt if two lists that began
// after the settle window lack one. While the attempt stays open without a server, it returns an error.
func (s *scope) lookUpAttempt(ctx context.Context) (*lookup, error) {
	// Any list since the last lookup will do until the window ends, so that waiting Machines share lists.
	left, moment := s.attemptLeft(), s.state.lastLookup
	s.state.lastLookup = time.Now()
	secondLook := s.secondLookDue()
	if left <= 0 || moment.IsZero() {
		moment = s.state.lastLookup
	}
	found, err := s.lookUp(ctx, moment)
	if err != nil || found.server != nil {
		return found, err
	}
	if err := s.prover.Prove(ctx, s.machine, found.Entry, found.servers); err != nil {
		return nil, err
	}
	if left > 0 {
		return nil, s.outcomeUnknown(nil)
	}
	if !secondLook {
		return nil, s.outcomeUnknown(nil).After(s.noteMissing())
	}
	s.closeAttempt()
	s.providerStatus.LapsedAttempts++
	return found, s.save(ctx)
}

func (s *scope) closeAttempt() {
	s.providerStatus.Attempt, s.state.missedAt = nil, time.Time{}
	s.options.Placement.Release(s.machine.UID)
}

// outcomeUnknown is the error while an attempt is open. The cause is nil if it is no longer known.
func (s *scope) outcomeUnknown(cause error) *fault.Error {
	what := "a create was started and its result is unknown"
	if cause != nil {
		what = "the result of the create is unknown (" + cause.Error() + ")"
	} else if s.providerStatus.Attempt.Inherited {
		what = "another provider may have started a create for this Machine"
	}
	left := s.attemptLeft()
	unknown := fault.New(fault.CreateUnknown,
		"%s. To rule out a second server, the provider looks for the first until %s",
		what, s.settledAt(s.providerStatus.Attempt).UTC().Format(time.RFC3339))
	unknown.Repeated = cause == nil
	return unknown.After(max(min(left, s.durations.Poll(s.options.SettleWindow-left)), time.Millisecond))
}
