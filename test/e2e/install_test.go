package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func installFind[T any](t testing.TB, objects []*unstructured.Unstructured, kind, name string) *T {
	t.Helper()
	i := slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind && o.GetName() == name })
	require.NotEqual(t, -1, i, "%s %s", kind, name)
	text, err := objects[i].MarshalJSON()
	require.NoError(t, err)
	typed := new(T)
	require.NoError(t, json.Unmarshal(text, typed))
	return typed
}

// installPort returns the number of the pod's port of that name or number, or 0.
func installPort(pod corev1.PodTemplateSpec, target intstr.IntOrString) int32 {
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if port.Name == target.StrVal || port.ContainerPort == target.IntVal {
				return port.ContainerPort
			}
		}
	}
	return 0
}

func installAdmits(policy *networkingv1.NetworkPolicy, number int32) bool {
	for _, rule := range policy.Spec.Ingress {
		for _, port := range rule.Ports {
			if port.Port.IntVal <= number && number <= ptr.Deref(port.EndPort, port.Port.IntVal) {
				return true
			}
		}
	}
	return false
}

// installPod is one replica, as far as it can run without a kubelet.
type installPod struct {
	manager, companions *cluster.Provider
	webhookAddress      string
	// volumes maps each mount path to the empty directory that stands in for it.
	volumes map[string]string
}

// installRun starts each container with its own arguments, variables and ServiceAccount. Only listeners
// move, to loopback, and mounts, to temporary directories.
func installRun(t *testing.T, s *scenario.Scenario, template corev1.PodTemplateSpec) installPod {
	t.Helper()
	identity, err := s.Cluster.ServiceAccountConfig(s.Ctx, s.Namespace, template.Spec.ServiceAccountName)
	require.NoError(t, err)
	pod := installPod{volumes: map[string]string{}}
	pod.webhookAddress, err = s.Cluster.FreeAddress()
	require.NoError(t, err)

	start := func(container corev1.Container) *cluster.Provider {
		require.Equal(t, []string{cluster.ProviderName}, container.Command)
		var moves []string
		for _, mount := range container.VolumeMounts {
			if pod.volumes[mount.MountPath] == "" {
				pod.volumes[mount.MountPath] = t.TempDir()
			}
			moves = append(moves, mount.MountPath, pod.volumes[mount.MountPath])
		}
		moved, options := strings.NewReplacer(moves...), cluster.ProviderOptions{Config: identity}
		for _, variable := range container.Env {
			options.Env = append(options.Env, variable.Name+"="+moved.Replace(variable.Value))
		}
		for _, argument := range container.Args {
			flag, address, _ := strings.Cut(argument, "=")
			if !strings.HasSuffix(flag, "-bind-address") {
				options.Args = append(options.Args, moved.Replace(argument))
				continue
			}
			_, port, err := net.SplitHostPort(address)
			require.NoError(t, err)
			require.True(t, slices.ContainsFunc(container.Ports, func(p corev1.ContainerPort) bool { return strconv.Itoa(int(p.ContainerPort)) == port }), argument)
			if flag == "-webhook-bind-address" {
				options.Args = append(options.Args, flag+"="+pod.webhookAddress)
			}
		}
		provider := s.NewProvider(options)
		s.Start(provider)
		for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
			require.Contains(t, container.Args, fmt.Sprint("-health-probe-bind-address=:", installPort(template, probe.HTTPGet.Port)))
			_, err := cluster.Get(s.Ctx, "http://"+provider.ProbeAddress+probe.HTTPGet.Path)
			require.NoError(t, err)
		}
		return provider
	}
	pod.manager, pod.companions = start(template.Spec.Containers[0]), start(template.Spec.Containers[1])
	return pod
}

// installRequireWiring checks what only a kubelet, a network plugin and the service CA would otherwise notice.
func installRequireWiring(t *testing.T, s *scenario.Scenario, pod corev1.PodTemplateSpec) {
	t.Helper()
	var (
		budget   policyv1.PodDisruptionBudget
		ingress  networkingv1.NetworkPolicy
		services corev1.ServiceList
	)
	s.Get(cluster.ProviderName, &budget)
	s.Get(cluster.ProviderName+"-ingress", &ingress)
	require.NoError(t, s.Client.List(s.Ctx, &services, client.InNamespace(s.Namespace)))
	assert.Subset(t, pod.Labels, budget.Spec.Selector.MatchLabels)
	assert.Subset(t, pod.Labels, ingress.Spec.PodSelector.MatchLabels)
	assert.NotContains(t, pod.Labels, "k8s-app", "OpenShift's own Services select on it")

	var requested, mounted []string
	for _, service := range services.Items {
		assert.Subset(t, pod.Labels, service.Spec.Selector)
		for _, port := range service.Spec.Ports {
			assert.True(t, installAdmits(&ingress, installPort(pod, port.TargetPort)), "port %s of Service %s", port.Name, service.Name)
		}
		requested = append(requested, service.Annotations["service.beta.openshift.io/serving-cert-secret-name"])
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			mounted = append(mounted, volume.Secret.SecretName)
			assert.Equal(t, ptr.To(true), volume.Secret.Optional, volume.Name)
		} else {
			assert.Equal(t, ptr.To(true), volume.ConfigMap.Optional, volume.Name)
		}
	}
	assert.ElementsMatch(t, requested, mounted)
}

func installScrape(config *rest.Config, bundle []byte, provider *cluster.Provider) (status int, body string, err error) {
	config = rest.CopyConfig(config)
	config.CAData = bundle
	caller, err := rest.HTTPClientFor(config)
	if err != nil {
		return 0, "", err
	}
	response, err := caller.Get("https://" + provider.MetricsAddress + "/metrics")
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

func TestInstallFromTheShippedManifests(t *testing.T) {
	t.Parallel()
	proxyCRD, err := cluster.ProxyCRD()
	require.NoError(t, err)
	s := scenario.New(t, scenario.WithDedicatedCluster(cluster.Options{CRDs: []string{proxyCRD}}), scenario.WithProviderStopped())
	require.NoError(t, s.Cluster.EnsureNamespace(s.Ctx, "openshift-config-managed"))
	scenario.Update(s, s.Namespace, func(namespace *corev1.Namespace) {
		namespace.Labels["pod-security.kubernetes.io/enforce"] = "restricted"
	})
	proxy := &unstructured.Unstructured{Object: scenario.Object{"apiVersion": "config.openshift.io/v1", "kind": "Proxy", "spec": scenario.Object{}}}
	proxy.SetName("cluster")
	s.Create(proxy)

	// Before even the monitoring stack's kinds exist, kubectl complains of those and applies all the rest.
	output, _ := s.Cluster.Kubectl(s.Ctx, "default", "apply", "-k", "config/default")
	require.NotContains(t, output, "PodSecurity")
	var deployment appsv1.Deployment
	s.Get(cluster.ProviderName, &deployment)
	template := deployment.Spec.Template
	assert.EqualValues(t, 2, *deployment.Spec.Replicas)
	installRequireWiring(t, s, template)
	unrestricted := &corev1.Pod{ObjectMeta: s.Meta("replica"), Spec: *template.Spec.DeepCopy()}
	unrestricted.Spec.SecurityContext = nil
	s.Eventually("restricted pod security to be in force", func() error {
		if err := s.Client.Create(s.Ctx, unrestricted.DeepCopy(), client.DryRunAll); err == nil || !strings.Contains(err.Error(), "violates PodSecurity") {
			return fmt.Errorf("the answer is: %w", err)
		}
		return nil
	})
	s.Create(&corev1.Pod{ObjectMeta: s.Meta("replica"), Spec: template.Spec})

	// Bootstrap: no worker, no certificate, and nothing behind the webhook's Service.
	companionsPublish(s, map[string]string{"images.json": companionsImageList(":1")})
	s.NewMachineSet("worker", 2)
	s.NewMachineSet("unchecked", 0, scenario.Unset("image"))
	pod := installRun(t, s, template)
	companionsWait(s, ":1")
	workers := s.WaitRunning("worker", 2)
	capacityWait(s, "worker", capacityNode{Cores: 4, MemoryBytes: 16 * capacityGiB, DiskBytes: 100 * capacityGiB})
	preflightWaitFailure(s, "unchecked", "image: ")

	// The monitoring stack and the service CA come up.
	s.Kubectl("apply", "-f", "test/testdata/crds/prometheus-operator.yaml")
	s.Eventually("the whole install to apply", func() error {
		_, err := s.Cluster.Kubectl(s.Ctx, "default", "apply", "-k", "config/default")
		return err
	})
	bundle := admissionIssueCertificate(t, pod.volumes["/etc/tls/private"], pod.volumes["/etc/tls/webhook"])
	scenario.Update(s, cluster.ProviderName, func(c *admissionv1.ValidatingWebhookConfiguration) { admissionRoute(c, pod.webhookAddress, bundle) })
	admissionWaitRefusal(s, admissionSet(s, "wrong", admissionWrongSpec))
	for provider, series := range map[*cluster.Provider]string{pod.manager: preflightPassed, pod.companions: companionsHealthy} {
		s.Eventually("a scrape with a client certificate", func() error {
			status, body, err := installScrape(s.Cluster.Config, bundle, provider)
			if err == nil && !strings.Contains(body, series) {
				err = fmt.Errorf("status %d: %.200s", status, body)
			}
			return err
		})
		status, _, err := installScrape(rest.AnonymousClientConfig(s.Cluster.Config), bundle, provider)
		require.NoError(t, err)
		assert.Equal(t, http.StatusUnauthorized, status)
	}

	// A new proxy ends the process, for the kubelet to restart. Meanwhile the webhook blocks nothing.
	proxyAddress, err := s.Cluster.FreeAddress()
	require.NoError(t, err)
	proxy.Object["status"] = scenario.Object{"httpsProxy": "http://user:" + s.NewMarker() + "@" + proxyAddress}
	require.NoError(t, s.Client.Status().Update(s.Ctx, proxy))
	assert.Zero(t, s.WaitExit(pod.manager))
	s.Create(admissionSet(s, "wrong", admissionWrongSpec))
	s.Start(pod.manager)
	assert.Contains(t, pod.manager.Logs(), "Using the cluster's proxy")
	admissionWaitRefusal(s, admissionSet(s, "still-wrong", admissionWrongSpec))

	// Uninstall.
	pod.manager.Kill()
	pod.companions.Kill()
	s.Kubectl("delete", "-k", "config/default")
	assert.False(t, s.Exists(cluster.ProviderName, &corev1.ServiceAccount{}))
	assert.False(t, s.Exists(cluster.ProviderName, &rbacv1.ClusterRoleBinding{}))
	for name, kept := range map[string]client.Object{
		s.Namespace: &corev1.Namespace{}, "worker": &machinev1.MachineSet{}, workers[0]: &machinev1.Machine{}, scenario.TokenSecret: &corev1.Secret{},
		"machines.machine.openshift.io": &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}},
	} {
		s.Get(name, kept)
		assert.Nil(t, kept.GetDeletionTimestamp(), name)
	}
	assert.Len(t, s.Project.Servers(), 2)
}

func TestInstallGrantsNoBroadRight(t *testing.T) {
	t.Parallel()
	objects, err := cluster.ReadManifests("config", "default", "rbac.yaml")
	require.NoError(t, err)
	everywhere := installFind[rbacv1.ClusterRole](t, objects, "ClusterRole", cluster.ProviderName).Rules
	for _, rule := range everywhere {
		assert.NotContains(t, rule.Resources, "secrets")
	}
	for _, rule := range append(installFind[rbacv1.Role](t, objects, "Role", cluster.ProviderName).Rules, everywhere...) {
		assert.NotContains(t, slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs), "*")
		assert.NotContains(t, rule.APIGroups, rbacv1.GroupName)
		if slices.Contains(rule.Resources, "secrets") {
			assert.Subset(t, []string{"get", "list", "watch"}, rule.Verbs)
		}
		if slices.Contains(rule.Resources, "deployments") {
			assert.NotEmpty(t, rule.ResourceNames)
		}
	}
}
