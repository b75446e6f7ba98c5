package adopt

import (
	"maps"
	"path"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// managedDomains hold, with their subdomains, the labels that the kubelet and controllers give each Node anew.
// On a Machine they would outlast what they describe.
var managedDomains = []string{
	"kubernetes.io", "k8s.io", "node.openshift.io", "machine.openshift.io", "machineconfiguration.openshift.io",
	"cloudscale.ch", "nvidia.com", "kubevirt.io",
}

// chosenLabels start the labels of those domains that people set.
var chosenLabels = []string{
	machines.NodeRolePrefix, "node-restriction.kubernetes.io/", corev1.LabelNodeExcludeBalancers,
}

func (o Options) carries(label string) bool {
	ignored := slices.ContainsFunc(o.IgnoreNodeLabels, func(pattern string) bool {
		matches, _ := path.Match(pattern, label)
		return matches
	})
	chosen := slices.ContainsFunc(chosenLabels, func(prefix string) bool { return strings.HasPrefix(label, prefix) })
	domain, _, _ := strings.Cut(label, "/")
	managed := slices.ContainsFunc(managedDomains, func(own string) bool {
		return strings.HasSuffix("."+domain, "."+own)
	})
	return !ignored && (chosen || !managed)
}

// collectNodeLabels gives the template the labels that all Nodes share, and notes those that they do not.
// A role is added only if it was asked for, or if there is none.
func (p *Plan) collectNodeLabels(fleet []machinev1.Machine) {
	var nodes []*corev1.Node
	p.NodeLabels = map[string]string{}
	for _, c := range p.Servers {
		if c.node != nil {
			node := withMachineLabels(c.node, fleet)
			nodes = append(nodes, node)
			maps.Copy(p.NodeLabels, node.Labels)
		}
	}
	hasRole, role := false, machines.NodeRolePrefix+p.options.role()
	for _, label := range slices.Sorted(maps.Keys(p.NodeLabels)) {
		hasRole = hasRole || strings.HasPrefix(label, machines.NodeRolePrefix)
		switch {
		case label == role && p.options.Role != "":
		case !p.options.carries(label):
			delete(p.NodeLabels, label)
		case slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return !has(node, label, p.NodeLabels[label]) }):
			p.unsharedLabels = append(p.unsharedLabels, label)
			delete(p.NodeLabels, label)
		}
	}
	if _, present := p.NodeLabels[role]; !present && !p.SetExists && (p.options.Role != "" || !hasRole) {
		p.NodeLabels[role] = ""
	}
}

// withMachineLabels adds what the Machine of an interrupted run is about to give its Node.
func withMachineLabels(node *corev1.Node, fleet []machinev1.Machine) *corev1.Node {
	node = node.DeepCopy()
	for _, machine := range fleet {
		if machine.Name == node.Name {
			node.Labels = labels.Merge(node.Labels, machine.Spec.Labels)
		}
	}
	return node
}

func has(node *corev1.Node, label, value string) bool {
	actual, ok := node.Labels[label]
	return ok && actual == value
}

// judgeNodes shows each way in which a Node would change, or differ from its successor.
func (p *Plan) judgeNodes() {
	if p.Complete {
		return
	}
	for _, label := range p.unsharedLabels {
		p.refuse("the Nodes differ in the label %[1]s, which a successor would lack; adopt those that agree as "+
			"a set of their own, or pass --ignore-node-label=%[1]s", label)
	}
	for _, c := range p.Servers {
		if c.node == nil {
			continue
		}
		for _, label := range slices.Sorted(maps.Keys(p.NodeLabels)) {
			if !has(c.node, label, p.NodeLabels[label]) {
				p.warn("Node %s gains the label %s, which may draw Pods to it or change its MachineConfigPool; "+
					"see --role", c.Node, label)
			}
		}
		for _, taint := range c.machine.Spec.Taints {
			same := func(other corev1.Taint) bool { return other.MatchTaint(&taint) }
			if !slices.ContainsFunc(p.set.Spec.Template.Spec.Taints, same) {
				p.warn("Node %s keeps the taint %s, which the set's template lacks", c.Node, taint.ToString())
			}
		}
	}
}
