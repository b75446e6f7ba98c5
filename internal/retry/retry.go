// Package retry decides when failed work is tried again, by the class of its error.
package retry

import (
	"cmp"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// After returns the longest useful pause after an error. Its fix usually starts a reconcile sooner.
func After(err error, durations timing.Durations) time.Duration {
	failure := fault.Of(err)
	if when := failure.Class.Retry(); when == fault.RetrySoon || when == fault.RetryOnFreshRead {
		return cmp.Or(failure.RetryAfter, durations.QuickRetry)
	}
	return cmp.Or(failure.RetryAfter, durations.LongestRetry)
}

// Backoff spaces out the tries on each object. The work queue's own cannot: any event on the object
// skips it, and recording the failure is such an event.
//
// Inputs hold what may fix a failure by changing. A change ends the object's backoff at once.
type Backoff[Inputs comparable] struct {
	clock     clock.PassiveClock
	durations timing.Durations

	mu       sync.Mutex
	byObject map[types.NamespacedName]*failing[Inputs]
}

type failing[Inputs comparable] struct {
	inputs  Inputs
	failure fault.Error
	until   time.Time
	pauses  *backoff.ExponentialBackOff
}

// NewBackoff returns a backoff under which no object waits.
func NewBackoff[Inputs comparable](clock clock.PassiveClock, durations timing.Durations) *Backoff[Inputs] {
	return &Backoff[Inputs]{clock: clock, durations: durations, byObject: map[types.NamespacedName]*failing[Inputs]{}}
}

// Do runs try, unless the object is backing off: then it returns the earlier failure, marked as repeated.
// An error that starts a backoff carries its pause. Calls for one object must not overlap.
func (b *Backoff[Inputs]) Do(object types.NamespacedName, inputs Inputs, try func() error) error {
	state, now := b.stateOf(object, inputs), b.clock.Now()
	if now.Before(state.until) {
		repeated := state.failure
		repeated.Repeated = true
		return repeated.After(state.until.Sub(now))
	}
	err := try()
	if err == nil {
		b.Forget(object)
		return nil
	}
	failure := fault.Of(err)
	if when := failure.Class.Retry(); when == fault.RetryOnChange || when == fault.RetryOnFreshRead {
		return err
	}
	failure.RetryAfter = b.pause(failure, state.pauses.NextBackOff())
	state.failure, state.until = *failure, b.clock.Now().Add(failure.RetryAfter)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.byObject[object] = state
	return failure
}

func (b *Backoff[Inputs]) pause(failure *fault.Error, doubled time.Duration) time.Duration {
	switch {
	case failure.Class.Routine() && failure.RetryAfter > 0:
		return failure.RetryAfter
	case failure.Class.Retry() == fault.RetrySlowly:
		return max(doubled, failure.RetryAfter, b.durations.SlowRetry)
	default:
		return max(doubled, failure.RetryAfter)
	}
}

func (b *Backoff[Inputs]) stateOf(object types.NamespacedName, inputs Inputs) *failing[Inputs] {
	b.mu.Lock()
	defer b.mu.Unlock()
	if state := b.byObject[object]; state != nil && state.inputs == inputs {
		return state
	}
	delete(b.byObject, object)
	return &failing[Inputs]{inputs: inputs, pauses: cloud.NewBackoff(b.durations.LongestRetry)}
}

// Forget ends the object's backoff.
func (b *Backoff[Inputs]) Forget(object types.NamespacedName) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.byObject, object)
}
