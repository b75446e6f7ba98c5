package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// faultsOrphan makes a Machine and forces it away, and returns the server that is left.
func faultsOrphan(s *scenario.Scenario, name string) cloudsim.Server {
	s.T.Helper()
	name = s.NewMachine(name, scenario.PreTerminateHooks("Stuck"))
	s.WaitPhase(name, scenario.Provisioned)
	s.DeleteMachine(name)
	s.RemoveFinalizers(name)
	s.WaitGone(name)
	return s.Server(name)
}

func TestServerOfAMachineThatWasForcedAwayIsReportedAndKept(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	s.NewMachineSet("app", 0)
	server := faultsOrphan(s, "forced")

	s.WaitMetric(faultsOrphans, cluster.Labels{"kind": "server"}, 1)
	s.RestartProvider()
	s.WaitMetric(faultsOrphans, cluster.Labels{"kind": "server"}, 1)
	assert.Contains(t, s.Provider.Process().Logs(), server.UUID)
	assert.Equal(t, []string{createServer}, s.CloudWrites())

	s.Project.DeleteServer(server.UUID)
	s.WaitMetric(faultsOrphans, cluster.Labels{"kind": "server"}, 0)
}

func TestServerOfAnEarlierMachineOfTheSameNameIsNeitherAdoptedNorDeletedNorDoubled(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	server := faultsOrphan(s, "app")

	name := s.NewMachine("app")
	assert.Contains(t, faultsWaitBlocked(s, name, fault.Ownership), server.UUID)
	assert.Nil(t, s.Machine(name).Spec.ProviderID)
	s.DeleteMachine(name)
	s.WaitGone(name)

	s.NewMachine(name)
	faultsWaitBlocked(s, name, fault.Ownership)
	s.Project.SetServerTags(server.UUID, scenario.IdentityTags(name))
	s.WaitPhase(name, scenario.Provisioned)
	assert.Contains(t, s.WaitEvent(name, "Adopted").Message, server.UUID)
	assert.Equal(t, []string{createServer}, s.CloudWrites())
}

func TestEmptyClusterLabelMatchesNoServerAndIsShown(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	s.Project.AddServer(cloudsim.ServerSeed{Name: "neighbour", Tags: map[string]string{scenario.NameTag: s.Name("app"), scenario.ClusterTag: ""}})

	name := s.NewMachine("app", scenario.Label(scenario.ClusterLabel, ""))
	assert.Contains(t, faultsWaitBlocked(s, name, fault.InvalidSpec), scenario.ClusterLabel)
	assert.Empty(t, s.CloudWrites())

	s.EditMachine(name, scenario.Label(scenario.ClusterLabel, scenario.ClusterID))
	assert.Equal(t, s.WaitPhase(name, scenario.Provisioned).Spec.ProviderID, ptr.To("cloudscale://"+s.Server(name).UUID))
	s.WaitCondition(name, "CloudReconciled", corev1.ConditionTrue, "")
	assert.Equal(t, []string{createServer}, s.CloudWrites())
}

func TestOfSeveralServersTheOldestIsKeptAndAllGoWithTheMachine(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	aged := func(age time.Duration) cloudsim.Server {
		return s.SeedServer("app", cloudsim.ServerSeed{CreatedAt: time.Now().Add(-age)})
	}
	younger, older := aged(time.Hour), aged(2*time.Hour)
	name := s.NewMachine("app")
	bound := ptr.To("cloudscale://" + older.UUID)

	assert.Equal(t, bound, s.WaitPhase(name, scenario.Provisioned).Spec.ProviderID)
	assert.Regexp(t, older.UUID+".*"+younger.UUID, s.WaitEvent(name, "DuplicateServers").Message)
	aged(3)
	s.WaitMetric(faultsOrphans, cluster.Labels{"kind": "duplicate_server"}, 2)
	s.Reconcile(name)
	assert.Equal(t, bound, s.Machine(name).Spec.ProviderID)
	assert.Empty(t, s.CloudWrites())

	s.DeleteMachine(name)
	s.WaitGone(name)
	assert.Empty(t, s.Project.Servers())
}

func TestServerRetaggedForAnotherOwnerIsNeitherRetaggedNorDeleted(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := faultsRunning(s, "app")
	server := s.Server(name)

	s.Project.SetServerTags(server.UUID, map[string]string{scenario.NameTag: name, scenario.ClusterTag: "c-other"})
	assert.Contains(t, faultsWaitBlocked(s, name, fault.Ownership), "c-other")
	s.DeleteMachine(name)
	s.WaitMetricAtLeast(faultsOperations, cluster.Labels{"verb": "delete", "outcome": "ownership"}, 2)
	assert.Equal(t, []string{createServer}, s.CloudWrites())
	requireNever(t, s, name, scenario.Failed)

	s.Project.SetServerTags(server.UUID, server.Tags)
	s.WaitGone(name)
	assert.Empty(t, s.Project.Servers())
}

func TestTagsCopiedOntoAnotherMachinesServerDoNotGetItDeleted(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	leaving, staying := faultsRunning(s, "leaving"), faultsRunning(s, "staying")
	kept := s.Server(staying)
	s.Project.SetServerTags(kept.UUID, s.Server(leaving).Tags)
	faultsWaitBlocked(s, staying, fault.Ownership)

	s.DeleteMachine(leaving)
	s.WaitGone(leaving)
	require.Len(t, s.Project.Servers(), 1)
	assert.Equal(t, kept.UUID, s.Project.Servers()[0].UUID)
}

func faultsProviderID(server cloudsim.Server) scenario.Edit {
	return func(m *scenario.Template) { m.Spec.ProviderID = ptr.To("cloudscale://" + server.UUID) }
}

func TestTypedProviderIDProvesNothing(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	database := s.Project.AddServer(cloudsim.ServerSeed{Name: "database"})

	name := s.NewMachine("app", faultsProviderID(database))
	assert.Contains(t, faultsWaitBlocked(s, name, fault.Ownership), "a providerID alone proves nothing")
	s.DeleteMachine(name)
	s.WaitMetricAtLeast(faultsOperations, cluster.Labels{"verb": "delete", "outcome": "ownership"}, 2)
	assert.Empty(t, s.CloudWrites())
}

func TestProviderIDOfAControlPlaneServerGetsItNeitherDrainedNorDeleted(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	master := s.Project.AddServer(cloudsim.ServerSeed{Name: s.Name("master")})
	scenario.WaitFor(s, master.Name, "join", cluster.NodeReady)
	scenario.Update(s, master.Name, func(node *corev1.Node) { node.Labels["node-role.kubernetes.io/master"] = "" })
	s.NewPod("etcd", master.Name, nil)

	name := s.NewMachine("app", faultsProviderID(master))
	faultsWaitBlocked(s, name, fault.ControlPlane)
	scenario.WaitFor(s, name, "be linked to the Node", func(m *machinev1.Machine) bool { return m.Status.NodeRef != nil })
	s.DeleteMachine(name)
	scenario.WaitFor(s, name, "say how to release it", func(m *machinev1.Machine) bool {
		return strings.Contains(scenario.Condition(m, "CloudReconciled").Message, "remove its finalizer")
	})
	s.Reconcile(name)

	s.RemoveFinalizers(name)
	s.WaitGone(name)
	assert.False(t, s.Node(master.Name).Spec.Unschedulable)
	assert.True(t, s.Exists("etcd", &corev1.Pod{}))
	assert.Empty(t, s.CloudWrites())
}

func TestControlPlaneMachineWhoseServerVanishedIsNeverFailed(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	server := s.SeedServer("master", cloudsim.ServerSeed{})
	name := faultsRunning(s, "master", scenario.Label(scenario.RoleLabel, "master"))

	s.Project.DeleteServer(server.UUID)
	faultsWaitBlocked(s, name, fault.ServerMissing)
	s.Reconcile(name)
	assert.Equal(t, scenario.Running, scenario.Phase(s.Machine(name)))
	assert.Empty(t, s.CloudWrites())
}

func TestClearingTheProviderIDMakesNoSecondServer(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	unlisted, gone := s.NewMachine("unlisted"), s.NewMachine("gone")
	s.WaitPhase(unlisted, scenario.Provisioned)
	s.WaitPhase(gone, scenario.Provisioned)
	s.Provider.Kill()
	for _, name := range []string{unlisted, gone} {
		s.EditMachine(name, func(m *scenario.Template) { m.Spec.ProviderID = nil })
		faultsPatchStatus(s, name, `{"addresses":null}`)
	}
	s.Project.HideServers()
	s.Project.DeleteServer(s.Server(gone).UUID)

	s.StartProvider()
	faultsWaitBlocked(s, gone, fault.ServerMissing)
	scenario.WaitFor(s, unlisted, "be bound again", func(m *machinev1.Machine) bool { return m.Spec.ProviderID != nil })
	assert.Equal(t, 2, s.Cloud.Count(createServer))
}

func TestResizeByHandIsFollowedAndNotDisturbed(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := faultsRunning(s, "app")
	uuid := s.Server(name).UUID
	enter := func(state string) *machinev1.Machine {
		s.Project.SetStatus(uuid, state)
		return scenario.WaitFor(s, name, "show "+state, func(m *machinev1.Machine) bool { return m.Annotations[instanceStateAnnotation] == state })
	}

	enter(cloudsim.StatusChanging)
	enter(cloudsim.StatusStopped)
	s.WaitEvent(name, "ServerNotRunning")
	s.Project.SetFlavor(uuid, "plus-32-8")
	enter(cloudsim.StatusChanging)
	assert.Equal(t, "plus-32-8", enter(cloudsim.StatusRunning).Labels["machine.openshift.io/instance-type"])
	faultsWaitHealthy(s, name)
	s.WaitMetric("mapi_cloudscale_machines", cluster.Labels{"flavor": "plus-32-8", "phase": "Running"}, 1)
	assert.Equal(t, []string{createServer}, s.CloudWrites())
}

func TestAddressesFollowLaterChangesBeforeTheNodeExists(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	name := s.NewMachine("app")
	s.WaitPhase(name, scenario.Provisioned)
	server := s.Server(name)

	s.Project.SetAddresses(server.UUID, "203.0.113.9", "2001:db8:fffe::9", server.PrivateAddresses()[0])
	s.Project.SetServerName(server.UUID, name+".moved.example.net")
	machine := scenario.WaitFor(s, name, "show the new name", func(m *machinev1.Machine) bool {
		return slices.Contains(addressesOf(m, corev1.NodeHostName), name+".moved.example.net")
	})
	assert.Equal(t, []string{name + ".moved.example.net", name}, addressesOf(machine, corev1.NodeInternalDNS))
	assert.Equal(t, []string{"203.0.113.9", "2001:db8:fffe::9"}, addressesOf(machine, corev1.NodeExternalIP))
	assert.Equal(t, server.PrivateAddresses(), addressesOf(machine, corev1.NodeInternalIP))
}
