package selftest

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestAnInterruptAtAnyCreateRemovesEverything(t *testing.T) {
	moments := map[string]func(cloudsim.Request) bool{}
	for _, route := range []string{"POST /v1/networks", "POST /v1/server-groups"} {
		moments[route] = func(r cloudsim.Request) bool { return r.Route == route }
	}
	for _, suffix := range []string{"1", "bad-image", "4", "full-group", "6"} {
		moments[suffix] = creating(suffix)
	}
	for name, moment := range moments {
		t.Run(name, func(t *testing.T) {
			// Creates are still queued when the interrupt comes, and no list shows their servers.
			w := newWorld(t, func(o *cloudsim.Options) { o.CreateWorkers, o.ListLag = 1, time.Hour })
			ctx, interrupt := context.WithCancel(t.Context())
			w.once(moment, interrupt)
			result := w.run(ctx)
			assert.Equal(t, "interrupted", result.Stopped)
			assert.Positive(t, result.Removed)
			assert.True(t, result.Incomplete())
		})
	}
}

func TestAServerWhoseAnswerWasLostIsFoundAndRemoved(t *testing.T) {
	for name, lost := range map[string]cloudsim.Fault{
		"created at once": cloudsim.LostReply(), "created minutes later": {EffectDelay: 3 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(o *cloudsim.Options) { o.ListLag = 30 * time.Second })
			lost.Match = creating("7")
			w.sim.Inject(lost)
			assert.Equal(t, Servers+2, w.run(t.Context()).Removed)
			assert.Equal(t, Servers+Probes, w.sim.Count(postServer), "no create is repeated")
		})
	}
}

func TestALostCreateThatNeverShowsEndsTheRunCleanly(t *testing.T) {
	w := newWorld(t)
	w.sim.Inject(cloudsim.Fault{Match: creating("2"), Drop: true})
	assert.Contains(t, w.run(t.Context()).Stopped, "creating server 2 of 7")
}

func TestCleanupSitsOutAnOutage(t *testing.T) {
	w := newWorld(t)
	w.once(func(r cloudsim.Request) bool { return r.Route == deleteServer }, func() {
		began, outage := w.clock.Now(), cloudsim.Unavailable()
		outage.Match = func(cloudsim.Request) bool { return w.clock.Since(began) < 4*time.Minute }
		w.sim.Inject(outage)
	})
	w.requireVerdicts(w.run(t.Context()), nil)
}

func TestWhatCannotBeRemovedIsNamed(t *testing.T) {
	w := newWorld(t)
	w.sim.Inject(cloudsim.Fault{Route: deleteServer, Status: 400, Body: `{"detail":"It is locked."}`,
		Match: func(r cloudsim.Request) bool { return r.UUID == w.project.Servers()[1].UUID }})
	result := w.runWith(t.Context(), Options{})

	assert.False(t, result.Clean())
	assert.Contains(t, result.CleanupError, "gave up after 10m")
	require.Len(t, w.project.Servers(), 2)
	require.Len(t, result.Remaining, 3)
	assert.Equal(t, w.project.Servers()[1].UUID, result.Remaining[0].UUID)
	assert.Contains(t, result.Remaining[0].Problem, "It is locked.")
}

// killRun leaves what a run does that gets no call through once it has three servers.
func (w *world) killRun() (run string) {
	w.once(creating("4"), func() { w.sim.RevokeToken(token) })
	result := w.runWith(w.Context(), Options{})
	require.Len(w, result.Remaining, 3+2)
	w.project.AddToken(token)
	return result.Run
}

func TestALaterRunRemovesWhatAKilledOneLeft(t *testing.T) {
	for name, c := range map[string]struct {
		options Options
		creates int
	}{"and measures": {Options{}, Servers}, "and nothing more": {Options{CleanupOnly: true}, 0}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			before := w.contents()
			w.killRun()
			w.sim.ResetRequests()

			test, err := w.prepare(c.options)
			require.NoError(t, err)
			assert.Len(t, test.Plan.Leftovers, 3+2)
			assert.Empty(t, w.sim.Writes())
			result, err := test.Run(t.Context())
			require.NoError(t, err)
			assert.True(t, result.Clean())
			assert.False(t, result.NeedsAction() || result.Incomplete())
			assert.Equal(t, before, w.contents())
			created := slices.DeleteFunc(w.sim.Writes(), func(r cloudsim.Request) bool {
				return r.Route != postServer || r.Status != 201
			})
			assert.Len(t, created, c.creates)
		})
	}
}

func TestOnlyWhatHasBothTheTagAndTheNameIsALeftover(t *testing.T) {
	w := newWorld(t)
	run := w.killRun()
	tags := map[string]string{RunTag: run}
	w.project.AddServer(cloudsim.ServerSeed{Name: "copied-tags", Tags: tags})
	w.project.AddServer(cloudsim.ServerSeed{Name: namePrefix(run) + "untagged"})
	w.project.AddServerGroup(cloudsim.ServerGroupSeed{Name: "copied-tags", Tags: tags})
	adopted := w.project.AddServer(cloudsim.ServerSeed{Name: namePrefix(run) + "adopted", Tags: tags})

	test, err := w.prepare(Options{CleanupOnly: true})
	require.NoError(t, err)
	require.Len(t, test.Plan.Leftovers, 4+2)
	// This happens while the question is open.
	w.project.SetServerTags(adopted.UUID, map[string]string{RunTag: run, machines.ClusterTag: "c-heron"})
	result, err := test.Run(t.Context())
	require.NoError(t, err)

	assert.Equal(t, 3+2, result.Removed)
	assert.Len(t, w.project.Servers(), 4)
	assert.Len(t, w.project.ServerGroups(), 2)
}

func TestARunThatIsAliveIsLeftAloneEvenWhileACallHoldsItUp(t *testing.T) {
	w := newWorld(t)
	w.once(func(r cloudsim.Request) bool { return r.Route == "POST /v1/server-groups" }, func() {
		began := w.clock.Now()
		_, err := w.prepare(Options{CleanupOnly: true, Clock: &pausingClock{w.clock, func() {
			w.waitFor("a heartbeat", func() bool {
				return w.clock.Since(began) < 2*heartbeatInterval || slices.ContainsFunc(w.sim.Writes(),
					func(r cloudsim.Request) bool { return r.Route == patchNetwork && r.Status != 0 })
			})
		}}})
		assert.ErrorContains(t, err, "is under way in this project")
	})
	w.requireVerdicts(w.run(t.Context()), nil)
}

func TestARunThatWakesWhileTheQuestionIsOpenIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	run := w.killRun()
	test, err := w.prepare(Options{})
	require.NoError(t, err)
	itsNetwork := test.Plan.Leftovers[len(test.Plan.Leftovers)-1].UUID
	require.NoError(t, w.open().SetNetworkTags(t.Context(), itsNetwork, cloud.Tags{RunTag: run, heartbeatTag: "awake"}))
	w.sim.ResetRequests()

	_, err = test.Run(t.Context())
	require.ErrorContains(t, err, "run "+run+", is under way")
	assert.Empty(t, w.sim.Writes())
}

func TestARunThatMeetsAnotherStopsAndRemovesOnlyItsOwn(t *testing.T) {
	w := newWorld(t)
	theirs := cloudsim.ServerSeed{Name: namePrefix("other") + "1", Tags: map[string]string{RunTag: "other"}}
	w.once(creating("2"), func() { w.project.AddServer(theirs) })
	result := w.runWith(t.Context(), Options{})

	assert.Contains(t, result.Stopped, "run other, is under way")
	assert.True(t, result.Clean())
	require.Len(t, w.project.Servers(), 2)
	assert.Equal(t, theirs.Name, w.project.Servers()[1].Name)
}
