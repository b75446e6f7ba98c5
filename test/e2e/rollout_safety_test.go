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

// rolloutMidway leaves each set with one Machine out and a replacement that gets no Node. It returns both, by set.
func rolloutMidway(s *scenario.Scenario, replicas map[string]int) (old, replacements map[string]string) {
	s.T.Helper()
	s.Kubelets.RunOn(rolloutOldFlavorOnly)
	for set, count := range replicas {
		s.NewMachineSet(set, count)
	}
	for set, count := range replicas {
		s.WaitRunning(set, count)
		rolloutSet(s, set, "", "enabled")
		s.EditMachineSet(set, scenario.Set("flavor", driftNewFlavor))
	}
	old, replacements = map[string]string{}, map[string]string{}
	for set := range replicas {
		rolloutWait(s, set, "Replacing", "has no Node")
		s.WaitUntil("the replacement in "+set+" to have a server", func() bool {
			for _, machine := range s.Machines("") {
				if machine.Annotations[rolloutTakenOut] == set {
					old[set] = machine.Name
				} else if machine.Labels[scenario.MachineSetLabel] == set && scenario.Phase(&machine) == scenario.Provisioned {
					replacements[set] = machine.Name
				}
			}
			return old[set] != "" && replacements[set] != ""
		})
	}
	return old, replacements
}

func rolloutWaitBack(s *scenario.Scenario, set, machine string) {
	s.T.Helper()
	scenario.WaitFor(s, machine, "be back in "+set, func(m *machinev1.Machine) bool {
		return m.DeletionTimestamp == nil && len(m.OwnerReferences) == 1 && m.OwnerReferences[0].Name == set &&
			m.Labels[scenario.MachineSetLabel] == set && m.Annotations[rolloutTakenOut] == ""
	})
}

func TestRolloutPutsTheOldMachineBack(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	old, replacements := rolloutMidway(s, map[string]int{"aborted": 1, "opted-out": 1, "reverted": 1, "remediated": 1, "edited": 1, "gitops": 1})

	// All of this happens while the provider is down.
	s.Provider.Kill()
	scenario.Update(s, "aborted", func(set *machinev1.MachineSet) { set.Spec.DeletePolicy = "Oldest" })
	rolloutSet(s, "aborted", "", "aborted")
	rolloutSet(s, "opted-out", "", "")
	s.EditMachineSet("reverted", scenario.Set("flavor", driftOldFlavor))
	s.DeleteMachine(replacements["remediated"])
	s.EditMachineSet("edited", scenario.Set("flavor", "plus-16-4"))
	s.EditMachine(old["gitops"], scenario.Label(scenario.MachineSetLabel, "gitops"))
	scenario.WaitFor(s, replacements["gitops"], "be the surplus", func(m *machinev1.Machine) bool { return m.DeletionTimestamp != nil })
	s.StartProvider()

	for set, state := range map[string]string{"aborted": "Aborted", "opted-out": "", "reverted": "UpToDate", "remediated": "Halted", "gitops": "Halted"} {
		rolloutWaitBack(s, set, old[set])
		s.WaitGone(replacements[set])
		rolloutWait(s, set, state, "")
		assert.Equal(t, []string{old[set]}, s.WaitRunning(set, 1), set)
		assert.False(t, s.Node(old[set]).Spec.Unschedulable, set)
	}
	rolloutWait(s, "remediated", "Halted", "was deleted before it took over")
	assert.Contains(t, s.WaitEvent(old["aborted"], "PutBackIntoSet").Message, "surplus Machine "+replacements["aborted"])

	s.WaitGone(replacements["edited"])
	assert.Equal(t, "plus-16-4", s.Server(rolloutWaitReplaced(s, "edited", []string{old["edited"]})[0]).Flavor)
	s.WaitUntil("one server for each set", func() bool { return len(s.Project.Servers()) == len(old) })
}

func TestRolloutOldMachineSharesTheFateOfItsSet(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithWorkloads())
	old, replacements := rolloutMidway(s, map[string]int{"deleted": 1, "orphaned": 1, "emptied": 1, "shrunk": 2})

	s.Provider.Kill()
	s.DeleteMachineSet("deleted")
	s.DeleteMachineSet("orphaned", client.PropagationPolicy(metav1.DeletePropagationOrphan))
	s.WaitDeleted("orphaned", &machinev1.MachineSet{})
	s.StartProvider()
	rolloutSet(s, "emptied", "", "paused")
	s.Scale("emptied", 0)
	s.Scale("shrunk", 1)

	for _, set := range []string{"deleted", "emptied"} {
		s.WaitGone(old[set])
		s.WaitGone(replacements[set])
	}
	s.WaitEvent(old["orphaned"], "LeftWithoutSet")
	left := s.Machine(old["orphaned"])
	assert.Nil(t, left.DeletionTimestamp)
	assert.Empty(t, left.OwnerReferences)
	assert.Equal(t, "orphaned", left.Labels[scenario.MachineSetLabel])

	// A scale-down that takes the replacement is no failure: the rollout goes on at the new size.
	s.WaitGone(replacements["shrunk"])
	s.WaitGone(old["shrunk"])
	s.Kubelets.RunOn(nil)
	rolloutWait(s, "shrunk", "UpToDate", "")
	assert.Equal(t, driftNewFlavor, s.Server(s.WaitRunning("shrunk", 1)[0]).Flavor)
	assert.Len(t, s.Project.Servers(), 3)
}

func TestRolloutDrainsNothingWhileAnyStopHolds(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	out, replacements := rolloutMidway(s, map[string]int{"app": 1})
	old := out["app"]
	assert.Equal(t, "app", s.Kubectl("get", "machines", "-o", "jsonpath={.items[*].metadata.annotations."+rolloutTakenOut+"}"), "the check before a rollback")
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
	requireHeld("Paused", "its replacement "+replacements["app"]+" is ready")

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

	s.Kubelets.RunOn(func(server cloudsim.Server) bool { return server.Flavor == driftNewFlavor })
	assert.Contains(t, s.WaitEvent(old, "UnwellOutOfSet").Message, "no MachineHealthCheck replaces it")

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

	driftWaitSet(s, "app", "Drifted", "Tolerated", "disk (2), groups (2), image (2). In need of replacement: 0")
	rolloutWait(s, "app", "UpToDate", "")
	rolloutWait(s, "special", "Invalid", "The control plane is never replaced")
	driftWaitPasses(s, "rollout", 4)
	rolloutRequireNoneTakenOut(s, adopted, kept, master)
	assert.Empty(t, s.CloudWrites())

	s.EditMachineSet("app", scenario.Set("flavor", driftNewFlavor))
	s.WaitGone(adopted)
	rolloutWait(s, "app", "UpToDate", "marked to be kept: 1")
	rolloutRequireNoneTakenOut(s, kept, master)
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
	s.WaitUntil("the steps to be shown", func() bool { return shown(rolloutTakenOut) > 0 && shown("/services") > 0 })
	driftWaitPasses(s, "rollout", 3)
	driftWaitPasses(s, "host-exporters", 2)
	assert.Equal(t, 1, shown(rolloutTakenOut))
	assert.Equal(t, 1, shown("/services"))
	assert.Len(t, s.Proxy.Writes(), writes)
	assert.Zero(t, s.Metric("mapi_cloudscale_rollout_steps_total", cluster.Labels{}))
	rolloutRequireNoneTakenOut(s, old...)
}
