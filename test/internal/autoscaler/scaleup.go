package autoscaler

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// placePendingPods returns the Pods that fit neither on a Node nor on one that is still to come.
func (s *state) placePendingPods() []*corev1.Pod {
	hosts := slices.DeleteFunc(slices.Clone(s.hosts), func(h *host) bool { return !h.schedulable() })
	for _, g := range s.groups {
		for upcoming := g.size() - len(s.started(g)); upcoming > 0 && g.template != nil; upcoming-- {
			hosts = append(hosts, &host{node: g.template})
		}
	}
	return slices.DeleteFunc(slices.Clone(s.pending), func(pod *corev1.Pod) bool { return place(pod, hosts) })
}

// scaleUp grows the first set, by name, that helps any of the Pods. The next scan sees to the others.
func (a *Autoscaler) scaleUp(ctx context.Context, s *state, pods []*corev1.Pod) error {
	for _, g := range s.groups {
		if g.template == nil || a.opts.Clock.Now().Before(a.backoffUntil[g.set.Name]) {
			continue
		}
		if added := min(nodesNeeded(g.template, pods), g.maxSize-g.size()); added > 0 {
			return a.resize(ctx, g, added, Move{Reason: PendingPods})
		}
	}
	return nil
}

func nodesNeeded(template *corev1.Node, pods []*corev1.Pod) int {
	var hosts []*host
	for _, pod := range pods {
		fresh := &host{node: template}
		if !place(pod, hosts) && place(pod, []*host{fresh}) {
			hosts = append(hosts, fresh)
		}
	}
	return len(hosts)
}
