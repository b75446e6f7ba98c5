package e2e

import (
	"maps"
	"slices"
	"testing"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestRolloutAndDriftAlertsFireAndResolve(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	faults := map[string]string{
		"CloudscaleMachinesOutdated": "manual", "CloudscaleRolloutHalted": "bad-image",
		"CloudscaleRolloutBlocked": "typo", "CloudscaleRolloutStalled": "held",
	}
	monitor := s.Monitor(slices.Collect(maps.Keys(faults))...)
	for _, set := range faults {
		s.NewMachineSet(set, 1)
	}
	held := s.WaitRunning("held", 1)[0]
	s.WaitRunning("manual", 1)
	s.WaitRunning("bad-image", 1)

	s.EditMachineSet("manual", scenario.Set("flavor", driftNewFlavor))
	rolloutSet(s, "bad-image", "", "enabled")
	s.EditMachineSet("bad-image", scenario.Set("image", "custom:absent"))
	rolloutSet(s, "typo", "", "enabled", "-max-concurent", "2")
	s.EditMachine(held, scenario.PreDrainHooks("Rebalance"))
	rolloutSet(s, "held", "", "enabled")
	s.EditMachineSet("held", scenario.Set("flavor", driftNewFlavor))
	for alert, set := range faults {
		monitor.WaitFiring(alert, cluster.Labels{"machineset": set})
	}
	monitor.WaitPanels("rollout")

	rolloutSet(s, "manual", "", "enabled")
	s.EditMachineSet("bad-image", scenario.Set("image", "custom:heron-coreos"))
	rolloutSet(s, "typo", "-max-concurent", "")
	s.EditMachine(held, scenario.PreDrainHooks())
	for alert := range faults {
		monitor.WaitResolved(alert)
	}
}
