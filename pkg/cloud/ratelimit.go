package cloud

import (
	"context"
	"net/http"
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

	mu sync.Mutex
	// A refused create pauses only creates: the cloud may ration those alone, and deletions must go on.
	all, creates pause
}

// pause is what a kind of call sits out after a refusal.
type pause struct {
	lengths *backoff.ExponentialBackOff
	until   time.Time
	cause   *Error
}

func newRateLimit(options Options) *rateLimit {
	b := &rateLimit{clock: options.Clock, ceiling: rate.Limit(options.CallsPerSecond)}
	b.all.lengths, b.creates.lengths = NewBackoff(options.RetryInterval), NewBackoff(options.RetryInterval)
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

// paused returns the refusal that calls of this method are still sitting out, if any.
func (b *rateLimit) paused(method string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	longest := b.all
	if method == http.MethodPost && b.creates.until.After(longest.until) {
		longest = b.creates
	}
	left := longest.until.Sub(b.clock.Now())
	if left <= 0 {
		return nil
	}
	refusal := fault.Of(longest.cause).After(left)
	refusal.Repeated = true
	return refusal
}

// spend takes one call from the allowance and returns how long that took.
func (b *rateLimit) spend(ctx context.Context, method string) (time.Duration, error) {
	if err := b.paused(method); err != nil {
		return 0, err
	}
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	if b.limiter.Wait(ctx) != nil {
		return 0, fault.New(fault.Throttled, "the token's request allowance is used up")
	}
	return time.Since(started), b.paused(method)
}

func (b *rateLimit) learn(method string, failure *Error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, p := b.clock.Now(), &b.all
	if method == http.MethodPost {
		p = &b.creates
	}
	switch {
	case failure == nil:
		p.lengths.Reset()
		b.setRate(b.limiter.Limit() + rateGrowth)
	case failure.overloaded():
		until := now.Add(failure.classified.RetryAfter)
		// Calls in flight are refused together, and count as one refusal.
		if !now.Before(p.until) {
			until = now.Add(max(failure.classified.RetryAfter, p.lengths.NextBackOff()))
			if failure.Outcome == OutcomeThrottled && p == &b.all {
				b.setRate(b.limiter.Limit() / 2)
			}
		}
		if until.After(p.until) {
			p.until, p.cause = until, failure
		}
	}
}

func (b *rateLimit) setRate(limit rate.Limit) {
	limit = min(max(limit, slowestRate, b.ceiling/50), b.ceiling)
	b.limiter.SetLimit(limit)
	b.limiter.SetBurst(burstAt(limit))
}
