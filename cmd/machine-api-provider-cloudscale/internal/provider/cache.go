package provider

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
)

const resyncPeriod = 10 * time.Minute

// cacheOptions keeps only what the provider reads, as its container has 128 MiB.
func cacheOptions(namespace string) cache.Options {
	options := cache.Options{
		NewInformer:      newPagingInformer,
		SyncPeriod:       new(resyncPeriod),
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Node{}:      {Transform: slimNode},
			secrets.Metadata():  {Transform: slimSecret},
			&corev1.ConfigMap{}: {Field: fields.OneTermEqualSelector("metadata.name", safety.ConfigMapName)},
		},
	}
	if namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	return options
}

// newPagingInformer lists a few objects at a time, and slims each page before it asks for the next. A stock
// informer first holds every object whole, which for 1,000 Nodes is more than the container has.
func newPagingInformer(
	source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	const pageSize = 50
	whole := toolscache.ToListerWatcherWithContext(source)
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		WatchFuncWithContext: whole.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// With a resource version, the API server may ignore the limit.
			options.ResourceVersion, options.ResourceVersionMatch, options.Limit = "", "", pageSize
			page, err := whole.ListWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			return page, meta.EachListItem(page, slimInPlace)
		},
	}, kind, resync, indexers)
}

func slimInPlace(item runtime.Object) error {
	switch item := item.(type) {
	case *corev1.Node:
		*item = *slimmed(item)
	case metav1.Object:
		item.SetManagedFields(nil)
	}
	return nil
}

func identityOf(meta metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, ResourceVersion: meta.ResourceVersion,
		CreationTimestamp: meta.CreationTimestamp, DeletionTimestamp: meta.DeletionTimestamp,
	}
}

func slimNode(object any) (any, error) {
	if node, ok := object.(*corev1.Node); ok {
		return slimmed(node), nil
	}
	return object, nil
}

// slimmed keeps a Node's roles, providerID, cordon and Ready condition, and what a rollout reads.
func slimmed(node *corev1.Node) *corev1.Node {
	slim := &corev1.Node{
		ObjectMeta: identityOf(node.ObjectMeta),
		Spec:       corev1.NodeSpec{ProviderID: node.Spec.ProviderID, Unschedulable: node.Spec.Unschedulable},
	}
	for label, value := range node.Labels {
		if strings.HasPrefix(label, machines.NodeRolePrefix) {
			metav1.SetMetaDataLabel(&slim.ObjectMeta, label, value)
		}
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			slim.Status.Conditions = []corev1.NodeCondition{{Type: condition.Type, Status: condition.Status, LastTransitionTime: condition.LastTransitionTime}}
		}
	}
	replacement.SlimNode(node, slim)
	return slim
}

// slimSecret drops the annotations above all: kubectl apply keeps a copy of the content in one.
func slimSecret(object any) (any, error) {
	if secret, ok := object.(*metav1.PartialObjectMetadata); ok {
		secret.ObjectMeta = identityOf(secret.ObjectMeta)
	}
	return object, nil
}
