package cloud_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const getLog = "GET /v1/project-logs"

func TestTheLogIsReadInPagesUpToABound(t *testing.T) {
	w := newWorld(t)
	w.sim.Configure(func(o *cloudsim.Options) { o.LogPageSize = 2 })
	began := w.clock.Now().In(time.FixedZone("CET", 3600))
	for i := range 7 {
		w.seed.AddServer(cloudsim.ServerSeed{Name: fmt.Sprint("app-", i)})
		w.clock.Step(time.Minute)
	}
	start, end := began.Add(time.Minute), began.Add(6*time.Minute)

	whole, err := w.project.ReadLog(t.Context(), start, end, 3)
	require.NoError(t, err)
	assert.True(t, whole.Complete)
	require.Len(t, whole.Records, 5)
	assert.Equal(t, "Server 'app-1' has been created", whole.Records[0].Message)

	w.sim.ResetRequests()
	part, err := w.project.ReadLog(t.Context(), start, end, 2)
	require.NoError(t, err)
	assert.False(t, part.Complete)
	assert.Equal(t, 2, w.sim.Count(getLog))
}

func TestALinkOutOfTheLogIsNotFollowed(t *testing.T) {
	var visits atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer other.Close()
	w := newWorld(t)
	for _, link := range []string{
		other.URL + "/v1/project-logs?cursor=1",
		strings.TrimPrefix(other.URL, "http:") + "/v1/project-logs?cursor=1",
		strings.Replace(w.sim.URL(), "http:", "https:", 1) + "/v1/project-logs?cursor=1",
		w.sim.URL() + "/v1/servers",
		"%",
	} {
		w.sim.ResetRequests()
		w.sim.Inject(cloudsim.Fault{Body: fmt.Sprintf(`{"results": [], "next": %q}`, link)}.Once())
		_, err := w.project.ReadLog(t.Context(), w.clock.Now(), w.clock.Now(), 5)
		require.ErrorContains(t, err, "was not followed", link)
		assert.Equal(t, 1, w.sim.Count(""), link)
	}
	assert.Zero(t, visits.Load())
}

func TestABrokenPageDoesNotPassForAnEmptyLog(t *testing.T) {
	w := newWorld(t)
	for _, body := range []string{"null", "{}", "[]", `{"results": [{"action": "server_stop"}]}`, `{"results": [`} {
		w.sim.Inject(cloudsim.Fault{Body: body}.Once())
		_, err := w.project.ReadLog(t.Context(), w.clock.Now(), w.clock.Now(), 5)
		require.ErrorContains(t, err, "not the API's JSON", body)
	}
}
