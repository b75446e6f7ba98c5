package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const (
	swapOldPod   = "appuio-machine-api-provider-cloudscale-5d9c7_0b1f"
	swapGroupKey = scenario.ClusterID + "_worker"
)

// swapRecord is all that APPUiO's provider keeps on a Machine.
type swapRecord struct {
	ProviderID string
	Labels     map[string]string
	Addresses  []corev1.NodeAddress
	Status     swapStatus
}

type swapStatus struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind,omitempty"`
	InstanceID string `json:"instanceId"`
	Status     string `json:"status"`
}

// swapRecordOf returns what APPUiO's provider writes for a server with one private interface.
func swapRecordOf(server cloudsim.Server) swapRecord {
	short, _, _ := strings.Cut(server.Name, ".")
	return swapRecord{
		ProviderID: "cloudscale://" + server.UUID,
		Labels: map[string]string{
			"machine.openshift.io/instance-type": server.Flavor, "machine.openshift.io/zone": "lpg1", "machine.openshift.io/region": "lpg",
		},
		Addresses: []corev1.NodeAddress{
			{Type: corev1.NodeHostName, Address: server.Name}, {Type: corev1.NodeInternalDNS, Address: server.Name},
			{Type: corev1.NodeInternalDNS, Address: short}, {Type: corev1.NodeInternalIP, Address: server.PrivateAddresses()[0]},
		},
		Status: swapStatus{APIVersion: "machine.appuio.io/v1beta1", InstanceID: server.UUID, Status: "running"},
	}
}

// swapWriteAsAPPUiO overwrites all of it, and so the provider status that we keep too.
func swapWriteAsAPPUiO(s *scenario.Scenario, name string) {
	s.T.Helper()
	record := swapRecordOf(s.Server(name))
	scenario.Update(s, name, func(m *machinev1.Machine) {
		m.Finalizers, m.Spec.ProviderID = []string{machinev1.MachineFinalizer}, &record.ProviderID
		for key, value := range record.Labels {
			m.Labels[key] = value
		}
	})
	scenario.WaitFor(s, name, "be linked to its Node", func(m *machinev1.Machine) bool { return m.Status.NodeRef != nil })
	patch, err := json.Marshal([]scenario.Object{
		{"op": "add", "path": "/status/phase", "value": scenario.Running},
		{"op": "add", "path": "/status/addresses", "value": record.Addresses},
		{"op": "add", "path": "/status/providerStatus", "value": record.Status},
	})
	require.NoError(s.T, err)
	require.NoError(s.T, s.Client.Status().Patch(s.Ctx, s.Machine(name), client.RawPatch(types.JSONPatchType, patch)))
}

// swapRequireReadableByAPPUiO finds the server as APPUiO's provider does, and compares what it would write.
func swapRequireReadableByAPPUiO(s *scenario.Scenario, name string) {
	s.T.Helper()
	server := s.Server(name)
	require.Equal(s.T, name+"."+scenario.BaseDomain, server.Name)
	want := swapRecordOf(server)
	s.Eventually("the record on Machine "+name, func() error {
		machine := s.Machine(name)
		got := swapRecord{ProviderID: ptr.Deref(machine.Spec.ProviderID, ""), Addresses: machine.Status.Addresses, Labels: map[string]string{}}
		require.NoError(s.T, json.Unmarshal(machine.Status.ProviderStatus.Raw, &got.Status))
		for key := range want.Labels {
			got.Labels[key] = machine.Labels[key]
		}
		if !assert.ObjectsAreEqual(want, got) {
			return fmt.Errorf("it is %+v, not %+v", got, want)
		}
		return nil
	})
	machine := s.Machine(name)
	assert.Equal(s.T, []string{machinev1.MachineFinalizer}, machine.Finalizers, "nobody would remove another")
	assert.Zero(s.T, machine.Spec.LifecycleHooks, "nobody would remove a hook")
}

func swapHolder(s *scenario.Scenario, lease string) string {
	var held coordinationv1.Lease
	s.Get(lease, &held)
	return ptr.Deref(held.Spec.HolderIdentity, "")
}

func TestSwapFromAPPUiOsProviderAndBack(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())

	// A set with a full group, a worker adopted from Terraform, and an adopted master.
	group := s.Project.AddServerGroup(cloudsim.ServerGroupSeed{Name: swapGroupKey, Zone: "lpg1", Tags: map[string]string{scenario.AntiAffinityTag: swapGroupKey}})
	terraform := s.Project.AddServerGroup(cloudsim.ServerGroupSeed{Name: "worker-group", Zone: "lpg1"})
	worker := []scenario.Edit{
		scenario.Label(scenario.MachineSetLabel, "worker"), scenario.Set("antiAffinityKey", swapGroupKey),
		scenario.Set("tags", scenario.Object{"team": "web"}), scenario.Set("rootVolumeTags", scenario.Object{"backup": "skip"}),
	}
	var fleet []string
	leave := func(name string, seed cloudsim.ServerSeed, edits ...scenario.Edit) {
		s.SeedServer(name, seed)
		fleet = append(fleet, s.NewMachine(name, edits...))
		swapWriteAsAPPUiO(s, s.Name(name))
	}
	for i := range 4 {
		leave(fmt.Sprint("worker-", i), cloudsim.ServerSeed{
			Groups: []string{group.UUID}, Tags: map[string]string{"team": "web"}, RootVolumeTags: map[string]string{"backup": "skip"},
		}, worker...)
	}
	roleless := func(m *scenario.Template) { delete(m.Labels, scenario.RoleLabel) }
	leave("adopted", cloudsim.ServerSeed{Groups: []string{terraform.UUID}, Image: "custom:older"}, roleless, scenario.Set("antiAffinityKey", "worker"))
	leave("master", cloudsim.ServerSeed{}, roleless, scenario.Label(scenario.MachineSetLabel, "master"))
	s.NewMachineSetOf("worker", worker...)
	capacity := map[string]string{
		capacityOld + "vCPU": "4", capacityOld + "memoryMb": "16384", capacityOld + "GPU": "0",
		capacityNew + "ephemeral-disk": "100Gi", capacityNew + "labels": "example.net/tier=web,kubernetes.io/arch=amd64",
	}
	scenario.Update(s, "worker", func(set *machinev1.MachineSet) { set.Annotations = capacity })

	companionsPublish(s, map[string]string{"images.json": companionsImageList("")})
	companions := companionsApplyAsAPPUiO(s)
	for _, lease := range []string{leaseName, companionsLease} {
		s.Create(&coordinationv1.Lease{ObjectMeta: s.Meta(lease), Spec: coordinationv1.LeaseSpec{
			HolderIdentity: ptr.To(swapOldPod), LeaseDurationSeconds: ptr.To[int32](3600), RenewTime: ptr.To(metav1.NowMicro()),
		}})
	}
	servers, groups := s.Project.Servers(), s.Project.ServerGroups()

	// The new pod starts beside the old. The harness adds -namespace and the two addresses of each container.
	keeper := s.NewProvider(cluster.ProviderOptions{Args: []string{companionsTarget, "-leader-elect=true"}})
	s.Start(keeper)
	s.StartProvider("-target=manager", "-leader-elect=true")
	requireProbesPass(t, s)
	s.WaitMetric("mapi_cloudscale_leader", nil, 0)
	assert.Empty(t, s.Cloud.Requests())
	assert.Equal(t, swapOldPod, swapHolder(s, leaseName))

	// The old pod ends: it releases one Lease, and lets the other run out.
	scenario.Update(s, companionsLease, func(lease *coordinationv1.Lease) { lease.Spec.HolderIdentity = nil })
	scenario.Update(s, leaseName, func(lease *coordinationv1.Lease) { lease.Spec.LeaseDurationSeconds = ptr.To[int32](1) })
	for _, name := range fleet {
		s.WaitCondition(name, "ServerRunning", corev1.ConditionTrue, "")
		swapRequireReadableByAPPUiO(s, name)
	}
	s.Eventually("the companions to be applied", func() error {
		metrics, err := keeper.Metrics(s.Ctx)
		if err == nil && metrics.Sum(companionsHealthy, cluster.Labels{"check": "applied"}) != 1 {
			err = fmt.Errorf("the series are %v", metrics.Select(companionsHealthy, nil))
		}
		return err
	})
	assert.Subset(t, capacityWait(s, "worker", capacityNode{
		Cores: 4, MemoryBytes: 16 * capacityGiB, DiskBytes: 100 * capacityGiB,
		Labels: map[string]string{"example.net/tier": "web", "kubernetes.io/arch": "amd64"},
	}), capacityWithout(capacity, "labels"))
	s.Reconcile(fleet[0])
	s.WaitInventory()
	assert.Empty(t, s.CloudWrites())
	assert.Equal(t, servers, s.Project.Servers())
	assert.Equal(t, groups, s.Project.ServerGroups())
	assert.Equal(t, companions.Generation, companionsWait(s, "").Generation, "a new generation restarts the companion controllers")
	assert.Empty(t, preflightEvents(s, "worker"))
	assert.NotContains(t, s.Provider.Logs(), "admission", "a listener that nobody asked for")

	// What we make from here on must be just as good to the old provider.
	s.Scale("worker", 5)
	made := slices.DeleteFunc(s.WaitRunning("worker", 5), func(name string) bool { return slices.Contains(fleet, name) })[0]
	swapRequireReadableByAPPUiO(s, made)
	assert.Subset(t, s.Server(made).Tags, map[string]string{"team": "web"})
	s.WaitUntil("the root volume's tags", func() bool {
		return assert.ObjectsAreEqual(map[string]string{"backup": "skip"}, s.RootVolume(made).Tags)
	})
	all := s.Project.ServerGroups()
	second := all[slices.IndexFunc(all, func(g cloudsim.ServerGroup) bool { return slices.Contains(g.Servers, s.Server(made).UUID) })]
	assert.NotEqual(t, group.UUID, second.UUID)
	assert.Equal(t, []string{swapGroupKey, swapGroupKey, "lpg1"}, []string{second.Name, second.Tags[scenario.AntiAffinityTag], second.Zone})

	// The rollback, with its page's check for Machines that are not at rest.
	s.WaitUntil("every Machine to be at rest",
		func() bool { return s.RunDocumented("start/migrating.md", "deletionTimestamp") == "" })
	s.RunDocumented("start/migrating.md", "keep-capacity=labels")
	scenario.WaitFor(s, "worker", "to have its own labels alone", func(set *machinev1.MachineSet) bool {
		return set.Annotations[capacityNew+"labels"] == capacity[capacityNew+"labels"]
	})
	assert.Zero(t, s.StopProvider())
	code, err := keeper.Stop(s.Ctx)
	require.NoError(t, err)
	assert.Zero(t, code)
	assert.Empty(t, swapHolder(s, companionsLease), "released")
	assert.Empty(t, swapHolder(s, leaseName), "released")
	s.RunDocumented("start/migrating.md", "gpu-count")
	var set machinev1.MachineSet
	s.Get("worker", &set)
	assert.Equal(t, capacity, set.Annotations)
	assert.Equal(t, companions.Generation, companionsApplyAsAPPUiO(s).Generation)
	tags := scenario.IdentityTags(made)
	tags["team"] = "web"
	s.Project.SetServerTags(s.Server(made).UUID, tags)
	swapWriteAsAPPUiO(s, made)

	// And a second swap, after the old provider has erased our tag and our status.
	s.Cloud.ResetRequests()
	s.StartProvider()
	s.Reconcile(made)
	s.WaitInventory()
	assert.Empty(t, s.CloudWrites())
	for _, name := range append(fleet, made) {
		assert.Equal(t, scenario.Running, scenario.Phase(s.Machine(name)), name)
		requireNever(t, s, name, scenario.Failed)
	}
	master := s.Name("master")
	s.DeleteMachine(master)
	assert.Contains(t, s.RunDocumented("start/migrating.md", "deletionTimestamp"), master)
}
