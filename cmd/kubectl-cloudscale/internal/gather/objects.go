package gather

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ours is in the name of every object of this provider and of APPUiO's.
const ours = "machine-api-provider-cloudscale"

// kind is one file of objects. Namespaced ones come from the session's namespace.
type kind struct {
	apiVersion, name string
	// nameHas, if it is set, leaves out the objects whose name lacks it.
	nameHas string
}

// The Proxy is not among them, as its URLs may hold a password.
var kinds = []kind{
	{"machine.openshift.io/v1beta1", "Machine", ""},
	{"machine.openshift.io/v1beta1", "MachineSet", ""},
	{"machine.openshift.io/v1beta1", "MachineHealthCheck", ""},
	{"autoscaling.openshift.io/v1beta1", "MachineAutoscaler", ""},
	{"autoscaling.openshift.io/v1", "ClusterAutoscaler", ""},
	{"config.openshift.io/v1", "ClusterVersion", ""},
	{"config.openshift.io/v1", "ClusterOperator", "machine"},
	{"config.openshift.io/v1", "Infrastructure", ""},
	{"v1", "Node", ""},
	{"v1", "Event", ""},
	{"v1", "Pod", ""},
	{"v1", "Service", ""},
	{"v1", "ConfigMap", ours},
	{"apps/v1", "Deployment", ""},
	{"coordination.k8s.io/v1", "Lease", ""},
	{"networking.k8s.io/v1", "NetworkPolicy", ""},
	{"monitoring.coreos.com/v1", "ServiceMonitor", ""},
	{"monitoring.coreos.com/v1", "PrometheusRule", ours},
	{"rbac.authorization.k8s.io/v1", "Role", ours},
	{"rbac.authorization.k8s.io/v1", "RoleBinding", ours},
	{"rbac.authorization.k8s.io/v1", "ClusterRole", ours},
	{"rbac.authorization.k8s.io/v1", "ClusterRoleBinding", ours},
	{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", ours},
}

func (b *bundle) addObjects(ctx context.Context, k kind) {
	b.session.Progress.Step("Gathering each %s", k.name)
	var list unstructured.UnstructuredList
	list.SetAPIVersion(k.apiVersion)
	list.SetKind(k.name + "List")
	err := b.session.Client.List(ctx, &list, client.InNamespace(b.session.Namespace))
	if meta.IsNoMatchError(err) {
		return // The cluster has no such kind.
	}
	list.Items = slices.DeleteFunc(list.Items, func(object unstructured.Unstructured) bool {
		return !strings.Contains(object.GetName(), k.nameHas)
	})
	for i := range list.Items {
		strip(list.Items[i].Object)
	}
	b.addJSON("objects/"+strings.ToLower(k.name)+".json", &list, err)
}

// inlineSecrets are fields that no provider reads, but that people try in a providerSpec.
var inlineSecrets = []string{"userdata", "user_data", "token", "apitoken", "password"}

// strip blanks, at any depth, the places where people put secrets that are in no Secret, and the copies of them.
func strip(node any) {
	switch node := node.(type) {
	case []any:
		for _, element := range node {
			strip(element)
		}
	case map[string]any:
		delete(node, "managedFields")
		delete(node, corev1.LastAppliedConfigAnnotation)
		// A termination message is the end of a log, which may be that of APPUiO's provider.
		unstructured.RemoveNestedField(node, "terminated", "message")
		variables, _ := node["env"].([]any)
		for _, element := range variables {
			if variable, _ := element.(map[string]any); variable["value"] != nil {
				variable["value"] = redacted
			}
		}
		for key, inner := range node {
			if slices.Contains(inlineSecrets, strings.ToLower(key)) {
				node[key] = redacted
			}
			strip(inner)
		}
	}
}
