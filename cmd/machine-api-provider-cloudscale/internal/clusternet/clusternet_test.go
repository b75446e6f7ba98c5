package clusternet

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// serveProxy answers with a Proxy that has the address, or with the status code if that is not zero.
func serveProxy(t *testing.T, address string) (*rest.Config, *atomic.Int32) {
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"} {
		t.Setenv(name, "")
	}
	t.Setenv("SSL_CERT_DIR", t.TempDir())
	var code atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if code := code.Load(); code != 0 {
			w.WriteHeader(int(code))
			return
		}
		fmt.Fprintf(w, `{"status": {"httpsProxy": %q, "noProxy": ".cluster.local,10.0.0.0/8"}}`, address)
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}, &code
}

func TestGoSendsThroughTheClustersProxy(t *testing.T) {
	config, _ := serveProxy(t, "http://127.0.0.1:3128")
	_, err := Adopt(t.Context(), config)
	require.NoError(t, err)

	// These requests are never sent.
	via := func(choose func(*http.Request) (*url.URL, error), address string) string {
		proxy, err := choose(httptest.NewRequest(http.MethodGet, address, nil))
		require.NoError(t, err)
		return fmt.Sprint(proxy)
	}
	assert.Equal(t, "http://127.0.0.1:3128", via(http.ProxyFromEnvironment, "https://cloud.example.net/"))
	assert.Equal(t, "<nil>", via(http.ProxyFromEnvironment, "https://10.1.2.3/"))
	assert.Equal(t, "<nil>", via(config.Proxy, "https://api.example.net/"))
}

func TestThePodsOwnVariablesWin(t *testing.T) {
	config, _ := serveProxy(t, "http://127.0.0.1:3128")
	t.Setenv("https_proxy", "http://127.0.0.1:8080")
	_, err := Adopt(t.Context(), config)
	require.NoError(t, err)
	assert.Empty(t, os.Getenv("HTTPS_PROXY"))
}

func TestOnlyARealChangeAsksForARestart(t *testing.T) {
	config, code := serveProxy(t, "http://127.0.0.1:3128")
	settings, err := Adopt(t.Context(), config)
	require.NoError(t, err)
	changesWithin := func(limit time.Duration) bool {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		return settings.WaitForChange(ctx, time.Millisecond)
	}
	assert.False(t, changesWithin(100*time.Millisecond))

	code.Store(http.StatusInternalServerError)
	assert.False(t, changesWithin(100*time.Millisecond), "an outage of the API server")
	code.Store(http.StatusNotFound)
	assert.True(t, changesWithin(time.Minute), "the proxy was removed")

	code.Store(0)
	require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("SSL_CERT_DIR"), "ca-bundle.crt"), []byte("a new CA"), 0o600))
	assert.True(t, changesWithin(time.Minute), "the trust bundle arrived")
}
