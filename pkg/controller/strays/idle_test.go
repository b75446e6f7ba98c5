package strays_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestOrphansAreIdleUnlessTheyRunANode(t *testing.T) {
	r := newRig(t)
	assert.Nil(t, r.controller.IdleServers(), "before the first sweep")
	r.sweep()
	assert.Equal(t, []string{}, r.controller.IdleServers())

	orphan := r.Project.AddServer(cloudsim.ServerSeed{Name: "gone", Tags: testbed.Tags("gone")})
	duplicate := r.Project.AddServer(cloudsim.ServerSeed{Name: "app", Tags: testbed.Tags("app")})
	r.Project.AddServer(cloudsim.ServerSeed{Name: "working", Tags: testbed.Tags("working")})
	r.SetNode("working", corev1.ConditionTrue)
	assert.Equal(t, map[string]int{"server": 1, "duplicate_server": 1, "adoptable_server": 1}, r.sweep())
	assert.ElementsMatch(t, []string{orphan.UUID, duplicate.UUID}, r.controller.IdleServers())
}
