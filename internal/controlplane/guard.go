// Package controlplane recognises the control plane, which the provider mirrors and never touches.
package controlplane

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// reuseFor lets a burst of writes share one read of the control-plane Nodes.
const reuseFor = time.Second

// Guard looks for signs of the control plane on Machines and Nodes.
type Guard struct {
	cached, live client.Reader

	mu     sync.Mutex
	nodes  []corev1.Node
	readAt time.Time
}

// NewGuard returns a guard. cached may be a cache; live must ask the API server.
func NewGuard(cached, live client.Reader) *Guard { return &Guard{cached: cached, live: live} }

// Sign says why the Machine is control plane, or nothing, at no API call. The server may be nil.
func (g *Guard) Sign(ctx context.Context, machine *machinev1.Machine, server *cloud.Server) (string, error) {
	if sign := machines.ControlPlaneSign(machine); sign != "" {
		return sign, nil
	}
	for _, name := range nodeNames(machine, server) {
		var node corev1.Node
		if err := g.cached.Get(ctx, client.ObjectKey{Name: name}, &node); client.IgnoreNotFound(err) != nil {
			return "", fmt.Errorf("reading Node %s: %w", name, err)
		}
		if machines.ControlPlaneNodeLabel(node.Labels) != "" {
			return nodeSign(&node), nil
		}
	}
	return "", nil
}

// Confirm is Sign for a caller that is about to change something. It also asks the API server, with a
// read that began after the moment, and fails while Nodes cannot be read.
func (g *Guard) Confirm(ctx context.Context, moment time.Time, machine *machinev1.Machine, server *cloud.Server) (string, error) {
	if sign, err := g.Sign(ctx, machine, server); sign != "" || err != nil {
		return sign, err
	}
	nodes, err := g.controlPlaneNodes(ctx, moment)
	if err != nil {
		return "", err
	}
	names, uuids := nodeNames(machine, server), []string{machines.ServerUUID(machine), machines.Status(machine).InstanceID}
	if server != nil {
		uuids = append(uuids, server.UUID)
	}
	for i, node := range nodes {
		if uuid, ok := providerspec.ParseProviderID(node.Spec.ProviderID); slices.Contains(names, node.Name) || ok && slices.Contains(uuids, uuid) {
			return nodeSign(&nodes[i]), nil
		}
	}
	return "", nil
}

func (g *Guard) controlPlaneNodes(ctx context.Context, moment time.Time) ([]corev1.Node, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.readAt.After(moment) && time.Since(g.readAt) < reuseFor {
		return g.nodes, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	began := time.Now()
	var nodes []corev1.Node
	for _, label := range machines.ControlPlaneNodeLabels() {
		var list corev1.NodeList
		if err := g.live.List(ctx, &list, client.HasLabels{label}); err != nil {
			return nil, fmt.Errorf("nothing is changed while the control-plane Nodes cannot be read: %w", err)
		}
		nodes = append(nodes, list.Items...)
	}
	g.nodes, g.readAt = nodes, began
	return nodes, nil
}

func nodeNames(machine *machinev1.Machine, server *cloud.Server) []string {
	names := []string{machine.Name}
	if machine.Status.NodeRef != nil {
		names = append(names, machine.Status.NodeRef.Name)
	}
	if server != nil {
		names = append(names, server.ShortName(), server.Name)
	}
	// A server can be renamed to any text, which no Node has and the API server would refuse to look up.
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return len(validation.IsDNS1123Subdomain(name)) > 0 })
}

func nodeSign(node *corev1.Node) string {
	return fmt.Sprintf("Node %s has the label %s", node.Name, machines.ControlPlaneNodeLabel(node.Labels))
}
