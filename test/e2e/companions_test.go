package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const (
	companionsTarget  = "-target=machine-api-controllers-manager"
	companionsName    = "appuio-machine-api-controllers"
	companionsStock   = "machine-api-controllers"
	companionsImages  = "machine-api-operator-images"
	companionsLease   = "458f6dca.appuio.io"
	companionsHealthy = "mapi_cloudscale_companions_healthy"
)

// companionsImageList has the images of test/testdata/appuio-machine-api-controllers.yaml for the tag "".
func companionsImageList(tag string) string {
	return fmt.Sprintf(`{"machineAPIOperator": "example.net/machine-api-operator%s", "kubeRBACProxy": "example.net/kube-rbac-proxy%[1]s", "other": "x"}`, tag)
}

func companionsPublish(s *scenario.Scenario, data map[string]string) {
	s.T.Helper()
	if s.Exists(companionsImages, &corev1.ConfigMap{}) {
		scenario.Update(s, companionsImages, func(configMap *corev1.ConfigMap) { configMap.Data = data })
	} else {
		s.Create(&corev1.ConfigMap{ObjectMeta: s.Meta(companionsImages), Data: data})
	}
}

func companionsWait(s *scenario.Scenario, tag string) *appsv1.Deployment {
	s.T.Helper()
	return scenario.WaitFor(s, companionsName, "run the images "+tag, func(d *appsv1.Deployment) bool {
		return !slices.ContainsFunc(d.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return !strings.HasSuffix(c.Image, tag) })
	})
}

// companionsOfAPPUiO returns the Deployment that APPUiO's provider makes, with Kubernetes' defaults, and stores nothing.
func companionsOfAPPUiO(s *scenario.Scenario) *appsv1.Deployment {
	s.T.Helper()
	objects, err := cluster.ReadManifests("test", "testdata", companionsName+".yaml")
	require.NoError(s.T, err)
	deployment := installFind[appsv1.Deployment](s.T, objects, "Deployment", companionsName)
	deployment.Namespace, deployment.Name = s.Namespace, "defaulted"
	require.NoError(s.T, s.Client.Create(s.Ctx, deployment, client.DryRunAll))
	deployment.ObjectMeta = metav1.ObjectMeta{Namespace: s.Namespace, Name: companionsName, Labels: deployment.Labels}
	return deployment
}

// companionsApplyAsAPPUiO applies as APPUiO's provider does: every default spelt out, and without force.
func companionsApplyAsAPPUiO(s *scenario.Scenario) *appsv1.Deployment {
	s.T.Helper()
	var owner corev1.ConfigMap
	s.Get(companionsImages, &owner)
	deployment := companionsOfAPPUiO(s)
	deployment.TypeMeta = metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}
	deployment.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(deployment)
	require.NoError(s.T, err)
	require.NoError(s.T, s.Client.Apply(s.Ctx, client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: fields}),
		client.FieldOwner("upstream-deployment-controller")))
	s.Get(companionsName, deployment)
	return deployment
}

func companionsSetAvailable(s *scenario.Scenario, pods int32) {
	s.T.Helper()
	patch := fmt.Appendf(nil, `{"status": {"replicas": 1, "readyReplicas": %d, "availableReplicas": %[1]d}}`, pods)
	require.NoError(s.T, s.Client.Status().Patch(s.Ctx, &appsv1.Deployment{ObjectMeta: s.Meta(companionsName)}, client.RawPatch("application/merge-patch+json", patch)))
}

func TestCompanionsFollowOpenShift(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithFlags(companionsTarget), scenario.WithAPIProxy(), scenario.WithoutKubelets())
	applied, available := cluster.Labels{"check": "applied"}, cluster.Labels{"check": "available"}
	s.WaitMetric(companionsHealthy, applied, 0)

	companionsPublish(s, map[string]string{"images.json": companionsImageList("")})
	first, want := companionsWait(s, ""), companionsOfAPPUiO(s)
	assert.Equal(t, want.Spec, first.Spec)
	assert.Equal(t, want.Labels, first.Labels)
	assert.Equal(t, companionsImages, metav1.GetControllerOf(first).Name)
	assert.Equal(t, "upstream-deployment-controller", first.ManagedFields[0].Manager)
	companionsRequireScrapedByOpenShift(t, first.Spec.Template)
	s.WaitMetric(companionsHealthy, applied, 1)
	s.WaitMetric(companionsHealthy, available, 0)
	companionsSetAvailable(s, 1)
	s.WaitMetric(companionsHealthy, available, 1)

	companionsPublish(s, map[string]string{"images.json": "\uFEFF" + companionsImageList(":upgraded") + "\r\n"})
	require.NoError(t, s.Client.Delete(s.Ctx, companionsWait(s, ":upgraded")))
	assert.NotEqual(t, first.UID, companionsWait(s, ":upgraded").UID, "it comes back")

	stock := companionsOfAPPUiO(s)
	stock.Name = companionsStock
	s.Create(stock)
	s.WaitDeleted(companionsName, &appsv1.Deployment{})
	s.WaitUntil("its metrics to go", func() bool { return len(s.Metrics().Select(companionsHealthy, nil)) == 0 })
	require.NoError(t, s.Client.Delete(s.Ctx, stock))
	companionsWait(s, ":upgraded")

	for _, request := range s.Proxy.Requests() {
		if request.Resource != "" && request.Resource != "events" {
			assert.Contains(t, []string{companionsName, companionsStock, companionsImages}, request.Name, "%s %s", request.Verb, request.URL)
		}
	}
	assert.Empty(t, s.Cloud.Requests())
}

// companionsRequireScrapedByOpenShift follows the operator's own manifests from ServiceMonitor to container port.
func companionsRequireScrapedByOpenShift(t *testing.T, pod corev1.PodTemplateSpec) {
	t.Helper()
	read := func(file string) []*unstructured.Unstructured {
		objects, err := cluster.ReadOperatorManifests(file)
		require.NoError(t, err)
		return objects
	}
	selects := func(selector metav1.LabelSelector, set map[string]string) bool {
		parsed, err := metav1.LabelSelectorAsSelector(&selector)
		require.NoError(t, err)
		return parsed.Matches(labels.Set(set))
	}
	type endpoint struct{ Port string }
	monitor := installFind[struct {
		Spec struct {
			Selector  metav1.LabelSelector
			Endpoints []endpoint
		}
	}](t, read("0000_90_machine-api-operator_03_servicemonitor.yaml"), "ServiceMonitor", companionsStock).Spec
	service := installFind[corev1.Service](t, read("0000_30_machine-api-operator_10_service.yaml"), "Service", companionsStock)
	policy := installFind[networkingv1.NetworkPolicy](t,
		read("0000_90_machine-api-operator_05_networkpolicy-allow-ingress-metrics.yaml"), "NetworkPolicy", "allow-ingress-metrics")

	require.True(t, selects(monitor.Selector, service.Labels))
	require.Subset(t, pod.Labels, service.Spec.Selector)
	require.True(t, selects(policy.Spec.PodSelector, pod.Labels))
	var scraped []string
	for _, port := range service.Spec.Ports {
		if number := installPort(pod, port.TargetPort); installAdmits(policy, number) && slices.Contains(monitor.Endpoints, endpoint{port.Name}) {
			scraped = append(scraped, port.Name)
		}
	}
	require.Equal(t, []string{"machineset-mtrc", "mhc-mtrc"}, scraped)
}

func TestCompanionsStayAsTheyAreWhileSomethingIsWrong(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithFlags(companionsTarget), scenario.WithoutKubelets())
	companionsPublish(s, map[string]string{"images.json": companionsImageList(":good")})
	before := companionsWait(s, ":good")
	waitWarning := func(text string) {
		s.WaitUntil("a warning with "+text, func() bool {
			return slices.ContainsFunc(warningsOf(s, companionsImages), func(warning string) bool { return strings.Contains(warning, text) })
		})
		s.WaitMetric(companionsHealthy, cluster.Labels{"check": "applied"}, 0)
	}

	for text, data := range map[string]map[string]string{
		"has no key images.json":   nil,
		"is no JSON map":           {"images.json": `{"machineAPIOperator": `},
		"lacks machineAPIOperator": {"images.json": `{"machineAPIOperator": null, "kubeRBACProxy": "example.net/other"}`},
		"lacks kubeRBACProxy":      {"images.json": `{"machineAPIOperator": "example.net/other"}`},
	} {
		companionsPublish(s, data)
		waitWarning(text)
		assert.Equal(t, before.ResourceVersion, companionsWait(s, "").ResourceVersion, text)
	}

	scenario.Update(s, companionsName, func(d *appsv1.Deployment) { d.Spec.Replicas = ptr.To[int32](0) })
	companionsPublish(s, map[string]string{"images.json": companionsImageList(":upgraded")})
	waitWarning("was changed by hand")
	stopped := companionsWait(s, ":good")
	assert.Zero(t, *stopped.Spec.Replicas)

	require.NoError(t, s.Client.Delete(s.Ctx, stopped))
	companionsWait(s, ":upgraded")
	s.WaitMetric(companionsHealthy, cluster.Labels{"check": "applied"}, 1)
}

func TestCompanionsDryRunWritesNothing(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithFlags(companionsTarget, "-dry-run"), scenario.WithAPIProxy(), scenario.WithoutKubelets(), scenario.WithProviderStopped())
	companionsPublish(s, map[string]string{"images.json": companionsImageList(":upgraded")})
	s.StartProvider()
	s.WaitMetric(companionsHealthy, cluster.Labels{"check": "applied"}, 1)

	companionsApplyAsAPPUiO(s)
	s.RestartProvider()
	s.WaitMetric(companionsHealthy, cluster.Labels{"check": "applied"}, 1)
	assert.Contains(t, s.Provider.Logs(), "would write to the cluster")
	assert.Empty(t, s.Proxy.Writes())
}
