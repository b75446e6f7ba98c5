package cloudsim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// logged returns one field of each record on a page.
func logged(page answer, field string) (values []any) {
	for _, record := range page.at("results").([]any) {
		values = append(values, record.(object)[field])
	}
	return values
}

func (f fixture) follow(page answer, link string) answer {
	f.t.Helper()
	path, ours := strings.CutPrefix(page.at(link).(string), f.cloud.URL()+"/v1/")
	require.True(f.t, ours, path)
	return f.get(path)
}

func TestTheProjectLogRecordsAcceptedWrites(t *testing.T) {
	f := start(t, cloudsim.Options{})
	server := "servers/" + f.create(object{"name": "a"}).uuid()
	f.get(server)
	f.want(400, "POST "+server+"/start", nil)
	f.want(204, "POST "+server+"/stop", nil)
	f.want(204, "PATCH "+server, object{"tags": tags{}})
	f.want(204, "DELETE "+server, nil)
	f.addMember(f.addPool().UUID, "10.0.0.11")

	page := f.get("project-logs")
	assert.Equal(t,
		[]any{"server_create", "server_stop", "server_update", "server_delete", "load_balancer_pool_member_create"},
		logged(page, "action"))
	assert.Equal(t, "Server 'a' has been shut down", page.at("results.1.message"))
	assert.Equal(t, "2030-01-02T03:04:05.000000Z", page.at("results.1.timestamp"))
	assert.Equal(t, "127.0.0.1", page.at("results.1.ip_address"))
	assert.Equal(t, "heron", page.at("results.1.subject.project.name"))
	assert.Len(t, page.at("results.1.actor.api_token.uuid"), len(unknownUUID))
	assert.NotContains(t, page.body, f.token)

	f.cloud.AddProject("ibis").AddReadOnlyToken("neighbour")
	assert.Empty(t, f.as("neighbour").get("project-logs").at("results"))
}

func TestTheProjectLogNamesWhoActedByHand(t *testing.T) {
	f := start(t, cloudsim.Options{})
	id := f.AddServer(cloudsim.ServerSeed{Name: "a"}).UUID
	f.SetActor(cloudsim.ActorAdmin)
	f.SetStatus(id, cloudsim.StatusPaused)
	f.SetActor(cloudsim.ActorSystem)
	f.DeleteServer(id)

	page := f.get("project-logs")
	assert.Equal(t, []any{"server_create", "server_pause", "server_delete"}, logged(page, "action"))
	assert.Equal(t, []any{
		object{"user": object{"email": "operator@example.net"}}, object{"admin": object{}}, object{"system": object{}},
	}, logged(page, "actor"))
	assert.Equal(t, []any{"192.0.2.1", nil, nil}, logged(page, "ip_address"))
}

func TestTheProjectLogIsPagedAndPolled(t *testing.T) {
	f := start(t, cloudsim.Options{LogPageSize: 2})
	created := func(names ...string) (messages []any) {
		for _, name := range names {
			messages = append(messages, "Server '"+name+"' has been created")
		}
		return messages
	}
	for _, name := range []string{"a", "b", "c", "d"} {
		f.create(object{"name": name})
		f.clock.Step(time.Minute)
	}

	page := f.get("project-logs?start=2030-01-02T04:05:05%2B01:00")
	assert.Equal(t, created("b", "c"), logged(page, "message"))
	page = f.follow(page, "next")
	assert.Equal(t, created("d"), logged(page, "message"))
	assert.Nil(t, page.at("next"))
	page = f.follow(page, "poll_more")
	assert.Empty(t, page.at("results"))
	f.create(object{"name": "e"})
	assert.Equal(t, created("e"), logged(f.follow(page, "poll_more"), "message"))

	page = f.get("project-logs?end=2030-01-02T03:06:05Z")
	assert.Equal(t, created("a", "b"), logged(page, "message"))
	assert.Nil(t, page.at("next"))
	f.want(400, "GET project-logs?start=2030-01-02T04:05:05+01:00", nil)
	f.want(400, "GET project-logs?cursor=-1", nil)
	f.clock.Step(90*24*time.Hour - time.Second)
	assert.Equal(t, created("e"), logged(f.get("project-logs"), "message"))
}
