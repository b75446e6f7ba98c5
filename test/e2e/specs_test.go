package e2e

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// These tests check the result that each file in test/testdata/specs states at its top.

// ignitionFiles returns the files of an Ignition config by path.
func ignitionFiles(t *testing.T, userData string) map[string]string {
	t.Helper()
	var config struct {
		Storage struct {
			Files []struct {
				Path     string
				Contents struct{ Source string }
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(userData), &config))
	files := map[string]string{}
	for _, file := range config.Storage.Files {
		content, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(file.Contents.Source, "data:;base64,"))
		require.NoError(t, err)
		files[file.Path] = string(content)
	}
	return files
}

// groupSizes returns the sizes of the project's groups, which must all be those of the key.
func groupSizes(t *testing.T, s *scenario.Scenario, key string) []int {
	t.Helper()
	var sizes []int
	for _, group := range s.Project.ServerGroups() {
		assert.Equal(t, key, group.Name)
		assert.Equal(t, key, group.Tags[scenario.AntiAffinityTag])
		assert.Equal(t, "lpg1", group.Zone)
		sizes = append(sizes, len(group.Servers))
	}
	return sizes
}

func TestWorkerMachineSetExample(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.Apply("worker-machineset.yaml")

	for _, name := range s.WaitRunning("worker", 3) {
		server := s.Server(name)
		assert.Equal(t, name+".heron.example.net", server.Name)
		assert.Equal(t, map[string]string{"/etc/hostname": name, "/etc/node-extras/site-banner": s.BannerMarker},
			ignitionFiles(t, server.UserData))

		var parsed any
		require.NoError(t, json.Unmarshal([]byte(server.UserData), &parsed))
		compact, err := json.Marshal(parsed)
		require.NoError(t, err)
		assert.Equal(t, string(compact), server.UserData, "compact, with sorted keys")
	}
	assert.Equal(t, []int{3}, groupSizes(t, s, "c-heron-4711_worker"))
	s.WaitEvent("", "ServerGroupCreated")
	assert.NotContains(t, s.Provider.Logs(), "trusting ", "the template's trace text")
}

func TestInfraMachineSetExample(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithCloud(cloudsim.Options{CreateLatency: 500 * time.Millisecond}))
	s.Apply("infra-machineset.yaml")

	for _, name := range s.WaitRunning("infra", 5) {
		server := s.Server(name)
		assert.Empty(t, server.PublicAddresses())
		assert.Len(t, server.PrivateAddresses(), 1)
		assert.Len(t, server.Groups, 1)
		assert.Empty(t, addressesOf(s.Machine(name), corev1.NodeExternalIP))
		assert.Equal(t, map[string]string{"/etc/hostname": name}, ignitionFiles(t, server.UserData))
	}
	sizes := groupSizes(t, s, "c-heron-4711_infra")
	require.Len(t, sizes, 2)
	assert.LessOrEqual(t, slices.Max(sizes), 4)
	assert.Equal(t, 5, s.Cloud.Count(createServer), "no create was refused for a full group")
}

func TestStorageMachineSetExample(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.Apply("storage-machineset.yaml")

	names := s.WaitRunning("storage", 3)
	for _, name := range names {
		assert.Equal(t, map[string]string{
			"tier": "ceph", scenario.NameTag: name, scenario.ClusterTag: scenario.ClusterID, scenario.UIDTag: string(s.Machine(name).UID),
		}, s.Server(name).Tags)
		s.WaitUntil("the root volume's tags", func() bool {
			return maps.Equal(s.RootVolume(name).Tags, map[string]string{"backup": "skip"})
		})
	}
	assert.Equal(t, []int{3}, groupSizes(t, s, "c-heron-4711_storage"))

	name := names[0]
	data := s.Project.AddVolume(cloudsim.VolumeSeed{ServerUUID: s.Server(name).UUID})
	s.DeleteMachine(name)
	s.WaitEvent(name, "DrainBlocked")
	s.Reconcile(name)
	assert.False(t, s.Node(name).Spec.Unschedulable)
	assert.Zero(t, s.Cloud.Count(deleteServer))

	s.EditMachine(name, scenario.PreDrainHooks())
	storageWaitHeld(s, name)
	s.Project.DetachVolume(data.UUID)
	s.WaitGone(name)
	assert.Empty(t, s.ServersOf(name))
	_, kept := s.Project.Volume(data.UUID)
	assert.True(t, kept, "the data volume outlives its server")
}

func TestGPUMachineSetAtZeroExample(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.Apply("gpu-machineset-zero.yaml")

	// A Machine made later shows that the provider has had its chance to act on the set.
	s.WaitPhase(s.NewMachine("later"), scenario.Running)
	assert.Empty(t, s.Machines("gpu"))
	assert.Equal(t, []string{createServer}, s.CloudWrites())

	s.Scale("gpu", 1)
	assert.Equal(t, "gpu2-128-16-1-200", s.Server(s.WaitRunning("gpu", 1)[0]).Flavor)
}

func TestAsSavedMachineExample(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	s.Apply("as-saved-machine.yaml")
	name := s.Name("app-handmade")
	saved := s.Machine(name).Spec.ProviderSpec.Value.Raw
	s.StartProvider()

	machine := s.WaitPhase(name, scenario.Running)
	server := s.Server(name)
	requireSent(t, server, `{"flavor": "flex-16-4", "volume_size_gb": 80, "use_ipv6": false, "ssh_keys": [],
		"interfaces": [{"addresses": [{"subnet": "`+scenario.SubnetUUID+`"}]}]}`)
	assert.Equal(t, name+".heron.example.net", server.Name)
	assert.Equal(t, "8150", server.Tags["CostCentre"])
	assert.Empty(t, s.Project.ServerGroups())
	assert.Contains(t, s.WaitEvent(name, "SpecWarning").Message, "ticket")
	assert.JSONEq(t, string(saved), string(machine.Spec.ProviderSpec.Value.Raw))
}

func TestAdoptedWorkerMachineExample(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	group := s.Project.AddServerGroup(cloudsim.ServerGroupSeed{Name: "worker-group"})
	server := s.SeedServer("worker-7c1e", cloudsim.ServerSeed{Image: "custom:rhcos-4.12", Groups: []string{group.UUID}})
	s.Apply("adopted-worker-machine.yaml")
	name := s.Name("worker-7c1e")

	machine := s.WaitPhase(name, scenario.Running)
	s.WaitEvent(name, "Adopted")
	assert.Equal(t, ptr.To("cloudscale://"+server.UUID), machine.Spec.ProviderID)
	assert.Equal(t, server.PrivateAddresses(), addressesOf(machine, corev1.NodeInternalIP))
	assert.Equal(t, "flex-16-4", machine.Labels["machine.openshift.io/instance-type"])
	s.Reconcile(name)
	assert.Empty(t, s.CloudWrites())
}

func TestAdoptedControlPlaneMachineExample(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	group := s.Project.AddServerGroup(cloudsim.ServerGroupSeed{Name: "master-group"})
	server := s.SeedServer("master-02bd", cloudsim.ServerSeed{Flavor: "plus-16-4", Groups: []string{group.UUID}})
	s.Apply("adopted-control-plane-machine.yaml")
	name := s.Name("master-02bd")

	requireMirroredButNeverDeleted(t, s, name, server)
}

func TestDottedNameMachineSetExample(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	s.Apply("dotted-name-machineset.yaml")

	for _, name := range s.WaitMachines("app-4.19", 2, scenario.Provisioned) {
		assert.Contains(t, addressesOf(s.Machine(name), corev1.NodeInternalDNS), name)
		assert.Equal(t, name, ignitionFiles(t, s.Server(name).UserData)["/etc/hostname"])
	}
	assert.Len(t, s.Project.Servers(), 2)
}

func TestSisterClusterMachineSetExample(t *testing.T) {
	t.Parallel()
	const sister = "c-ibis-0815"
	s := scenario.New(t)
	s.Project.AddServer(cloudsim.ServerSeed{
		Name: "infra-ibis", Status: cloudsim.StatusStopped,
		Tags: map[string]string{scenario.NameTag: "infra-ibis", scenario.ClusterTag: sister},
	})
	group := s.Project.AddServerGroup(cloudsim.ServerGroupSeed{
		Name: sister + "_infra",
		Tags: map[string]string{scenario.AntiAffinityTag: sister + "_infra", scenario.ClusterTag: sister},
	})
	s.Apply("sister-cluster-machineset.yaml")
	s.Apply("worker-machineset.yaml")
	s.WaitRunning("worker", 3)

	warning := "is " + sister + ", but this cluster's ID is " + scenario.ClusterID
	assert.Contains(t, s.WaitEvent("copied", "PreflightWarning").Message, warning)
	straysWaitSweep(s)
	s.WaitMetric("mapi_cloudscale_orphaned_resources", nil, 0)
	s.WaitMetric("mapi_cloudscale_cloud_servers", cluster.Labels{"owner": "other"}, 1)

	p := pluginOf(t, s)
	assert.Contains(t, p.run(0, "orphans", "--delete", "--yes").stdout, "Left out: "+sister)
	assert.Contains(t, p.run(1, "doctor").stdout, warning)
	assert.Len(t, s.Project.Servers(), 4)
	assert.Contains(t, s.Project.ServerGroups(), group)
}
