package pacing_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/pacing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
)

const (
	most    = 10
	timeout = 3 * time.Minute
	window  = 5 * time.Minute
)

// burst plays Machines against a cloud with some workers, as a discrete-event simulation.
type burst struct {
	*pacing.Pacer
	clock *clocktesting.FakePassiveClock
	began time.Time
	// freeAt holds when each of the cloud's workers is next free.
	freeAt   []time.Time
	workTime func() time.Duration

	events   []event
	requests map[types.NamespacedName]pacing.Request
	sent     map[types.NamespacedName]time.Time

	inFlight, peak, timeouts, asked int
	finished                        time.Duration
}

type event struct {
	at time.Time
	do func()
}

func newBurst(workers int, workTime time.Duration) *burst {
	b := &burst{
		began: time.Now(), freeAt: make([]time.Time, workers), workTime: func() time.Duration { return workTime },
		requests: map[types.NamespacedName]pacing.Request{}, sent: map[types.NamespacedName]time.Time{},
	}
	b.clock = clocktesting.NewFakePassiveClock(b.began)
	b.Pacer = pacing.New(pacing.Options{
		Most: most, Timeout: timeout, GroupGap: pacing.DefaultGroupGap, Durations: timing.Of(timing.Intervals{}),
		Clock: b.clock,
		Wake:  func(machine types.NamespacedName, after time.Duration) { b.after(after, func() { b.ask(machine) }) },
	})
	return b
}

func key(i int) types.NamespacedName { return types.NamespacedName{Name: fmt.Sprintf("app-%03d", i)} }

func (b *burst) after(pause time.Duration, do func()) {
	b.events = append(b.events, event{b.clock.Now().Add(pause), do})
}

func (b *burst) step(by time.Duration) { b.clock.SetTime(b.clock.Now().Add(by)) }

// add queues Machines. groupOf may be nil.
func (b *burst) add(count int, groupOf func(i int) string) {
	for range count {
		i := len(b.requests)
		request := pacing.Request{Machine: key(i), Created: b.clock.Now()}
		if groupOf != nil {
			request.Groups = []string{groupOf(i)}
		}
		b.requests[key(i)] = request
		b.after(0, func() { b.ask(key(i)) })
	}
}

func (b *burst) ask(machine types.NamespacedName) {
	b.asked++
	if _, done := b.sent[machine]; done || b.Admit(b.requests[machine]) != nil {
		return
	}
	now := b.clock.Now()
	b.Sent(machine)
	b.sent[machine], b.inFlight = now, b.inFlight+1
	b.peak = max(b.peak, b.inFlight)

	slices.SortFunc(b.freeAt, time.Time.Compare)
	b.freeAt[0] = now.Add(max(b.freeAt[0].Sub(now), 0) + b.workTime())
	latency := b.freeAt[0].Sub(now)
	if latency > timeout {
		b.timeouts++
		b.after(timeout, func() { b.Done(machine, pacing.TimedOut, now.Add(window)) })
	}
	b.after(latency, func() {
		b.inFlight, b.finished = b.inFlight-1, b.clock.Since(b.began)
		if latency > timeout {
			b.Release(machine)
		} else {
			b.Done(machine, pacing.Created, time.Time{})
		}
	})
}

// run has no retry timer, so every Machine that gets its server was woken for it.
func (b *burst) run(t *testing.T) {
	t.Helper()
	for len(b.events) > 0 {
		slices.SortStableFunc(b.events, func(x, y event) int { return x.at.Compare(y.at) })
		next := b.events[0]
		b.events = b.events[1:]
		b.clock.SetTime(next.at)
		next.do()
	}
	require.Len(t, b.sent, len(b.requests))
}

func TestASerialCloudIsKeptBusyWithTwoCreates(t *testing.T) {
	for _, workTime := range []time.Duration{time.Second, 30 * time.Second, 85 * time.Second} {
		b := newBurst(1, workTime)
		b.add(20, nil)
		b.run(t)
		assert.Equal(t, 2, b.peak, workTime)
		assert.Equal(t, 20*workTime, b.finished)
		assert.Zero(t, b.timeouts)
	}
}

func TestCreatesThatBarelyOverlapDoNotMakeASerialCloudLookParallel(t *testing.T) {
	b := newBurst(1, 30*time.Second)
	b.add(1, nil)
	b.after(28*time.Second, func() { b.add(20, nil) })
	b.run(t)
	assert.Equal(t, 2, b.peak)
}

func TestACloudTooSlowForTwoCreatesGetsOneAfterTheFirstTimeout(t *testing.T) {
	b := newBurst(1, 100*time.Second)
	b.add(20, nil)
	b.run(t)
	assert.LessOrEqual(t, b.timeouts, 2)
	assert.Equal(t, 2000*time.Second, b.finished)
}

func TestASerialCloudThatNeighboursKeepBusyTimesNoCreateOut(t *testing.T) {
	for backlog := time.Duration(0); backlog <= 2*time.Minute; backlog += 10 * time.Second {
		for _, workTime := range []time.Duration{5 * time.Second, 20 * time.Second} {
			b := newBurst(1, workTime)
			b.freeAt[0] = b.began.Add(backlog)
			b.add(30, nil)
			b.run(t)
			assert.Zero(t, b.timeouts, "%s behind %s", workTime, backlog)
		}
	}
}

func TestAParallelCloudReachesTheMostInItsThirdRound(t *testing.T) {
	b := newBurst(100, 2*time.Second)
	b.add(100, nil)
	b.run(t)
	assert.Equal(t, most, b.peak)
	assert.Equal(t, 22*time.Second, b.finished)
	assert.LessOrEqual(t, b.asked, 2*100, "a Machine is woken once")
}

func TestASlowParallelCloudIsProbedOnlyAsFastAsIsSafe(t *testing.T) {
	b := newBurst(100, 0)
	random := rand.New(rand.NewPCG(1, 0))
	b.workTime = func() time.Duration { return 50*time.Second + time.Duration(random.Int64N(int64(20*time.Second))) }
	b.add(100, nil)
	b.run(t)
	assert.Equal(t, most, b.peak)
	assert.LessOrEqual(t, b.finished, 15*time.Minute)
}

func TestLatenciesThatVaryMisleadNeitherWay(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		varying := func() time.Duration { return 7*time.Second + time.Duration(random.Int64N(int64(6*time.Second))) }
		parallel, serial := newBurst(100, 0), newBurst(1, 0)
		for _, b := range []*burst{parallel, serial} {
			b.workTime = varying
			b.add(100, nil)
			b.run(t)
		}
		assert.Less(t, parallel.finished, 180*time.Second, "seed %d: the floor is 100 s", seed)
		assert.Zero(t, serial.timeouts, "seed %d", seed)
		assert.Equal(t, 2, serial.State().Limit, "seed %d", seed)
	}
}

func TestACloudWithAFewWorkersKeepsThemAllBusy(t *testing.T) {
	b := newBurst(3, 10*time.Second)
	b.add(90, nil)
	b.run(t)
	assert.LessOrEqual(t, b.finished, 310*time.Second)
	assert.Less(t, b.State().Limit, most)
}

func TestCreatesIntoOneGroupStartApartAndGroupsDoNotWaitForEachOther(t *testing.T) {
	for workTime, finished := range map[time.Duration]float64{2 * time.Second: 26, 8 * time.Second: 104} {
		b := newBurst(100, workTime)
		b.add(100, func(i int) string { return fmt.Sprint(i / 4) })
		b.run(t)
		assert.LessOrEqual(t, b.finished.Seconds(), finished)
		for group := range 25 {
			var starts []time.Time
			for i := range 4 {
				starts = append(starts, b.sent[key(4*group+i)])
			}
			slices.SortFunc(starts, time.Time.Compare)
			for i := range 3 {
				require.GreaterOrEqual(t, starts[i+1].Sub(starts[i]), max(workTime, pacing.DefaultGroupGap))
			}
		}
	}
}
