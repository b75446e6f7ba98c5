package e2e

import (
	"testing"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestAlertsComeBeforeAScaleUpNeedsThem(t *testing.T) {
	t.Parallel()
	const preflight, companions = "CloudscaleMachineSetPreflightFailing", "CloudscaleCompanionsUnhealthy"
	s := scenario.New(t, scenario.WithMonitoring(), scenario.WithoutKubelets())
	s.Start(s.NewProvider(cluster.ProviderOptions{Args: []string{companionsTarget}}))
	m := s.Monitor(preflight, companions)

	s.NewMachineSet("idle", 0, scenario.Set("image", "custom:long-gone"))
	companionsPublish(s, map[string]string{"images.json": "{}"})
	m.WaitFiring(preflight, cluster.Labels{"machineset": "idle", "check": "image"})
	m.WaitFiring(companions, cluster.Labels{"check": "applied"})
	m.WaitFiring(companions, cluster.Labels{"check": "available"})
	m.WaitPanels("readiness")

	s.EditMachineSet("idle", scenario.Set("image", "custom:heron-coreos"))
	companionsPublish(s, map[string]string{"images.json": companionsImageList("")})
	companionsWait(s, "")
	companionsSetAvailable(s, 1)
	m.WaitResolved(preflight)
	m.WaitResolved(companions)
}
