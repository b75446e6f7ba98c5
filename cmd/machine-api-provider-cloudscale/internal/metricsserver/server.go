// Package metricsserver serves controller-runtime's registry, in the clear or only to callers that the
// API server knows and permits.
package metricsserver

import (
	"crypto/tls"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/machine-api-provider-cloudscale/internal/servingcert"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/machine-api-provider-cloudscale/internal/tlsprofile"
)

const metricsPath = "/metrics"

// Options configure the server.
type Options struct {
	Address string
	// Secure turns on TLS with the certificate in CertDir, and has Cluster judge each caller.
	Secure  bool
	CertDir string
	Cluster kubernetes.Interface
	// Recheck is how long a refusal and the client CA are remembered. An admission lasts five times as long.
	Recheck time.Duration
}

// New listens on the address, and returns what serves it on leaders and standbys alike.
func New(options Options) (*manager.Server, error) {
	listener, err := net.Listen("tcp", options.Address)
	if err != nil {
		return nil, fmt.Errorf("-metrics-bind-address: %w", err)
	}
	// One broken series must not hide all others.
	errorLog := stdlog.New(logWriter{}, "", 0)
	handler := promhttp.HandlerFor(prometheus.GathererFunc(gather), promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, ErrorLog: errorLog})
	if options.Secure {
		handler = newAuthFilter(options.Cluster, clock.RealClock{}, options.Recheck).guard(handler)
		profile := tlsprofile.New(options.Cluster.Discovery().RESTClient(), clock.RealClock{})
		listener = tls.NewListener(listener, profile.Config(&tls.Config{
			GetCertificate: servingcert.GetCertificate(options.CertDir), ClientAuth: tls.RequestClientCert,
		}))
	}
	mux := http.NewServeMux()
	mux.Handle("GET "+metricsPath, handler)
	return &manager.Server{
		Name: "metrics", Listener: listener, ShutdownTimeout: new(time.Second),
		Server: &http.Server{Handler: mux, ErrorLog: errorLog, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 90 * time.Second, MaxHeaderBytes: 64 << 10},
	}, nil
}

type logWriter struct{}

func (logWriter) Write(line []byte) (int, error) {
	log.Log.WithName("metrics").Info(strings.TrimSpace(string(line)))
	return len(line), nil
}

// keptBuckets thins the histograms that controller-runtime has for each controller, one with 40 buckets.
var keptBuckets = map[string][]float64{
	"controller_runtime_reconcile_time_seconds": {0.01, 0.1, 0.5, 1, 5, 10, 60},
	"workqueue_queue_duration_seconds":          {0.01, 0.1, 1, 10, 100},
	"workqueue_work_duration_seconds":           {0.01, 0.1, 1, 10, 100},
}

// gather leaves out what costs many series and tells an operator nothing.
func gather() ([]*dto.MetricFamily, error) {
	families, err := runtimemetrics.Registry.Gather()
	families = slices.DeleteFunc(families, func(family *dto.MetricFamily) bool {
		name := family.GetName()
		return strings.HasPrefix(name, "go_godebug_") || strings.HasPrefix(name, "go_") && family.GetType() == dto.MetricType_HISTOGRAM
	})
	for _, family := range families {
		kept, thinned := keptBuckets[family.GetName()]
		if !thinned {
			continue
		}
		for _, metric := range family.Metric {
			metric.Histogram.Bucket = slices.DeleteFunc(metric.Histogram.Bucket, func(bucket *dto.Bucket) bool {
				// The work queue's bounds are products, and so not exact.
				return !slices.ContainsFunc(kept, func(bound float64) bool { return float32(bound) == float32(bucket.GetUpperBound()) })
			})
		}
	}
	return families, err
}
