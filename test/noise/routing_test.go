package noise

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func ourAlert(name, cluster, set string) labels {
	one := foreignAlert(name, cluster)
	one["service"] = "machine-api-provider-cloudscale"
	if set != "" {
		one["machineset"] = set
	}
	return one
}

func foreignAlert(name, cluster string) labels {
	return labels{"alertname": name, "cluster": cluster, "namespace": namespace, "severity": "warning"}
}

func TestRoutingTouchesOnlyOurAlertsAndKeepsClustersApart(t *testing.T) {
	manager := startAlertmanager(t)
	down, quota := ourAlert("CloudscaleProviderDown", "a", ""), ourAlert("CloudscaleQuotaExceeded", "a", "app")
	degraded := func(cluster, set string) labels { return ourAlert("CloudscaleMachineSetDegraded", cluster, set) }
	for name, c := range map[string]struct {
		cause, other labels
		receiver     string
		inhibited    bool
	}{
		"a symptom in the cluster":        {down, degraded("a", "app"), ourReceiver, true},
		"a symptom in the set":            {quota, degraded("a", "app"), ourReceiver, true},
		"another set":                     {quota, degraded("a", "infra"), ourReceiver, false},
		"another cluster":                 {down, degraded("b", "app"), ourReceiver, false},
		"a like set of another cluster":   {quota, degraded("b", "app"), ourReceiver, false},
		"OpenShift's alert of our name":   {down, foreignAlert("MachineWithoutValidNode", "a"), "default", false},
		"OpenShift's other Machine alert": {down, foreignAlert("MachineNotYetDeleted", "a"), "default", false},
		"a MachineConfig alert":           {down, foreignAlert("MachineConfigDrainError", "a"), "default", false},
		"a foreign alert with a cause's name": {
			foreignAlert("CloudscaleProviderDown", "a"), degraded("a", "app"), ourReceiver, false,
		},
		"a short circuit during a freeze": {
			ourAlert("CloudscaleWritesFrozen", "a", ""),
			ourAlert("MachineHealthCheckUnterminatedShortCircuit", "a", ""), ourReceiver, false,
		},
	} {
		got := manager.judge([]labels{c.cause, c.other})[1]
		assert.Equal(t, c.receiver, got.receiver, name)
		assert.Equal(t, c.inhibited, got.inhibited, name)
	}

	got := manager.judge([]labels{degraded("a", "app"), degraded("a", "infra"), degraded("b", "app")})
	assert.Equal(t, got[0].group, got[1].group, "two sets are one notification")
	assert.NotEqual(t, got[0].group, got[2].group, "two clusters are two")
}
