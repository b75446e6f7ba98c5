package machines

import (
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// NodeOf returns the Node with the server's providerID, else one with any of its names, else nil.
func NodeOf(server *cloud.Server, nodes []corev1.Node) *corev1.Node {
	if i := slices.IndexFunc(nodes, func(node corev1.Node) bool { return runsOn(&node, server) }); i >= 0 {
		return &nodes[i]
	}
	for _, name := range []string{server.ShortName(), server.Name, server.Tags[NameTag]} {
		// A kubelet registers its host name in lower case.
		name = strings.ToLower(name)
		if i := slices.IndexFunc(nodes, func(node corev1.Node) bool { return node.Name == name }); i >= 0 {
			return &nodes[i]
		}
	}
	return nil
}

func runsOn(node *corev1.Node, server *cloud.Server) bool {
	uuid, ok := providerspec.ParseProviderID(node.Spec.ProviderID)
	return ok && uuid == server.UUID
}

// AdoptableNode returns the name of the Node that runs on the server and lacks only a Machine, or nothing.
func (o Orphan) AdoptableNode(fleet []machinev1.Machine, nodes []corev1.Node) string {
	node := NodeOf(o.Server, nodes)
	if node == nil || o.DuplicateOf != nil {
		return ""
	}
	hasMachine := slices.ContainsFunc(fleet, func(machine machinev1.Machine) bool {
		return machine.Status.NodeRef != nil && machine.Status.NodeRef.Name == node.Name
	})
	if runsOn(node, o.Server) || node.Spec.ProviderID == "" && !hasMachine {
		return node.Name
	}
	return ""
}

// ReadyCondition returns the Node's Ready condition, which is zero if it has none or the Node is nil.
func ReadyCondition(node *corev1.Node) corev1.NodeCondition {
	if node != nil {
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady {
				return condition
			}
		}
	}
	return corev1.NodeCondition{}
}

// NodeReady reports whether there is a Node, and it is Ready.
func NodeReady(node *corev1.Node) bool { return ReadyCondition(node).Status == corev1.ConditionTrue }
