package machines_test

import (
	"fmt"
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

func TestSteps(t *testing.T) {
	born := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	at := func(second int) time.Time { return born.Add(time.Duration(second) * time.Second) }
	stamp := func(second int) *metav1.MicroTime { return &metav1.MicroTime{Time: at(second)} }
	joined := providerspec.Timeline{CreateRequested: stamp(2), ServerCreated: stamp(10), ServerRunning: stamp(40), NodeJoined: stamp(200)}
	released := joined
	released.Released = stamp(1500)
	const created = "waiting_to_create 2s, create_call 8s, server_start 30s, node_join 2m40s, "
	type since = map[machinev1.ConditionType]int
	hook := []machinev1.LifecycleHook{{Name: "backup"}}

	for name, c := range map[string]struct {
		status          providerspec.Status
		adopted, node   bool
		deleted, master bool
		hooks           machinev1.LifecycleHooks
		conditions      since
		want            string
	}{
		"new": {want: "waiting_to_create open, "},
		"create under way": {
			status: providerspec.Status{Attempt: &providerspec.Attempt{}, Timeline: providerspec.Timeline{CreateRequested: stamp(2)}},
			want:   "waiting_to_create 2s, create_call open, ",
		},
		"create refused": {status: providerspec.Status{Timeline: providerspec.Timeline{CreateRequested: stamp(2)}}, want: "waiting_to_create open, "},
		"running":        {status: providerspec.Status{Timeline: joined}, node: true, want: created},
		"Node joined before a list showed the server running": {
			status: providerspec.Status{Timeline: providerspec.Timeline{CreateRequested: stamp(2), ServerCreated: stamp(10), NodeJoined: stamp(40)}},
			node:   true, want: "waiting_to_create 2s, create_call 8s, server_start 30s, node_join 0s, ",
		},
		"guest booted, and node_join still runs from the server's start": {
			status: providerspec.Status{Timeline: providerspec.Timeline{
				ServerCreated: stamp(10), ServerRunning: stamp(40), GuestBooted: stamp(100), NodeJoined: stamp(200),
			}},
			node: true, want: "create_call 10s, server_start 30s, guest_boot 1m0s, node_join 2m40s, ",
		},
		"deleted after its guest booted": {
			status: providerspec.Status{Timeline: providerspec.Timeline{
				ServerCreated: stamp(10), ServerRunning: stamp(40), GuestBooted: stamp(100),
			}},
			deleted: true,
			want:    "create_call 10s, server_start 30s, guest_boot 1m0s, node_join abandoned, drain open, ",
		},
		"provider's clock behind": {
			status: providerspec.Status{Timeline: providerspec.Timeline{CreateRequested: stamp(-5), ServerCreated: stamp(3)}},
			want:   "waiting_to_create 0s, create_call 3s, server_start open, ",
		},
		"adopted":                {adopted: true, node: true},
		"adopted without a Node": {adopted: true, want: "node_join open, "},
		"deleted before it had a server": {
			deleted: true, conditions: since{machinev1.MachineDrained: 1001}, want: "waiting_to_create abandoned, drain 1s, cloud_delete open, ",
		},
		"held before the drain": {adopted: true, node: true, deleted: true, hooks: machinev1.LifecycleHooks{PreDrain: hook}, want: "pre_drain_hook open, "},
		"draining with a later hook": {
			adopted: true, node: true, deleted: true, hooks: machinev1.LifecycleHooks{PreTerminate: hook},
			conditions: since{machinev1.MachineDrainable: 1}, want: "drain open, ",
		},
		"gone after both hooks": {
			status: providerspec.Status{Timeline: released}, node: true, deleted: true,
			conditions: since{machinev1.MachineDrainable: 1060, machinev1.MachineDrained: 1090, machinev1.MachineTerminable: 1490},
			want:       created + "pre_drain_hook 1m0s, drain 30s, pre_terminate_hook 6m40s, cloud_delete 10s, ",
		},
		"gone without hooks": {
			status: providerspec.Status{Timeline: released}, node: true, deleted: true,
			conditions: since{machinev1.MachineDrainable: 1, machinev1.MachineDrained: 1490, machinev1.MachineTerminable: 1},
			want:       created + "drain 8m10s, cloud_delete 10s, ",
		},
		"drained before the hook's removal was noted": {
			adopted: true, node: true, deleted: true,
			conditions: since{machinev1.MachineDrained: 1060, machinev1.MachineDrainable: 1070, machinev1.MachineTerminable: 1070},
			want:       "pre_drain_hook 1m0s, drain 0s, pre_terminate_hook 10s, cloud_delete open, ",
		},
		"control plane is never drained": {adopted: true, node: true, deleted: true, master: true},
	} {
		t.Run(name, func(t *testing.T) {
			machine := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(born)}}
			var err error
			machine.Status.ProviderStatus, err = c.status.Encode()
			require.NoError(t, err)
			machine.Spec.LifecycleHooks = c.hooks
			if c.adopted {
				machine.Spec.ProviderID = new("cloudscale://some-server")
			}
			if c.node {
				machine.Status.NodeRef = &corev1.ObjectReference{}
			}
			if c.deleted {
				machine.DeletionTimestamp = &metav1.Time{Time: at(1000)}
			}
			if c.master {
				machine.Labels = map[string]string{machines.RoleLabel: "master"}
			}
			for kind, second := range c.conditions {
				machine.Status.Conditions = append(machine.Status.Conditions,
					machinev1.Condition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(at(second))})
			}

			got := ""
			for _, step := range machines.Steps(machine) {
				outcome := "open"
				if step.Abandoned {
					outcome = "abandoned"
				} else if step.Done() {
					outcome = step.Duration(time.Time{}).String()
				}
				got += fmt.Sprintf("%s %s, ", step.Name, outcome)
			}
			assert.Equal(t, c.want, got)
		})
	}
}
