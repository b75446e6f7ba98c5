package companions

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
)

// The pod template is that of APPUiO's provider, down to the order of every list. Any difference would
// restart the controllers at a swap, and again at a rollback.

const (
	controlPlaneLabel = "node-role.kubernetes.io/master"

	webhookVolume     = "machineset-webhook-cert"
	proxyConfigVolume = "config"
	proxyTLSVolume    = "machine-api-controllers-tls"
)

func deployment(owner *corev1.ConfigMap, images images) *appsapply.DeploymentApplyConfiguration {
	// OpenShift's own Service, ServiceMonitor and NetworkPolicies select on these, which gets the pod scraped.
	labels := map[string]string{"api": "clusterapi", "k8s-app": "controller"}
	return appsapply.Deployment(DeploymentName, owner.Namespace).
		WithLabels(labels).
		WithOwnerReferences(metaapply.OwnerReference().
			WithAPIVersion("v1").WithKind("ConfigMap").WithName(owner.Name).WithUID(owner.UID).
			WithController(true).WithBlockOwnerDeletion(true)).
		WithSpec(appsapply.DeploymentSpec().
			WithReplicas(1).
			WithSelector(metaapply.LabelSelector().WithMatchLabels(labels)).
			WithTemplate(coreapply.PodTemplateSpec().
				WithLabels(labels).
				WithAnnotations(map[string]string{"target.workload.openshift.io/management": `{"effect": "PreferredDuringScheduling"}`}).
				WithSpec(pod(images))))
}

func pod(images images) *coreapply.PodSpecApplyConfiguration {
	return coreapply.PodSpec().
		WithServiceAccountName("machine-api-controllers").
		WithPriorityClassName("system-node-critical").
		WithNodeSelector(map[string]string{controlPlaneLabel: ""}).
		WithTolerations(
			coreapply.Toleration().WithKey(controlPlaneLabel).WithEffect(corev1.TaintEffectNoSchedule),
			coreapply.Toleration().WithKey("CriticalAddonsOnly").WithOperator(corev1.TolerationOpExists),
			tolerateBriefly(corev1.TaintNodeNotReady),
			tolerateBriefly(corev1.TaintNodeUnreachable)).
		WithContainers(
			withProbes(9441, controllerContainer("machineset-controller", "/machineset-controller", images).
				WithPorts(port("webhook-server", 8443)).
				WithVolumeMounts(mount(webhookVolume, "/etc/machine-api-operator/tls").WithReadOnly(true))),
			controllerContainer("nodelink-controller", "/nodelink-controller", images),
			withProbes(9442, controllerContainer("machine-healthcheck-controller", "/machine-healthcheck", images)),
			metricsProxy("machineset-mtrc", 8442, 8082, images),
			metricsProxy("mhc-mtrc", 8444, 8083, images)).
		WithVolumes(
			coreapply.Volume().WithName(webhookVolume).WithSecret(coreapply.SecretVolumeSource().
				WithSecretName("machine-api-operator-webhook-cert").
				WithItems(keyAsFile(corev1.TLSCertKey), keyAsFile(corev1.TLSPrivateKeyKey))),
			coreapply.Volume().WithName(proxyConfigVolume).WithConfigMap(coreapply.ConfigMapVolumeSource().WithName("kube-rbac-proxy")),
			coreapply.Volume().WithName(proxyTLSVolume).WithSecret(coreapply.SecretVolumeSource().WithSecretName(proxyTLSVolume)))
}

func container(name, image string) *coreapply.ContainerApplyConfiguration {
	return coreapply.Container().WithName(name).WithImage(image).WithImagePullPolicy(corev1.PullIfNotPresent).
		WithResources(coreapply.ResourceRequirements().WithRequests(corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("20Mi"),
		}))
}

func controllerContainer(name, command string, images images) *coreapply.ContainerApplyConfiguration {
	return container(name, images.Controllers).WithCommand(command).WithArgs(
		"--logtostderr=true", "--v=3", "--leader-elect=true", "--leader-elect-lease-duration=120s", "--namespace=openshift-machine-api")
}

func withProbes(number int32, c *coreapply.ContainerApplyConfiguration) *coreapply.ContainerApplyConfiguration {
	const name = "healthz"
	probe := func(path string) *coreapply.ProbeApplyConfiguration {
		return coreapply.Probe().WithPeriodSeconds(10).WithHTTPGet(coreapply.HTTPGetAction().WithPath(path).WithPort(intstr.FromString(name)))
	}
	return c.WithPorts(port(name, number)).WithLivenessProbe(probe("/readyz")).WithReadinessProbe(probe("/healthz"))
}

func metricsProxy(portName string, number, upstream int32, images images) *coreapply.ContainerApplyConfiguration {
	var suites []string
	for _, cipher := range []string{"AES_128_GCM_SHA256", "AES_256_GCM_SHA384", "CHACHA20_POLY1305"} {
		suites = append(suites, "TLS_ECDHE_RSA_WITH_"+cipher, "TLS_ECDHE_ECDSA_WITH_"+cipher)
	}
	return container("kube-rbac-proxy-"+portName, images.Proxy).
		WithArgs(
			fmt.Sprint("--secure-listen-address=0.0.0.0:", number),
			fmt.Sprint("--upstream=http://localhost:", upstream),
			"--config-file=/etc/kube-rbac-proxy/config-file.yaml",
			"--tls-cert-file=/etc/tls/private/tls.crt",
			"--tls-private-key-file=/etc/tls/private/tls.key",
			"--tls-cipher-suites="+strings.Join(suites, ","),
			"--logtostderr=true", "--v=3").
		WithPorts(port(portName, number)).
		WithVolumeMounts(mount(proxyConfigVolume, "/etc/kube-rbac-proxy"), mount(proxyTLSVolume, "/etc/tls/private"))
}

func tolerateBriefly(taint string) *coreapply.TolerationApplyConfiguration {
	return coreapply.Toleration().WithKey(taint).WithOperator(corev1.TolerationOpExists).
		WithEffect(corev1.TaintEffectNoExecute).WithTolerationSeconds(120)
}

func port(name string, number int32) *coreapply.ContainerPortApplyConfiguration {
	return coreapply.ContainerPort().WithName(name).WithContainerPort(number).WithProtocol(corev1.ProtocolTCP)
}

func mount(volume, path string) *coreapply.VolumeMountApplyConfiguration {
	return coreapply.VolumeMount().WithName(volume).WithMountPath(path)
}

func keyAsFile(key string) *coreapply.KeyToPathApplyConfiguration {
	return coreapply.KeyToPath().WithKey(key).WithPath(key)
}
