package templatesync

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
)

func nameOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

// podsOn returns the Pods of a Node that have not ended, in a stable order. No name gives those without a Node.
func (s *scope) podsOn(ctx context.Context, node string) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := s.options.Live.List(ctx, &list, client.MatchingFields{"spec.nodeName": node})
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed ||
			machines.Deleting(&pod)
	})
	slices.SortFunc(pods, func(a, b corev1.Pod) int { return cmp.Compare(nameOf(&a), nameOf(&b)) })
	return pods, err
}

// evictedBy returns the Pods that the taints remove from the Machine's Node, at once or after a while.
func (s *scope) evictedBy(ctx context.Context, m *member, taints []corev1.Taint) ([]corev1.Pod, error) {
	if m.Machine.Status.NodeRef == nil {
		return nil, nil
	}
	pods, err := s.podsOn(ctx, m.Machine.Status.NodeRef.Name)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
		return static || toleratesForGood(&pod, taints)
	}), err
}

// toleratesForGood goes by the first toleration that matches each taint, as Kubernetes does.
func toleratesForGood(pod *corev1.Pod, taints []corev1.Taint) bool {
	for _, taint := range taints {
		first := slices.IndexFunc(pod.Spec.Tolerations, func(toleration corev1.Toleration) bool {
			return scheduling.TolerationsTolerateTaint([]corev1.Toleration{toleration}, &taint)
		})
		if first < 0 || pod.Spec.Tolerations[first].TolerationSeconds != nil {
			return false
		}
	}
	return true
}

// movable leaves out the Pods of DaemonSets, which belong to their Node.
func movable(pods []corev1.Pod) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(&pod)
		return owner != nil && owner.Kind == "DaemonSet"
	})
}

func controllersOf(pods []corev1.Pod) []types.UID {
	uids := sets.New[types.UID]()
	for i := range pods {
		if owner := metav1.GetControllerOfNoCopy(&pods[i]); owner != nil {
			uids.Insert(owner.UID)
		}
	}
	return sets.List(uids)
}

// checkBudgets stands in for the eviction API. A taint does not ask that, and removes a Node's Pods all at once.
func (s *scope) checkBudgets(ctx context.Context, evicted []corev1.Pod) *objection {
	byNamespace := map[string][]corev1.Pod{}
	for _, pod := range evicted {
		byNamespace[pod.Namespace] = append(byNamespace[pod.Namespace], pod)
	}
	for _, namespace := range sets.List(sets.KeySet(byNamespace)) {
		var budgets policyv1.PodDisruptionBudgetList
		if err := s.options.Live.List(ctx, &budgets, client.InNamespace(namespace)); err != nil {
			return unreadable("PodDisruptionBudgets", err)
		}
		for i := range budgets.Items {
			if objection := checkBudget(&budgets.Items[i], byNamespace[namespace]); objection != nil {
				return objection
			}
		}
	}
	return nil
}

func checkBudget(budget *policyv1.PodDisruptionBudget, evicted []corev1.Pod) *objection {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	var covered, allowed int32
	for _, pod := range evicted {
		if err == nil && selector.Matches(labels.Set(pod.Labels)) {
			covered++
		}
	}
	if budget.Status.ObservedGeneration >= budget.Generation {
		allowed = budget.Status.DisruptionsAllowed
	}
	if covered <= allowed {
		return nil
	}
	return object(waiting, "it would evict %d Pods of PodDisruptionBudget %s/%s at once, which allows %d. "+
		"Draining the Node moves them one by one", covered, budget.Namespace, budget.Name, allowed)
}

// stillMoving says which Pod has yet to leave the tainted Node or to find another, or nothing. Only the scheduler
// knows every rule, so its answer for one Machine's Pods comes before the next Machine's turn.
func (s *scope) stillMoving(ctx context.Context, m *member, work *syncplan.NodeWork) string {
	evicted, err := s.evictedBy(ctx, m, work.Evictions(m.Machine))
	var unscheduled []corev1.Pod
	if err == nil && len(work.Controllers) > 0 {
		unscheduled, err = s.podsOn(ctx, "")
	}
	if err != nil {
		return unreadable("Pods", err).message
	}
	if len(evicted) > 0 {
		return fmt.Sprintf("Pod %s has yet to leave its Node", nameOf(&evicted[0]))
	}
	for i := range unscheduled {
		if owner := metav1.GetControllerOfNoCopy(&unscheduled[i]); owner != nil &&
			slices.Contains(work.Controllers, owner.UID) {
			return fmt.Sprintf("Pod %s has yet to find a Node", nameOf(&unscheduled[i]))
		}
	}
	return ""
}
