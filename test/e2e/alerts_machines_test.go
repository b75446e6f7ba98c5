package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/prometheus"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const alertsAutoscaledAnnotation = "machine.openshift.io/cluster-api-autoscaler-node-group-max-size"

// alertsFault is a fault of one MachineSet, and the alerts that must name that set.
type alertsFault struct {
	set    string
	alerts []string
	inject func(set string) (fix func())
}

// alertsFireAndResolve has all the faults at once, since each costs a wait.
func alertsFireAndResolve(s *scenario.Scenario, faults ...alertsFault) {
	s.T.Helper()
	var names []string
	var fixes []func()
	for _, fault := range faults {
		names, fixes = append(names, fault.alerts...), append(fixes, fault.inject(fault.set))
	}
	m := s.Monitor(names...)
	for _, fault := range faults {
		for _, name := range fault.alerts {
			alert := m.WaitFiring(name, cluster.Labels{"namespace": s.Namespace, "machineset": fault.set})
			assert.Contains(s.T, alert.Annotations["summary"]+alert.Annotations["description"], "MachineSet "+fault.set)
		}
	}
	for _, fix := range fixes {
		fix()
	}
	for _, name := range names {
		m.WaitResolved(name)
	}
}

func TestAlertsNameWhyAMachineSetGetsNoServer(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithMonitoring())
	alertsFireAndResolve(s,
		alertsFault{"misspelt", []string{"CloudscaleInvalidSpec", "CloudscaleMachineSetDegraded", "MachineWithNoRunningPhase"}, func(set string) func() {
			s.NewMachineSet(set, 1, scenario.Set("flavor", "flex-16-44"))
			return func() {
				// Scaling to zero first keeps a stale copy of the template from making the replacement.
				s.Scale(set, 0)
				s.WaitRunning(set, 0)
				s.EditMachineSet(set, scenario.Set("flavor", "flex-16-4"))
				s.Scale(set, 1)
			}
		}},
		alertsFault{"template", []string{"CloudscaleUserDataInvalid"}, func(set string) func() {
			s.SetSecret("broken", map[string]string{"userData": "{ignition: }"})
			s.NewMachineSet(set, 1, scenario.Set("userDataSecret", scenario.Object{"name": "broken"}))
			return func() { s.SetSecret("broken", map[string]string{"userData": "{ignition: {}}"}) }
		}},
		alertsFault{"tokenless", []string{"CloudscaleSecretMissing"}, func(set string) func() {
			s.NewMachineSet(set, 1, scenario.Set("tokenSecret", scenario.Object{"name": "late"}))
			return func() { s.SetSecret("late", map[string]string{"token": s.Token}) }
		}},
		alertsFault{"namesake", []string{"CloudscaleOwnershipConflict"}, func(set string) func() {
			other := s.Project.AddServer(cloudsim.ServerSeed{Name: s.Name(set) + "." + scenario.BaseDomain, Status: cloudsim.StatusStopped})
			s.NewMachine(set, scenario.Label(scenario.MachineSetLabel, set))
			return func() { s.Project.DeleteServer(other.UUID) }
		}},
		alertsFault{"master", []string{"CloudscaleControlPlaneRefused"}, func(set string) func() {
			name := s.NewMachine(set, scenario.Label(scenario.MachineSetLabel, set))
			return func() { s.DeleteMachine(name); s.RemoveFinalizers(name) }
		}},
		alertsFault{"unlabelled", []string{"CloudscaleInvalidSpec"}, func(set string) func() {
			name := s.NewMachine(set, scenario.Label(scenario.MachineSetLabel, set), func(m *scenario.Template) { delete(m.Labels, scenario.ClusterLabel) })
			return func() { s.EditMachine(name, scenario.Label(scenario.ClusterLabel, scenario.ClusterID)) }
		}},
	)
}

func TestAlertsNameWhatHappenedToAServer(t *testing.T) {
	t.Parallel()
	joins := func(server cloudsim.Server) bool { return !strings.HasPrefix(server.Name, "silent") }
	s := scenario.New(t, scenario.WithMonitoring(), scenario.WithKubelets(cluster.KubeletOptions{RunsOn: joins}))
	running := func(set string) string {
		s.NewMachineSet(set, 1)
		return s.WaitRunning(set, 1)[0]
	}
	alertsFireAndResolve(s,
		alertsFault{"silent", []string{"CloudscaleNodeNotJoining", "MachineWithoutValidNode"}, func(set string) func() {
			s.NewMachineSet(set, 1)
			s.WaitMachines(set, 1, scenario.Provisioned)
			return func() { s.Kubelets.RunOn(nil) }
		}},
		alertsFault{"stopped", []string{"CloudscaleServerNotRunning"}, func(set string) func() {
			uuid := s.Server(running(set)).UUID
			s.Project.SetStatus(uuid, cloudsim.StatusStopped)
			return func() { s.Project.SetStatus(uuid, cloudsim.StatusRunning) }
		}},
		alertsFault{"vanished", []string{"CloudscaleServerMissing"}, func(set string) func() {
			name := running(set)
			s.Project.DeleteServer(s.Server(name).UUID)
			return func() { s.Scale(set, 0); s.WaitGone(name) }
		}},
		alertsFault{"hanging", []string{"CloudscaleProvisioningStuck"}, func(set string) func() {
			s.Cloud.Configure(func(options *cloudsim.Options) { options.BootTime = time.Hour })
			s.NewMachineSet(set, 1)
			uuid := s.Server(s.WaitMachines(set, 1, scenario.Provisioned)[0]).UUID
			return func() { s.Project.SetStatus(uuid, cloudsim.StatusRunning) }
		}},
	)
}

func TestAlertsFollowRefusedCreatesUntilTheProviderGivesUp(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithMonitoring())
	m := s.Monitor("CloudscaleQuotaExceeded", "CloudscaleMachineBlocked", "CloudscaleMachineFailed")
	s.Project.SetQuota(0, cloudsim.QuotaDetail)
	s.NewMachineSet("app", 1)
	m.WaitFiring("CloudscaleQuotaExceeded", cluster.Labels{"machineset": "app"})

	endRefusal := s.Cloud.Inject(cloudsim.Fault{Route: createServer, Status: http.StatusBadRequest, Body: `{"detail":"Please contact support."}`})
	m.WaitFiring("CloudscaleMachineBlocked", cluster.Labels{"machineset": "app", "reason": "refused"})
	m.WaitResolved("CloudscaleQuotaExceeded")

	// The freeze keeps an attempt from being open when the provider ends, which would hold the next one up.
	alertsAnnotateState(s, alertsFreeze, "true")
	name := s.Machines("app")[0].Name
	s.WaitCondition(name, "CloudReconciled", corev1.ConditionFalse, "Frozen")
	s.RestartProvider("-give-up-after=1s")
	m.WaitFiring("CloudscaleMachineFailed", cluster.Labels{"machineset": "app", "reason": "too_late"})
	m.WaitResolved("CloudscaleMachineBlocked")

	endRefusal()
	s.Scale("app", 0)
	m.WaitResolved("CloudscaleMachineFailed")
}

func TestAlertsOnAStuckDeletionOutliveARestart(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithMonitoring(),
		scenario.WithFlags("-old-deletion-threshold="+prometheus.Shorten(6*time.Hour).String()))
	s.NewMachineSet("app", 3)
	name := s.NewMachine("held", scenario.Label(scenario.MachineSetLabel, "storage"), scenario.PreDrainHooks("ceph"))
	s.WaitPhase(name, scenario.Running)
	s.WaitRunning("app", 3)
	alerts := []string{"CloudscaleDeletionStuck", "MachineWithOldDeletionTimestamp", "CloudscaleManyOldDeletions"}
	m := s.Monitor(alerts...)

	s.DeleteMachine(name)
	m.WaitFiring(alerts[0], cluster.Labels{"machineset": "storage", "step": "pre_drain_hook"})
	s.RestartProvider()
	m.WaitFiring(alerts[1], cluster.Labels{"machineset": "storage", "machine": name})
	assert.Contains(t, m.WaitFiring(alerts[2], nil).Annotations["description"], "25% of the Machines")

	s.EditMachine(name, scenario.PreDrainHooks())
	for _, alert := range alerts {
		m.WaitResolved(alert)
	}
}

func TestAlertsSeeATreadmillOfShortLivedMachines(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithMonitoring(), scenario.WithoutKubelets())
	m := s.Monitor("CloudscaleReplacementTreadmill", "ClusterAutoscalerExcessiveSilentNodeCleanup")
	s.NewMachineSet("app", 3)
	scenario.Update(s, "app", func(set *machinev1.MachineSet) {
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, alertsAutoscaledAnnotation, "5")
	})
	s.NewHealthCheck("app", intstr.FromString("100%"), func(spec *machinev1.MachineHealthCheckSpec) {
		spec.NodeStartupTimeout = &metav1.Duration{Duration: 3 * time.Second}
	})
	m.WaitFiring("CloudscaleReplacementTreadmill", cluster.Labels{"machineset": "app"})
	m.WaitFiring("ClusterAutoscalerExcessiveSilentNodeCleanup", nil)

	scenario.Update(s, "app", func(check *machinev1.MachineHealthCheck) { check.Spec.NodeStartupTimeout.Duration = time.Hour })
	s.Kubelets.RunOn(nil)
	m.WaitResolved("CloudscaleReplacementTreadmill")
	m.WaitResolved("ClusterAutoscalerExcessiveSilentNodeCleanup")
}

func TestAlertsSeeAShortCircuitedHealthCheck(t *testing.T) {
	t.Parallel()
	const alert = "MachineHealthCheckUnterminatedShortCircuit"
	s := scenario.New(t, scenario.WithMonitoring())
	s.NewMachineSet("app", 1)
	uuid := s.Server(s.WaitRunning("app", 1)[0]).UUID
	s.Project.SetStatus(uuid, cloudsim.StatusStopped)
	s.NewHealthCheck("app", intstr.FromInt32(0))
	m := s.MonitorWith(prometheus.Options{Alerts: []string{alert}, HealthChecks: true})
	m.WaitFiring(alert, cluster.Labels{"namespace": s.Namespace, "name": "app"})

	s.Project.SetStatus(uuid, cloudsim.StatusRunning)
	m.WaitResolved(alert)
}
