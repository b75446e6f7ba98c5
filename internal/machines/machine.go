// Package machines reads facts off Machines: what they belong to, which server is theirs, what blocks them.
// It makes no call and changes nothing, so the provider, its metrics and the plugin all judge alike.
package machines

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// Labels that MachineSet templates carry by convention.
const (
	RoleLabel = "machine.openshift.io/cluster-api-machine-role"
	TypeLabel = "machine.openshift.io/cluster-api-machine-type"
	SetLabel  = "machine.openshift.io/cluster-api-machineset"

	// NodeRolePrefix starts the labels that give a Node its roles.
	NodeRolePrefix = "node-role.kubernetes.io/"
)

// AnnotationPrefix starts every annotation that the provider reads or writes.
const AnnotationPrefix = "machine-api-provider-cloudscale/"

// Words splits an annotation's list, which commas or spaces separate, and puts it in lower case.
func Words(list string) []string {
	return strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))
}

// ClusterID returns the cluster that a Machine or MachineSet belongs to.
func ClusterID(object metav1.Object) string {
	return object.GetLabels()[machinev1.MachineClusterIDLabel]
}

// SetName returns the Machine's MachineSet: its owner, else the one that its label names, else the one
// that it is a candidate for or was taken out of.
func SetName(machine *machinev1.Machine) string {
	if owner := metav1.GetControllerOfNoCopy(machine); owner != nil && owner.Kind == "MachineSet" {
		return owner.Name
	}
	return cmp.Or(
		machine.Labels[SetLabel], machine.Annotations[CandidateAnnotation], machine.Annotations[TakenOutAnnotation])
}

// Role returns the role label. Adopted Machines have none, and go by the role that they give their Node.
func Role(machine *machinev1.Machine) string {
	role := AsMember(machine).Labels[RoleLabel]
	if role != "" {
		return role
	}
	for _, label := range slices.Sorted(maps.Keys(machine.Spec.Labels)) {
		// Nearly every Node is a worker as well, so any other role says more.
		if name, ok := strings.CutPrefix(label, NodeRolePrefix); ok && (role == "" || role == "worker") {
			role = name
		}
	}
	return role
}

// FromTemplate returns a Machine like those that the set makes. It shares the template's data.
func FromTemplate(set *machinev1.MachineSet) *machinev1.Machine {
	return &machinev1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: set.Namespace, Name: generatedName(set.Name),
			Labels: set.Spec.Template.Labels, Annotations: set.Spec.Template.Annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, machinev1.GroupVersion.WithKind("MachineSet"))},
		},
		Spec: set.Spec.Template.Spec,
	}
}

// Phase returns the phase, which is empty at first.
func Phase(machine *machinev1.Machine) string { return ptr.Deref(machine.Status.Phase, "") }

// Deleting reports whether the object has been asked to go.
func Deleting(object metav1.Object) bool { return object.GetDeletionTimestamp() != nil }

// Provisioned is upstream's test for a Machine that has had a server. Such a Machine fails for good
// if it is ever reported absent.
func Provisioned(machine *machinev1.Machine) bool {
	return ptr.Deref(machine.Spec.ProviderID, "") != "" || len(machine.Status.Addresses) > 0
}

// ServerUUID returns the server that the providerID names, if any. That alone proves no ownership.
func ServerUUID(machine *machinev1.Machine) string {
	uuid, _ := providerspec.ParseProviderID(ptr.Deref(machine.Spec.ProviderID, ""))
	return uuid
}

// parsedSpecs spares a fleet, whose Machines share a few specs, from parsing each on every pass.
var parsedSpecs = lru.New(128)

// Spec returns the parsed providerSpec. The result is shared: never change it.
func Spec(machine *machinev1.Machine) providerspec.Result {
	value := machine.Spec.ProviderSpec.Value
	if value == nil || len(value.Raw) == 0 {
		return providerspec.Parse(value)
	}
	key := string(value.Raw)
	if cached, ok := parsedSpecs.Get(key); ok {
		if result, ok := cached.(providerspec.Result); ok {
			return result
		}
	}
	result := providerspec.Parse(&runtime.RawExtension{Raw: value.Raw})
	parsedSpecs.Add(key, result)
	return result
}

// Status returns as much of the providerStatus as can be read, for callers that only report.
func Status(machine *machinev1.Machine) providerspec.Status {
	status, _ := providerspec.ParseStatus(machine.Status.ProviderStatus)
	return status
}

// List returns the Machines of a namespace, or of all. From a cache they are shared: never change one.
func List(ctx context.Context, reader client.Reader, namespace string) ([]machinev1.Machine, error) {
	var list machinev1.MachineList
	if err := reader.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing Machines: %w", err)
	}
	return list.Items, nil
}

// ListSets is List for MachineSets.
func ListSets(ctx context.Context, reader client.Reader, namespace string) ([]machinev1.MachineSet, error) {
	var list machinev1.MachineSetList
	if err := reader.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing MachineSets: %w", err)
	}
	return list.Items, nil
}

// ListWithTemplates returns every Machine, and for each MachineSet one like those it would make.
func ListWithTemplates(ctx context.Context, reader client.Reader, namespace string) (actual, templates []machinev1.Machine, err error) {
	actual, err = List(ctx, reader, namespace)
	if err != nil {
		return nil, nil, err
	}
	sets, err := ListSets(ctx, reader, namespace)
	for i := range sets {
		templates = append(templates, *FromTemplate(&sets[i]))
	}
	return actual, templates, err
}

// ServerLabels returns the labels that a Machine gets from its server.
func ServerLabels(flavor, zone string) map[string]string {
	return map[string]string{
		machinecontroller.MachineInstanceTypeLabelName: flavor,
		machinecontroller.MachineAZLabelName:           zone,
		machinecontroller.MachineRegionLabelName:       strings.TrimRight(zone, "0123456789"),
	}
}
