package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
)

// Options configure a cluster. The zero value runs the Machine API's controllers, and none of Kubernetes' own.
type Options struct {
	// CRDs are files or directories with further CustomResourceDefinitions.
	CRDs []string
	// OldMachineCRDs installs the Machine API's CRDs of OpenShift 4.16, whose MachineSets have no conditions.
	OldMachineCRDs bool
	// APIServerFlags are set on kube-apiserver, named without dashes.
	APIServerFlags map[string]string
	// Bare starts no controller and no Cache, for a test in which nothing may happen by itself.
	Bare bool
	// Workloads adds kube-scheduler and kube-controller-manager. Without them no Pod is scheduled, no disruption
	// budget allows an eviction, and no garbage is collected.
	Workloads bool
}

// Cluster is a running local cluster.
type Cluster struct {
	// Config has full rights and no rate limit.
	Config *rest.Config
	// Client reads from and writes to the API server directly.
	Client client.WithWatch
	// Cache serves reads from informers, so polling it costs the API server nothing. It may lag a write.
	Cache cache.Cache
	// HealthCheckMetricsAddress is the "host:port" of the MachineHealthCheck controller's /metrics.
	HealthCheckMetricsAddress string
	// Dir is a scratch directory that is removed with the cluster.
	Dir string

	workloads bool
	binaries  sync.Map

	mu       sync.Mutex
	cleanups []func() error
}

// StartEmpty returns a cluster without Kubernetes, for a test that only needs FreeAddress and StartProcess.
func StartEmpty() (*Cluster, error) {
	dir, err := os.MkdirTemp("", "mapi-cluster-")
	if err != nil {
		return nil, err
	}
	stopReaper, err := startReaper(dir)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	c := &Cluster{Dir: dir}
	c.onStop(stopReaper)
	return c, nil
}

// Start boots a cluster. The context bounds the start only; call Stop to end the cluster.
func Start(ctx context.Context, opts Options) (_ *Cluster, err error) {
	configureLogging()
	c, err := StartEmpty()
	if err != nil {
		return nil, err
	}
	c.workloads = opts.Workloads
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Stop())
		}
	}()

	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), machinev1.Install(scheme)); err != nil {
		return nil, err
	}
	if err := c.startControlPlane(opts); err != nil {
		return nil, fmt.Errorf("starting etcd and kube-apiserver: %w", err)
	}
	if c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: scheme}); err != nil {
		return nil, err
	}
	if err := c.addInfrastructure(ctx); err != nil {
		return nil, fmt.Errorf("creating the Infrastructure object: %w", err)
	}
	if opts.Bare {
		return c, nil
	}
	if err := c.startControllers(ctx); err != nil {
		return nil, fmt.Errorf("starting the cluster's controllers: %w", err)
	}
	if opts.Workloads {
		if err := c.startWorkloads(ctx); err != nil {
			return nil, fmt.Errorf("starting kube-scheduler and kube-controller-manager: %w", err)
		}
	}
	return c, nil
}

// Stop ends everything that was started on the cluster, newest first, and then the cluster.
func (c *Cluster) Stop() error {
	c.mu.Lock()
	cleanups := c.cleanups
	c.cleanups = nil
	c.mu.Unlock()

	var errs []error
	for _, cleanup := range slices.Backward(cleanups) {
		errs = append(errs, cleanup())
	}
	return errors.Join(errs...)
}

func (c *Cluster) onStop(cleanup func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cleanups = append(c.cleanups, cleanup)
}

// EnsureNamespace creates the namespace unless it exists.
func (c *Cluster) EnsureNamespace(ctx context.Context, name string) error {
	return client.IgnoreAlreadyExists(c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

// configureLogging silences the in-process controllers, which log every pass, unless CLUSTER_LOG is set.
var configureLogging = sync.OnceFunc(func() {
	logger := logr.Discard()
	if os.Getenv("CLUSTER_LOG") != "" {
		logger = zap.New(zap.ConsoleEncoder())
	}
	logf.SetLogger(logger)
	klog.SetLogger(logger)
})
