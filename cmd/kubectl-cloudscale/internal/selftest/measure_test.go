package selftest

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestEveryAssumptionHoldsOnAParallelCloud(t *testing.T) {
	w := newWorld(t, func(o *cloudsim.Options) { o.Guesses.GroupRace = cloudsim.RaceRefused })
	w.once(func(r cloudsim.Request) bool { return r.Route == deleteServer }, func() {
		servers := w.project.Servers()[1:]
		assert.Len(t, servers, Servers)
		for _, server := range servers {
			assert.Equal(
				t,
				[]any{"flex-4-1", "debian-13", 10},
				[]any{server.Flavor, server.Image, server.RootVolumeSizeGB},
			)
			assert.Empty(t, server.PublicAddresses())
			assert.Len(t, server.Tags, 1)
		}
	})
	result := w.run(t.Context())

	w.requireVerdicts(result, map[string]string{
		"create-time":      "held: The slowest of 7 took 20s",
		"parallel-creates": "held: One alone took 20s, and 3 at once took 20s",
		"bad-name":         "held: .*HTTP 400: name: Must be a valid host name",
		"bad-image":        "held: .*HTTP 404",
		"full-group":       "held: .*holds at most 4",
	})
	assert.False(t, result.NeedsAction() || result.Incomplete())
	assert.Equal(t, Servers+Probes, w.sim.Count(postServer))
	assert.Equal(t, Servers+2, result.Removed)
	assert.Empty(t, w.project.GroupRaces())
}

func TestCreatesIntoTheGroupDoNotRaceOnAQuickCloud(t *testing.T) {
	w := newWorld(t, func(o *cloudsim.Options) { o.CreateLatency, o.Guesses.GroupRace = 0, cloudsim.RaceEndsInError })
	result := w.run(t.Context())
	assert.Empty(t, w.project.GroupRaces())
	w.requireVerdicts(result, map[string]string{"parallel-creates": "not checked: .*too quick to tell"})
	assert.False(t, result.NeedsAction() || result.Incomplete())
}

func TestASerialCloudNeedsNoFlag(t *testing.T) {
	w := newWorld(t, func(o *cloudsim.Options) { o.CreateWorkers, o.CreateLatency = 1, 40*time.Second })
	result := w.run(t.Context())
	w.requireVerdicts(result, map[string]string{
		"parallel-creates": "not held: One alone took 40s, and 3 at once took 2m",
	})
	assert.False(t, result.NeedsAction(), flagsOf(result))
}

func TestTheTimeoutOfASlowSerialCloudAllowsForTwoInFlight(t *testing.T) {
	w := newWorld(t, func(o *cloudsim.Options) { o.CreateWorkers, o.CreateLatency = 1, 100*time.Second })
	result := w.run(t.Context())
	w.requireVerdicts(result, map[string]string{"parallel-creates": "not held", "create-time": "not held: .*3m20s"})
	assert.Equal(t, []string{"-create-timeout=7m", "-create-settle-window=9m"}, flagsOf(result))
}

func TestLateListsAreMeasured(t *testing.T) {
	for lag, c := range map[time.Duration]struct {
		verdict string
		flags   []string
	}{
		time.Minute:       {`held: Each showed at most 1m(\ds)? after its create was sent, and 4\ds`, nil},
		410 * time.Second: {`not held: A list still lacked a server 6m4\ds`, []string{"-create-settle-window=14m"}},
	} {
		t.Run(lag.String(), func(t *testing.T) {
			w := newWorld(t, func(o *cloudsim.Options) { o.ListLag = lag })
			result := w.run(t.Context())
			w.requireVerdicts(result, map[string]string{"list-lag": c.verdict})
			assert.Equal(t, c.flags, flagsOf(result))
		})
	}
}

func TestSlowReadsAndWritesCallForLongerTimeouts(t *testing.T) {
	w := newWorld(t)
	for route, took := range map[string]time.Duration{
		"GET /v1/server-groups": 33 * time.Second, "POST /v1/server-groups": 130 * time.Second,
	} {
		w.once(func(r cloudsim.Request) bool { return r.Route == route }, func() { w.clock.Step(took) })
	}
	result := w.run(t.Context())
	w.requireVerdicts(result, map[string]string{"read-time": "not held: .*33s", "write-time": "not held: .*2m10s"})
	assert.Equal(t, []string{"-cloud-read-timeout=2m", "-cloud-write-timeout=5m"}, flagsOf(result))
}

func TestAReadOnlyTokenIsFoundBeforeAnyServerIsAskedFor(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			w := newWorld(t, func(o *cloudsim.Options) { o.Guesses.ReadOnlyStatus = status })
			w.project.AddReadOnlyToken(token)
			result := w.run(t.Context())
			assert.Equal(t, NotHeld, result.Checks[0].Verdict)
			assert.Contains(t, result.Checks[0].Detail, "read-only")
			assert.Equal(t, 1, result.Count(Held), "only reads were measured")
			assert.True(t, result.NeedsAction())
			assert.Len(t, w.sim.Writes(), 1)
		})
	}
}

func TestARefusalIsJudgedByWhatTheProviderWouldMakeOfIt(t *testing.T) {
	const likeQuota = `{"detail":"There is no capacity for it."}`
	for name, c := range map[string]struct {
		probe      string
		answer     cloudsim.Fault
		exceptions map[string]string
	}{
		"a full group may sound like a quota": {"full-group", cloudsim.Fault{Status: 400, Body: likeQuota}, nil},
		"a bad image may not": {"bad-image", cloudsim.Fault{Status: 400, Body: likeQuota},
			map[string]string{"bad-image": "not held: .*wrong cause.*class quota"}},
		"nor like a wrong token": {"full-group", cloudsim.Fault{Status: 403},
			map[string]string{"full-group": "not held: .*class credentials"}},
		"throttling is no verdict": {"bad-image", cloudsim.TooManyRequests(time.Minute),
			map[string]string{"bad-image": "not checked: .*HTTP 429"}},
		"nor is a server error": {"bad-image", cloudsim.Fault{Status: 500},
			map[string]string{"bad-image": "not checked: .*HTTP 500"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.answer.Match = creating(c.probe)
			w.sim.Inject(c.answer)
			w.requireVerdicts(w.run(t.Context()), c.exceptions)
		})
	}
}

func TestAFifthServerThatIsAcceptedIsReportedAndRemoved(t *testing.T) {
	w := newWorld(t)
	// The simulator has no such cloud, but a group with a member less gives the same answer.
	w.once(creating("full-group"), func() { w.project.DeleteServer(w.project.Servers()[1].UUID) })
	result := w.run(t.Context())
	assert.Equal(t, NotHeld, result.Checks[6].Verdict)
	assert.Contains(t, result.Checks[6].Detail, "The API accepted it")
}

func TestARefusalThatCreatesAServerIsReportedAndTheServerRemoved(t *testing.T) {
	w := newWorld(t, func(o *cloudsim.Options) { o.ListLag = time.Minute })
	w.sim.Inject(cloudsim.Fault{Match: creating("7"), AfterEffect: true, Status: 400})
	w.requireVerdicts(w.run(t.Context()), map[string]string{
		"parallel-creates": "not checked", "refusal-creates-nothing": "not held: Server .*-7 showed in a list",
	})
}

func TestAFullQuotaIsNotTakenForAFullGroup(t *testing.T) {
	w := newWorld(t)
	w.project.SetQuota(1+4, cloudsim.QuotaOpaque)
	result := w.run(t.Context())
	w.requireVerdicts(result, map[string]string{
		"parallel-creates": "not checked: .*contact support", "full-group": "not checked: No sound create succeeded",
	})
	assert.True(t, result.Incomplete())
}

func TestTheResultHoldsNoSecretAndNothingOfTheProject(t *testing.T) {
	w := newWorld(t)
	w.sim.Inject(cloudsim.Fault{Match: creating("bad-image"), EchoRequest: true})
	w.sim.Inject(cloudsim.Fault{Match: creating("2"), EchoRequest: true})
	encoded, err := json.Marshal(w.run(t.Context()))
	require.NoError(t, err)
	assert.Contains(t, string(encoded), "[withheld]")
	for _, private := range []string{token[3:11], bystander, w.project.Servers()[0].UUID, cloudsim.ExampleNetworkUUID} {
		assert.NotContains(t, string(encoded), private)
	}
}

func TestThePlanTakesTheSmallestThatTheZoneOffersAndChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.project.AddFlavor("tiny-2-1", 1, 2, "rma1")
	for wanted, chosen := range map[Size]Size{
		{}:             {"tiny-2-1", "debian-13", "rma1"},
		{Zone: "lpg1"}: {"flex-4-1", "debian-13", "lpg1"},
		{Flavor: "plus-8-2", Image: "debian-11", Zone: "rma1"}: {"plus-8-2", "debian-11", "rma1"},
	} {
		test, err := w.prepare(Options{Size: wanted})
		require.NoError(t, err)
		assert.Equal(t, chosen, test.Plan.Size)
		assert.Equal(t, []string{bystander}, test.Plan.ProjectServers)
	}
	for wanted, says := range map[Size]string{
		{Flavor: "huge"}:                   `no flavor "huge"; it offers flex-16-4`,
		{Image: cloudsim.ExampleImage}:     "no stock image",
		{Flavor: "tiny-2-1", Zone: "lpg1"}: "does not offer tiny-2-1 with any image in lpg1",
	} {
		_, err := w.prepare(Options{Size: wanted})
		assert.ErrorContains(t, err, says)
	}
	assert.Empty(t, w.sim.Writes())
}
