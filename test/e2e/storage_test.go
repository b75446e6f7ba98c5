package e2e

import (
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const (
	storageTimeout   = "machine-api-provider-cloudscale/volume-detach-timeout"
	storageAbandoned = "mapi_cloudscale_volume_waits_abandoned_total"
)

func storageAttach(s *scenario.Scenario, machine string) cloudsim.Volume {
	s.T.Helper()
	s.WaitPhase(machine, scenario.Running)
	return s.Project.AddVolume(cloudsim.VolumeSeed{ServerUUID: s.Server(machine).UUID, Tags: map[string]string{"owner": "ceph"}})
}

func storageWaitHeld(s *scenario.Scenario, machine string) string {
	s.T.Helper()
	return s.WaitCondition(machine, "CloudReconciled", corev1.ConditionFalse, "VolumesAttached").Message
}

// storageRequireKept fails unless the volume is detached and otherwise as it was, and no write was aimed at it.
func storageRequireKept(s *scenario.Scenario, volume cloudsim.Volume) {
	s.T.Helper()
	kept, _ := s.Project.Volume(volume.UUID)
	volume.ServerUUID = ""
	require.Equal(s.T, volume, kept)
	for _, write := range s.Cloud.Writes() {
		require.NotEqual(s.T, volume.UUID, write.UUID, write.Route)
	}
}

func TestStorageNodeIsHeldUntilRebalancedAndThenUntilItsVolumesDetach(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.NewMachineSet("storage", 1, scenario.PreDrainHooks("WaitForRebalance"), scenario.Set("rootVolumeTags", scenario.Object{"backup": "skip"}))
	old := s.WaitRunning("storage", 1)[0]
	first, second := storageAttach(s, old), storageAttach(s, old)
	s.NewPod("osd", old, nil)
	waitBlockedBy := func(cause string) {
		s.WaitMetricAtLeast("mapi_cloudscale_machine_deletion_timestamp_seconds", cluster.Labels{"machine": old, "blocked_by": cause}, 1)
	}

	s.DeleteMachine(old)
	assert.Contains(t, s.WaitCondition(old, "Drainable", corev1.ConditionFalse, "HookPresent").Message, "WaitForRebalance")
	waitBlockedBy("pre_drain_hook")
	s.WaitUntil("the replacement to run beside the old Node", func() bool {
		return slices.ContainsFunc(s.Machines("storage"), func(m machinev1.Machine) bool { return m.Name != old && scenario.Phase(&m) == scenario.Running })
	})
	assert.True(t, s.Exists("osd", &corev1.Pod{}))
	assert.False(t, s.Node(old).Spec.Unschedulable)

	s.RunDocumented("guides/removing-machines.md", "hook=HOOK", "MACHINE="+old, "HOOK=WaitForRebalance")
	s.WaitDeleted("osd", &corev1.Pod{})
	message := storageWaitHeld(s, old)
	assert.Contains(t, message, first.UUID)
	assert.Contains(t, message, second.UUID)
	waitBlockedBy("volumes")
	s.WaitEvent(old, "WaitingForVolumes")

	s.Provider.Kill()
	s.Project.DetachVolume(first.UUID)
	s.RestartProvider()
	held := scenario.WaitFor(s, old, "wait for one volume", func(m *machinev1.Machine) bool {
		return strings.Contains(scenario.Condition(m, "CloudReconciled").Message, "data volume "+second.UUID)
	})
	deadline, _, _ := strings.Cut(message, " for ")
	assert.Contains(t, scenario.Condition(held, "CloudReconciled").Message, deadline, "a restart does not move the deadline")
	assert.Zero(t, s.Cloud.Count(deleteServer))

	s.Project.DetachVolume(second.UUID)
	s.WaitGone(old)
	storageRequireKept(s, first)
	storageRequireKept(s, second)
	s.WaitMetric(storageAbandoned, nil, 0)
}

func TestStorageWaitEndsAtItsDeadlineOrWithTheNode(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	late := s.NewMachine("late", scenario.Annotate(storageTimeout, "soon"))
	off := s.NewMachine("off", scenario.Annotate(storageTimeout, "0"))
	silent, stopped, plain := s.NewMachine("silent"), s.NewMachine("stopped"), s.NewMachine("plain")
	volumes := []cloudsim.Volume{storageAttach(s, late), storageAttach(s, off), storageAttach(s, silent), storageAttach(s, stopped)}
	s.WaitPhase(plain, scenario.Running)
	s.Project.SetStatus(s.Server(stopped).UUID, cloudsim.StatusStopped)

	for _, name := range []string{late, off, silent, stopped, plain} {
		s.DeleteMachine(name)
	}
	for _, name := range []string{off, stopped, plain} {
		s.WaitGone(name)
	}
	assert.Contains(t, s.WaitEvent(stopped, "VolumesNotAwaited").Message, "stopped")
	for _, version := range s.History(plain) {
		assert.NotEqual(t, "VolumesAttached", scenario.Condition(version, "CloudReconciled").Reason)
	}

	storageWaitHeld(s, silent)
	s.Kubelets.RunOn(func(server cloudsim.Server) bool { return server.Tags[scenario.NameTag] != silent })
	s.WaitGone(silent)
	assert.Contains(t, s.WaitEvent(silent, "VolumesNotAwaited").Message, "stopped reporting")

	storageWaitHeld(s, late)
	assert.Contains(t, s.WaitEvent(late, "InvalidVolumeDetachTimeout").Message, `"soon" is not a duration`)
	poolsFreeze(s, "true")
	s.EditMachine(late, scenario.Annotate(storageTimeout, " 1S\n"))
	s.WaitCondition(late, "CloudReconciled", corev1.ConditionFalse, "Frozen")
	s.Reconcile(late)
	assert.Len(t, s.ServersOf(late), 1)
	poolsFreeze(s, "false")
	s.WaitGone(late)
	assert.Contains(t, s.WaitEvent(late, "VolumeDetachTimedOut").Message, volumes[0].UUID)

	s.WaitMetric(storageAbandoned, cluster.Labels{"reason": "timeout"}, 1)
	s.WaitMetric(storageAbandoned, cluster.Labels{"reason": "dead_node"}, 2)
	for _, volume := range volumes {
		storageRequireKept(s, volume)
	}
}
