package live

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SyncedBy names the GitOps tool that has marked the object as its own, or nothing.
func SyncedBy(object metav1.Object) string {
	labels := object.GetLabels()
	switch {
	case labels["app.kubernetes.io/managed-by"] == "commodore":
		return "Commodore"
	case labels["argocd.argoproj.io/instance"] != "", object.GetAnnotations()["argocd.argoproj.io/tracking-id"] != "":
		return "Argo CD"
	case labels["kustomize.toolkit.fluxcd.io/name"] != "", labels["helm.toolkit.fluxcd.io/name"] != "":
		return "Flux"
	}
	for _, entry := range object.GetManagedFields() {
		if strings.HasPrefix(entry.Manager, "argocd") {
			return "Argo CD"
		}
	}
	return ""
}
