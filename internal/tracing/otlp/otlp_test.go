package otlp

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/tracing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/collector"
)

const route = "POST /v1/servers"

// variables may leave out OTEL_EXPORTER_OTLP_.
type variables map[string]string

func (v variables) get(name string) string { return v[strings.TrimPrefix(name, prefix)] }

// sender is a provider that only makes spans.
type sender struct {
	ctx  context.Context
	stop func()

	mu  sync.Mutex
	log strings.Builder
}

func start(t *testing.T, env variables) *sender {
	s := &sender{}
	log := funcr.New(func(_, line string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.log.WriteString(line + "\n")
	}, funcr.Options{})
	ctx, stop, err := Start(t.Context(), log, env.get)
	require.NoError(t, err)
	t.Cleanup(stop)
	s.ctx, s.stop = tracing.ForMachine(ctx, &machinev1.Machine{}), stop
	return s
}

func (s *sender) span(name string) { tracing.CloudCall(s.ctx, cloud.Request{Route: name}) }

func (s *sender) logged() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

func (s *sender) waitLogged(t *testing.T, text string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Contains(t, s.logged(), text)
	}, time.Minute, 5*time.Millisecond)
}

// front stands before the receiver's HTTP port, and passes on each request for which admit returns true.
func front(t *testing.T, c *collector.Collector, admit func(http.ResponseWriter, *http.Request) bool) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: c.HTTP})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if admit(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEachWayToNameTheCollectorReachesIt(t *testing.T) {
	t.Parallel()
	c := collector.Start(t, nil)
	for name, env := range map[string]variables{
		"http":              {"ENDPOINT": "http://" + c.HTTP},
		"as a file has it":  {"ENDPOINT": " HTTP://" + c.HTTP + "/\r\n", "PROTOCOL": "HTTP/Protobuf\n"},
		"http with gzip":    {"ENDPOINT": "http://" + c.HTTP, "COMPRESSION": "gzip"},
		"traces' own":       {"ENDPOINT": "http://" + c.GRPC, "TRACES_ENDPOINT": "http://" + c.HTTP + "/v1/traces"},
		"grpc":              {"ENDPOINT": "http://" + c.GRPC, "PROTOCOL": "grpc"},
		"grpc with gzip":    {"ENDPOINT": "http://" + c.GRPC, "TRACES_PROTOCOL": "grpc", "COMPRESSION": "gzip"},
		"grpc and insecure": {"ENDPOINT": c.GRPC, "PROTOCOL": "grpc", "INSECURE": "True"},
	} {
		t.Run(name, func(t *testing.T) {
			env["HEADERS"] = "Authorization=Basic%20YTpi==, x-scope-orgid = a+b,"
			s := start(t, env)
			s.span(name)
			s.stop()

			span := c.Wait(name)
			assert.Equal(t, "Basic YTpi==", span.Headers["authorization"])
			assert.Equal(t, "a+b", span.Headers["x-scope-orgid"])
			assert.Equal(t, serviceName, span.Resource["service.name"])
			assert.NotContains(t, s.logged(), "error")
		})
	}
}

func TestTheResourceComesFromTheStandardVariables(t *testing.T) {
	t.Setenv("OTEL_SERVICE_NAME", "machines")
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "k8s.cluster.name=prod")
	c := collector.Start(t, nil)
	s := start(t, variables{"ENDPOINT": "http://" + c.HTTP})
	s.span(route)
	s.stop()

	assert.Subset(t, c.Wait(route).Resource, map[string]string{"service.name": "machines", "k8s.cluster.name": "prod"})
}

func TestTLSChecksBothSides(t *testing.T) {
	t.Parallel()
	certificate, key := writeCertificate(t)
	c := collector.Start(t, &collector.TLS{Certificate: certificate, Key: key, ClientCA: certificate})
	for protocol, endpoint := range map[string]string{protocolHTTP: "https://" + c.HTTP, protocolGRPC: c.GRPC} {
		env := variables{
			"ENDPOINT": endpoint, "PROTOCOL": protocol, "CLIENT_CERTIFICATE": certificate, "CLIENT_KEY": key,
		}
		distrustful := start(t, maps.Clone(env))
		distrustful.span("untrusted")
		distrustful.waitLogged(t, "certificate signed by unknown authority")

		env["CERTIFICATE"] = certificate
		s := start(t, env)
		s.span(protocol)
		s.stop()
		c.Wait(protocol)
	}
	assert.Empty(t, c.Spans().Named("untrusted"))
}

// writeCertificate returns the files of a self-signed certificate for both ends of a connection on loopback.
func writeCertificate(t *testing.T) (certificateFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true, Subject: pkix.Name{CommonName: "collector"},
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	encodedKey, err := keyutil.MarshalPrivateKeyToPEM(key)
	require.NoError(t, err)
	certificateFile, keyFile = filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
	encoded := pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: signed})
	require.NoError(t, os.WriteFile(certificateFile, encoded, 0o600))
	require.NoError(t, os.WriteFile(keyFile, encodedKey, 0o600))
	return certificateFile, keyFile
}

func TestTracingIsOffUnlessACollectorIsNamed(t *testing.T) {
	for name, env := range map[string]variables{
		"nothing set": {},
		"no endpoint": {"PROTOCOL": "grpc", "ENDPOINT": " ", "METRICS_ENDPOINT": "http://127.0.0.1"},
		"disabled":    {"ENDPOINT": "http://127.0.0.1", "OTEL_SDK_DISABLED": "TRUE"},
		"no exporter": {"ENDPOINT": "http://127.0.0.1", "OTEL_TRACES_EXPORTER": "none"},
	} {
		assert.False(t, tracing.Enabled(start(t, env).ctx), name)
	}
}

func TestTracingThatIsOffAllocatesNothing(t *testing.T) {
	s, machine := start(t, nil), &machinev1.Machine{}
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		s.span(route)
		tracing.MachineSeen(s.ctx, nil, machine, time.Time{})
		tracing.MachineGone(s.ctx, machine, time.Time{})
	}))
}

func TestASettingThatCannotWorkIsNamedWithoutItsSecret(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty")
	require.NoError(t, os.WriteFile(empty, nil, 0o600))
	for _, c := range []struct{ variable, value, want string }{
		{"ENDPOINT", "user:hush@127.0.0.1:4318", "OTEL_EXPORTER_OTLP_ENDPOINT must be an http or https URL"},
		{"TRACES_ENDPOINT", "http://user:hush@", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT must be"},
		{"PROTOCOL", "http/json", `must be http/protobuf or grpc, not "http/json"`},
		{"COMPRESSION", "zstd", "COMPRESSION must be none or gzip"},
		{"HEADERS", "a=b,Authorization: hush", "entry 2 of OTEL_EXPORTER_OTLP_HEADERS"},
		{"HEADERS", "a=hush%0Ab", "entry 1 of"},
		{"HEADERS", "a=hush%", "entry 1 of"},
		{"TIMEOUT", "10s", "TIMEOUT must be a number of milliseconds"},
		{"CERTIFICATE", empty, "holds no PEM certificate"},
		{"CERTIFICATE", empty + ".missing", "no such file"},
		{"CLIENT_KEY", empty, "must name a certificate and its key"},
	} {
		env := variables{"ENDPOINT": "http://127.0.0.1"}
		env[c.variable] = c.value
		ctx, stop, err := Start(t.Context(), logr.Discard(), env.get)
		stop()
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "hush")
		assert.False(t, tracing.Enabled(ctx))
	}
}

func TestARefusalIsLoggedWithoutTheURL(t *testing.T) {
	t.Parallel()
	c := collector.Start(t, nil)
	tooLarge := strings.Repeat("x", 5<<20)
	for name, refused := range map[string]struct {
		env        variables
		span, want string
	}{
		"wrong path":        {variables{"TRACES_ENDPOINT": "http://" + c.HTTP + "/?key=hush"}, route, "HTTP 404"},
		"HTTP to gRPC port": {variables{"ENDPOINT": "http://" + c.GRPC + "?key=hush"}, route, "does not take spans"},
		"gRPC to HTTP port": {variables{"ENDPOINT": "http://" + c.HTTP, "PROTOCOL": "grpc"}, route, "does not take"},
		"gRPC status":       {variables{"ENDPOINT": "http://" + c.GRPC, "PROTOCOL": "grpc"}, tooLarge, "status 8"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, refused.env)
			s.span(refused.span)
			s.waitLogged(t, refused.want)
			assert.NotContains(t, s.logged(), "hush")
		})
	}
}

func TestAnOutageIsRetriedAndLoggedOnce(t *testing.T) {
	t.Parallel()
	c := collector.Start(t, nil)
	var requests atomic.Int64
	s := start(t, variables{"ENDPOINT": front(t, c, func(w http.ResponseWriter, _ *http.Request) bool {
		up := requests.Add(1) > 2
		if !up {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return up
	})})
	s.span(route)

	c.Wait(route)
	s.waitLogged(t, "takes spans again")
	assert.Equal(t, 1, strings.Count(s.logged(), "HTTP 503 Service Unavailable: retry after 1s"))
}

func TestASilentCollectorHoldsUpNoCallerAndTheQueueIsBounded(t *testing.T) {
	t.Parallel()
	c, answering := collector.Start(t, nil), make(chan struct{})
	s := start(t, variables{"TIMEOUT": "600000", "ENDPOINT": front(t, c, func(http.ResponseWriter, *http.Request) bool {
		<-answering
		return true
	})})
	for range 5 * queueSize {
		s.span(route)
	}
	close(answering)

	require.Eventually(t, func() bool {
		s.span("later")
		return len(c.Spans().Named("later")) > 0
	}, time.Minute, 50*time.Millisecond)
	kept := len(c.Spans().Named(route))
	assert.GreaterOrEqual(t, kept, queueSize)
	assert.LessOrEqual(t, kept, queueSize+batchSize)
}

func TestStopGivesUpOnASilentCollector(t *testing.T) {
	t.Parallel()
	hungUp := make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
		close(hungUp)
	}))
	t.Cleanup(silent.Close)
	s := start(t, variables{"ENDPOINT": silent.URL, "TIMEOUT": "600000"})
	s.span(route)

	s.stop()
	assert.Contains(t, s.logged(), "Exiting without the last spans")
	<-hungUp
}
