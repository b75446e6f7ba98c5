package e2e

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestTagsFollowTheSpecAndSpareThoseOfOthers(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	first, second := scenario.Object{"kept": "1", "dropped": "1"}, scenario.Object{"kept": "2", "added": "2"}
	name := s.NewMachine("app", scenario.Set("tags", first), scenario.Set("rootVolumeTags", first))
	machine := s.WaitPhase(name, scenario.Running)
	s.WaitUntil("the root volume's tags", func() bool { return len(s.RootVolume(name).Tags) == 2 })

	server, volume := s.Server(name), s.RootVolume(name)
	server.Tags["foreign"], volume.Tags["foreign"] = "theirs", "theirs"
	s.Project.SetServerTags(server.UUID, server.Tags)
	s.Project.SetVolumeTags(volume.UUID, volume.Tags)
	s.EditMachine(name, scenario.Set("tags", second), scenario.Set("rootVolumeTags", second))

	s.WaitUntil("the new tags", func() bool {
		return s.Server(name).Tags["added"] == "2" && s.RootVolume(name).Tags["added"] == "2"
	})
	want := map[string]string{"kept": "2", "added": "2", "foreign": "theirs"}
	assert.Equal(t, want, s.RootVolume(name).Tags)
	want[scenario.UIDTag] = string(machine.UID)
	maps.Copy(want, scenario.IdentityTags(name))
	assert.Equal(t, want, s.Server(name).Tags)
}

func TestTagsRemovedByHandAreRestored(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := s.NewMachine("app", scenario.Set("tags", scenario.Object{"team": "web"}))
	s.WaitPhase(name, scenario.Running)

	s.Project.SetServerTags(s.Server(name).UUID, map[string]string{"foreign": "theirs"})
	s.WaitEvent(name, "TagsRepaired")
	assert.Subset(t, s.Server(name).Tags, map[string]string{"team": "web", "foreign": "theirs"})
	assert.Equal(t, 1, s.Cloud.Count(createServer))
	requireNever(t, s, name, scenario.Failed)
}

func TestIdentityTagsWinAClashWithTheSpec(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := s.NewMachine("app", scenario.Set("tags", scenario.Object{scenario.NameTag: "other", scenario.ClusterTag: "c-other"}))

	s.WaitPhase(name, scenario.Running)
	assert.Subset(t, s.Project.Servers()[0].Tags, scenario.IdentityTags(name))
}
