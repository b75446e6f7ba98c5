package exporters

import (
	"context"
	"errors"
	"fmt"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

var (
	errNameTaken    = errors.New("it exists and was not made by the provider, so it is left alone")
	errNoMonitorCRD = errors.New("the cluster has no ServiceMonitor CRD. The Service and its endpoints are kept, and the ServiceMonitor follows when the CRD appears")
)

// sync brings the set's objects in step, and writes only those that are not.
func (c *Controller) sync(ctx context.Context, set *machinev1.MachineSet, s settings, targets []target) error {
	name, service, addresses := nameFor(set.Name), &corev1.Service{}, &endpoints{}
	if err := c.keep(ctx, set, "Service", name, service, func() error { fillService(service, s.port); return nil }); err != nil {
		return err
	}
	wanted := slicesOf(name, targets)
	for sliceName, held := range wanted {
		slice := &discoveryv1.EndpointSlice{}
		if err := c.keep(ctx, set, "EndpointSlice", sliceName, slice, func() error { fillSlice(slice, name, held, s.port); return nil }); err != nil {
			return err
		}
	}
	if err := c.removeSlices(ctx, client.ObjectKeyFromObject(set), wanted); err != nil {
		return err
	}
	if err := c.keep(ctx, set, "Endpoints", name, addresses, func() error { fillEndpoints(addresses, targets, s.port); return nil }); err != nil {
		return err
	}
	monitor := newMonitor()
	err := c.keep(ctx, set, "ServiceMonitor", name, monitor, func() error { return fillMonitor(monitor, set.Name, s) })
	// A CRD that was removed is still known to the client, and answers a create with NotFound.
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) && monitor.GetResourceVersion() == "" {
		return errNoMonitorCRD
	}
	return err
}

// keep creates or updates one object. Labels and annotations that others add stay.
func (c *Controller) keep(ctx context.Context, set *machinev1.MachineSet, kind, name string, object client.Object, fill func() error) error {
	object.SetNamespace(set.Namespace)
	object.SetName(name)
	_, err := controllerutil.CreateOrUpdate(ctx, c.options.Client, object, func() error {
		if object.GetResourceVersion() != "" && !isOwn(object, set.Name) {
			return errNameTaken
		}
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{ownLabel: nameFor(set.Name), "app.kubernetes.io/managed-by": managedBy}))
		if !metav1.IsControlledBy(object, set) {
			owners := slices.DeleteFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == "MachineSet" })
			object.SetOwnerReferences(append(owners, metav1.OwnerReference{
				APIVersion: machinev1.GroupVersion.String(), Kind: "MachineSet", Name: set.Name, UID: set.UID, Controller: new(true),
			}))
		}
		return fill()
	})
	if err != nil {
		return fmt.Errorf("%s %s: %w", kind, name, err)
	}
	return nil
}

func isOwn(object client.Object, set string) bool {
	return object.GetLabels()[ownLabel] == nameFor(set)
}

// removeSlices goes by the manager too: Kubernetes copies a Service's labels to slices of its own.
func (c *Controller) removeSlices(ctx context.Context, set client.ObjectKey, wanted map[string][]target) error {
	var list discoveryv1.EndpointSliceList
	own := client.MatchingLabels{ownLabel: nameFor(set.Name), discoveryv1.LabelManagedBy: managedBy}
	if err := c.options.Client.List(ctx, &list, client.InNamespace(set.Namespace), own); err != nil {
		return fmt.Errorf("listing EndpointSlices: %w", err)
	}
	for i := range list.Items {
		if wanted[list.Items[i].Name] == nil {
			if err := c.delete(ctx, &list.Items[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeAll deletes what was made for the set.
func (c *Controller) removeAll(ctx context.Context, set client.ObjectKey) error {
	key := client.ObjectKey{Namespace: set.Namespace, Name: nameFor(set.Name)}
	for _, object := range []client.Object{newMonitor(), &endpoints{}, &corev1.Service{}} {
		err := c.options.Client.Get(ctx, key, object)
		if err == nil && isOwn(object, set.Name) {
			err = c.delete(ctx, object)
		}
		if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
			return fmt.Errorf("removing the objects named %s: %w", key.Name, err)
		}
	}
	return c.removeSlices(ctx, set, nil)
}

func (c *Controller) delete(ctx context.Context, object client.Object) error {
	if err := c.options.Client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", object.GetName(), err)
	}
	return nil
}
