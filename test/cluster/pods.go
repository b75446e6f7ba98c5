package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// PodReady reports whether a Service would send traffic to the Pod: it is Ready, and not being deleted.
func PodReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// podRun is what a kubelet remembers of a Pod.
type podRun struct {
	boot                 int
	startedAt, stoppedAt time.Time
	// handled is the version that the last write replaced, which the cache may still show.
	handled string
}

func (k *kubelet) syncPods(ctx context.Context, pods []*corev1.Pod) error {
	runs := map[types.UID]*podRun{}
	var errs []error
	for _, pod := range pods {
		run := k.pods[pod.UID]
		if run == nil {
			run = &podRun{boot: k.server.Boots, startedAt: time.Now()}
		}
		runs[pod.UID] = run
		// After a conflict the cache brings a newer version.
		if err := k.syncPod(ctx, pod, run); !apierrors.IsConflict(err) {
			errs = append(errs, client.IgnoreNotFound(err))
		}
	}
	k.pods = runs
	return errors.Join(errs...)
}

func (k *kubelet) syncPod(ctx context.Context, pod *corev1.Pod, run *podRun) error {
	switch {
	case pod.ResourceVersion == run.handled:
		return nil
	case pod.DeletionTimestamp != nil:
		return k.stopPod(ctx, pod, run)
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return nil
	case run.boot != k.server.Boots && PodReady(pod):
		return k.reportPod(ctx, pod, run, false)
	case run.boot != k.server.Boots:
		run.boot, run.startedAt = k.server.Boots, time.Now()
	}
	ready := time.Since(run.startedAt) >= k.opts.PodStartTime && !k.picked(k.opts.failsPods)
	if pod.Status.Phase == corev1.PodRunning && PodReady(pod) == ready {
		return nil
	}
	return k.reportPod(ctx, pod, run, ready)
}

func (k *kubelet) stopPod(ctx context.Context, pod *corev1.Pod, run *podRun) error {
	if run.stoppedAt.IsZero() {
		run.stoppedAt = time.Now()
	}
	grace := time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second
	if time.Since(run.stoppedAt) < min(k.opts.PodStopTime, grace) {
		return nil
	}
	err := k.cluster.Client.Delete(
		ctx,
		pod.DeepCopy(),
		client.GracePeriodSeconds(0),
		client.Preconditions{UID: &pod.UID},
	)
	if err == nil {
		run.handled = pod.ResourceVersion
	}
	return err
}

func (k *kubelet) reportPod(ctx context.Context, cached *corev1.Pod, run *podRun, ready bool) error {
	pod, started := cached.DeepCopy(), metav1.NewTime(run.startedAt)
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse}
	condition.LastTransitionTime = metav1.Now()
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	status := &pod.Status
	status.Phase, status.StartTime, status.ContainerStatuses = corev1.PodRunning, &started, nil
	status.Conditions = append(slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady
	}), condition)
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: ready,
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}},
		})
	}
	err := k.cluster.Client.Status().Update(ctx, pod)
	if err == nil {
		run.handled = cached.ResourceVersion
	}
	return err
}
