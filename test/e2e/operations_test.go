package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const operationsPrefix = "machine-api-provider-cloudscale/"

// operationsRepairSet gives a set that is at rest a health check that hands over.
func operationsRepairSet(s *scenario.Scenario, set string) {
	s.NewHealthCheck(set, intstr.FromInt32(1))
	scenario.Update(s, set, func(check *machinev1.MachineHealthCheck) {
		metav1.SetMetaDataAnnotation(&check.ObjectMeta, "machine.openshift.io/remediation-strategy",
			"external-baremetal")
	})
}

func operationsWait(s *scenario.Scenario, machine, text string) {
	s.T.Helper()
	scenario.WaitFor(s, machine, "show "+text, func(m *machinev1.Machine) bool {
		return strings.Contains(scenario.Condition(m, "ServerOperation").Message, text)
	})
}

func TestAStorageNodeIsResizedAndRepairedOnItsOwnServerThoughTheProviderIsKilled(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.NewMachineSet("storage", 1, scenario.PreDrainHooks("WaitForRebalance"))
	name := s.WaitRunning("storage", 1)[0]
	volume, before := storageAttach(s, name), s.Machine(name)
	s.NewPod("osd", name, nil)
	operationsRepairSet(s, "storage")

	// The provider dies between each call that takes effect and its answer.
	var seen sync.Map
	s.Cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
		if phase == cloudsim.After && r.Method != http.MethodGet {
			if _, repeated := seen.LoadOrStore(r.Route, nil); !repeated {
				s.Provider.Kill()
			}
		}
	})
	restartAfterKill := func() {
		s.WaitUntil("the provider to be killed", func() bool { return !s.Provider.Running() })
		s.StartProvider()
	}

	rolloutAnnotate(s, "storage", operationsPrefix, "update-strategy", "in-place", "rolling-replacement", "enabled")
	s.EditMachineSet("storage", scenario.Set("flavor", driftNewFlavor))
	rolloutWait(s, "storage", "Blocked", "pre-drain hook WaitForRebalance")
	require.True(t, s.Exists("osd", &corev1.Pod{}))
	s.EditMachine(name, scenario.Annotate(operationsPrefix+"operation-approved", "true"))
	for range 3 {
		restartAfterKill()
	}
	operationsWait(s, name, "The resize succeeded")
	rolloutWait(s, "storage", "UpToDate", "")
	assert.False(t, s.Exists("osd", &corev1.Pod{}))

	boots := s.Server(name).Boots
	s.Kubelets.RunOn(func(server cloudsim.Server) bool { return server.Boots > boots })
	restartAfterKill()
	operationsWait(s, name, "The repair succeeded")

	after, server, node := s.Machine(name), s.Server(name), s.Node(name)
	assert.Equal(t, before.Spec.ProviderID, after.Spec.ProviderID)
	assert.Equal(t, before.Status.Addresses, after.Status.Addresses)
	kept, _ := s.Project.Volume(volume.UUID)
	assert.Equal(t, volume, kept)
	assert.Equal(t, []string{driftNewFlavor, driftNewFlavor, driftNewFlavor}, []string{
		server.Flavor, after.Labels["machine.openshift.io/instance-type"], node.Labels[corev1.LabelInstanceTypeStable],
	})
	assert.Equal(t, boots+1, server.Boots)
	assert.False(t, node.Spec.Unschedulable)
	assert.Len(t, s.Project.History(), 1, "no other server was made")
	rolloutRequireUntouched(s, name)
}

func TestThePluginRebootsStopsAndStartsAServer(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithMonitoring())
	p := pluginOf(t, s)
	s.NewMachineSet("app", 1)
	name := s.WaitRunning("app", 1)[0]
	s.NewPod("web", name, nil)
	s.NewHealthCheck("app", intstr.FromInt32(1))

	assert.Contains(t, p.run(1, "reboot", name).stderr, "Not confirmed")
	reboot := p.run(0, "reboot", name, "--yes")
	t.Log("\n" + reboot.stderr + reboot.stdout)
	assert.Contains(t, reboot.stdout, "The reboot succeeded")
	assert.Equal(t, 2, s.Server(name).Boots)
	assert.False(t, s.Exists("web", &corev1.Pod{}))
	s.WaitEvent("app", "HealthCheckResumed")

	assert.Contains(t, p.run(1, "stop", name, "--yes").stdout, "MachineHealthCheck app would remove")
	scenario.Update(s, "app", func(check *machinev1.MachineHealthCheck) {
		metav1.SetMetaDataAnnotation(&check.ObjectMeta, "machine.openshift.io/remediation-strategy",
			"external-baremetal")
	})
	p.run(0, "stop", name, "--yes")
	s.WaitCondition(name, "ServerRunning", corev1.ConditionFalse, "StoppedByOperator")
	scenario.WaitFor(s, name, "be handed over", func(m *machinev1.Machine) bool {
		return metav1.HasAnnotation(m.ObjectMeta, "host.metal3.io/external-remediation")
	})
	s.Monitor("CloudscaleRepairFailed").WaitPanels("operations")
	status := p.run(0, "status", "--exit-code").stdout
	t.Log("\n" + status)
	assert.Contains(t, status, "start (stopped by an operator)")
	p.requireExplanation(name, "an operator stopped the server")
	assert.Equal(t, cloudsim.StatusStopped, s.Server(name).Status)

	assert.Contains(t, p.run(0, "start", name).stdout, "The start succeeded")
	assert.False(t, s.Node(name).Spec.Unschedulable)
	s.WaitMetric("mapi_cloudscale_server_operations_total", cluster.Labels{"result": "succeeded"}, 3)
	rolloutRequireUntouched(s, name)
}

func TestRepairAlertsFireAndResolve(t *testing.T) {
	t.Parallel()
	const stuck, failed = "CloudscaleServerOperationStuck", "CloudscaleRepairFailed"
	s := scenario.New(t, scenario.WithMonitoring())
	monitor := s.Monitor(stuck, failed)
	s.NewMachineSet("app", 1)
	name := s.WaitRunning("app", 1)[0]
	rolloutAnnotate(s, "app", operationsPrefix, "repair-fallback", "nevr", "repair-timeout", "1s")
	operationsRepairSet(s, "app")
	s.Project.IgnoreShutdown(s.Server(name).UUID, true)
	s.Kubelets.RunOn(cluster.NoServer)
	monitor.WaitFiring(stuck, cluster.Labels{"machineset": "app"})

	rolloutAnnotate(s, "app", operationsPrefix, "repair-fallback", "never")
	monitor.WaitFiring(failed, cluster.Labels{"machineset": "app"})
	pluginOf(t, s).requireExplanation(name, "Stuck at .*cannot be forced")

	s.Kubelets.RunOn(nil)
	monitor.WaitResolved(stuck)
	monitor.WaitResolved(failed)
	rolloutRequireUntouched(s, name)
}
