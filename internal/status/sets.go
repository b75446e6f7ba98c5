package status

import (
	"context"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// conditionsAnnotation holds a MachineSet's conditions where its status cannot, as on OpenShift 4.16. It is stored
// data.
const conditionsAnnotation = machines.AnnotationPrefix + "conditions"

// SetConditions returns a MachineSet's conditions, wherever they are kept.
func SetConditions(set *machinev1.MachineSet) Conditions {
	all := Conditions(slices.Clone(set.Status.Conditions))
	for _, condition := range annotated(set) {
		if all.Get(condition.Type) == nil {
			all = append(all, condition)
		}
	}
	return all
}

func annotated(set *machinev1.MachineSet) Conditions {
	return machines.Record[Conditions](set, conditionsAnnotation)
}

// SetWriter writes one type of condition on MachineSets.
type SetWriter = Writer[*machinev1.MachineSet]

// OnSets returns the writer of a type. live must ask the API server.
func OnSets(writer client.Client, live client.Reader, kind machinev1.ConditionType) *SetWriter {
	return newWriter(setStore{writer, live}, kind)
}

type setStore struct {
	client client.Client
	live   client.Reader
}

// get finds a condition in both places if its move into the status, which takes two writes, was cut short.
func (setStore) get(set *machinev1.MachineSet, kind machinev1.ConditionType) (*machinev1.Condition, bool) {
	return SetConditions(set).Get(kind),
		Conditions(set.Status.Conditions).Get(kind) == nil || annotated(set).Get(kind) == nil
}

// open asks the API server. A watch that began before the CRD was upgraded goes on hiding the status's conditions, and
// a write that started from the cache would drop those of every other writer.
func (s setStore) open(ctx context.Context, cached *machinev1.MachineSet) (*machinev1.MachineSet, error) {
	set := &machinev1.MachineSet{}
	err := s.live.Get(ctx, client.ObjectKeyFromObject(cached), set)
	// The condition was worked out for the cached version, so the write must fail for any other.
	set.ResourceVersion = cached.ResourceVersion
	return set, err
}

// put tries the status each time, so that a condition moves there once the cluster has been upgraded.
func (s setStore) put(
	ctx context.Context, set *machinev1.MachineSet, kind machinev1.ConditionType, wanted *machinev1.Condition,
) error {
	if wanted == nil && Conditions(set.Status.Conditions).Get(kind) == nil {
		return s.annotate(ctx, set, kind, nil)
	}
	changed := set.DeepCopy()
	changed.Status.Conditions = Conditions(set.Status.Conditions).with(kind, wanted)
	err := s.client.Status().Patch(ctx, changed, Locked(set), client.FieldValidation(metav1.FieldValidationStrict))
	if err != nil && strings.Contains(err.Error(), `unknown field "status.conditions"`) {
		return s.annotate(ctx, set, kind, wanted)
	} else if err != nil {
		return err
	}
	*set = *changed
	return s.annotate(ctx, set, kind, nil)
}

func (s setStore) annotate(
	ctx context.Context, set *machinev1.MachineSet, kind machinev1.ConditionType, wanted *machinev1.Condition,
) error {
	if wanted == nil && annotated(set).Get(kind) == nil {
		return nil
	}
	read := set.DeepCopy()
	if kept := annotated(set).with(kind, wanted); len(kept) == 0 {
		delete(set.Annotations, conditionsAnnotation)
	} else {
		machines.SetRecord(&set.ObjectMeta, conditionsAnnotation, kept)
	}
	return s.client.Patch(ctx, set, Locked(read))
}
