package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestSerialCloudWhoseQueueWouldOutlastTheSettleWindowGetsNoDuplicate(t *testing.T) {
	t.Parallel()
	const fleet = 12
	s := scenario.New(t, scenario.WithoutKubelets(),
		scenario.WithFlags("-create-timeout=6s", "-create-settle-window=7s"),
		scenario.WithCloud(cloudsim.Options{CreateWorkers: 1, CreateLatency: time.Second}))
	s.NewMachineSet("app", fleet)

	names := s.WaitMachines("app", fleet, scenario.Provisioned)
	assert.Equal(t, fleet, s.Cloud.Count(createServer))
	assert.Len(t, s.Project.Servers(), fleet)
	toldItsPlace := func(m *machinev1.Machine) bool {
		return strings.Contains(scenario.Condition(m, "CloudReconciled").Message, "ahead of it")
	}
	assert.True(t, slices.ContainsFunc(names, func(name string) bool {
		return slices.ContainsFunc(s.History(name), toldItsPlace)
	}))
}

func TestCreatesIntoOneGroupDoNotRace(t *testing.T) {
	t.Parallel()
	// Above the simulator's five seconds, as a busy machine may hold a request up.
	s := scenario.New(t, scenario.WithoutKubelets(), scenario.WithFlags("-server-group-gap=7s"))
	named := s.Project.AddServerGroup(cloudsim.ServerGroupSeed{Name: "named"})
	s.NewMachineSet("keyed", 2, scenario.Set("antiAffinityKey", "keyed"))
	s.NewMachineSet("named", 2, scenario.Set("serverGroups", []string{named.UUID}))

	s.WaitMachines("", 4, scenario.Provisioned)
	assert.Equal(t, []int{2, 2}, faultsGroupSizes(s))
	assert.Empty(t, s.Project.GroupRaces())
}
