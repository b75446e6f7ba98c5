package e2e

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// These are spelt out, as people type them.
const (
	faultsState   = "machine-api-provider-cloudscale-state"
	faultsConfirm = "machine-api-provider-cloudscale/confirm-missing"
	faultsFreeze  = "machine-api-provider-cloudscale/freeze-cloud-writes"
)

func TestBreakerHoldsAMassLossAcrossARestartUntilItIsConfirmed(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	s.NewMachineSet("app", 5)
	names := s.WaitMachines("app", 5, scenario.Provisioned)
	lost, later, kept := names[:3], names[3], names[4]
	s.Provider.Kill()
	for _, name := range lost {
		s.Project.DeleteServer(s.Server(name).UUID)
	}

	s.StartProvider()
	for _, name := range lost {
		assert.Contains(t, faultsWaitBlocked(s, name, fault.Breaker), "annotate configmap "+faultsState+" "+faultsConfirm+"=true")
	}
	s.RestartProvider()
	s.DeleteMachine(lost[0])
	s.WaitMetricAtLeast(faultsOperations, cluster.Labels{"verb": "delete", "outcome": "breaker"}, 2)
	s.WaitMetricAtLeast(faultsOperations, cluster.Labels{"verb": "exists", "outcome": "breaker"}, 4)
	for _, name := range lost {
		requireNever(t, s, name, scenario.Failed)
	}

	s.Kubectl("annotate", "configmap", faultsState, faultsConfirm+"=true")
	s.WaitGone(lost[0])
	for _, name := range lost[1:] {
		s.WaitPhase(name, scenario.Failed)
	}
	scenario.WaitFor(s, faultsState, "lose the confirmation", func(state *corev1.ConfigMap) bool { return state.Annotations[faultsConfirm] == "" })

	// What was confirmed no longer counts against the next loss.
	s.Project.DeleteServer(s.Server(later).UUID)
	s.WaitPhase(later, scenario.Failed)
	requireNever(t, s, kept, scenario.Failed)
}

func TestBreakerCountsLossesWhoseMachinesAreGoneAcrossARestart(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	s.NewMachineSet("app", 3)
	names := s.WaitMachines("app", 3, scenario.Provisioned)
	// A confirmation given in advance is dropped.
	scenario.WaitFor(s, faultsState, "exist", func(*corev1.ConfigMap) bool { return true })
	s.Kubectl("annotate", "configmap", faultsState, faultsConfirm+"=true")
	scenario.WaitFor(s, faultsState, "lose the confirmation", func(state *corev1.ConfigMap) bool { return state.Annotations[faultsConfirm] == "" })
	for _, name := range names[:2] {
		s.Project.DeleteServer(s.Server(name).UUID)
		s.WaitPhase(name, scenario.Failed)
		s.DeleteMachine(name)
		s.WaitGone(name)
	}
	s.WaitMachines("app", 3, scenario.Provisioned)

	s.RestartProvider()
	s.Project.DeleteServer(s.Server(names[2]).UUID)
	faultsWaitBlocked(s, names[2], fault.Breaker)
	s.Reconcile(names[2])
	assert.Equal(t, scenario.Provisioned, scenario.Phase(s.Machine(names[2])))
}

func TestFreezeStopsEveryCloudWriteOfARunningProvider(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	leaving, retagged := faultsRunning(s, "leaving"), faultsRunning(s, "retagged")
	coming := s.NewMachine("coming", scenario.Set("userDataSecret", scenario.Object{"name": "late"}), scenario.Set("antiAffinityKey", "app"))
	faultsWaitBlocked(s, coming, fault.SecretMissing)
	scenario.WaitFor(s, faultsState, "exist", func(*corev1.ConfigMap) bool { return true })

	s.Kubectl("annotate", "configmap", faultsState, faultsFreeze+"=INC-4711")
	assert.Contains(t, faultsWaitBlocked(s, coming, fault.Frozen), faultsFreeze+"-")
	s.SetSecret("late", map[string]string{"userData": "{}"})
	s.DeleteMachine(leaving)
	s.EditMachine(retagged, scenario.Set("tags", scenario.Object{"team": "web"}))
	faultsWaitBlocked(s, leaving, fault.Frozen)
	faultsWaitBlocked(s, retagged, fault.Frozen)

	s.RestartProvider()
	for _, verb := range []string{"create", "update", "delete"} {
		s.WaitMetricAtLeast(faultsOperations, cluster.Labels{"verb": verb, "outcome": "frozen"}, 1)
	}
	assert.Equal(t, []string{createServer, createServer}, s.CloudWrites())

	s.Kubectl("annotate", "configmap", faultsState, faultsFreeze+"-")
	faultsWaitHealthy(s, coming)
	s.WaitGone(leaving)
	s.WaitServer(retagged, "get its tag", func(server cloudsim.Server) bool { return server.Tags["team"] == "web" })
}

func TestDryRunLogsEveryWriteAndMakesNoneBesideAHeldLease(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	withPod, empty, retagged := faultsRunning(s, "with-pod"), faultsRunning(s, "empty"), faultsRunning(s, "retagged")
	require.Zero(t, s.StopProvider())
	s.NewPod("workload", withPod, nil)
	s.Create(&coordinationv1.Lease{ObjectMeta: s.Meta(leaseName), Spec: coordinationv1.LeaseSpec{
		HolderIdentity: ptr.To("appuios-pod"), LeaseDurationSeconds: ptr.To[int32](3600), RenewTime: ptr.To(metav1.NowMicro()),
	}})
	s.DeleteMachine(empty)
	s.EditMachine(retagged, scenario.Set("tags", scenario.Object{"team": "web"}))
	coming := s.NewMachine("coming", scenario.Set("antiAffinityKey", "app"))
	s.Cloud.ResetRequests()
	proxy, err := s.Cluster.StartAPIProxy(s.Identity)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	s.Provider = s.NewProvider(cluster.ProviderOptions{Config: proxy.Config()})

	s.StartProvider("-dry-run", "-leader-elect")
	waitLogged := func(pattern string) {
		line := regexp.MustCompile("Dry run: would write to the " + pattern)
		s.WaitUntil("the log to show "+pattern, func() bool { return line.MatchString(s.Provider.Logs()) })
	}
	waitLogged("cloud.*create server group app")
	waitLogged("cloud.*create server " + coming)
	waitLogged("cloud.*set the tags of server " + s.Server(retagged).UUID)
	waitLogged("cloud.*delete server " + empty)
	s.DeleteMachine(withPod)
	waitLogged("cluster.*PATCH.*/nodes/" + withPod)
	waitLogged("cluster.*POST.*/pods/workload/eviction")

	assert.Empty(t, proxy.Writes())
	assert.False(t, slices.ContainsFunc(proxy.Requests(), func(r cluster.APIRequest) bool { return r.Resource == "leases" }))
	assert.Empty(t, s.CloudWrites())
	assert.False(t, s.Node(withPod).Spec.Unschedulable)
	assert.True(t, s.Exists("workload", &corev1.Pod{}))
	assert.Empty(t, s.Machine(coming).Finalizers)
}
