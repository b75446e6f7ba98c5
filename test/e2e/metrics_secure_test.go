package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestMetricsAreSecureAndAdmitOnlyPermittedCallers(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := scenario.New(t, scenario.WithAPIProxy(), scenario.WithFlags("-metrics-secure", "-metrics-cert-dir="+dir))
	issue := func() []byte {
		crt, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.crt"), crt, 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
		return crt
	}
	scrape := func(ca []byte, caller *rest.Config) (status int, body string, err error) {
		config := &rest.Config{BearerToken: caller.BearerToken}
		config.CAData, config.CertData, config.KeyData = ca, caller.CertData, caller.KeyData
		client, err := rest.HTTPClientFor(config)
		require.NoError(t, err)
		response, err := client.Get("https://" + s.Provider.MetricsAddress + "/metrics")
		if err != nil {
			return 0, "", err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		return response.StatusCode, string(text), err
	}
	account := func(name string) *rest.Config {
		s.Create(&corev1.ServiceAccount{ObjectMeta: s.Meta(name)})
		config, err := s.Cluster.ServiceAccountConfig(s.Ctx, s.Namespace, name)
		require.NoError(t, err)
		return config
	}
	scraper, bystander := account("scraper"), account("bystander")
	require.NoError(t, s.Client.Create(s.Ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name("scraper")},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:monitoring"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: s.Namespace, Name: "scraper"}},
	}))
	s.WaitUntil("the scraper's right to be in force", func() bool {
		_, err := s.Cluster.Kubectl(s.Ctx, s.Namespace, "auth", "can-i", "get", "/metrics", "--as=system:serviceaccount:"+s.Namespace+":scraper")
		return err == nil
	})

	// It works before it has a certificate, and serves nothing meanwhile.
	s.WaitPhase(s.NewMachine("app"), scenario.Running)
	_, _, err := scrape(s.Cluster.Config.CAData, scraper)
	require.ErrorContains(t, err, "tls: internal error")

	ca := issue()
	foreignCert, foreignKey, err := cert.GenerateSelfSignedCertKey("admin", nil, nil)
	require.NoError(t, err)
	for caller, c := range map[string]struct {
		config *rest.Config
		want   int
	}{
		"a permitted token":           {scraper, http.StatusOK},
		"a permitted certificate":     {s.Cluster.Config, http.StatusOK},
		"a token without the right":   {bystander, http.StatusForbidden},
		"a wrong token":               {&rest.Config{BearerToken: s.NewMarker()}, http.StatusUnauthorized},
		"a certificate of another CA": {&rest.Config{TLSClientConfig: rest.TLSClientConfig{CertData: foreignCert, KeyData: foreignKey}}, http.StatusUnauthorized},
		"nobody":                      {&rest.Config{}, http.StatusUnauthorized},
	} {
		var (
			status int
			body   string
		)
		s.WaitUntil("the API server to judge "+caller, func() bool {
			status, body, err = scrape(ca, c.config)
			return err == nil && status != http.StatusServiceUnavailable
		})
		assert.Equal(t, c.want, status, caller)
		assert.Equal(t, c.want == http.StatusOK, strings.Contains(body, "mapi_cloudscale_machines{"), caller)
	}
	_, err = cluster.Get(s.Ctx, "http://"+s.Provider.MetricsAddress+"/metrics")
	require.Error(t, err, "plain HTTP")

	// A renewed certificate is served at once, and a known scraper does not depend on the API server.
	s.Proxy.Fail(func(r cluster.APIRequest) bool { return strings.HasSuffix(r.Resource, "reviews") }, 0, cluster.ErrHangUp)
	ca = issue()
	for caller, want := range map[*rest.Config]int{scraper: http.StatusOK, account("newcomer"): http.StatusServiceUnavailable} {
		status, _, err := scrape(ca, caller)
		require.NoError(t, err)
		assert.Equal(t, want, status)
	}
}
