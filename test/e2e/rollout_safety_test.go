package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func rolloutOldFlavorOnly(server cloudsim.Server) bool { return server.Flavor != driftNewFlavor }

// rolloutMidway leaves each set with one Machine and a candidate that gets no Node. It returns both, by set.
func rolloutMidway(s *scenario.Scenario, sets ...string) (old, candidates map[string]string) {
	s.T.Helper()
	s.Kubelets.RunOn(rolloutOldFlavorOnly)
	s.WaitUntil("the state ConfigMap", func() bool { return s.Exists(poolsStateConfigMap, &corev1.ConfigMap{}) })
	scenario.Update(s, poolsStateConfigMap, func(state *corev1.ConfigMap) {
		state.Annotations = map[string]string{"machine-api-provider-cloudscale/disruption-budget": "100%"}
	})
	old, candidates = map[string]string{}, map[string]string{}
	for _, set := range sets {
		s.NewMachineSet(set, 1)
	}
	for _, set := range sets {
		old[set] = s.WaitRunning(set, 1)[0]
		rolloutSet(s, set, "", "enabled")
		s.EditMachineSet(set, scenario.Set("flavor", driftNewFlavor))
	}
	for _, set := range sets {
		rolloutWait(s, set, "Replacing", "has no Node")
		s.WaitUntil("the new Machine of "+set+" to have a server", func() bool {
			for _, machine := range s.Machines("") {
				if strings.HasPrefix(machine.Name, set+"-") && scenario.Phase(&machine) == scenario.Provisioned {
					candidates[set] = machine.Name
				}
			}
			return candidates[set] != ""
		})
	}
	return old, candidates
}

func TestACandidateIsCountedWithItsSetIsNoStrayAndGoesWithTheSet(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithWorkloads())
	old, candidates := rolloutMidway(s, "deleted", "orphaned")
	s.WaitMetric("mapi_cloudscale_machines", cluster.Labels{"machineset": "deleted"}, 2)
	straysWaitSweep(s)
	s.WaitMetric("mapi_cloudscale_orphaned_resources", nil, 0)
	assert.Equal(t, "deleted orphaned",
		s.Kubectl("get", "machines", "-o", "jsonpath={.items[*].metadata.annotations."+rolloutCandidate+"}"),
		"the check before a rollback")

	s.Provider.Kill()
	s.DeleteMachineSet("deleted")
	s.DeleteMachineSet("orphaned", client.PropagationPolicy(metav1.DeletePropagationOrphan))
	s.WaitDeleted("orphaned", &machinev1.MachineSet{})
	s.StartProvider()
	for _, name := range []string{old["deleted"], candidates["deleted"], candidates["orphaned"]} {
		s.WaitGone(name)
	}
	rolloutRequireUntouched(s, old["orphaned"])
	assert.Len(t, s.Project.Servers(), 1)
}

func TestWhatTheFirstReleaseLeftHalfDoneIsFinishedOrUndone(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	binary, err := cluster.Tool("first-release")
	require.NoError(t, err)
	first, err := s.Cluster.NewProvider(cluster.ProviderOptions{
		Binary: binary, CloudURL: s.Cloud.URL(), Namespace: s.Namespace,
		Args: []string{"-inventory-interval=1s", "-retry-interval=1s"},
	})
	require.NoError(t, err)
	t.Cleanup(first.Kill)
	s.Start(first)
	today := s.Provider
	s.Provider = first
	old, made := rolloutMidway(s, "finished", "aborted", "kept", "given-up")
	for set, name := range old {
		require.Equal(t, set, s.Machine(name).Annotations[rolloutTakenOut])
	}
	first.Kill()

	rolloutSet(s, "aborted", "", "aborted")
	s.EditMachine(old["kept"], scenario.Annotate(rolloutMode+"-keep", ""))
	scenario.Update(s, old["kept"], func(node *corev1.Node) { node.Spec.Unschedulable = true })
	s.Scale("given-up", 0) // As the autoscaler does for a Machine that never joins.
	s.Provider = today
	s.StartProvider()

	for _, set := range []string{"aborted", "kept"} {
		s.WaitGone(made[set])
		assert.Equal(t, []string{old[set]}, s.WaitRunning(set, 1))
		assert.NotContains(t, s.Machine(old[set]).Annotations, rolloutTakenOut)
	}
	rolloutWait(s, "given-up", "Blocked", "scale the set up by one")
	rolloutSet(s, "given-up", "", "aborted")
	s.Scale("given-up", 1)
	s.WaitEvent(old["given-up"], "PutBackIntoSet")
	s.WaitUntil("the surplus Machines to go", func() bool { return len(s.Machines("")) == len(old)+1 })

	s.Kubelets.RunOn(nil)
	assert.Equal(t, []string{made["finished"]}, rolloutWaitReplaced(s, "finished", []string{old["finished"]}))
	rolloutRequireUntouched(s, old["aborted"], old["kept"], old["given-up"])
	assert.Len(t, s.Project.Servers(), len(old))
}

func TestRolloutDrainsNothingWhileAnyStopHolds(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	out, replacements := rolloutMidway(s, "app")
	old := out["app"]
	requireHeld := func(state, text string) {
		t.Helper()
		rolloutWait(s, "app", state, text)
		driftWaitPasses(s, "rollout", 2)
		require.Nil(t, s.Machine(old).DeletionTimestamp)
	}
	ledger := func(text string) {
		scenario.Update(s, poolsStateConfigMap, func(c *corev1.ConfigMap) { c.Data = map[string]string{"breaker": text} })
	}

	rolloutSet(s, "app", "", "paused")
	rolloutWait(s, "app", "Paused", "")
	s.Kubelets.RunOn(nil)
	requireHeld("Paused", "Candidate "+replacements["app"]+" is usable")

	poolsFreeze(s, "true")
	rolloutSet(s, "app", "", "enabled")
	requireHeld("Held", "cloud writes are frozen")
	ledger(`{"trippedAt": "2026-01-01T00:00:00Z"}`)
	poolsFreeze(s, "false")
	requireHeld("Held", "so many servers have vanished")

	rolloutSet(s, "app", "-window", "Tuesday night", "-window-duration", "1h")
	requireHeld("Invalid", "must be a cron schedule")
	ledger("")
	assert.Equal(t, corev1.EventTypeWarning, s.WaitEvent("app", "RolloutInvalid").Type)

	rolloutSet(s, "app", "-window", fmt.Sprintf("0 %d * * *", (time.Now().UTC().Hour()+12)%24))
	requireHeld("OutsideWindow", "next opens")

	rolloutSet(s, "app", "-window", "* * * * *")
	assert.Equal(t, []string{replacements["app"]}, rolloutWaitReplaced(s, "app", []string{old}))
}

func TestRolloutSparesAdoptedKeptAndControlPlaneMachines(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	adopt := func(name, set string, edits ...scenario.Edit) string {
		s.SeedServer(name, cloudsim.ServerSeed{Image: "custom:older", RootVolumeSizeGB: 128})
		return s.NewMachine(name, append(edits, withoutRole, scenario.Label(scenario.MachineSetLabel, set), scenario.Set("antiAffinityKey", set))...)
	}
	adopted, kept, master := adopt("adopted", "app"), adopt("kept", "app", scenario.Annotate(rolloutMode+"-keep", "")), adopt("etcd", "special")
	s.WaitRunning("app", 2)
	s.WaitRunning("special", 1)
	// Only its Node shows what this one is.
	scenario.Update(s, master, func(node *corev1.Node) { node.Labels["node-role.kubernetes.io/control-plane"] = "" })
	s.NewMachineSetOf("app", scenario.Set("antiAffinityKey", "app"))
	s.NewMachineSetOf("special", scenario.Set("antiAffinityKey", "special"), scenario.Set("flavor", driftNewFlavor))
	rolloutSet(s, "app", "", "enabled")
	rolloutSet(s, "special", "", "enabled")

	driftWaitSet(s, "app", "Drifted", "Tolerated",
		"disk (2), groups (2), image (2), labels (2). In need of replacement: 0")
	rolloutWait(s, "app", "UpToDate", "")
	rolloutWait(s, "special", "Invalid", "The control plane is never replaced")
	driftWaitPasses(s, "rollout", 4)
	rolloutRequireUntouched(s, adopted, kept, master)
	assert.Empty(t, s.CloudWrites())

	s.EditMachineSet("app", scenario.Set("flavor", driftNewFlavor))
	s.WaitGone(adopted)
	rolloutWait(s, "app", "UpToDate", "marked to be kept: 1")
	rolloutRequireUntouched(s, kept, master)
}

func TestRolloutAndExportersWriteNothingInADryRun(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy())
	s.NewMachineSet("app", 1)
	old := s.WaitRunning("app", 1)
	s.StopProvider()
	rolloutSet(s, "app", "", "enabled")
	exporterSet(s, "app", "", "windows")
	s.EditMachineSet("app", scenario.Set("flavor", driftNewFlavor))
	writes := len(s.Proxy.Writes())

	s.StartProvider("-dry-run")
	shown := func(text string) int {
		return len(slices.DeleteFunc(strings.Split(s.Provider.Logs(), "\n"), func(line string) bool {
			return !strings.Contains(line, "Dry run: would write") || !strings.Contains(line, text)
		}))
	}
	s.WaitUntil("the steps to be shown", func() bool { return shown(`/machines"`) > 0 && shown("/services") > 0 })
	driftWaitPasses(s, "rollout", 3)
	driftWaitPasses(s, "host-exporters", 2)
	assert.Equal(t, 1, shown(`/machines"`))
	assert.Equal(t, 1, shown("/services"))
	assert.Len(t, s.Proxy.Writes(), writes)
	assert.Zero(t, s.Metric("mapi_cloudscale_rollout_steps_total", cluster.Labels{}))
	rolloutRequireUntouched(s, old...)
}
