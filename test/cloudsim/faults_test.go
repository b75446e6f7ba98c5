package cloudsim_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const createRoute = "POST /v1/servers"

func TestFaultsHitOnlyWhatTheyName(t *testing.T) {
	f := start(t, cloudsim.Options{})
	f.cloud.Inject(cloudsim.Fault{Route: createRoute, Times: 2, Status: 500})
	f.get("servers")
	f.want(500, "POST servers", serverRequest(nil))
	f.want(500, "POST servers", serverRequest(nil))
	assert.Empty(t, f.Servers())
	id := f.create(nil).uuid()

	lift := f.cloud.Inject(cloudsim.Fault{Status: 502, Match: func(r cloudsim.Request) bool { return r.UUID == id }})
	f.get("servers")
	f.want(502, "GET servers/"+id, nil)
	lift()
	lift()
	f.get("servers/" + id)

	assert.Equal(t, 3, f.cloud.Count(createRoute))
	assert.Equal(t, 2, f.cloud.Count("GET /v1/servers/{id}"))
	writes := f.cloud.Writes()
	require.Len(t, writes, 3)
	assert.Equal(t, []any{500, true, "heron", 201, false}, []any{writes[0].Status, writes[0].Faulted, writes[0].Project, writes[2].Status, writes[2].Faulted})
	f.cloud.ResetRequests()
	assert.Empty(t, f.cloud.Requests())
	assert.Panics(t, func() { f.cloud.Count("GET /v1/server") })
	assert.Panics(t, func() { f.cloud.Inject(cloudsim.Fault{Route: "/v1/servers"}) })
}

func TestReadyMadeFaults(t *testing.T) {
	f := start(t, cloudsim.Options{})
	with := func(fault cloudsim.Fault, status int) answer {
		f.cloud.Inject(fault.Once())
		return f.want(status, "POST servers", serverRequest(object{"user_data": "marker"}))
	}
	assert.Equal(t, "text/html", with(cloudsim.HTMLPage(404), 404).header.Get("Content-Type"))
	assert.False(t, json.Valid([]byte(with(cloudsim.TruncatedJSON(), 200).body)))
	assert.Equal(t, "null", with(cloudsim.NullBody(), 200).body)
	assert.Empty(t, with(cloudsim.EmptyBody(), 200).body)
	assert.Equal(t, "2", with(cloudsim.TooManyRequests(1500*time.Millisecond), 429).header.Get("Retry-After"))
	with(cloudsim.Unavailable(), 503)
	assert.Regexp(t, f.token+".*marker", with(cloudsim.Fault{EchoRequest: true}, 400).at("detail"))
	assert.Empty(t, f.Servers())
}

func TestCreatesWithAnUnknownOutcome(t *testing.T) {
	f := start(t, cloudsim.Options{})
	f.cloud.Inject(cloudsim.Fault{Drop: true, Times: 1})
	require.Error(t, f.send("POST servers", serverRequest(nil)).err)
	assert.Empty(t, f.Servers())

	f.cloud.Inject(cloudsim.LostReply().On(createRoute).Once())
	require.Error(t, f.send("POST servers", serverRequest(nil)).err)
	assert.Len(t, f.Servers(), 1)

	f.cloud.Inject(cloudsim.Fault{EffectDelay: time.Minute, Times: 1})
	f.want(504, "POST servers", serverRequest(nil))
	assert.Len(t, f.get("servers").at(""), 1)
	f.clock.Step(time.Hour)
	assert.Equal(t, "2030-01-02T03:05:05.000000Z", f.get("servers").at("1.created_at"))
}

func TestHangingRequestsEndOnClearAndOnClose(t *testing.T) {
	f := start(t, cloudsim.Options{})
	f.cloud.Inject(cloudsim.Fault{Hang: true, AfterEffect: true})
	first, second := f.background("POST servers", serverRequest(nil)), f.background("POST servers", serverRequest(nil))
	f.eventually(func() bool { return len(f.Servers()) == 2 })
	assert.Equal(t, 2, f.cloud.PeakConcurrentCreates())
	f.cloud.ClearFaults()
	assert.Equal(t, 201, (<-first).status)
	assert.Equal(t, 201, (<-second).status)

	f.cloud.ResetRequests()
	assert.Zero(t, f.cloud.PeakConcurrentCreates())
	f.cloud.Inject(cloudsim.Fault{Hang: true})
	third := f.background("POST servers", serverRequest(nil))
	f.eventually(func() bool { return len(f.cloud.Writes()) == 1 && f.cloud.Writes()[0].Faulted })
	f.cloud.Close()
	require.Error(t, (<-third).err)
	assert.Len(t, f.Servers(), 2)
}

func TestLatencyComesBeforeTheEffectAndDelayAfter(t *testing.T) {
	f := start(t, cloudsim.Options{Latency: time.Second})
	f.cloud.Inject(cloudsim.Fault{Delay: time.Minute})
	pending := f.background("POST servers", serverRequest(nil))
	f.eventually(func() bool { return f.cloud.Count("") == 1 })
	assert.Empty(t, f.Servers())
	f.clock.Step(time.Second)
	f.eventually(func() bool { return len(f.Servers()) == 1 })
	assert.True(t, f.clock.HasWaiters())
	f.clock.Step(time.Minute)
	assert.Equal(t, 201, (<-pending).status)
}

func TestHooksSurroundTheEffectAndMayCallTheSimulator(t *testing.T) {
	f := start(t, cloudsim.Options{})
	seen := make(chan []any, 4)
	remove := f.cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
		seen <- []any{phase, r.Route, r.Status, len(f.Servers())}
	})
	f.create(nil)
	remove()
	f.create(nil)
	require.Len(t, seen, 2)
	assert.Equal(t, []any{cloudsim.Before, createRoute, 0, 0}, <-seen)
	assert.Equal(t, []any{cloudsim.After, createRoute, 201, 1}, <-seen)
}

func TestQuota(t *testing.T) {
	f := start(t, cloudsim.Options{})
	f.SetQuota(1, cloudsim.Refusal{})
	f.create(nil)
	assert.Equal(t, cloudsim.QuotaDetail.Body, f.want(400, "POST servers", serverRequest(nil)).body)
	f.SetQuota(1, cloudsim.QuotaForbidden)
	f.want(403, "POST servers", serverRequest(nil))
	f.SetQuota(cloudsim.NoQuota, cloudsim.Refusal{})
	f.create(nil)
}

func TestRateLimit(t *testing.T) {
	f := start(t, cloudsim.Options{})
	f.SetRateLimit(0.25, 2)
	f.get("servers")
	f.get("servers")
	for range 2 { // a refused request costs nothing
		assert.Equal(t, "4", f.want(429, "GET servers", nil).header.Get("Retry-After"))
	}
	f.clock.Step(4 * time.Second)
	f.get("servers")
	f.want(429, "GET servers", nil)
	f.SetRateLimit(0, 0)
	f.get("servers")
}
