package e2e

import (
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func setsWaitMarked(s *scenario.Scenario, set string, count int) {
	s.T.Helper()
	s.WaitUntil("the Machines without a server to be marked", func() bool {
		marked := 0
		for _, machine := range s.Machines(set) {
			if machine.Annotations[machines.DeleteMark] == machines.MarkedWithoutServer {
				marked++
			}
		}
		return marked == count
	})
}

func TestAScaleDownUnderOldestRemovesTheMachinesWithoutAServer(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.NewMachineSet("app", 4)
	scenario.Update(s, "app", func(set *machinev1.MachineSet) { set.Spec.DeletePolicy = "Oldest" })
	running := s.WaitRunning("app", 4)
	s.Project.SetQuota(4, cloudsim.QuotaDetail)

	s.Scale("app", 8)
	setsWaitMarked(s, "app", 4)
	s.Scale("app", 4)
	require.Equal(t, running, s.WaitRunning("app", 4))

	s.Scale("app", 7)
	setsWaitMarked(s, "app", 3)
	s.Project.SetQuota(5, cloudsim.QuotaDetail)
	setsWaitMarked(s, "app", 2)
	for range 2 {
		s.RunDocumented("runbooks/CloudscaleQuotaExceeded.md", "--replicas", "MACHINESET=app")
	}
	assert.Subset(t, s.WaitRunning("app", 5), running)
	setsWaitMarked(s, "app", 0)
	assert.Zero(t, s.Cloud.Count("DELETE /v1/servers/{uuid}"))
}

func TestReplacingAMachineByHandKeepsItsNodeUntilTheHookIsReleased(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.NewMachineSet("app", 2)
	old := s.WaitRunning("app", 2)
	s.EditMachine(old[1], scenario.PreDrainHooks("Rebalance"))

	for i, hooks := range []int{1, 2} {
		s.RunDocumented("guides/removing-machines.md", "WaitForReplacement", "MACHINE="+old[i])
		s.WaitPhase(old[i], scenario.Deleting)
		s.WaitCondition(old[i], "Drainable", corev1.ConditionFalse, "HookPresent")
		assert.Len(t, s.Machine(old[i]).Spec.LifecycleHooks.PreDrain, hooks)
	}
	scenario.WaitFor(s, "app", "to have replacements", func(set *machinev1.MachineSet) bool {
		return set.Status.ReadyReplicas == 2 && len(s.Project.Servers()) == 4
	})
	assert.False(t, s.Node(old[0]).Spec.Unschedulable || s.Node(old[1]).Spec.Unschedulable)
}

const setsNewSelector = `{"spec": {"selector": {"matchLabels": {"team": "b"}},
	"template": {"metadata": {"labels": {"team": "b"}}}}}`

func TestAdmissionRefusesASelectorThatLeavesMachinesBehindAndLetsAdoptThrough(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	admissionEnable(t, s, func(*admissionv1.ValidatingWebhook) {})
	p := pluginOf(t, s)
	p.terraformServer("app-1a", cloudsim.ServerSeed{})
	p.run(0, pluginAdopt("app-*", "app", "--yes", "--apply")...)
	adopted := s.WaitRunning("app", 1)[0]

	set := &machinev1.MachineSet{ObjectMeta: s.Meta("app")}
	edit := client.RawPatch(types.MergePatchType, []byte(setsNewSelector))
	require.ErrorContains(t, s.Client.Patch(s.Ctx, set, edit),
		"spec.selector: Invalid value: would no longer match 1 of the set's Machines, such as "+adopted)
	s.EditMachine(adopted, scenario.Label("team", "b"))
	require.NoError(t, s.Client.Patch(s.Ctx, set, edit))
}

func TestMachinesLeftBehindAreReportedWithoutTheWebhook(t *testing.T) {
	t.Parallel()
	const alert = "CloudscaleMachinesLeftBehind"
	s := scenario.New(t, scenario.WithMonitoring())
	monitor := s.Monitor(alert)
	s.NewMachineSet("app", 1)
	old := s.WaitRunning("app", 1)[0]

	s.Kubectl("patch", "machineset", "app", "--type=merge", "-p", setsNewSelector)
	driftWaitSet(s, "app", "MachinesLeftBehind", "SelectorMismatch", old)
	s.WaitEvent("app", "MachinesLeftBehind")
	monitor.WaitFiring(alert, cluster.Labels{"machineset": "app"})

	s.DeleteMachine(old)
	driftWaitSet(s, "app", "MachinesLeftBehind", "", "")
	monitor.WaitResolved(alert)
}
