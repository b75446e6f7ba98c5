package cloudsim_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const createTime = 30 * time.Second

func startSerial(t *testing.T, guesses cloudsim.Guesses) fixture {
	return start(t, cloudsim.Options{CreateWorkers: 1, CreateLatency: createTime, Guesses: guesses})
}

// submit sends a create, and returns once the cloud works on it or has queued it.
func (f fixture) submit(changes object) <-chan answer {
	f.t.Helper()
	taken := func() int { return len(f.Servers()) + f.cloud.QueuedCreates() }
	before := taken()
	done := f.background("POST servers", serverRequest(changes))
	f.eventually(func() bool { return taken() > before })
	return done
}

func (f fixture) serverNames() (names []string) {
	for _, server := range f.Servers() {
		names = append(names, server.Name)
	}
	return names
}

func TestCreatesAreWorkedOffInOrderOfArrival(t *testing.T) {
	f := startSerial(t, cloudsim.Guesses{})
	began := f.clock.Now()
	first, second := f.submit(object{"name": "a"}), f.submit(object{"name": "b"})
	refused, third := f.submit(object{"flavor": "none"}), f.submit(object{"name": "c"})
	f.clock.Step(createTime - time.Second)
	assert.Equal(t, []string{"a"}, f.serverNames())

	f.clock.Step(time.Second)
	assert.Equal(t, 201, (<-first).status)
	assert.Equal(t, []string{"a", "b"}, f.serverNames())
	assert.Zero(t, f.cloud.Writes()[1].Status, "the second is not answered yet")

	// Nothing but the clock moves the queue on from here.
	f.clock.Step(2 * createTime)
	assert.Equal(t, []int{201, 400, 201}, []int{(<-third).status, (<-refused).status, (<-second).status})
	assert.Equal(t, began.Add(2*createTime), f.Servers()[2].CreatedAt, "a refusal takes no time")
	assert.Equal(t, 3, f.cloud.PeakQueuedCreates())
	f.cloud.ResetRequests()
	assert.Zero(t, f.cloud.PeakQueuedCreates())
}

func TestSeveralWorkersShareTheQueue(t *testing.T) {
	f := start(t, cloudsim.Options{CreateWorkers: 2, CreateLatency: createTime})
	for range 5 {
		f.submit(nil)
	}
	for _, want := range []int{2, 4, 5} {
		assert.Len(t, f.Servers(), want)
		f.clock.Step(createTime)
	}
}

func TestACreateWhoseSenderHasLeft(t *testing.T) {
	for name, c := range map[string]struct {
		drop bool
		want []string
	}{"is finished": {false, []string{"a", "b", "c"}}, "may be dropped": {true, []string{"a", "c"}}} {
		t.Run(name, func(t *testing.T) {
			f := startSerial(t, cloudsim.Guesses{DropAbandonedCreates: c.drop})
			impatient := f
			var leave context.CancelFunc
			impatient.ctx, leave = context.WithCancel(t.Context())
			working, waiting := impatient.submit(object{"name": "a"}), impatient.submit(object{"name": "b"})
			last := f.submit(object{"name": "c"})
			leave()
			require.Error(t, (<-working).err)
			require.Error(t, (<-waiting).err)
			f.eventually(func() bool { return f.cloud.QueuedCreates() == len(c.want)-1 })

			f.clock.Step(3 * createTime)
			assert.Equal(t, 201, (<-last).status)
			assert.Equal(t, c.want, f.serverNames())
		})
	}
}

func TestProjectsWaitForEachOtherUnlessEachHasAQueue(t *testing.T) {
	for perProject, queued := range map[bool]int{false: 1, true: 0} {
		f := startSerial(t, cloudsim.Guesses{CreateQueuePerProject: perProject})
		neighbour := f.as("neighbour")
		neighbour.Project = f.cloud.AddProject("ibis")
		neighbour.AddToken("neighbour")
		neighbour.SeedExample(1)
		neighbour.submit(nil)
		f.submit(nil)
		assert.Equal(t, queued, f.cloud.QueuedCreates())
	}
}

func TestFaultsAndHooksMeetAQueuedCreateAtItsTurn(t *testing.T) {
	f := startSerial(t, cloudsim.Guesses{})
	f.submit(object{"name": "a"})
	hooked := make(chan int, 2)
	f.cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
		if phase == cloudsim.After && r.Faulted {
			hooked <- len(f.Servers())
		}
	})
	f.cloud.Inject(cloudsim.LostReply().Once())
	lost := f.submit(object{"name": "b"})
	f.clock.Step(createTime)
	require.Error(t, (<-lost).err)
	assert.Equal(t, 2, <-hooked)
}
