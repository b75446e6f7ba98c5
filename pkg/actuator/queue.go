package actuator

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/pacing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// takeTurn returns nil once the Machine may send its create into the groups, and queues it until then.
func (s creation) takeTurn(groups []string) error {
	err := s.pacer.Admit(pacing.Request{
		Machine: s.state.key, Created: s.machine.CreationTimestamp.Time, Groups: groups,
		Lapsed: s.providerStatus.LapsedAttempts > 0,
	})
	if quiet := s.durations.QueuedQuietly - s.age(); err != nil && quiet > 0 {
		return fault.Of(err).After(quiet)
	}
	return err
}

// queuesQuietly spares a short wait its write. Nor must the queue hide a fault that the Machine is about to retry.
func (s *scope) queuesQuietly() bool {
	blocked := machines.Blocked(s.machine)
	return s.age() < s.durations.QueuedQuietly || blocked != nil && !blocked.Class.Routine()
}

// updateQueue ends each call: a Machine holds a slot, a turn or a place in a group only while it has use for it.
func (s *scope) updateQueue(result error) {
	if fault.Is(result, fault.Queued, fault.Conflict) {
		return
	}
	s.pacer.Leave(s.state.key)
	if s.providerStatus.Attempt == nil {
		s.pacer.Release(s.state.key)
		s.options.Placement.Release(s.machine.UID)
	}
}

// groupsOf returns the groups that a create names: those of the spec, and that of its antiAffinityKey, if any.
func groupsOf(machine *machinev1.Machine, reserved string) []string {
	var groups []string
	for _, group := range machines.Spec(machine).Spec.ServerGroups {
		groups = append(groups, strings.ToLower(group))
	}
	if reserved != "" && !slices.Contains(groups, reserved) {
		groups = append(groups, reserved)
	}
	return groups
}

func outcomeOf(err error) pacing.Outcome {
	failure, fromCloud := errors.AsType[*cloud.Error](err)
	switch {
	case err == nil:
		return pacing.Created
	case cloud.Overloaded(err):
		return pacing.PushedBack
	case !fromCloud || cloud.HadNoEffect(err):
		return pacing.Failed
	case failure.Outcome == cloud.OutcomeTimeout, failure.Status == http.StatusGatewayTimeout:
		return pacing.TimedOut
	case failure.Status == 0, failure.Status == http.StatusBadGateway, failure.Status == http.StatusRequestTimeout:
		return pacing.Unanswered
	default:
		// The API itself has answered, so the request no longer waits there, whatever became of it.
		return pacing.Failed
	}
}

// restoreAttempts gives the attempts from before a restart their slots and their places in groups, once.
func (a *Actuator) restoreAttempts(ctx context.Context) error {
	a.restoring.Lock()
	defer a.restoring.Unlock()
	if a.restored {
		return nil
	}
	fleet, err := machines.List(ctx, a.options.Client, "")
	for i := range fleet {
		machine := &fleet[i]
		// Most inherited attempts stand for no request at all: the other provider sent one at a time.
		attempt := machines.Status(machine).Attempt
		if attempt == nil || attempt.Inherited {
			continue
		}
		if attempt.Group != "" {
			a.options.Placement.Hold(machine.UID, attempt.Group)
		}
		a.pacer.Hold(client.ObjectKeyFromObject(machine), groupsOf(machine, attempt.Group), a.settledAt(attempt))
	}
	a.restored = err == nil
	return err
}

// Pace returns the current limit on creates in flight, how many are, and how many Machines wait for their turn.
func (a *Actuator) Pace() (limit, inFlight, queued int) {
	state := a.pacer.State()
	return state.Limit, state.InFlight, state.Queued
}
