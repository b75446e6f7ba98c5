package e2e

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestMachineBecomesAServerAndANode(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	name := s.NewMachine("app", scenario.Set("interfaces", []scenario.Object{
		{"type": "Public"},
		{"type": "Private", "networkUUID": scenario.NetworkUUID},
	}))

	// The certificate approver needs all of this before the Node exists.
	machine := s.WaitPhase(name, scenario.Provisioned)
	server := s.Server(name)
	fullName := name + "." + scenario.BaseDomain
	assert.Equal(t, fullName, server.Name)
	assert.Equal(t, ptr.To("cloudscale://"+server.UUID), machine.Spec.ProviderID)
	assert.Equal(t, []corev1.NodeAddress{
		{Type: corev1.NodeHostName, Address: fullName},
		{Type: corev1.NodeInternalDNS, Address: fullName},
		{Type: corev1.NodeInternalDNS, Address: name},
		{Type: corev1.NodeExternalIP, Address: server.PublicAddresses()[0]},
		{Type: corev1.NodeExternalIP, Address: server.PublicAddresses()[1]},
		{Type: corev1.NodeInternalIP, Address: server.PrivateAddresses()[0]},
	}, machine.Status.Addresses)

	s.Kubelets.RunOn(nil)
	s.WaitPhase(name, scenario.Running)
	s.WaitCondition(name, "ServerRunning", corev1.ConditionTrue, "")
	s.WaitCondition(name, "ServerCreated", corev1.ConditionTrue, "")
	s.WaitCondition(name, "CloudReconciled", corev1.ConditionTrue, "")
	machine = scenario.WaitFor(s, name, "show its state", func(m *machinev1.Machine) bool {
		return m.Annotations[instanceStateAnnotation] == "running"
	})
	assert.Equal(t, name, machine.Status.NodeRef.Name)
	assert.Subset(t, machine.Labels, map[string]string{
		"machine.openshift.io/instance-type": "flex-16-4",
		"machine.openshift.io/zone":          "lpg1",
		"machine.openshift.io/region":        "lpg",
	})
	var status map[string]any
	require.NoError(t, json.Unmarshal(machine.Status.ProviderStatus.Raw, &status))
	assert.Subset(t, status, map[string]any{"apiVersion": "machine.appuio.io/v1beta1", "instanceId": server.UUID, "status": "running"})

	assert.Contains(t, s.WaitEvent(name, "Created").Message, server.UUID)
	assert.Regexp(t, `Normal +Created `, s.Kubectl("describe", "machine", name))
	assert.Empty(t, warningsOf(s, name))
	assert.Equal(t, []string{createServer}, s.CloudWrites())
}

func TestEveryProviderSpecFieldReachesTheCloud(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithCloud(cloudsim.Options{VolumeTime: 300 * time.Millisecond, VolumeLag: 300 * time.Millisecond}))
	group := s.Project.AddServerGroup(cloudsim.ServerGroupSeed{Name: "by-hand"})
	// A documentation range keeps the fixed address apart from those of other scenarios' Nodes.
	network := s.Project.AddNetwork(cloudsim.NetworkSeed{CIDR: "198.51.100.0/24"})
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHRlc3Qta2V5LXRlc3Qta2V5LXRlc3Qta2V5LTEyMzQ1 operator"
	name := s.NewMachine("full",
		scenario.Unset("baseDomain"),
		scenario.Set("flavor", "plus-32-8"),
		scenario.Set("rootVolumeSizeGB", 70),
		scenario.Set("tags", scenario.Object{"team": "web"}),
		scenario.Set("rootVolumeTags", scenario.Object{"backup": "daily"}),
		scenario.Set("serverGroups", []string{group.UUID}),
		scenario.Set("antiAffinityKey", "web"),
		scenario.Set("sshKeys", []string{key}),
		scenario.Set("useIPV6", false),
		scenario.Set("interfaces", []scenario.Object{
			{"type": "Public"},
			{"networkUUID": network.UUID, "addresses": []scenario.Object{{"subnetUUID": network.SubnetUUID, "address": "198.51.100.77"}}},
			{"networkUUID": scenario.NetworkUUID, "addresses": []scenario.Object{}},
		}))

	machine := s.WaitPhase(name, scenario.Running)
	server := s.Server(name)
	groups := s.Project.ServerGroups()
	require.Len(t, groups, 2)
	requireSent(t, server, fmt.Sprintf(`{
		"name": %q, "zone": "lpg1", "flavor": "plus-32-8", "image": "custom:heron-coreos", "volume_size_gb": 70,
		"ssh_keys": [%q], "use_ipv6": false, "server_groups": [%q, %q],
		"interfaces": [
			{"network": "public"},
			{"network": %q, "addresses": [{"subnet": %q, "address": "198.51.100.77"}]},
			{"network": %q, "addresses": []}
		]}`, name, key, group.UUID, groups[1].UUID, network.UUID, network.SubnetUUID, scenario.NetworkUUID))
	assert.Equal(t, map[string]string{
		"team": "web", scenario.NameTag: name, scenario.ClusterTag: scenario.ClusterID, scenario.UIDTag: string(machine.UID),
	}, server.Tags)
	assert.Equal(t, []string{name}, addressesOf(machine, corev1.NodeInternalDNS))
	s.WaitUntil("the root volume's tags", func() bool { return s.RootVolume(name).Tags["backup"] == "daily" })
}

func TestMinimalSpecUsesTheCloudsDefaultsAndTheTokenFromTheEnvironment(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	s.Start(s.NewProvider(cluster.ProviderOptions{Env: []string{"CLOUDSCALE_API_TOKEN=" + s.Token}}))
	name := s.NewMachine("minimal", func(m *scenario.Template) {
		m.ProviderSpec = scenario.Object{"flavor": "flex-16-4", "image": "custom:heron-coreos", "zone": "lpg1"}
	})

	machine := s.WaitPhase(name, scenario.Running)
	requireSent(t, s.Server(name), `{"ssh_keys": [], "interfaces": null, "use_ipv6": null, "user_data": null, "volume_size_gb": null}`)
	assert.Equal(t, s.Server(name).PublicAddresses(), addressesOf(machine, corev1.NodeExternalIP))
}

func TestDeletedMachineOutlastsItsServerAndTakesItsNode(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithCloud(cloudsim.Options{DeleteTime: time.Second}))
	name := s.NewMachine("app")
	s.WaitPhase(name, scenario.Running)

	s.DeleteMachine(name)
	s.WaitGone(name)
	assert.Empty(t, s.Project.Servers())
	assert.Empty(t, s.Project.Volumes())
	assert.False(t, s.Exists(name, &corev1.Node{}))
	s.WaitEvent(name, "Deleting")
	s.WaitEvent(name, "ServerDeleted")
}

func TestStoppedServerIsReportedAndLeftAlone(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := s.NewMachine("app")
	s.WaitPhase(name, scenario.Running)

	s.Project.SetStatus(s.Server(name).UUID, cloudsim.StatusStopped)
	s.WaitEvent(name, "ServerNotRunning")
	s.WaitCondition(name, "ServerRunning", corev1.ConditionFalse, "")
	scenario.WaitFor(s, name, "show its state", func(m *machinev1.Machine) bool {
		return m.Annotations[instanceStateAnnotation] == "stopped"
	})

	s.Project.SetStatus(s.Server(name).UUID, cloudsim.StatusRunning)
	s.WaitCondition(name, "ServerRunning", corev1.ConditionTrue, "")
	requireNever(t, s, name, scenario.Failed)
	assert.Equal(t, []string{createServer}, s.CloudWrites())
}

func TestServerDeletedByHandFailsItsMachineAndIsNotRemade(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := s.NewMachine("app")
	s.WaitPhase(name, scenario.Running)

	s.Project.DeleteServer(s.Server(name).UUID)
	s.WaitPhase(name, scenario.Failed)
	s.WaitEvent(name, "ServerMissing")

	s.DeleteMachine(name)
	s.WaitGone(name)
	assert.Equal(t, 1, s.Cloud.Count(createServer))
}

func TestBrokenUserDataHoldsTheCreateUntilItIsFixed(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	s.SetUserData(`error std.extVar('context').data.ignitionCA`)
	s.StartProvider()
	name := s.NewMachine("app")

	s.WaitEvent(name, "UserDataInvalid")
	s.WaitCondition(name, "CloudReconciled", corev1.ConditionFalse, "")
	assert.Empty(t, s.CloudWrites())

	s.SetUserData(`{ z: 1, host: std.extVar('context').machine.metadata.name }`)
	s.WaitPhase(name, scenario.Running)
	assert.Equal(t, `{"host":"`+name+`","z":1}`, s.Server(name).UserData)
}

func TestNodeThatJoinsBeforeTheCloudSaysRunningRaisesNoWarning(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithCloud(cloudsim.Options{BootTime: time.Hour}), scenario.WithoutKubelets())
	name := s.NewMachine("app")
	machine := s.WaitPhase(name, scenario.Provisioned)

	s.Create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: *machine.Spec.ProviderID}})
	s.WaitPhase(name, scenario.Running)
	s.Reconcile(name)
	assert.NotEqual(t, machinev1.ConditionSeverityWarning, scenario.Condition(s.Machine(name), "ServerRunning").Severity)
	assert.Empty(t, warningsOf(s, name))
}
