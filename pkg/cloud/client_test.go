package cloud_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	token      = "tok3nQzv81LmXw0pRr"
	secret     = "Zq7hunterTwoKx91"
	postServer = "POST /v1/servers"
	getServers = "GET /v1/servers"
)

type world struct {
	sim     *cloudsim.Cloud
	seed    *cloudsim.Project
	project *cloud.Project
	clock   *clocktesting.FakeClock

	mu       sync.Mutex
	observed []cloud.Request
}

func newWorld(t *testing.T, edits ...func(*cloud.Options)) *world {
	t.Helper()
	w := &world{clock: clocktesting.NewFakeClock(time.Now())}
	w.sim = cloudsim.Start(cloudsim.Options{Clock: w.clock})
	t.Cleanup(w.sim.Close)
	w.seed = w.sim.AddProject("heron")
	w.seed.AddToken(token)
	w.seed.SeedExample(0)
	options := cloud.Options{URL: w.sim.URL(), Clock: w.clock, ListSpacing: time.Nanosecond, CallsPerSecond: 1e6, Observe: func(r cloud.Request) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.observed = append(w.observed, r)
	}}
	for _, edit := range edits {
		edit(&options)
	}
	var err error
	w.project, err = cloud.NewProject(token+"\r\n", options)
	require.NoError(t, err)
	return w
}

func request() cloud.ServerRequest {
	return cloud.ServerRequest{
		Name: "app-1", Flavor: cloudsim.ExampleFlavor, Image: cloudsim.ExampleImage, Zone: cloudsim.ExampleZone,
		UserData: `{"ignition":{"key":"` + secret + `"}}`,
	}
}

func TestEveryFormOfTheAddressReachesTheSamePath(t *testing.T) {
	paths := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		paths <- r.URL.Path
		_, _ = w.Write([]byte("[]"))
	}))
	defer server.Close()
	for suffix, want := range map[string]string{
		"": "/v1/servers", "/": "/v1/servers", "/v1": "/v1/servers", "/v1/": "/v1/servers", "/v1\n": "/v1/servers",
		"/sim": "/sim/v1/servers", "/sim/": "/sim/v1/servers",
	} {
		project, err := cloud.NewProject(token, cloud.Options{URL: server.URL + suffix})
		require.NoError(t, err)
		_, err = project.Servers.Current(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, <-paths, suffix)
	}
	assert.Error(t, cloud.CheckURL("api.example.net"))
}

func TestUnsetFieldsAreLeftOutAndEmptyAddressesAreKept(t *testing.T) {
	w := newWorld(t)
	_, err := w.project.CreateServer(t.Context(), cloud.ServerRequest{
		Name: "app-1", Flavor: cloudsim.ExampleFlavor, Image: cloudsim.ExampleImage, Zone: cloudsim.ExampleZone,
		Interfaces: []cloud.InterfaceRequest{{Network: "public"}, {Network: cloudsim.ExampleNetworkUUID, Addresses: []cloud.AddressRequest{}}},
	})
	require.NoError(t, err)
	assert.JSONEq(t, `{"name":"app-1","flavor":"flex-16-4","image":"custom:heron-coreos","zone":"lpg1","ssh_keys":[],
		"interfaces":[{"network":"public"},{"network":"`+cloudsim.ExampleNetworkUUID+`","addresses":[]}]}`, string(w.seed.Servers()[0].CreateRequest))
}

func TestAFailedCreateIsClassifiedAndNeverRepeated(t *testing.T) {
	for name, c := range map[string]struct {
		fault    cloudsim.Fault
		class    fault.Class
		outcome  cloud.Outcome
		noEffect bool
		says     string
	}{
		"one message":     {cloudsim.Fault{Status: 400, Body: `{"detail":"some reason"}`}, fault.Refused, "refused", true, "HTTP 400: some reason"},
		"fields":          {cloudsim.Fault{Status: 400, Body: `{"zone":"b","flavor":"a"}`}, fault.Refused, "refused", true, "flavor: a; zone: b"},
		"field lists":     {cloudsim.Fault{Status: 400, Body: `{"flavor":["a","b"]}`}, fault.Refused, "refused", true, "flavor: a; flavor: b"},
		"nested":          {cloudsim.Fault{Status: 400, Body: `{"interfaces":[{},{"subnet":["no"]}]}`}, fault.Refused, "refused", true, "interfaces.subnet: no"},
		"empty object":    {cloudsim.Fault{Status: 400, Body: `{}`}, fault.Refused, "refused", true, "no reason given"},
		"quota":           {cloudsim.Fault{Status: 403, Body: cloudsim.QuotaForbidden.Body}, fault.Quota, "refused", true, "quota exceeded"},
		"unknown image":   {cloudsim.Fault{Status: 404, Body: `{"image":"gone"}`}, fault.NotFound, "not_found", true, "image: gone"},
		"revoked":         {cloudsim.Fault{Status: 401}, fault.Credentials, "unauthorized", true, "HTTP 401"},
		"read-only":       {cloudsim.Fault{Status: 403}, fault.Credentials, "forbidden", true, "read-only"},
		"throttled":       {cloudsim.TooManyRequests(0), fault.Throttled, "throttled", true, "HTTP 429"},
		"server error":    {cloudsim.Fault{Status: 500, Body: `{}`}, fault.CloudUnavailable, "server", false, "HTTP 500"},
		"maintenance":     {cloudsim.Unavailable(), fault.CloudUnavailable, "server", false, "HTTP 503"},
		"proxy forbids":   {cloudsim.HTMLPage(403), fault.CloudUnavailable, "malformed", false, "HTTP 403"},
		"proxy says fine": {cloudsim.HTMLPage(200), fault.CloudUnavailable, "malformed", false, "HTTP 200"},
		"redirect":        {cloudsim.Fault{Status: 307, Header: http.Header{"Location": {"/v1/servers"}}}, fault.CloudUnavailable, "malformed", false, "HTTP 307"},
		"truncated":       {cloudsim.TruncatedJSON(), fault.CloudUnavailable, "malformed", false, "JSON"},
		"null":            {cloudsim.NullBody(), fault.CloudUnavailable, "malformed", false, "JSON"},
		"no UUID":         {cloudsim.Fault{Status: 201, Body: `{"name":"app-1"}`}, fault.CloudUnavailable, "malformed", false, "JSON"},
		"cut off":         {cloudsim.LostReply(), fault.CloudUnavailable, "network", false, "connection broke"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.sim.Inject(c.fault.On(postServer))
			_, err := w.project.CreateServer(t.Context(), request())
			require.ErrorContains(t, err, c.says)
			assert.Equal(t, c.class, fault.ClassOf(err))
			assert.Equal(t, c.noEffect, cloud.HadNoEffect(err))
			assert.Equal(t, 1, w.sim.Count(postServer))
			require.Len(t, w.observed, 1)
			assert.Equal(t, c.outcome, w.observed[0].Outcome)
			assert.NotContains(t, err.Error(), "<")
		})
	}
}

func TestACreateThatFoundNoListenerHadNoEffect(t *testing.T) {
	w := newWorld(t)
	w.sim.Close()
	_, err := w.project.CreateServer(t.Context(), request())
	require.EqualError(t, err, "POST /v1/servers: no connection could be made")
	assert.True(t, cloud.HadNoEffect(err))
}

func TestASilentAPIRunsIntoTheDeadline(t *testing.T) {
	w := newWorld(t, func(o *cloud.Options) { o.CallTimeout = 50 * time.Millisecond })
	w.sim.Inject(cloudsim.Fault{Hang: true})
	_, err := w.project.Servers.Current(t.Context())
	require.EqualError(t, err, "GET /v1/servers: no answer came in time")
	assert.Equal(t, cloud.OutcomeTimeout, w.observed[0].Outcome)
}

func TestOnlyTheAPIsOwn404SpeaksForAbsence(t *testing.T) {
	w := newWorld(t)
	uuid := w.seed.AddServer(cloudsim.ServerSeed{Name: "app-1"}).UUID
	for _, spoilt := range []cloudsim.Fault{
		cloudsim.HTMLPage(404), {Status: 404, Body: `{"message":"no route"}`}, {Status: 404, Body: " "}, cloudsim.NullBody(),
		{Body: `{"uuid":"of-another-server"}`},
	} {
		w.sim.Inject(spoilt.Once())
		_, err := w.project.GetServer(t.Context(), uuid)
		assert.Equal(t, fault.CloudUnavailable, fault.ClassOf(err), spoilt.Body)
	}
	w.seed.DeleteServer(uuid)
	server, err := w.project.GetServer(t.Context(), uuid)
	require.NoError(t, err)
	assert.Nil(t, server)
}

func TestAnEmptyUUIDNeverAddressesTheCollection(t *testing.T) {
	w := newWorld(t)
	require.Error(t, w.project.DeleteServer(t.Context(), &cloud.Server{}))
	assert.Empty(t, w.sim.Requests())
}

func TestEchoedSecretsAreWithheld(t *testing.T) {
	quoted, err := json.Marshal(request())
	require.NoError(t, err)
	for name, echo := range map[string]string{
		"whole request": string(quoted), "token": "Bearer " + token, "a part": secret[3:12], "upper case": strings.ToUpper(secret),
		"split": secret[:5] + "\\\n" + secret[5:], "base64": base64.StdEncoding.EncodeToString([]byte(request().UserData)),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			body, err := json.Marshal(map[string]string{"detail": "Cannot parse: " + echo, "zone": "also wrong"})
			require.NoError(t, err)
			w.sim.Inject(cloudsim.Fault{Status: 400, Body: string(body)})
			_, err = w.project.CreateServer(t.Context(), request())
			require.ErrorContains(t, err, "Cannot parse")
			require.ErrorContains(t, err, "[withheld]; zone: also wrong")
			for _, part := range []string{"hunter", "qzv81", "eyjpz25p"} {
				assert.NotContains(t, strings.ToLower(err.Error()), part)
			}
		})
	}
}

func TestRetryAfterPausesEveryCallOfTheToken(t *testing.T) {
	w := newWorld(t)
	w.sim.Inject(cloudsim.TooManyRequests(2 * time.Minute).Once())
	_, err := w.project.Flavors.All(t.Context())
	require.Equal(t, fault.Throttled, fault.ClassOf(err))

	w.clock.Step(119 * time.Second)
	_, err = w.project.CreateServer(t.Context(), request())
	assert.Equal(t, fault.Throttled, fault.ClassOf(err))
	assert.Equal(t, time.Second, fault.Of(err).RetryAfter)
	assert.True(t, cloud.HadNoEffect(err))
	assert.Equal(t, 1, w.sim.Count(""))

	w.clock.Step(time.Second)
	_, err = w.project.CreateServer(t.Context(), request())
	assert.NoError(t, err)
}

func TestReadsDoNotClearARefusedWrite(t *testing.T) {
	w := newWorld(t)
	w.seed.AddReadOnlyToken(token)
	_, err := w.project.CreateServer(t.Context(), request())
	require.Error(t, err)
	_, err = w.project.Servers.Current(t.Context())
	require.NoError(t, err)
	assert.Equal(t, cloud.Access{WritesRefused: true}, w.project.Access())

	w.seed.AddToken(token)
	_, err = w.project.CreateServer(t.Context(), request())
	require.NoError(t, err)
	assert.Equal(t, cloud.Access{}, w.project.Access())
}

func TestTheFingerprintIsAStoredFormat(t *testing.T) {
	assert.Equal(t, "37cf1a075446", newWorld(t).project.Fingerprint())
}

func TestAnUnusableTokenIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, bad := range []string{"", " \n", secret + "\n" + secret, secret + "ä"} {
		_, err := cloud.NewProject(bad, cloud.Options{URL: "http://127.0.0.1:1"})
		require.Equal(t, fault.Credentials, fault.ClassOf(err))
		assert.NotContains(t, fmt.Sprint(err), secret)
	}
}

func TestReadsAndWritesHaveTheirOwnDeadlines(t *testing.T) {
	w := newWorld(t, func(o *cloud.Options) { o.CallTimeout, o.WriteTimeout = time.Nanosecond, time.Minute })
	server := &cloud.Server{UUID: w.seed.AddServer(cloudsim.ServerSeed{Name: "app"}).UUID}
	_, err := w.project.GetServer(t.Context(), server.UUID)
	require.ErrorContains(t, err, "no answer came in time")
	require.NoError(t, w.project.DeleteServer(t.Context(), server))
}
