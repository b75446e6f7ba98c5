package cloud

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"
	"k8s.io/utils/clock"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	slowestRate rate.Limit = 0.5
	// rateGrowth is regained with each success, after a refusal has halved the rate.
	rateGrowth rate.Limit = 0.25
	// longestWait keeps workers free: a call that would wait longer fails at once and is tried later.
	longestWait = 10 * time.Second
)

// rateLimit is the request allowance of one token. It slows down when the API pushes back, so that a
// backlog drains and other users of the project get their turn.
type rateLimit struct {
	clock   clock.PassiveClock
	ceiling rate.Limit
	limiter *rate.Limiter

	mu          sync.Mutex
	pauses      *backoff.ExponentialBackOff
	pausedUntil time.Time
	pausedBy    *Error
}

func newRateLimit(options Options) *rateLimit {
	b := &rateLimit{
		clock: options.Clock, ceiling: rate.Limit(options.CallsPerSecond), pauses: NewBackoff(options.RetryInterval),
	}
	b.limiter = rate.NewLimiter(b.ceiling, burstAt(b.ceiling))
	return b
}

// NewBackoff returns jittered pauses that double from a second and stay below longest.
func NewBackoff(longest time.Duration) *backoff.ExponentialBackOff {
	const jitter = 0.25
	ceiling := time.Duration(float64(longest) / (1 + jitter))
	return &backoff.ExponentialBackOff{
		InitialInterval: min(time.Second, ceiling), MaxInterval: ceiling, Multiplier: 2, RandomizationFactor: jitter,
	}
}

func burstAt(limit rate.Limit) int { return max(1, int(2*limit)) }

// paused returns the refusal that the token is still sitting out, if any.
func (b *rateLimit) paused() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	left := b.pausedUntil.Sub(b.clock.Now())
	if left <= 0 {
		return nil
	}
	refusal := fault.Of(b.pausedBy).After(left)
	refusal.Repeated = true
	return refusal
}

// spend takes one call from the allowance and returns how long that took.
func (b *rateLimit) spend(ctx context.Context) (time.Duration, error) {
	if err := b.paused(); err != nil {
		return 0, err
	}
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	if b.limiter.Wait(ctx) != nil {
		return 0, fault.New(fault.Throttled, "the token's request allowance is used up")
	}
	return time.Since(started), b.paused()
}

func (b *rateLimit) learn(failure *Error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := b.clock.Now()
	switch {
	case failure == nil:
		b.pauses.Reset()
		b.setRate(b.limiter.Limit() + rateGrowth)
	case failure.overloaded():
		until := now.Add(failure.classified.RetryAfter)
		// Calls in flight are refused together, and count as one refusal.
		if !now.Before(b.pausedUntil) {
			until = now.Add(max(failure.classified.RetryAfter, b.pauses.NextBackOff()))
			if failure.Outcome == OutcomeThrottled {
				b.setRate(b.limiter.Limit() / 2)
			}
		}
		if until.After(b.pausedUntil) {
			b.pausedUntil, b.pausedBy = until, failure
		}
	}
}

func (b *rateLimit) setRate(limit rate.Limit) {
	limit = min(max(limit, slowestRate, b.ceiling/50), b.ceiling)
	b.limiter.SetLimit(limit)
	b.limiter.SetBurst(burstAt(limit))
}
