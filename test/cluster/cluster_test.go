package cluster

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, 3*time.Minute, 50*time.Millisecond, what)
}

func meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}
}

func TestCluster(t *testing.T) {
	c, err := Start(t.Context(), Options{})
	require.NoError(t, err)

	for name, test := range map[string]func(*testing.T, *Cluster){
		"a Node follows its server":                 nodeFollowsServer,
		"Machines follow their deleted MachineSet":  machinesFollowDeletedSet,
		"a ServiceAccount has only its rights":      serviceAccountIsRestricted,
		"the proxy fails writes before or after":    proxyFailsWrites,
		"the proxy holds watch events until resume": proxyPausesWatches,
	} {
		t.Run(name, func(t *testing.T) { test(t, c) })
	}

	process, err := c.StartProcess("sleep", []string{"600"}, nil)
	require.NoError(t, err)
	require.NoError(t, c.Stop())
	assert.False(t, process.Running())
	assert.NoDirExists(t, c.Dir)
	assert.Error(t, c.Client.List(t.Context(), &corev1.NodeList{}), "the API server is gone")
}

func nodeFollowsServer(t *testing.T, c *Cluster) {
	cloud := cloudsim.Start(cloudsim.Options{})
	defer cloud.Close()
	project := cloud.AddProject("test")
	project.SeedExample(0)
	kubelets := c.StartKubelets(project, KubeletOptions{RealSize: true})
	server := project.AddServer(cloudsim.ServerSeed{Name: "node-1.example.net"})

	node := &corev1.Node{}
	waitReady := func(want bool) {
		eventually(t, "Ready to be "+strconv.FormatBool(want), func() bool {
			return c.Cache.Get(t.Context(), client.ObjectKey{Name: "node-1"}, node) == nil && NodeReady(node) == want
		})
	}
	waitReady(true)
	assert.Equal(t, "cloudscale://"+server.UUID, node.Spec.ProviderID)
	assert.Contains(t, node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: server.PrivateAddresses()[0]})
	assert.Greater(t, node.Size(), 10_000)

	project.SetStatus(server.UUID, cloudsim.StatusStopped)
	waitReady(false)
	project.SetStatus(server.UUID, cloudsim.StatusRunning)
	waitReady(true)
	kubelets.RunOn(NoServer)
	waitReady(false)

	require.NoError(t, kubelets.RemoveNodes(t.Context()))
	assert.True(t, apierrors.IsNotFound(c.Client.Get(t.Context(), client.ObjectKey{Name: "node-1"}, node)))
}

func machinesFollowDeletedSet(t *testing.T, c *Cluster) {
	for name, policy := range map[string]metav1.DeletionPropagation{
		"background": metav1.DeletePropagationBackground,
		"foreground": metav1.DeletePropagationForeground,
		"orphan":     metav1.DeletePropagationOrphan,
	} {
		labels := client.MatchingLabels{"set": name}
		has := func(want int) func() bool {
			return func() bool {
				var machines machinev1.MachineList
				return c.Client.List(t.Context(), &machines, labels) == nil && len(machines.Items) == want
			}
		}
		set := &machinev1.MachineSet{ObjectMeta: meta(name)}
		set.Spec.Replicas, set.Spec.Selector.MatchLabels, set.Spec.Template.Labels = ptr.To[int32](2), labels, labels
		require.NoError(t, c.Client.Create(t.Context(), set))
		key := client.ObjectKeyFromObject(set)
		eventually(t, name+": two Machines", func() bool {
			return c.Cache.Get(t.Context(), key, set) == nil && set.Status.Replicas == 2
		})

		require.NoError(t, c.Client.Delete(t.Context(), set, client.PropagationPolicy(policy)))
		eventually(t, name+": the set to go", func() bool { return apierrors.IsNotFound(c.Client.Get(t.Context(), key, set)) })
		if policy == metav1.DeletePropagationOrphan {
			eventually(t, "the orphans to stay", has(2))
		} else {
			eventually(t, name+": the Machines to go", has(0))
		}
	}
}

func serviceAccountIsRestricted(t *testing.T, c *Cluster) {
	require.NoError(t, c.Client.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: meta("nobody")}))
	identity, err := c.ServiceAccountConfig(t.Context(), metav1.NamespaceDefault, "nobody")
	require.NoError(t, err)
	restricted, err := client.New(identity, client.Options{})
	require.NoError(t, err)
	assert.ErrorContains(t, restricted.List(t.Context(), &corev1.NodeList{}), `"system:serviceaccount:default:nobody" cannot list`)
}

func throughProxy(t *testing.T, c *Cluster) (*APIProxy, client.WithWatch) {
	proxy, err := c.StartAPIProxy(nil)
	require.NoError(t, err)
	proxied, err := client.NewWithWatch(proxy.Config(), client.Options{})
	require.NoError(t, err)
	return proxy, proxied
}

func proxyFailsWrites(t *testing.T, c *Cluster) {
	proxy, proxied := throughProxy(t, c)
	object := &corev1.ConfigMap{ObjectMeta: meta("written")}
	lookup := func() error {
		return c.Client.Get(t.Context(), client.ObjectKeyFromObject(object), &corev1.ConfigMap{})
	}

	proxy.Fail(APIRequest.IsWrite, 1, apierrors.NewInternalError(errors.New("injected")))
	assert.True(t, apierrors.IsInternalError(proxied.Create(t.Context(), object)))
	assert.True(t, apierrors.IsNotFound(lookup()), "a refused write has no effect")

	proxy.After(func(APIRequest) error { return ErrHangUp })
	assert.Error(t, proxied.Create(t.Context(), object))
	assert.NoError(t, lookup(), "a write whose answer is lost has its effect")

	writes := proxy.Writes()
	require.Len(t, writes, 2)
	assert.Equal(t, []any{"create", "configmaps", 0, 201}, []any{writes[1].Verb, writes[1].Resource, writes[0].Status, writes[1].Status})
}

func proxyPausesWatches(t *testing.T, c *Cluster) {
	proxy, proxied := throughProxy(t, c)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	open := func(list client.ObjectList) <-chan watch.Event {
		// A resourceVersion of 0 starts from the watch cache, which an old etcd may keep behind.
		watcher, err := proxied.Watch(ctx, list, client.MatchingFields{"metadata.name": "watched"},
			&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
		require.NoError(t, err)
		return watcher.ResultChan()
	}
	secrets, configMaps := open(&corev1.SecretList{}), open(&corev1.ConfigMapList{})

	resume := proxy.PauseWatches("secrets")
	require.NoError(t, c.Client.Create(ctx, &corev1.Secret{ObjectMeta: meta("watched")}))
	require.NoError(t, c.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta("watched")}))
	assert.Equal(t, watch.Added, (<-configMaps).Type)
	select {
	case event := <-secrets:
		t.Fatalf("a paused watch delivered %v", event)
	default:
	}
	resume()
	assert.Equal(t, watch.Added, (<-secrets).Type)
}

func TestReaperKillsWhatItsParentLeft(t *testing.T) {
	dir := t.TempDir()
	child := exec.Command("sleep", "600")
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, child.Start())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "child.pid"), []byte(strconv.Itoa(child.Process.Pid)), 0o600))

	cutLifeline, err := startReaper(dir)
	require.NoError(t, err)
	require.NoError(t, cutLifeline())
	assert.EqualError(t, child.Wait(), "signal: killed")
	assert.NoDirExists(t, dir)
}

func TestProviderNeedsACloudOnLoopback(t *testing.T) {
	for _, url := range []string{"", "https://cloud.invalid/"} {
		_, err := (&Cluster{}).NewProvider(ProviderOptions{CloudURL: url})
		assert.ErrorContains(t, err, "not a simulator on a loopback address")
	}
}

func TestMissingToolSaysHowToInstallIt(t *testing.T) {
	t.Setenv("CACHE_DIR", t.TempDir())
	_, err := Tool("promtool")
	assert.ErrorContains(t, err, "promtool is not installed, run `make tools`")
}

func TestMetricsAreSelectedByNameAndLabels(t *testing.T) {
	metrics, err := ParseMetrics(`# TYPE calls_total counter
calls_total{route="a",status="200"} 2
calls_total{route="a",status="500"} 3
calls_total{route="b",status="200"} 7
# TYPE took_seconds histogram
took_seconds_bucket{le="+Inf"} 4
took_seconds_sum 1.5
took_seconds_count 4
`)
	require.NoError(t, err)
	assert.Equal(t, 5.0, metrics.Sum("calls_total", Labels{"route": "a"}))
	assert.Equal(t, 4.0, metrics.Sum("took_seconds_count", nil))
	assert.Empty(t, metrics.Select("calls_total", Labels{"route": "c"}))
}
