// Package companions runs OpenShift's MachineSet, nodelink and health-check controllers on platforms
// where the Machine API operator does not.
package companions

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// The three objects that the controller reads.
const (
	// DeploymentName is ours, under the name that APPUiO's provider gave it.
	DeploymentName = "appuio-machine-api-controllers"
	// StockDeploymentName is the operator's own, on platforms that it supports.
	StockDeploymentName = "machine-api-controllers"
	// ImagesName is the ConfigMap that each OpenShift upgrade rewrites.
	ImagesName = "machine-api-operator-images"
)

// fieldManager is that of APPUiO's provider. Under another, a swap or a rollback would end in a conflict.
const fieldManager = client.FieldOwner("upstream-deployment-controller")

// Options are the controller's parts. All are required.
type Options struct {
	Namespace string
	// Client sees our Deployment and the ConfigMap, and Stock the operator's Deployment.
	Client client.Client
	Stock  cache.Cache
	Events record.EventRecorder
	// RetryInterval is the longest pause after a failure.
	RetryInterval time.Duration
}

// Controller keeps the Deployment of one namespace.
type Controller struct {
	options Options
	stock   client.Reader
	events  *events.Recorder
	last    atomic.Pointer[outcome]
}

// NewController returns the controller.
func NewController(options Options) *Controller {
	return &Controller{options: options, stock: options.Stock, events: events.NewRecorder(options.Events)}
}

type outcome struct {
	standingBack, applied bool
	failure               string
}

// Health is the state of the companion controllers.
type Health = metrics.CompanionHealth

// Health reads the cache. There is none to report before the first reconcile, or while the operator runs the
// controllers.
func (c *Controller) Health(ctx context.Context) (health Health, known bool) {
	last := c.last.Load()
	if last == nil || last.standingBack {
		return health, false
	}
	var ours appsv1.Deployment
	err := c.options.Client.Get(ctx, c.key(DeploymentName), &ours)
	return Health{Applied: last.applied, Available: ours.Status.AvailableReplicas > 0}, client.IgnoreNotFound(err) == nil
}

// Reconcile looks at all three objects, whichever of them changed.
func (c *Controller) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	var images corev1.ConfigMap
	now, err := c.sync(ctx, &images)
	if err != nil {
		now = outcome{failure: err.Error()}
	}
	before := c.last.Swap(&now)
	if err != nil && images.Name != "" && (before == nil || before.failure != now.failure) {
		c.events.Emit(ctx, &images, events.Warning("CompanionsNotApplied", "%s", now.failure))
	}
	return reconcile.Result{}, err
}

// sync fills images if it gets as far as reading them.
func (c *Controller) sync(ctx context.Context, images *corev1.ConfigMap) (outcome, error) {
	switch err := c.stock.Get(ctx, c.key(StockDeploymentName), &appsv1.Deployment{}); {
	case err == nil:
		return outcome{standingBack: true}, c.standBack(ctx)
	case !apierrors.IsNotFound(err):
		return outcome{}, err
	}
	switch err := c.options.Client.Get(ctx, c.key(ImagesName), images); {
	case apierrors.IsNotFound(err):
		log.FromContext(ctx).Info("Waiting for OpenShift to publish its images", "configMap", ImagesName)
		return outcome{}, nil
	case err != nil:
		return outcome{}, err
	}
	return outcome{applied: true}, c.apply(ctx, images)
}

// apply does not force: whoever scaled or edited the Deployment by hand may be in the middle of an incident.
func (c *Controller) apply(ctx context.Context, configMap *corev1.ConfigMap) error {
	images, err := imagesOf(configMap)
	if err != nil {
		return err
	}
	// Only a dry run finds nothing, as it answers with what exists.
	switch err := client.IgnoreNotFound(c.options.Client.Apply(ctx, deployment(configMap, images), fieldManager)); {
	case apierrors.IsConflict(err):
		return fmt.Errorf("Deployment %s was changed by hand and no longer follows OpenShift upgrades; delete it to have it made anew: %w", DeploymentName, err)
	case err != nil:
		return fmt.Errorf("applying Deployment %s: %w", DeploymentName, err)
	}
	return nil
}

// standBack removes our Deployment, whose pod would otherwise contend with the operator's for its Leases and Services.
func (c *Controller) standBack(ctx context.Context) error {
	log := log.FromContext(ctx).WithValues("stock", StockDeploymentName)
	var ours appsv1.Deployment
	if err := c.options.Client.Get(ctx, c.key(DeploymentName), &ours); err != nil || ours.DeletionTimestamp != nil {
		log.Info("OpenShift runs the companion controllers itself")
		return client.IgnoreNotFound(err)
	}
	if err := c.options.Client.Delete(ctx, &ours, client.Preconditions{UID: &ours.UID}); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("removing Deployment %s: %w", DeploymentName, err))
	}
	c.events.Emit(ctx, &ours,
		events.Normal("CompanionsRemoved", "Removed, as OpenShift now runs Deployment %s", StockDeploymentName))
	return nil
}

func (c *Controller) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: c.options.Namespace, Name: name}
}
