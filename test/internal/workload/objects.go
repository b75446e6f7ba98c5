// Package workload describes what runs on the Nodes, ties router Pods to the simulated load balancers'
// health monitors, and watches how much of both is left at the worst moment.
package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	// AppLabel on a Pod names its Deployment.
	AppLabel = "app"
	// routerLabel is on the Pods of OpenShift's routers.
	routerLabel = "ingresscontroller.operator.openshift.io/deployment-ingresscontroller"
)

// An Edit changes the Pods of a Deployment.
type Edit func(*corev1.PodTemplateSpec)

// Deployment returns one whose Pods spread over the Nodes as far as they can.
func Deployment(meta metav1.ObjectMeta, replicas int, edits ...Edit) *appsv1.Deployment {
	pod := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: meta.Name, Image: "example.net/" + meta.Name}},
		TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway,
			LabelSelector: selector(meta.Name),
		}},
	}}
	pod.Labels = selector(meta.Name).MatchLabels
	for _, edit := range edits {
		edit(&pod)
	}
	spec := appsv1.DeploymentSpec{Replicas: new(int32(replicas)), Selector: selector(meta.Name), Template: pod}
	return &appsv1.Deployment{ObjectMeta: meta, Spec: spec}
}

// Budget returns a disruption budget for the Deployment of the same name.
func Budget(meta metav1.ObjectMeta, minAvailable int) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: selector(meta.Name), MinAvailable: new(intstr.FromInt(minAvailable)),
	}}
}

func selector(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{AppLabel: app}}
}

// Router makes each Pod a router: it takes the host's port 443, and answers health monitors while it is ready.
func Router(pod *corev1.PodTemplateSpec) {
	pod.Labels[routerLabel] = "default"
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 443, HostPort: 443}}
}

// Needs has each Pod ask for that much of a resource, such as "cpu" or "nvidia.com/gpu".
func Needs(name corev1.ResourceName, amount string) Edit {
	return func(pod *corev1.PodTemplateSpec) {
		resources := &pod.Spec.Containers[0].Resources
		if resources.Limits == nil {
			resources.Limits = corev1.ResourceList{}
		}
		resources.Limits[name] = resource.MustParse(amount)
	}
}

// OnRole keeps the Pods to the Nodes of a role, such as "infra".
func OnRole(role string) Edit {
	return func(pod *corev1.PodTemplateSpec) {
		pod.Spec.NodeSelector = map[string]string{"node-role.kubernetes.io/" + role: ""}
	}
}

// Tolerates lets the Pods onto Nodes with that taint.
func Tolerates(key string) Edit {
	return func(pod *corev1.PodTemplateSpec) {
		toleration := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists}
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
	}
}
