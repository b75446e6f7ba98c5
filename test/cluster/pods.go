package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// podLifecycle does a kubelet's part for Pods that name their Node: they start and terminate at once
// while that Node is Ready. There is no scheduler.
type podLifecycle struct{ client client.Client }

func addPodLifecycle(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named("pod-lifecycle").For(&corev1.Pod{}).Complete(podLifecycle{mgr.GetClient()})
}

func (l podLifecycle) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	var pod corev1.Pod
	if err := l.client.Get(ctx, req.NamespacedName, &pod); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	terminating := pod.DeletionTimestamp != nil
	if pod.Spec.NodeName == "" || !terminating && pod.Status.Phase != corev1.PodPending {
		return reconcile.Result{}, nil
	}
	var node corev1.Node
	err := l.client.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return reconcile.Result{}, err
	case terminating && (NodeReady(&node) || apierrors.IsNotFound(err)):
		err = l.client.Delete(ctx, &pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
	case NodeReady(&node):
		pod.Status.Phase = corev1.PodRunning
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		err = l.client.Status().Update(ctx, &pod)
	default:
		return reconcile.Result{RequeueAfter: 500 * time.Millisecond}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

// disruptionBudgets keeps the status by which the API server allows or refuses an eviction.
// With no workload controllers here, the expected number of Pods is the number that match.
type disruptionBudgets struct{ client client.Client }

func addDisruptionBudgets(mgr manager.Manager) error {
	b := disruptionBudgets{mgr.GetClient()}
	return builder.ControllerManagedBy(mgr).Named("disruption-budgets").
		For(&policyv1.PodDisruptionBudget{}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(b.inNamespaceOf)).
		Complete(b)
}

func (b disruptionBudgets) inNamespaceOf(ctx context.Context, pod client.Object) []reconcile.Request {
	var budgets policyv1.PodDisruptionBudgetList
	if err := b.client.List(ctx, &budgets, client.InNamespace(pod.GetNamespace())); err != nil {
		return nil
	}
	var requests []reconcile.Request
	for i := range budgets.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&budgets.Items[i])})
	}
	return requests
}

func (b disruptionBudgets) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	var budget policyv1.PodDisruptionBudget
	if err := b.client.Get(ctx, req.NamespacedName, &budget); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		return reconcile.Result{}, err
	}
	var pods corev1.PodList
	if err := b.client.List(ctx, &pods, client.InNamespace(req.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return reconcile.Result{}, err
	}
	alive := slices.DeleteFunc(slices.Clone(pods.Items), func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })

	status := budget.Status.DeepCopy()
	// The API server lists a Pod here from its eviction until we have seen it terminate.
	maps.DeleteFunc(status.DisruptedPods, func(name string, _ metav1.Time) bool {
		return !slices.ContainsFunc(alive, func(pod corev1.Pod) bool { return pod.Name == name })
	})
	status.CurrentHealthy = 0
	for _, pod := range alive {
		if _, evicted := status.DisruptedPods[pod.Name]; !evicted && pod.Status.Phase == corev1.PodRunning {
			status.CurrentHealthy++
		}
	}
	desired, err := desiredHealthy(budget.Spec, len(pods.Items))
	if err != nil {
		return reconcile.Result{}, err
	}
	status.ObservedGeneration = budget.Generation
	status.ExpectedPods = int32(len(pods.Items))
	status.DesiredHealthy = int32(desired)
	status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy)

	if equality.Semantic.DeepEqual(*status, budget.Status) {
		return reconcile.Result{}, nil
	}
	budget.Status = *status
	return reconcile.Result{}, client.IgnoreNotFound(b.client.Status().Update(ctx, &budget))
}

func desiredHealthy(spec policyv1.PodDisruptionBudgetSpec, expected int) (int, error) {
	switch {
	case spec.MaxUnavailable != nil:
		unavailable, err := intstr.GetScaledValueFromIntOrPercent(spec.MaxUnavailable, expected, true)
		return max(0, expected-unavailable), err
	case spec.MinAvailable != nil:
		return intstr.GetScaledValueFromIntOrPercent(spec.MinAvailable, expected, true)
	default:
		return 0, nil
	}
}
