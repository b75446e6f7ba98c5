package cluster

import (
	"context"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// garbageCollector stands in for Kubernetes' own, for the Machines of a deleted MachineSet,
// under all three propagation policies.
type garbageCollector struct {
	client client.Client
	live   client.Reader
}

func addGarbageCollector(mgr manager.Manager) error {
	ownersChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return len(e.ObjectOld.GetOwnerReferences()) != len(e.ObjectNew.GetOwnerReferences())
	}}
	return builder.ControllerManagedBy(mgr).Named("garbage-collector").
		For(&machinev1.MachineSet{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&machinev1.Machine{}, builder.WithPredicates(ownersChanged)).
		Complete(garbageCollector{mgr.GetClient(), mgr.GetAPIReader()})
}

func (g garbageCollector) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	var all machinev1.MachineList
	if err := g.client.List(ctx, &all, client.InNamespace(req.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	var owned []*machinev1.Machine
	for i := range all.Items {
		if owner := metav1.GetControllerOfNoCopy(&all.Items[i]); owner != nil && owner.Kind == "MachineSet" && owner.Name == req.Name {
			owned = append(owned, &all.Items[i])
		}
	}

	// Only the API server can prove that an owner is gone; the cache may not have seen it yet.
	set := &machinev1.MachineSet{}
	if err := g.client.Get(ctx, req.NamespacedName, set); err == nil && set.DeletionTimestamp == nil && allControlledBy(owned, set) {
		return reconcile.Result{}, nil
	}
	set = &machinev1.MachineSet{}
	if err := g.live.Get(ctx, req.NamespacedName, set); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, g.collect(ctx, set, owned)
}

func (g garbageCollector) collect(ctx context.Context, set *machinev1.MachineSet, owned []*machinev1.Machine) error {
	orphaning := controllerutil.ContainsFinalizer(set, metav1.FinalizerOrphanDependents)
	foreground := controllerutil.ContainsFinalizer(set, metav1.FinalizerDeleteDependents)
	for _, cached := range owned {
		machine := cached.DeepCopy()
		var err error
		switch ours := metav1.IsControlledBy(machine, set); {
		case ours && orphaning:
			if err = controllerutil.RemoveControllerReference(set, machine, g.client.Scheme()); err == nil {
				err = g.client.Update(ctx, machine)
			}
		case (!ours || foreground) && machine.DeletionTimestamp == nil:
			err = g.client.Delete(ctx, machine, client.Preconditions{ResourceVersion: &machine.ResourceVersion})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	// Waiting for the cache to agree keeps a later pass from deleting Machines that were just orphaned.
	if (orphaning || foreground) && len(owned) == 0 {
		controllerutil.RemoveFinalizer(set, metav1.FinalizerOrphanDependents)
		controllerutil.RemoveFinalizer(set, metav1.FinalizerDeleteDependents)
		return client.IgnoreNotFound(g.client.Update(ctx, set))
	}
	return nil
}

func allControlledBy(machines []*machinev1.Machine, set *machinev1.MachineSet) bool {
	for _, machine := range machines {
		if !metav1.IsControlledBy(machine, set) {
			return false
		}
	}
	return true
}
