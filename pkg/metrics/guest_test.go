package metrics

import (
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

func TestMachinesThatAwaitANodeAreCountedByTheirGuest(t *testing.T) {
	c := newFleetCache(t, 1, 4)
	assert.NotContains(t, c.scrape(t), "machines_awaiting_node")

	running := &metav1.MicroTime{Time: fleetBorn}
	for i, booted := range []corev1.ConditionStatus{"True", "False", "Unknown"} {
		timeline := providerspec.Timeline{ServerCreated: running, ServerRunning: running}
		if booted == corev1.ConditionTrue {
			timeline.GuestBooted = &metav1.MicroTime{Time: fleetBorn.Add(time.Minute)}
		}
		encoded, err := providerspec.Status{Timeline: timeline}.Encode()
		require.NoError(t, err)
		old := c.machines[i].DeepCopy()
		c.machines[i].Status = machinev1.MachineStatus{
			Phase: new(machinev1.PhaseProvisioned), ProviderStatus: encoded,
			Conditions: []machinev1.Condition{{Type: machines.GuestBooted, Status: booted}},
		}
		c.recorder.MachineSeen(old, &c.machines[i], fleetBorn)
	}

	text, set := c.scrape(t), `machineset="set-0",namespace="machines"`
	for _, guest := range []string{"booted", "not_booted", "unknown"} {
		assert.Contains(t, text, `machines_awaiting_node{guest="`+guest+`",`+set+"} 1\n")
	}
	assert.Contains(t, text, `step_duration_seconds_sum{step="guest_boot"} 60`+"\n")
	assert.Contains(t, text, "oldest_step_timestamp_seconds{"+set+`,step="node_join"} 1.7672256e+09`)
}
