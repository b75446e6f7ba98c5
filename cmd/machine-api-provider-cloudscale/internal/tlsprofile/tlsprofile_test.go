package tlsprofile

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
)

func TestAListenerFollowsTheClustersProfile(t *testing.T) {
	var answer atomic.Pointer[string]
	api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/apis/config.openshift.io/v1/apiservers/cluster", r.URL.Path)
		switch profile := *answer.Load(); profile {
		case "absent":
			w.WriteHeader(http.StatusNotFound)
		case "forbidden":
			w.WriteHeader(http.StatusForbidden)
		default:
			_, _ = w.Write([]byte(`{"spec": {"tlsSecurityProfile": ` + profile + `}}`))
		}
	}))
	defer api.Close()
	cluster, err := discovery.NewDiscoveryClientForConfigAndClient(&rest.Config{Host: api.URL}, api.Client())
	require.NoError(t, err)
	clock := clocktesting.NewFakeClock(time.Now())
	listener := httptest.NewUnstartedServer(nil)
	listener.TLS = New(cluster.RESTClient(), clock).Config(&tls.Config{Certificates: api.TLS.Certificates})
	listener.StartTLS()
	defer listener.Close()

	accepted := func() (names []string) {
		for name, suite := range map[string]uint16{
			"CBC": tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA, "GCM": tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, "1.3": 0,
		} {
			offer := api.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
			if suite != 0 {
				offer.MaxVersion, offer.CipherSuites = tls.VersionTLS12, []uint16{suite}
			}
			if connection, err := tls.Dial("tcp", listener.Listener.Addr().String(), offer); err == nil {
				names = append(names, name)
				require.NoError(t, connection.Close())
			}
		}
		return names
	}
	for _, step := range []struct {
		profile string
		want    []string
	}{
		{"forbidden", []string{"GCM", "1.3"}},
		{`{"type": "Modern"}`, []string{"1.3"}},
		{"forbidden", []string{"1.3"}},
		{"absent", []string{"GCM", "1.3"}},
		{`{"type": "Old"}`, []string{"CBC", "GCM", "1.3"}},
		{"null", []string{"GCM", "1.3"}},
		{`{"type": "Custom", "custom": {"minTLSVersion": "VersionTLS12", "ciphers": ["none-that-Go-has"]}}`,
			[]string{"1.3"}},
	} {
		answer.Store(&step.profile)
		clock.Step(time.Minute)
		assert.ElementsMatch(t, step.want, accepted(), step.profile)
	}
}
