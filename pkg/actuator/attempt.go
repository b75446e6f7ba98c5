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
func (p *pass) inheritAttempt(ctx context.Context) error {
	if conditions.Get(p.machine, machines.ServerCreated) != nil || machines.Provisioned(p.machine) {
		return nil
	}
	p.markAsOurs()
	if p.status.Attempt == nil {
		p.status.Attempt = &providerspec.Attempt{StartedAt: *p.now(), Inherited: true}
	}
	return p.save(ctx)
}

// attemptLeft is what remains of the open attempt's settle window.
func (p *pass) attemptLeft() time.Duration {
	return p.options.SettleWindow - p.options.Clock.Since(p.status.Attempt.StartedAt.Time)
}

// lookForAttempt looks for the server of an open attempt. It closes the attempt if a list that began
// after the settle window lacks one. While the attempt stays open without a server, it returns an error.
func (p *pass) lookForAttempt(ctx context.Context) (*claim, error) {
	// Any list since the last look will do until the window ends, so that waiting Machines share lists.
	left, moment := p.attemptLeft(), p.memory.lastLook
	p.memory.lastLook = time.Now()
	if left <= 0 || moment.IsZero() {
		moment = p.memory.lastLook
	}
	found, err := p.look(ctx, moment)
	if err != nil || found.server != nil {
		return found, err
	}
	if err := p.prover.Prove(ctx, p.machine, found.Entry, found.servers); err != nil {
		return nil, err
	}
	if left > 0 {
		return nil, p.outcomeUnknown(nil)
	}
	p.closeAttempt()
	p.status.LapsedAttempts++
	return found, p.save(ctx)
}

func (p *pass) closeAttempt() {
	p.status.Attempt = nil
	p.options.Placement.Release(p.machine.UID)
}

// outcomeUnknown is the error while an attempt is open. The cause is nil if it is no longer known.
func (p *pass) outcomeUnknown(cause error) error {
	what := "a create was started and its result is unknown"
	if cause != nil {
		what = "the result of the create is unknown (" + cause.Error() + ")"
	} else if p.status.Attempt.Inherited {
		what = "another provider may have started a create for this Machine"
	}
	left := p.attemptLeft()
	unknown := fault.New(fault.CreateUnknown, "%s. To rule out a second server, the provider looks for the first until %s",
		what, p.status.Attempt.StartedAt.Add(p.options.SettleWindow).UTC().Format(time.RFC3339))
	unknown.Repeated = cause == nil
	return unknown.After(max(min(left, p.pollPause(p.options.SettleWindow-left)), time.Millisecond))
}

// restorePlaces counts the attempts from before a restart towards their groups, once.
func (a *Actuator) restorePlaces(ctx context.Context) error {
	a.restoring.Lock()
	defer a.restoring.Unlock()
	if a.restored {
		return nil
	}
	fleet, err := machines.List(ctx, a.options.Client, "")
	for i := range fleet {
		if attempt := machines.Status(&fleet[i]).Attempt; attempt != nil && attempt.Group != "" {
			a.options.Placement.Hold(fleet[i].UID, attempt.Group)
		}
	}
	a.restored = err == nil
	return err
}
