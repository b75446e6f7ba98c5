package inspect

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
)

// undrainedPod is a pod that a drain has yet to remove.
type undrainedPod struct {
	namespace, name string
	terminating     bool
	// unmanaged is set for a pod that nothing would create anew.
	unmanaged bool
	// budget is the PodDisruptionBudget that forbids its eviction, if one does.
	budget string
}

func readUndrained(ctx context.Context, reader client.Reader, node string) ([]undrainedPod, error) {
	var pods corev1.PodList
	if err := reader.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node}); err != nil {
		return nil, fmt.Errorf("listing pods: %w", err)
	}
	var budgets policyv1.PodDisruptionBudgetList
	if err := reader.List(ctx, &budgets); err != nil {
		return nil, fmt.Errorf("listing PodDisruptionBudgets: %w", err)
	}
	var undrained []undrainedPod
	for _, pod := range pods.Items {
		if !disruption.Evictable(&pod) {
			continue
		}
		left := undrainedPod{namespace: pod.Namespace, name: pod.Name, terminating: pod.DeletionTimestamp != nil}
		left.unmanaged = metav1.GetControllerOfNoCopy(&pod) == nil
		for _, budget := range budgets.Items {
			selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
			if err == nil && budget.Namespace == pod.Namespace && budget.Status.DisruptionsAllowed < 1 && selector.Matches(labels.Set(pod.Labels)) &&
				pod.Status.Phase == corev1.PodRunning && !left.terminating {
				left.budget = budget.Name
			}
		}
		undrained = append(undrained, left)
	}
	return undrained, nil
}
