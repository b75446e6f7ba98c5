// Package machinesets holds what the controllers that work set by set have in common.
package machinesets

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Watch returns the builder of a controller that reconciles a set when it or one of its Machines changes.
// All events within the delay share one reconcile. The filters see the object before and after each change.
func Watch(
	mgr manager.Manager, delay time.Duration,
	wantsSet func(*machinev1.MachineSet) bool, wantsMachine func(context.Context, client.Object) bool,
) *builder.Builder {
	ofSet := func(_ context.Context, set client.Object) (string, bool) {
		return set.GetName(), wantsSet(set.(*machinev1.MachineSet))
	}
	ofMachine := func(ctx context.Context, machine client.Object) (string, bool) {
		return Of(machine), wantsMachine(ctx, machine)
	}
	return builder.ControllerManagedBy(mgr).
		Watches(&machinev1.MachineSet{}, debounced(delay, ofSet)).
		Watches(&machinev1.Machine{}, debounced(delay, ofMachine))
}

func debounced(delay time.Duration, setOf func(context.Context, client.Object) (string, bool)) handler.EventHandler {
	add := func(ctx context.Context, requests queue, objects ...client.Object) {
		for _, object := range objects {
			if name, wanted := setOf(ctx, object); wanted {
				requests.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace(), Name: name}}, delay)
			}
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { add(ctx, q, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { add(ctx, q, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { add(ctx, q, e.Object) },
	}
}

// Of returns the set that owns the Machine, or that it is a candidate for or was taken out of, or nothing.
func Of(machine metav1.Object) string {
	var owner string
	if ref := metav1.GetControllerOfNoCopy(machine); ref != nil && ref.Kind == "MachineSet" {
		owner = ref.Name
	}
	annotations := machine.GetAnnotations()
	return cmp.Or(annotations[machines.TakenOutAnnotation], owner, annotations[machines.CandidateAnnotation])
}

// Machines returns the Machines of which Of gives the key's name, oldest first. They are shared: never change one.
func Machines(ctx context.Context, reader client.Reader, key client.ObjectKey) ([]*machinev1.Machine, error) {
	fleet, err := machines.List(ctx, reader, key.Namespace)
	return Among(fleet, key.Name), err
}

// Among is Machines for a list that has been read.
func Among(fleet []machinev1.Machine, set string) (found []*machinev1.Machine) {
	for i := range fleet {
		if Of(&fleet[i]) == set {
			found = append(found, &fleet[i])
		}
	}
	slices.SortFunc(found, func(a, b *machinev1.Machine) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return found
}

// Get returns the set, or nil if there is none.
func Get(ctx context.Context, reader client.Reader, key client.ObjectKey) (*machinev1.MachineSet, error) {
	if key.Name == "" {
		return nil, nil
	}
	set := &machinev1.MachineSet{}
	if err := reader.Get(ctx, key, set); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading MachineSet %s: %w", key.Name, err)
	} else if err != nil {
		return nil, nil
	}
	return set, nil
}

// Feature is the common start of the annotations with which a set opts in to something.
type Feature string

// Mentioned reports whether the object has any annotation of the feature.
func (f Feature) Mentioned(set metav1.Object) bool {
	for key := range set.GetAnnotations() {
		if strings.HasPrefix(key, string(f)) {
			return true
		}
	}
	return false
}

// MentionedBySetOf is Mentioned for the set of a Machine. It reads one object of the cache.
func (f Feature) MentionedBySetOf(ctx context.Context, cache client.Reader, machine client.Object) bool {
	var set machinev1.MachineSet
	key := client.ObjectKey{Namespace: machine.GetNamespace(), Name: Of(machine)}
	return key.Name != "" && cache.Get(ctx, key, &set, client.UnsafeDisableDeepCopy) == nil && f.Mentioned(&set)
}
