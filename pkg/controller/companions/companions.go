// Package companions runs OpenShift's MachineSet, nodelink and health-check controllers on platforms
// where the Machine API operator does not.
package companions

import (
	"context"
	"fmt"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// The three objects that the keeper reads.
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

// Keeper keeps the Deployment of one namespace.
type Keeper struct {
	Namespace string
	// Client sees our Deployment and the ConfigMap, and Stock the operator's Deployment.
	Client client.Client
	Stock  client.Reader
	Events record.EventRecorder

	last atomic.Pointer[outcome]
}

type outcome struct {
	standingBack, applied bool
	failure               string
}

// Health is the state of the companion controllers.
type Health struct {
	// Applied is false while the Deployment cannot be brought in line with the OpenShift release.
	Applied bool
	// Available is false while it has no ready pod.
	Available bool
}

// Health reads the cache. There is none to report before the first pass, or while the operator runs the controllers.
func (k *Keeper) Health(ctx context.Context) (health Health, known bool) {
	last := k.last.Load()
	if last == nil || last.standingBack {
		return health, false
	}
	var ours appsv1.Deployment
	err := k.Client.Get(ctx, k.key(DeploymentName), &ours)
	return Health{Applied: last.applied, Available: ours.Status.AvailableReplicas > 0}, client.IgnoreNotFound(err) == nil
}

// Reconcile looks at all three objects, whichever of them changed.
func (k *Keeper) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	var (
		configMap corev1.ConfigMap
		now       outcome
	)
	err := k.Stock.Get(ctx, k.key(StockDeploymentName), &appsv1.Deployment{})
	if err == nil {
		err = k.standBack(ctx)
		now.standingBack = err == nil
	} else if apierrors.IsNotFound(err) {
		if err = k.Client.Get(ctx, k.key(ImagesName), &configMap); err == nil {
			err = k.apply(ctx, &configMap)
			now.applied = err == nil
		} else if apierrors.IsNotFound(err) {
			log.FromContext(ctx).Info("Waiting for OpenShift to publish its images", "configMap", ImagesName)
			err = nil
		}
	}
	if err != nil {
		now.failure = err.Error()
	}
	if before := k.last.Swap(&now); err != nil && configMap.Name != "" && (before == nil || before.failure != now.failure) {
		k.Events.Event(&configMap, corev1.EventTypeWarning, "CompanionsNotApplied", now.failure)
	}
	return reconcile.Result{}, err
}

// apply does not force: whoever scaled or edited the Deployment by hand may be in the middle of an incident.
func (k *Keeper) apply(ctx context.Context, configMap *corev1.ConfigMap) error {
	images, err := imagesOf(configMap)
	if err != nil {
		return err
	}
	// Only a dry run finds nothing, as it answers with what exists.
	switch err := client.IgnoreNotFound(k.Client.Apply(ctx, deployment(configMap, images), fieldManager)); {
	case apierrors.IsConflict(err):
		return fmt.Errorf("Deployment %s was changed by hand and no longer follows OpenShift upgrades; delete it to have it made anew: %w", DeploymentName, err)
	case err != nil:
		return fmt.Errorf("applying Deployment %s: %w", DeploymentName, err)
	}
	return nil
}

// standBack removes our Deployment, whose pod would otherwise contend with the operator's for its Leases and Services.
func (k *Keeper) standBack(ctx context.Context) error {
	log := log.FromContext(ctx).WithValues("stock", StockDeploymentName)
	var ours appsv1.Deployment
	if err := k.Client.Get(ctx, k.key(DeploymentName), &ours); err != nil || ours.DeletionTimestamp != nil {
		log.Info("OpenShift runs the companion controllers itself")
		return client.IgnoreNotFound(err)
	}
	if err := k.Client.Delete(ctx, &ours, client.Preconditions{UID: &ours.UID}); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("removing Deployment %s: %w", DeploymentName, err))
	}
	log.Info("Removing our companion controllers, as OpenShift now runs its own")
	k.Events.Event(&ours, corev1.EventTypeNormal, "CompanionsRemoved", "Removed, as OpenShift now runs Deployment "+StockDeploymentName)
	return nil
}

func (k *Keeper) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: k.Namespace, Name: name}
}
