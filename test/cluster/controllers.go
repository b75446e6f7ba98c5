package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/openshift/api/features"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/controller/machinehealthcheck"
	"github.com/openshift/machine-api-operator/pkg/controller/machineset"
	"github.com/openshift/machine-api-operator/pkg/controller/nodelink"
	maometrics "github.com/openshift/machine-api-operator/pkg/metrics"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/component-base/featuregate"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const (
	// Parallel tests share these controllers, and one must not hold up the others.
	controllerWorkers = 8
	shortCircuitPause = 500 * time.Millisecond
)

var registerHealthCheckMetrics = sync.OnceFunc(maometrics.InitializeMachineHealthCheckMetrics)

func (c *Cluster) startControllers(ctx context.Context) (err error) {
	registerHealthCheckMetrics()
	if c.HealthCheckMetricsAddress, err = c.FreeAddress(); err != nil {
		return err
	}
	mgr, err := manager.New(c.Config, manager.Options{
		Scheme:  c.Client.Scheme(),
		Metrics: metricsserver.Options{BindAddress: c.HealthCheckMetricsAddress},
		Controller: config.Controller{
			SkipNameValidation:      ptr.To(true),
			MaxConcurrentReconciles: controllerWorkers,
		},
	})
	if err != nil {
		return err
	}
	c.Cache = mgr.GetCache()

	gate := featuregate.NewFeatureGate()
	err = errors.Join(
		gate.Add(map[featuregate.Feature]featuregate.FeatureSpec{
			featuregate.Feature(features.FeatureGateMachineAPIMigration): {PreRelease: featuregate.Alpha},
		}),
		machineset.Add(withClient{mgr, &uniqueNames{Client: mgr.GetClient()}}, manager.Options{}, gate),
		// Nodelink keeps a map without a lock.
		nodelink.Add(withOneWorker{mgr}, manager.Options{}),
		machinehealthcheck.Add(withClient{mgr, pacedShortCircuit{mgr.GetClient()}}, manager.Options{}),
	)
	if err != nil {
		return err
	}

	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan error, 1)
	go func() { ended <- mgr.Start(running) }()
	select {
	case err := <-ended:
		stop()
		return err
	case <-mgr.Elected():
	}
	c.onStop(func() error { stop(); return <-ended })
	return ctx.Err()
}

type withClient struct {
	manager.Manager
	client client.Client
}

func (m withClient) GetClient() client.Client { return m.client }

type withOneWorker struct{ manager.Manager }

func (m withOneWorker) GetControllerOptions() config.Controller {
	options := m.Manager.GetControllerOptions()
	options.MaxConcurrentReconciles = 1
	return options
}

// uniqueNames makes generated names unique across namespaces, as Nodes take their Machine's name.
type uniqueNames struct {
	client.Client
	taken sync.Map
}

func (c *uniqueNames) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	for obj.GetName() == "" {
		// The API server shortens the prefix in the same way.
		prefix := obj.GetGenerateName()
		name := prefix[:min(len(prefix), 58)] + rand.String(5)
		if _, taken := c.taken.LoadOrStore(name, true); !taken {
			obj.SetName(name)
		}
	}
	return c.Client.Create(ctx, obj, opts...)
}

// pacedShortCircuit slows a short-circuited health check, which upstream reconciles every millisecond.
type pacedShortCircuit struct{ client.Client }

func (c pacedShortCircuit) Status() client.SubResourceWriter {
	return pacedStatusWriter{c.Client.Status()}
}

type pacedStatusWriter struct{ client.SubResourceWriter }

func (w pacedStatusWriter) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	err := w.SubResourceWriter.Patch(ctx, obj, patch, opts...)
	if check, ok := obj.(*machinev1.MachineHealthCheck); ok {
		allowed := conditions.Get(check, machinev1.RemediationAllowedCondition)
		if allowed != nil && allowed.Status == corev1.ConditionFalse {
			time.Sleep(shortCircuitPause)
		}
	}
	return err
}
