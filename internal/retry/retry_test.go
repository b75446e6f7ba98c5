package retry_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/retry"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

var (
	durations = timing.Of(timing.Intervals{})
	object    = types.NamespacedName{Name: "app"}
)

func failWith(failure error, tries *int) func() error {
	return func() error {
		*tries++
		return failure
	}
}

func TestPausesGrowToTheCapAndEndWithASuccess(t *testing.T) {
	now, tries := clocktesting.NewFakeClock(time.Now()), 0
	backoff, refused := retry.NewBackoff[int](now, durations), failWith(fault.New(fault.Refused, "no"), &tries)
	var pauses []time.Duration
	for range 10 {
		pause := fault.Of(backoff.Do(object, 0, refused)).RetryAfter
		now.Step(pause - time.Millisecond)
		assert.True(t, fault.Of(backoff.Do(object, 0, refused)).Repeated)
		now.Step(time.Millisecond)
		pauses = append(pauses, pause)
	}
	assert.Equal(t, 10, tries)
	assert.Less(t, pauses[0], 2*time.Second)
	assert.Greater(t, pauses[9], 30*time.Second)
	assert.LessOrEqual(t, slices.Max(pauses), time.Minute+time.Millisecond)

	require.NoError(t, backoff.Do(object, 0, failWith(nil, &tries)))
	assert.Less(t, fault.Of(backoff.Do(object, 0, refused)).RetryAfter, 2*time.Second)
}

func TestAChangedInputEndsTheBackoffOfItsObjectAlone(t *testing.T) {
	backoff, tries := retry.NewBackoff[int](clocktesting.NewFakeClock(time.Now()), durations), 0
	quota, other := failWith(fault.New(fault.Quota, "full"), &tries), types.NamespacedName{Name: "other"}
	assert.Equal(t, 30*time.Second, fault.Of(backoff.Do(object, 1, quota)).RetryAfter)
	assert.False(t, fault.Of(backoff.Do(other, 1, quota)).Repeated)
	assert.False(t, fault.Of(backoff.Do(object, 2, quota)).Repeated)
	assert.True(t, fault.Of(backoff.Do(other, 1, quota)).Repeated)
	assert.Equal(t, 3, tries)
}

func TestAFailureThatCostsNoCloudCallStartsNoBackoff(t *testing.T) {
	backoff, tries := retry.NewBackoff[int](clocktesting.NewFakeClock(time.Now()), durations), 0
	for _, class := range []fault.Class{fault.Frozen, fault.Conflict, fault.SecretMissing, fault.Queued} {
		assert.Equal(t, class, fault.ClassOf(backoff.Do(object, 0, failWith(fault.New(class, "no"), &tries))))
	}
	assert.Equal(t, 4, tries)
}

func TestWhatClearsByItselfIsTriedSoonerUnlessTheCloudNamesATime(t *testing.T) {
	assert.Equal(t, 5*time.Second, retry.After(fault.New(fault.Throttled, "no"), durations))
	assert.Equal(t, time.Minute, retry.After(fault.New(fault.Ownership, "no"), durations))
	assert.Equal(t, time.Hour, retry.After(fault.New(fault.Throttled, "no").After(time.Hour), durations))
}
