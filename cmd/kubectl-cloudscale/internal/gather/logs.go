package gather

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/companions"
)

const (
	logLines = 20_000
	// startBytes of a log hold the line with which this provider starts, and startMark is a key of that line.
	startBytes = 16 << 10
	startMark  = "goMemoryLimit"
)

var errForeignLog = errors.New("left out, as it may be the log of APPUiO's provider, which prints user data")

func (b *bundle) addLogs(ctx context.Context) {
	core, err := typedcorev1.NewForConfig(b.session.Config)
	if err != nil {
		b.gap("logs", err)
		return
	}
	pods := core.Pods(b.session.Namespace)
	list, err := pods.List(ctx, metav1.ListOptions{})
	if err != nil {
		b.gap("logs", err)
		return
	}
	for _, pod := range list.Items {
		if !strings.Contains(pod.Name, ours) && !strings.Contains(pod.Name, companions.StockDeploymentName) {
			continue
		}
		for _, container := range pod.Spec.Containers {
			if strings.HasPrefix(container.Name, "kube-rbac-proxy") {
				continue
			}
			b.addLog(ctx, pods, &pod, corev1.PodLogOptions{Container: container.Name})
			if restarted(&pod, container.Name) {
				b.addLog(ctx, pods, &pod, corev1.PodLogOptions{Container: container.Name, Previous: true})
			}
		}
	}
}

func restarted(pod *corev1.Pod, container string) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.Name == container && status.RestartCount > 0
	})
}

func (b *bundle) addLog(
	ctx context.Context, pods typedcorev1.PodInterface, pod *corev1.Pod, options corev1.PodLogOptions,
) {
	name := fmt.Sprintf("logs/%s/%s.log", pod.Name, options.Container)
	if options.Previous {
		name = strings.TrimSuffix(name, ".log") + ".previous.log"
	}
	b.session.Progress.Step("Gathering %s", name)
	// Neither the name nor the image of APPUiO's pod tells which program it runs.
	if strings.Contains(pod.Name, ours) && pod.Labels["app.kubernetes.io/name"] != ours {
		start := options
		start.LimitBytes = new(int64(startBytes))
		text, err := pods.GetLogs(pod.Name, &start).Do(ctx).Raw()
		if err == nil && !bytes.Contains(text, []byte(startMark)) {
			err = errForeignLog
		}
		if err != nil {
			b.gap(name, err)
			return
		}
	}
	options.TailLines = new(int64(logLines))
	if text, err := pods.GetLogs(pod.Name, &options).Do(ctx).Raw(); err != nil {
		b.gap(name, err)
	} else {
		b.add(name, string(text))
	}
}
