package rollout

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
)

// disableScaleDown keeps the autoscaler off the new Node, which is empty until the old one has been drained.
func (p *scope) disableScaleDown(successor *member) *decision {
	node := p.NodeOf(successor.Machine)
	if metav1.HasAnnotation(node.ObjectMeta, replacement.ScaleDownDisabled) {
		return nil
	}
	hold := replacement.HoldOf(node)
	hold.ScaleDownDisabled = true
	return p.setHold(node, hold)
}

// leaveLoadBalancers returns nil once the cloud controller manager has had time to take the Node out of its pools.
func (p *scope) leaveLoadBalancers(target *member) *decision {
	node := p.NodeOf(target.Machine)
	if node == nil {
		return nil
	}
	switch hold := replacement.HoldOf(node); {
	case !metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers):
		hold.ExcludedAt = p.Now.UTC()
		return p.setHold(node, hold)
	case p.Now.Sub(hold.ExcludedAt) < p.durations.MemberGrace:
		p.note("Node %s is leaving the load balancers of Services", node.Name)
		return p.replacing()
	default:
		return nil
	}
}

// releaseNode undoes one change to a Node that no longer has a reason. It goes by the Nodes' own records, so it
// covers whatever has become of the set and its Machines meanwhile.
func (p *scope) releaseNode() *decision {
	for _, node := range p.Nodes() {
		hold := replacement.HoldOf(node)
		if hold.Set != p.key.String() {
			continue
		}
		m, wanted := p.All.First(func(m *member) bool { return p.NodeOf(m.Machine) == node }), hold
		if m == nil || m != p.target && !markedAsReplaced(m) && !machines.Deleting(m.Machine) {
			wanted.ExcludedAt = time.Time{}
		}
		if m == nil || !machines.IsCandidate(m.Machine) && p.All.First(markedAsReplaced) == nil {
			wanted.ScaleDownDisabled = false
		}
		if wanted != hold {
			return p.setHold(node, wanted)
		}
	}
	return nil
}

func (p *scope) setHold(node *corev1.Node, wanted replacement.Hold) *decision {
	wanted.Set = p.key.String()
	return step("changing Node "+node.Name, func(ctx context.Context) error {
		// A cached Node has few of its labels and annotations. A patch that removed the last would remove them all.
		var whole corev1.Node
		if err := p.options.Live.Get(ctx, client.ObjectKeyFromObject(node), &whole); err != nil {
			return err
		}
		whole.ResourceVersion = node.ResourceVersion
		return edit(ctx, p, &whole, func(node *corev1.Node) { wanted.Apply(node, replacement.HoldAnnotation) })
	})
}
