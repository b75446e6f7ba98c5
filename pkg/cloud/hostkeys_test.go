package cloud

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"
)

func TestHostKeysOfAnyShapeLeaveAServerReadable(t *testing.T) {
	for fields, shown := range map[string]bool{
		`"ssh_host_keys": ["ssh-ed25519 AAAA"], "ssh_fingerprints": null`: true,
		`"ssh_host_keys": [], "ssh_fingerprints": ["SHA256:abc"]`:         true,
		`"ssh_host_keys": null, "ssh_fingerprints": null`:                 false,
		`"ssh_host_keys": [ ], "ssh_fingerprints": [" "]`:                 false,
		`"ssh_host_keys": {"a": 1}, "ssh_fingerprints": 7`:                false,
	} {
		server, unreadable := salvage[Server](json.RawMessage(`{"uuid": "a", ` + fields + "}"))
		assert.Empty(t, unreadable, fields)
		assert.Equal(t, shown, server.ShowsHostKeys(), fields)
	}
}

func TestHostKeysAreAnnouncedWithoutSpeedingTheListsUp(t *testing.T) {
	var announced []*Server
	project, err := NewProject("token", Options{
		URL: "http://unused.invalid", Clock: clocktesting.NewFakeClock(time.Now()),
		ServersChanged: func(servers []*Server) { announced = servers },
	})
	require.NoError(t, err)
	silent, booted := &Server{UUID: "a"}, &Server{UUID: "a", SSHHostKeys: true}

	project.Servers.notify(map[string]*Server{"a": silent}, map[string]*Server{"a": booted})
	assert.Equal(t, []*Server{silent, booted}, announced)
	assert.Zero(t, project.Servers.changedAt)
}
