package e2e

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestControlCharactersFromTheCloudAreShownEscapedAndWrittenBackAsTheyWere(t *testing.T) {
	t.Parallel()
	const raw, escaped = "\x1b[2J\nforged", `\x1b[2J\nforged`
	s := scenario.New(t)
	renamed, retagged := faultsRunning(s, "renamed"), faultsRunning(s, "retagged")
	setTag := func(server cloudsim.Server, key string) {
		tags := maps.Clone(server.Tags)
		tags[key] = raw
		s.Project.SetServerTags(server.UUID, tags)
	}

	server := s.Server(renamed)
	setTag(server, "note"+raw)
	s.EditMachine(renamed, scenario.Set("tags", scenario.Object{"team": "a"}))
	written := s.WaitServer(renamed, "get its tag", func(now cloudsim.Server) bool { return now.Tags["team"] == "a" })
	assert.Equal(t, raw, written.Tags["note"+raw])

	s.Project.SetServerName(server.UUID, "renamed"+raw)
	s.Project.SetStatus(server.UUID, "odd"+raw)
	assert.Contains(t, s.WaitEvent(renamed, "ServerNotRunning").Message, "renamed"+escaped)
	s.WaitMetric("mapi_cloudscale_cloud_servers", cluster.Labels{"state": "odd" + escaped}, 1)

	setTag(s.Server(retagged), scenario.NameTag)
	assert.Contains(t, faultsWaitBlocked(s, retagged, fault.Ownership), escaped)

	orphan := s.SeedServer("orphan", cloudsim.ServerSeed{Status: cloudsim.StatusStopped})
	s.Project.SetServerName(orphan.UUID, "orphan"+raw)
	s.RestartProvider()
	straysWaitEvent(s, "StrayServer", "orphan"+escaped)

	p := pluginOf(t, s)
	shown := []string{
		s.Provider.Logs(), p.run(1, "orphans").stdout, p.run(0, "status").stdout, p.run(0, "explain", renamed).stdout,
	}
	for _, event := range s.Events("") {
		shown = append(shown, event.Message)
	}
	for _, condition := range append(s.Machine(renamed).Status.Conditions, s.Machine(retagged).Status.Conditions...) {
		shown = append(shown, condition.Message)
	}
	for _, text := range shown {
		assert.NotContains(t, text, "\x1b")
		assert.NotContains(t, text, "\nforged")
	}
}
