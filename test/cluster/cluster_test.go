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

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
		"a Node offers its flavor":                  nodeOffersFlavor,
		"a reboot shows on the Node and its Pods":   rebootShows,
		"a new Node keeps its start-up taint":       startupTaintStays,
		"Pods take time to start and stop":          podsTakeTime,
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

func TestKubebuilderAssetsNeedNotHoldTheScheduler(t *testing.T) {
	assets, cache := t.TempDir(), t.TempDir()
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	t.Setenv("CACHE_DIR", cache)
	for _, dir := range []string{filepath.Join(cache, "bin"), assets} {
		want := filepath.Join(dir, "kube-scheduler")
		require.NoError(t, errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(want, nil, 0o700)))
		got, err := Tool("kube-scheduler")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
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
