package monitoring

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// build returns the objects of a kind that a kustomization makes.
func build[T any](t *testing.T, dir, kind string) []T {
	t.Helper()
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	require.NoError(t, err)
	var objects []T
	for _, resource := range built.Resources() {
		require.NotEqual(t, "Namespace", resource.GetKind(), "deleting it would delete every Machine")
		if resource.GetKind() == kind {
			text, err := resource.MarshalJSON()
			require.NoError(t, err)
			objects = append(objects, *new(T))
			require.NoError(t, json.Unmarshal(text, &objects[len(objects)-1]))
		}
	}
	require.NotEmpty(t, objects, "%s has no %s", dir, kind)
	return objects
}

func builtAlerts(t *testing.T, dir string) (names []string) {
	t.Helper()
	for _, object := range build[prometheusRule](t, dir, "PrometheusRule") {
		for _, group := range Select(object.Spec.Groups, func(_ Group, rule Rule) bool { return rule.Alert != "" }) {
			for _, rule := range group.Rules {
				names = append(names, rule.Alert)
			}
		}
	}
	return names
}

func TestAlertsThatOpenShiftShipsAreLeftOutThere(t *testing.T) {
	stock := []string{
		"MachineWithoutValidNode", "MachineWithNoRunningPhase", "MachineHealthCheckUnterminatedShortCircuit",
		"ClusterAutoscalerUnableToScaleCPULimitReached", "ClusterAutoscalerUnableToScaleMemoryLimitReached",
	}
	everything := builtAlerts(t, "overlays/kube-prometheus-stack")
	for _, dir := range []string{".", "../default", "overlays/appuio"} {
		onOpenShift := builtAlerts(t, dir)
		assert.Subset(t, onOpenShift, []string{"MachineWithOldDeletionTimestamp", "ClusterAutoscalerExcessiveSilentNodeCleanup"})
		assert.ElementsMatch(t, everything, append(onOpenShift, stock...), dir)
	}
}

func TestAPPUiOOverlayLabelsEveryAlertAndNoRecord(t *testing.T) {
	for _, object := range build[prometheusRule](t, "overlays/appuio", "PrometheusRule") {
		assert.Contains(t, object.Metadata.Labels, "espejote.io/ignore")
		for _, group := range object.Spec.Groups {
			for _, rule := range group.Rules {
				if rule.Alert == "" {
					assert.NotContains(t, rule.Labels, "syn")
					continue
				}
				assert.Subset(t, rule.Labels, map[string]string{"syn": "true", "syn_component": name}, rule.Alert)
				assert.Contains(t, rule.Labels, "severity")
			}
		}
	}
	assert.Len(t, build[corev1.ConfigMap](t, "overlays/appuio", "ConfigMap"), 3, "only the dashboards")
}

func TestKubePrometheusStackOverlayIsSelectedByItsRelease(t *testing.T) {
	for _, kind := range []string{"PrometheusRule", "ServiceMonitor"} {
		for _, object := range build[prometheusRule](t, "overlays/kube-prometheus-stack", kind) {
			assert.Equal(t, "monitoring", object.Metadata.Namespace)
			assert.Equal(t, "kube-prometheus-stack", object.Metadata.Labels["release"])
		}
	}
}

func TestMonitorReachesThePodThroughTheService(t *testing.T) {
	type serviceMonitor struct {
		Spec struct {
			Selector  struct{ MatchLabels map[string]string }
			Endpoints []struct{ Port string }
		}
	}
	monitor := build[serviceMonitor](t, ".", "ServiceMonitor")[0].Spec
	service := build[corev1.Service](t, ".", "Service")[0]
	pod := build[appsv1.Deployment](t, "../default", "Deployment")[0].Spec.Template
	assert.Subset(t, service.Labels, monitor.Selector.MatchLabels)
	assert.Subset(t, pod.Labels, service.Spec.Selector)

	podPorts, servicePorts := map[string]int32{}, map[string]int32{}
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			podPorts[port.Name] = port.ContainerPort
		}
	}
	for _, port := range service.Spec.Ports {
		servicePorts[port.Name] = port.TargetPort.IntVal
	}
	assert.Subset(t, podPorts, servicePorts)
	for _, endpoint := range monitor.Endpoints {
		assert.Contains(t, servicePorts, endpoint.Port)
	}
}
