package cloud_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestNothingButACompleteArrayIsAList(t *testing.T) {
	for _, spoilt := range []cloudsim.Fault{
		cloudsim.NullBody(), cloudsim.EmptyBody(), cloudsim.TruncatedJSON(), cloudsim.HTMLPage(200),
		{Body: "{}"}, {Body: "["}, {Body: "[null]"}, {Body: `[{"name":"no-uuid"}]`}, {Body: `{"results":[]}`},
	} {
		w := newWorld(t)
		w.sim.Inject(spoilt)
		_, err := w.project.Servers.Current(t.Context())
		assert.Equal(t, fault.CloudUnavailable, fault.ClassOf(err), spoilt.Body)
	}
}

func TestNullsNewFieldsAndNewStatesAreTolerated(t *testing.T) {
	w := newWorld(t)
	w.sim.Inject(cloudsim.Fault{Body: `[{"uuid":"a","status":"hibernating","novel":{},"tags":null,"created_at":null,"volumes":[{"uuid":null}],
		"interfaces":[{"type":"public","addresses":[{"address":"192.0.2.1","subnet":null,"prefix_length":"24"}]}]}]`})
	servers, err := w.project.Servers.Current(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "hibernating", servers.Get("a").Status)
}

func TestCallersThatAskTogetherShareOneList(t *testing.T) {
	w := newWorld(t)
	moment := time.Now()
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			_, err := w.project.Servers.Since(t.Context(), moment)
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	assert.Equal(t, 1, w.sim.Count(getServers))
}

func TestAListAlreadyUnderWayIsNotFresh(t *testing.T) {
	w := newWorld(t)
	read, release := make(chan struct{}), make(chan struct{})
	var once sync.Once
	w.sim.Hook(func(_ cloudsim.Request, phase cloudsim.Phase) {
		if phase == cloudsim.After {
			once.Do(func() { close(read); <-release })
		}
	})
	go func() { _, _ = w.project.Servers.Current(t.Context()) }()
	<-read
	late := w.seed.AddServer(cloudsim.ServerSeed{Name: "late"})
	moment := time.Now()
	close(release)

	servers, err := w.project.Servers.Since(t.Context(), moment)
	require.NoError(t, err)
	assert.NotNil(t, servers.Get(late.UUID))
}

func TestOurOwnCreateOutlastsAListThatLags(t *testing.T) {
	w := newWorld(t)
	w.seed.HideServers()
	server, err := w.project.CreateServer(t.Context(), request())
	require.NoError(t, err)
	servers, err := w.project.Servers.Since(t.Context(), time.Now())
	require.NoError(t, err)
	assert.NotNil(t, servers.Get(server.UUID))

	w.clock.Step(21 * time.Second)
	servers, err = w.project.Servers.Since(t.Context(), time.Now())
	require.NoError(t, err)
	assert.Nil(t, servers.Get(server.UUID), "a server deleted by hand must not be believed in for ever")
}

func TestAFailedListIsRiddenOutBrieflyAndThenIsAnError(t *testing.T) {
	var flips atomic.Int32
	w := newWorld(t, func(o *cloud.Options) { o.HealthChanged = func() { flips.Add(1) } })
	_, err := w.project.Servers.Current(t.Context())
	require.NoError(t, err)
	mend := w.sim.Inject(cloudsim.Fault{Status: 500})

	_, err = w.project.Servers.Since(t.Context(), time.Now())
	require.Error(t, err)
	_, err = w.project.Servers.Current(t.Context())
	require.NoError(t, err)

	w.clock.Step(61 * time.Second)
	for range 20 {
		_, err = w.project.Servers.Current(t.Context())
		require.Equal(t, fault.CloudUnavailable, fault.ClassOf(err))
	}
	assert.Equal(t, 3, w.sim.Count(getServers), "callers sit out one shared pause")
	assert.EqualValues(t, 1, flips.Load())

	mend()
	w.clock.Step(time.Minute)
	_, err = w.project.Servers.Current(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 2, flips.Load())
}

func TestTheInventoryAnnouncesAChangeWithinItsInterval(t *testing.T) {
	changes := make(chan []*cloud.Server, 10)
	w := newWorld(t, func(o *cloud.Options) { o.ServersChanged = func(servers []*cloud.Server) { changes <- servers } })
	gone := w.seed.AddServer(cloudsim.ServerSeed{Name: "gone"})
	w.seed.AddServer(cloudsim.ServerSeed{Name: "stays"})
	_, err := w.project.Servers.Current(t.Context())
	require.NoError(t, err)
	w.seed.DeleteServer(gone.UUID)
	w.clock.Step(30 * time.Second)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go w.project.Servers.Run(ctx)
	changed := <-changes
	require.Len(t, changed, 1)
	assert.Equal(t, gone.UUID, changed[0].UUID)
}

func TestACatalogueIsKeptForTenMinutes(t *testing.T) {
	w := newWorld(t)
	for _, step := range []struct {
		wait  time.Duration
		lists int
	}{{0, 1}, {10 * time.Minute, 1}, {time.Second, 2}} {
		w.clock.Step(step.wait)
		flavors, err := w.project.Flavors.All(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 1, flavors["gpu2-128-16-1-200"].GPU.Count)
		assert.Equal(t, step.lists, w.sim.Count("GET /v1/flavors"))
	}
}
