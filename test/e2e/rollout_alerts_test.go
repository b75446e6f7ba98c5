package e2e

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestRolloutAndDriftAlertsFireAndResolve(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithMonitoring())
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
	s.Project.AddCustomImage("unbootable")
	s.Kubelets.RunOn(func(server cloudsim.Server) bool { return server.Image != "custom:unbootable" })
	rolloutSet(s, "bad-image", "", "enabled", "-ready-timeout", "1s")
	s.EditMachineSet("bad-image", scenario.Set("image", "custom:unbootable"))
	rolloutWait(s, "bad-image", "Halted", "")
	rolloutSet(s, "typo", "", "enabled", "-max-concurent", "2")
	protect := func(value string) {
		scenario.Update(s, held, func(node *corev1.Node) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, "machine-api-provider-cloudscale/do-not-disrupt", value)
		})
	}
	protect("true")
	rolloutSet(s, "held", "", "enabled")
	s.EditMachineSet("held", scenario.Set("flavor", driftNewFlavor))
	for alert, set := range faults {
		monitor.WaitFiring(alert, cluster.Labels{"machineset": set})
	}
	s.WaitMetric("mapi_cloudscale_rollout_blocked", cluster.Labels{"machineset": "held", "cause": "do_not_disrupt"}, 1)
	monitor.WaitPanels("rollout")

	rolloutSet(s, "manual", "", "enabled")
	s.EditMachineSet("bad-image", scenario.Set("image", "custom:heron-coreos"))
	rolloutSet(s, "typo", "-max-concurent", "")
	protect("false")
	for alert := range faults {
		monitor.WaitResolved(alert)
	}
}
