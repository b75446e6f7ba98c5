package cluster

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// fleet is a project with kubelets.
type fleet struct {
	*testing.T
	*cloudsim.Project
	cloud    *cloudsim.Cloud
	cluster  *Cluster
	kubelets *Kubelets
}

func newFleet(t *testing.T, c *Cluster, opts KubeletOptions) *fleet {
	f := &fleet{T: t, cluster: c, cloud: cloudsim.Start(cloudsim.Options{})}
	t.Cleanup(f.cloud.Close)
	f.Project = f.cloud.AddProject("test")
	f.SeedExample(0)
	f.AddToken(cloudsim.ExampleToken)
	f.kubelets = c.StartKubelets(f.Project, opts)
	t.Cleanup(f.kubelets.stop)
	return f
}

func (f *fleet) waitNode(name, what string, holds func(*corev1.Node) bool) (node *corev1.Node) {
	f.Helper()
	eventually(f.T, "Node "+name+" to "+what, func() bool {
		node = &corev1.Node{}
		return f.cluster.Client.Get(f.Context(), client.ObjectKey{Name: name}, node) == nil && holds(node)
	})
	return node
}

func (f *fleet) addPod(name, node string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: meta(name), Spec: corev1.PodSpec{
		NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "example.net/app"}},
	}}
	require.NoError(f.T, f.cluster.Client.Create(f.Context(), pod))
	return pod
}

func (f *fleet) waitPodReady(pod *corev1.Pod, want bool) {
	f.Helper()
	eventually(f.T, "the Pod to run, with ready "+strconv.FormatBool(want), func() bool {
		return f.exists(pod) && pod.Status.Phase == corev1.PodRunning && PodReady(pod) == want
	})
}

func (f *fleet) exists(object client.Object) bool {
	return !apierrors.IsNotFound(f.cluster.Client.Get(f.Context(), client.ObjectKeyFromObject(object), object))
}

func everyServer(cloudsim.Server) bool { return true }

func nodeFollowsServer(t *testing.T, c *Cluster) {
	f := newFleet(t, c, KubeletOptions{RealSize: true})
	server := f.AddServer(cloudsim.ServerSeed{Name: "node-1.example.net"})
	notReady := func(node *corev1.Node) bool { return !NodeReady(node) }

	node := f.waitNode("node-1", "join", NodeReady)
	assert.Equal(t, "cloudscale://"+server.UUID, node.Spec.ProviderID)
	assert.Contains(t, node.Status.Addresses,
		corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: server.PrivateAddresses()[0]})
	assert.Greater(t, node.Size(), 10_000)

	f.SetStatus(server.UUID, cloudsim.StatusStopped)
	f.waitNode("node-1", "go silent", notReady)
	f.SetStatus(server.UUID, cloudsim.StatusRunning)
	back := f.waitNode("node-1", "come back", NodeReady)
	assert.Equal(t, node.Status.NodeInfo.KubeletVersion, back.Status.NodeInfo.KubeletVersion)
	assert.Len(t, back.Status.Conditions, len(node.Status.Conditions))
	f.kubelets.RunOn(NoServer)
	f.waitNode("node-1", "go silent", notReady)

	require.NoError(t, f.kubelets.RemoveNodes(t.Context()))
	assert.False(t, f.exists(node))
}

func nodeOffersFlavor(t *testing.T, c *Cluster) {
	f := newFleet(t, c, KubeletOptions{})
	for flavor, want := range map[string][]string{
		"plus-32-8":         {"7500m", "31Gi", "0", "250"},
		"gpu2-128-16-1-200": {"15500m", "127Gi", "1", "250"},
	} {
		f.AddServer(cloudsim.ServerSeed{Name: flavor, Flavor: flavor})
		has := f.waitNode(flavor, "join", NodeReady).Status.Allocatable
		gpus := has["nvidia.com/gpu"]
		assert.Equal(t, want, []string{has.Cpu().String(), has.Memory().String(), gpus.String(), has.Pods().String()})
	}
}

func rebootShows(t *testing.T, c *Cluster) {
	f := newFleet(t, c, KubeletOptions{})
	server := f.AddServer(cloudsim.ServerSeed{Name: "rebooted"})
	before := f.waitNode("rebooted", "join", NodeReady).Status.NodeInfo.BootID
	require.NotEmpty(t, before)
	pod := f.addPod("rebooted", "rebooted")
	f.waitPodReady(pod, true)
	changes, err := c.Client.Watch(
		t.Context(),
		&corev1.PodList{},
		client.MatchingFields{"metadata.name": pod.Name},
		&client.ListOptions{
			Raw: &metav1.ListOptions{ResourceVersion: pod.ResourceVersion, TimeoutSeconds: new(int64(180))},
		},
	)
	require.NoError(t, err)
	defer changes.Stop()

	// The reboot takes no time, so the kubelet never sees the server down.
	reboot, err := http.NewRequestWithContext(t.Context(), http.MethodPost,
		f.cloud.URL()+"/v1/servers/"+server.UUID+"/reboot", nil)
	require.NoError(t, err)
	reboot.Header.Set("Authorization", "Bearer "+cloudsim.ExampleToken)
	answer, err := loopbackClient.Do(reboot)
	require.NoError(t, err)
	require.NoError(t, answer.Body.Close())
	require.Equal(t, http.StatusNoContent, answer.StatusCode)

	f.waitNode("rebooted", "have a new boot ID", func(node *corev1.Node) bool {
		return NodeReady(node) && node.Status.NodeInfo.BootID != before
	})
	for _, ready := range []bool{false, true} {
		changed, isPod := (<-changes.ResultChan()).Object.(*corev1.Pod)
		require.True(t, isPod)
		assert.Equal(t, ready, PodReady(changed))
	}
}

func startupTaintStays(t *testing.T, c *Cluster) {
	const startup = 300 * time.Millisecond
	f := newFleet(t, c, KubeletOptions{StartupTime: startup})
	f.kubelets.HoldStartupOn(func(server cloudsim.Server) bool { return server.Name == "held" })
	f.AddServer(cloudsim.ServerSeed{Name: "held"})
	held := f.waitNode("held", "join", NodeReady)
	untainted := func(node *corev1.Node) bool { return len(node.Spec.Taints) == 0 }

	added := time.Now()
	f.AddServer(cloudsim.ServerSeed{Name: "later"})
	f.waitNode("later", "finish starting", untainted)
	assert.GreaterOrEqual(t, time.Since(added), startup)
	require.True(t, f.exists(held))
	assert.Equal(t, []corev1.Taint{noSchedule(StartupTaint)}, held.Spec.Taints)

	f.kubelets.HoldStartupOn(NoServer)
	f.waitNode("held", "finish starting", untainted)
}

func podsTakeTime(t *testing.T, c *Cluster) {
	const start = 300 * time.Millisecond
	f := newFleet(t, c, KubeletOptions{PodStartTime: start, PodStopTime: time.Hour})
	f.AddServer(cloudsim.ServerSeed{Name: "busy"})
	f.waitNode("busy", "join", NodeReady)

	added := time.Now()
	patient, hasty := f.addPod("patient", "busy"), f.addPod("hasty", "busy")
	f.waitPodReady(patient, true)
	assert.GreaterOrEqual(t, time.Since(added), start)
	f.kubelets.FailPodsOn(everyServer)
	f.waitPodReady(patient, false)

	require.NoError(t, c.Client.Delete(t.Context(), patient, client.GracePeriodSeconds(3600)))
	require.NoError(t, c.Client.Delete(t.Context(), hasty, client.GracePeriodSeconds(1)))
	eventually(t, "the grace period to end a Pod", func() bool { return !f.exists(hasty) })
	assert.True(t, f.exists(patient), "it is still stopping")
}
