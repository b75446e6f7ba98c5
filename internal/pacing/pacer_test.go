package pacing_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/pacing"
)

// atTheMost returns a burst that has learnt its highest limit, and has that many creates in flight.
func atTheMost(t *testing.T) (b *burst, inFlight []types.NamespacedName) {
	t.Helper()
	b = newBurst(100, time.Second)
	b.add(20, nil)
	b.run(t)
	for i := range most {
		inFlight = append(inFlight, key(100+i))
		require.NoError(t, b.Admit(pacing.Request{Machine: inFlight[i]}))
	}
	return b, inFlight
}

func TestOneRoundOfRefusalsHalvesTheLimitOnceAndTimeRestoresIt(t *testing.T) {
	b, inFlight := atTheMost(t)
	for _, machine := range inFlight {
		b.step(time.Millisecond)
		b.Done(machine, pacing.PushedBack, time.Time{})
	}
	assert.Equal(t, most/2, b.State().Limit)

	b.step(time.Second)
	require.NoError(t, b.Admit(pacing.Request{Machine: key(200)}))
	require.NoError(t, b.Admit(pacing.Request{Machine: key(201)}))
	b.Done(key(200), pacing.PushedBack, time.Time{})
	assert.Equal(t, most/4, b.State().Limit)

	b.step(time.Minute)
	assert.Equal(t, most, b.State().Limit)
}

func TestTimeoutsKeepTheirSlotsAndTheirCutOutlastsTheCoolDown(t *testing.T) {
	b, inFlight := atTheMost(t)
	for _, machine := range inFlight {
		b.Done(machine, pacing.TimedOut, b.clock.Now().Add(window))
	}
	b.step(window)
	assert.Equal(t, pacing.State{Limit: most / 2, InFlight: most}, b.State())
	b.step(time.Second)
	assert.Zero(t, b.State().InFlight, "a slot whose Machine cannot close its attempt comes free by itself")
}

func TestANewBurstStartsWithTwoAgain(t *testing.T) {
	b := newBurst(100, time.Second)
	b.add(30, nil)
	b.run(t)
	require.Equal(t, most, b.State().Limit)
	b.step(2 * time.Minute)
	assert.Equal(t, 2, b.State().Limit)
}

func TestAMachineWhoseCreateLapsedLetsTheOthersGoFirst(t *testing.T) {
	b := newBurst(1, time.Second)
	b.Hold(key(0), nil, b.began.Add(window))
	b.Hold(key(1), nil, b.began.Add(window))
	require.Error(t, b.Admit(pacing.Request{Machine: key(2), Created: b.began}))
	b.Release(key(0))
	require.Error(t, b.Admit(pacing.Request{Machine: key(0), Lapsed: true}))
	require.NoError(t, b.Admit(pacing.Request{Machine: key(2), Created: b.began}))
}

func TestATurnThatIsNotTakenPassesOn(t *testing.T) {
	for name, stayAway := range map[string]func(*burst){
		"the Machine leaves": func(b *burst) { b.Leave(key(2)) },
		"it never comes": func(b *burst) {
			b.step(time.Minute)
			_ = b.Admit(pacing.Request{Machine: key(9), Lapsed: true})
		},
	} {
		b := newBurst(1, time.Second)
		for i := range 4 {
			_ = b.Admit(pacing.Request{Machine: key(i)})
		}
		b.Release(key(0))
		require.Len(t, b.events, 1, name)
		stayAway(b)
		assert.Len(t, b.events, 2, name)
	}
}

func TestAQueuedMachineReportsItsPlaceAnewOnlyWhenThatIsNews(t *testing.T) {
	b := newBurst(1, time.Second)
	for i := range 20 {
		_ = b.Admit(pacing.Request{Machine: key(i)})
	}
	place := func() string { return b.Admit(pacing.Request{Machine: key(19)}).Error() }
	first := place()
	require.Contains(t, first, "with 19 ahead of it")

	b.step(time.Hour)
	assert.Equal(t, first, place(), "the queue has not moved")
	b.Leave(key(18))
	assert.Contains(t, place(), "with 18 ahead of it")
	b.Leave(key(17))
	assert.Contains(t, place(), "with 18 ahead of it")
	for i := 5; i < 17; i++ {
		b.Leave(key(i))
	}
	assert.Contains(t, place(), "with 5 ahead of it")
}
