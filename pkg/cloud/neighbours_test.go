package cloud_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func watchingOurs(o *cloud.Options) {
	o.Watches = func(server *cloud.Server) bool { return server.Tags["owner"] == "us" }
}

func TestAForeignServerThatCannotBeReadDoesNotFailTheList(t *testing.T) {
	w := newWorld(t, watchingOurs)
	w.sim.Inject(cloudsim.Fault{Body: `[{"uuid":"a","tags":{"n":7,"o":{"k":1},"e":"","z":null}},
		{"uuid":"b","created_at":"yesterday","name":"theirs","zone":3}, {"name":"no-uuid","tags":{}},
		{"uuid":"c","tags":{"owner":"us"}}]`})
	servers, err := w.project.Servers.Current(t.Context())
	require.NoError(t, err)
	assert.Equal(t, cloud.Tags{"n": "7", "o": `{"k":1}`, "e": "", "z": ""}, servers.Get("a").Tags)
	assert.Equal(t, "theirs", servers.Get("b").Name, "its name is still taken")
	assert.NotNil(t, servers.Get("c"))
}

func TestOurOwnServerIsNeverReadInPart(t *testing.T) {
	w := newWorld(t, watchingOurs)
	w.sim.Inject(cloudsim.Fault{Body: `[{"uuid":"a","name":"app","interfaces":"none","tags":{"owner":"us"}}]`})
	_, err := w.project.Servers.Current(t.Context())
	assert.EqualError(t, err, `GET /v1/servers: the field "interfaces" of our server "app" cannot be read`)
}

func TestAForeignVolumeThatCannotBeReadDoesNotFailItsCatalogue(t *testing.T) {
	w := newWorld(t)
	w.sim.Inject(cloudsim.Fault{Body: `[{"uuid":"a","tags":[]},{"uuid":"b"}]`})
	volumes, err := w.project.Volumes.All(t.Context())
	require.NoError(t, err)
	assert.Len(t, volumes, 2)
}

func TestTokensAndListsShareOneCopyOfAnUnchangedServer(t *testing.T) {
	w := newWorld(t)
	uuid := w.seed.AddServer(cloudsim.ServerSeed{Name: "neighbour"}).UUID
	w.seed.AddToken("second")
	second, err := cloud.NewProject("second", cloud.Options{URL: w.sim.URL()})
	require.NoError(t, err)
	read := func(project *cloud.Project) *cloud.Server {
		servers, err := project.Servers.Since(t.Context(), time.Now())
		require.NoError(t, err)
		return servers.Get(uuid)
	}
	first := read(w.project)
	assert.Same(t, first, read(w.project))
	assert.Same(t, first, read(second))
	w.seed.SetStatus(uuid, cloudsim.StatusStopped)
	assert.Equal(t, cloudsim.StatusStopped, read(second).Status)
}

func TestAStray404DoesNotHideAServerThatIsListed(t *testing.T) {
	w := newWorld(t)
	uuid := w.seed.AddServer(cloudsim.ServerSeed{Name: "app"}).UUID
	_, err := w.project.Servers.Current(t.Context())
	require.NoError(t, err)
	w.sim.Inject(cloudsim.Fault{Status: http.StatusNotFound}.Once())
	_, err = w.project.GetServer(t.Context(), uuid)
	require.NoError(t, err)
	servers, err := w.project.Servers.Since(t.Context(), time.Now())
	require.NoError(t, err)
	assert.NotNil(t, servers.Get(uuid))
}
