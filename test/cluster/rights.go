package cluster

import (
	"context"
	"fmt"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// InstallNamespace is where the shipped manifests put the provider.
const InstallNamespace = "openshift-machine-api"

// GrantShippedRights creates the ServiceAccount, roles and bindings of config/default as if the provider
// were installed in the namespace, and returns that account's identity once its rights are in force.
func (c *Cluster) GrantShippedRights(ctx context.Context, namespace string) (*rest.Config, error) {
	objects, err := ReadManifests("config", "default", "rbac.yaml")
	if err != nil {
		return nil, err
	}
	var bindings []rbacv1.RoleBinding
	for _, object := range objects {
		isBinding := strings.HasSuffix(object.GetKind(), "Binding")
		switch {
		case object.GetNamespace() == InstallNamespace:
			object.SetNamespace(namespace)
		case isBinding && namespace != InstallNamespace:
			object.SetName(object.GetName() + "-" + namespace)
		}
		if isBinding {
			binding, err := moveSubjects(object, namespace)
			if err != nil {
				return nil, err
			}
			bindings = append(bindings, binding)
		}
		if err := c.Client.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return nil, err
		}
	}
	for _, binding := range bindings {
		if err := c.waitForBinding(ctx, binding); err != nil {
			return nil, fmt.Errorf("waiting for the rights of role %s: %w", binding.RoleRef.Name, err)
		}
	}
	return c.ServiceAccountConfig(ctx, namespace, ProviderName)
}

// moveSubjects serves both kinds of binding, which have the same fields.
func moveSubjects(object *unstructured.Unstructured, namespace string) (binding rbacv1.RoleBinding, err error) {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &binding); err != nil {
		return binding, err
	}
	for i := range binding.Subjects {
		binding.Subjects[i].Namespace = namespace
	}
	object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&binding)
	return binding, err
}

// waitForBinding asks for the role's first right until it is granted: the API server authorizes from a cache.
func (c *Cluster) waitForBinding(ctx context.Context, binding rbacv1.RoleBinding) error {
	var (
		role        rbacv1.Role
		clusterRole rbacv1.ClusterRole
		holder      client.Object = &role
	)
	if binding.RoleRef.Kind == "ClusterRole" {
		holder = &clusterRole
	}
	if err := c.Client.Get(ctx, client.ObjectKey{Namespace: binding.Namespace, Name: binding.RoleRef.Name}, holder); err != nil {
		return err
	}
	rule, subject := append(role.Rules, clusterRole.Rules...)[0], binding.Subjects[0]
	right := authorizationv1.ResourceAttributes{Namespace: binding.Namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: rule.Resources[0]}
	if len(rule.ResourceNames) > 0 {
		right.Name = rule.ResourceNames[0]
	}
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, controlPlaneTimeout, true, func(ctx context.Context) (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: serviceaccount.MakeUsername(subject.Namespace, subject.Name), ResourceAttributes: &right,
		}}
		err := c.Client.Create(ctx, review)
		return review.Status.Allowed, err
	})
}
