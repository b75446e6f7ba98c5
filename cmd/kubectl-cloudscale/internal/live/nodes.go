package live

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// Nodes are the cluster's Nodes.
type Nodes []corev1.Node

// Named returns the Node of that name, or nil.
func (n Nodes) Named(name string) *corev1.Node {
	for i := range n {
		if n[i].Name == name {
			return &n[i]
		}
	}
	return nil
}

// Of returns the Node with the server's providerID, else one with any of its names, else nil.
func (n Nodes) Of(server *cloud.Server) *corev1.Node { return machines.NodeOf(server, n) }
