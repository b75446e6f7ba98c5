package e2e

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

type contextsJSON struct {
	Contexts []struct {
		Context string      `json:"context"`
		Health  string      `json:"health"`
		Result  *statusJSON `json:"result"`
	} `json:"contexts"`
}

func TestPluginLooksAtSeveralClustersAndPutsTroubleFirst(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	p := pluginOf(t, s)
	s.NewMachineSet("app", 1)
	s.WaitRunning("app", 1)

	other, err := cluster.Start(s.Ctx, cluster.Options{Bare: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, other.Stop()) })
	require.NoError(t, other.EnsureNamespace(s.Ctx, s.Namespace))
	frozen := &corev1.ConfigMap{ObjectMeta: s.Meta(cluster.ProviderName + "-state")}
	frozen.Annotations = map[string]string{"machine-api-provider-cloudscale/freeze-cloud-writes": "true"}
	require.NoError(t, other.Client.Create(s.Ctx, frozen))
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	silent := httptest.NewServer(http.HandlerFunc(hang))
	t.Cleanup(silent.Close)

	config, err := clientcmd.LoadFromFile(p.kubeconfig)
	require.NoError(t, err)
	config.Clusters["other"] = &clientcmdapi.Cluster{Server: other.Config.Host,
		CertificateAuthorityData: other.Config.CAData}
	config.AuthInfos["other"] = &clientcmdapi.AuthInfo{
		ClientCertificateData: other.Config.CertData, ClientKeyData: other.Config.KeyData,
	}
	config.Clusters["silent"] = &clientcmdapi.Cluster{Server: silent.URL}
	config.Contexts = map[string]*clientcmdapi.Context{
		"a-well":   {Cluster: "local", AuthInfo: "local"},
		"b-same":   {Cluster: "local", AuthInfo: "local", Namespace: "shop"},
		"m-silent": {Cluster: "silent"}, "z-frozen": {Cluster: "other", AuthInfo: "other"},
	}
	require.NoError(t, clientcmd.WriteToFile(*config, p.kubeconfig))

	var order []string
	all := pluginJSON[contextsJSON](p, 1, "status", "--all-contexts", "--exit-code", "--context-timeout=30s").Contexts
	for _, context := range all {
		order = append(order, context.Context+" "+context.Health)
	}
	require.Equal(t, []string{"z-frozen trouble", "m-silent unreachable", "a-well ok"}, order)
	assert.Nil(t, all[1].Result)
	assert.Equal(t, "running", all[2].Result.Machines[0].Server.State)

	text := p.run(0, "status", "--contexts=a-well,z-frozen").stdout
	t.Log(text)
	assert.Contains(t, text, "\nz-frozen\n  Cloud writes are frozen.\n")
	text = p.run(1, "doctor", "--contexts=a-well,z-frozen").stdout
	t.Log(text)
	assert.Regexp(t, `z-frozen\n(  .*\n)*  WARNING +safety`, text)

	for want, args := range map[string][]string{
		"1 of 1 context could not be read": {"--contexts=m-silent", "--context-timeout=1ms"},
		`has no context "typo"`:            {"--contexts=a-well,typo"},
		"no context to look at":            {"--contexts="},
		"--token is for one cluster":       {"--all-contexts", "--token=x"},
	} {
		assert.Contains(t, p.run(2, append([]string{"status"}, args...)...).stderr, want)
	}
}
