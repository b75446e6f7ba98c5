package templatesync

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelpers "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// place is a Node that may take evicted Pods.
type place struct {
	node *corev1.Node
	// used is nil until the Node's Pods have been read.
	used corev1.ResourceList
}

// checkPlaces looks for room for each Pod outside the set, all of whose Nodes are to get the taint. It goes by
// labels, taints and requests.
func (s *scope) checkPlaces(ctx context.Context, pods []corev1.Pod) *objection {
	promised := map[*place]corev1.ResourceList{}
	for i := range pods {
		pod := &pods[i]
		if metav1.GetControllerOfNoCopy(pod) == nil {
			return object(blocked, "Pod %s has no controller, and would not come back. Remove it, "+
				"or have it tolerate the taint", nameOf(pod))
		}
		found, err := s.findPlace(ctx, pod, promised)
		if err != nil {
			return unreadable("the other Nodes and their Pods", err)
		} else if found == nil {
			return object(blocked, "no Node outside the set can take Pod %s. Make room for it, "+
				"or have it tolerate the taint", nameOf(pod))
		}
		promised[found] = sum(promised[found], requestsOf(pod))
	}
	return nil
}

func (s *scope) findPlace(
	ctx context.Context, pod *corev1.Pod, promised map[*place]corev1.ResourceList,
) (*place, error) {
	if err := s.readPlaces(ctx); err != nil {
		return nil, err
	}
	for _, p := range s.places {
		if !p.accepts(pod) {
			continue
		}
		if p.used == nil {
			present, err := s.podsOn(ctx, p.node.Name)
			if err != nil {
				return nil, err
			}
			p.used = corev1.ResourceList{}
			for i := range present {
				p.used = sum(p.used, requestsOf(&present[i]))
			}
		}
		if p.hasRoom(requestsOf(pod), promised[p]) {
			return p, nil
		}
	}
	return nil, nil
}

// readPlaces goes page by page and keeps little, as whole Nodes would not fit into the provider's memory.
func (s *scope) readPlaces(ctx context.Context) error {
	const pageSize = 50
	if s.places != nil {
		return nil
	}
	places := []*place{}
	for next := ""; ; {
		var page corev1.NodeList
		if err := s.options.Live.List(ctx, &page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return err
		}
		for _, node := range page.Items {
			if machines.NodeReady(&node) && !node.Spec.Unschedulable && !s.inSet(node.Name) {
				places = append(places, &place{node: &corev1.Node{
					ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels},
					Spec:       node.Spec, Status: corev1.NodeStatus{Allocatable: node.Status.Allocatable},
				}})
			}
		}
		if next = page.Continue; next == "" {
			s.places = places
			return nil
		}
	}
}

func (s *scope) inSet(node string) bool {
	return slices.ContainsFunc(s.All, func(m *member) bool {
		return m.Machine.Status.NodeRef != nil && m.Machine.Status.NodeRef.Name == node
	})
}

func (p *place) accepts(pod *corev1.Pod) bool {
	selected, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(p.node)
	_, repelled := scheduling.FindMatchingUntoleratedTaint(p.node.Spec.Taints, pod.Spec.Tolerations,
		func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule })
	return selected && err == nil && !repelled
}

func (p *place) hasRoom(asked, promised corev1.ResourceList) bool {
	total := sum(p.used, promised, asked)
	for name := range asked {
		if needed := total[name]; needed.Cmp(p.node.Status.Allocatable[name]) > 0 {
			return false
		}
	}
	return true
}

func requestsOf(pod *corev1.Pod) corev1.ResourceList {
	return sum(resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{}),
		corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(1, resource.DecimalSI)})
}

func sum(lists ...corev1.ResourceList) corev1.ResourceList {
	total := corev1.ResourceList{}
	for _, list := range lists {
		for name, quantity := range list {
			added := total[name]
			added.Add(quantity)
			total[name] = added
		}
	}
	return total
}
