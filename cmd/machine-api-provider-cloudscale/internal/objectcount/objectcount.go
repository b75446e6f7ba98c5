// Package objectcount counts the Machine API objects that the provider has no other use for.
//
// It lists them now and then and does not watch: an informer for a kind that is not installed, or not
// permitted, would keep the manager's cache from syncing and so stop the controllers.
package objectcount

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
)

var kinds = []struct {
	name        string
	resource    schema.GroupVersionResource
	clusterWide bool
}{
	{"MachineHealthCheck", schema.GroupVersionResource{Group: "machine.openshift.io", Version: "v1beta1", Resource: "machinehealthchecks"}, false},
	{"MachineAutoscaler", schema.GroupVersionResource{Group: "autoscaling.openshift.io", Version: "v1beta1", Resource: "machineautoscalers"}, false},
	{"ClusterAutoscaler", schema.GroupVersionResource{Group: "autoscaling.openshift.io", Version: "v1", Resource: "clusterautoscalers"}, true},
}

// Counter keeps the latest counts.
type Counter struct {
	client    metadata.Interface
	namespace string

	mu     sync.Mutex
	counts map[string]int
}

// New returns a counter for a namespace, or of all.
func New(client metadata.Interface, namespace string) *Counter {
	return &Counter{client: client, namespace: namespace, counts: map[string]int{}}
}

// Counts returns the counts by kind. A kind that could never be listed is left out.
func (c *Counter) Counts() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.counts)
}

// Refresh counts again. A kind that is not installed counts zero; after an error its last count stands.
func (c *Counter) Refresh(ctx context.Context) error {
	var failures []error
	for _, kind := range kinds {
		namespace := c.namespace
		if kind.clusterWide {
			namespace = ""
		}
		// Version 0 is answered from the API server's own cache.
		list, err := c.client.Resource(kind.resource).Namespace(namespace).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
		c.mu.Lock()
		switch {
		case err == nil:
			c.counts[kind.name] = len(list.Items)
		case apierrors.IsNotFound(err):
			c.counts[kind.name] = 0
		default:
			failures = append(failures, fmt.Errorf("counting %ss: %w", kind.name, err))
		}
		c.mu.Unlock()
	}
	return errors.Join(failures...)
}
