package scenario

import (
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// Name makes a name unique to this scenario, as a Machine's must be because Nodes are cluster-wide.
// A name that already is stays as it is.
func (s *Scenario) Name(name string) string {
	suffix := fmt.Sprintf("-s%d", s.number)
	return strings.TrimSuffix(name, suffix) + suffix
}

// Meta names an object in the scenario's namespace.
func (s *Scenario) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: name}
}

// Create creates any object.
func (s *Scenario) Create(object client.Object) {
	s.T.Helper()
	require.NoError(s.T, s.Client.Create(s.Ctx, object))
	s.noteSeen(object)
}

// Get reads an object from the API server, by default from the scenario's namespace.
func (s *Scenario) Get(name string, into client.Object) {
	s.T.Helper()
	require.NoError(s.T, s.Client.Get(s.Ctx, s.key(name), into))
	s.noteSeen(into)
}

// Exists asks the API server whether the object is there.
func (s *Scenario) Exists(name string, kind client.Object) bool {
	s.T.Helper()
	err := s.Client.Get(s.Ctx, s.key(name), kind)
	require.NoError(s.T, client.IgnoreNotFound(err))
	if err == nil {
		s.noteSeen(kind)
	}
	return err == nil
}

// Update reads the object, calls change and writes it back, again after a conflict.
func Update[T any, P interface {
	*T
	client.Object
}](s *Scenario, name string, change func(P)) {
	s.T.Helper()
	s.Eventually("an update of "+name, func() error {
		object := P(new(T))
		s.Get(name, object)
		change(object)
		err := s.Client.Update(s.Ctx, object)
		if !apierrors.IsConflict(err) {
			require.NoError(s.T, err)
		}
		return err
	})
}

// Apply creates the objects of a file in test/testdata/specs in the scenario's namespace.
// A Machine is renamed with Name. Secrets are passed over: every scenario has them, with markers.
func (s *Scenario) Apply(file string) {
	s.T.Helper()
	for _, object := range s.readSpecs(file) {
		if object.GetKind() == "Machine" {
			object.SetName(s.Name(object.GetName()))
		}
		if object.GetKind() != "Secret" {
			s.Create(object)
		}
	}
}

func (s *Scenario) readSpecs(file string) []*unstructured.Unstructured {
	s.T.Helper()
	objects, err := cluster.ReadManifests("test", "testdata", "specs", file)
	require.NoError(s.T, err)
	for _, object := range objects {
		object.SetNamespace(s.Namespace)
	}
	return objects
}

// NewMachine creates a valid worker Machine, changed by the edits, and returns its name: s.Name(name).
func (s *Scenario) NewMachine(name string, edits ...Edit) string {
	s.T.Helper()
	machine := &machinev1.Machine{ObjectMeta: s.Meta(s.Name(name))}
	s.applyEdits(&machine.Labels, &machine.Annotations, &machine.Spec, append([]Edit{workerDefaults}, edits...))
	s.Create(machine)
	if set := machine.Labels[MachineSetLabel]; set != "" {
		s.noteSeen(&machinev1.MachineSet{ObjectMeta: s.Meta(set)}) // Machines can be asked for by this label.
	}
	return machine.Name
}

// NewMachineSet creates a MachineSet of valid workers, changed by the edits, under exactly that name.
func (s *Scenario) NewMachineSet(name string, replicas int, edits ...Edit) {
	s.T.Helper()
	set := &machinev1.MachineSet{ObjectMeta: s.Meta(name)}
	template := &set.Spec.Template
	s.applyEdits(&template.Labels, &template.Annotations, &template.Spec,
		append([]Edit{workerDefaults, Label(MachineSetLabel, name)}, edits...))
	set.Labels = map[string]string{ClusterLabel: template.Labels[ClusterLabel]}
	set.Spec.Selector.MatchLabels = with(set.Labels, map[string]string{MachineSetLabel: template.Labels[MachineSetLabel]})
	set.Spec.Replicas = ptr.To(int32(replicas))
	s.Create(set)
}

// NewMachineSetOf makes a set of the Machines that bear its label. It owns them before it selects them:
// upstream's own takeover adds a Machine if it meets another write.
func (s *Scenario) NewMachineSetOf(name string, edits ...Edit) {
	s.T.Helper()
	s.NewMachineSet(name, 0, append(slices.Clone(edits), Label(MachineSetLabel, "nothing-yet"))...)
	var set machinev1.MachineSet
	s.Get(name, &set)
	owner := *metav1.NewControllerRef(&set, machinev1.GroupVersion.WithKind("MachineSet"))
	var members machinev1.MachineList
	require.NoError(s.T, s.Client.List(s.Ctx, &members, client.InNamespace(s.Namespace), client.MatchingLabels{MachineSetLabel: name}))
	for _, member := range members.Items {
		Update(s, member.Name, func(m *machinev1.Machine) { m.OwnerReferences = []metav1.OwnerReference{owner} })
		s.WaitUntil("the set's controller to see the owner of "+member.Name, func() bool {
			return s.Cluster.Cache.Get(s.Ctx, client.ObjectKeyFromObject(&member), &member) == nil && len(member.OwnerReferences) > 0
		})
	}
	Update(s, name, func(set *machinev1.MachineSet) {
		set.Spec.Selector.MatchLabels[MachineSetLabel], set.Spec.Template.Labels[MachineSetLabel] = name, name
		set.Spec.Replicas = ptr.To(int32(len(members.Items)))
	})
}

// NewHealthCheck covers a MachineSet with a MachineHealthCheck of the same name, which replaces
// a Machine one second after its Node stops being Ready.
func (s *Scenario) NewHealthCheck(set string, maxUnhealthy intstr.IntOrString, edits ...func(*machinev1.MachineHealthCheckSpec)) {
	s.T.Helper()
	second := metav1.Duration{Duration: time.Second}
	check := &machinev1.MachineHealthCheck{ObjectMeta: s.Meta(set), Spec: machinev1.MachineHealthCheckSpec{
		Selector:     metav1.LabelSelector{MatchLabels: map[string]string{MachineSetLabel: set}},
		MaxUnhealthy: &maxUnhealthy,
		UnhealthyConditions: []machinev1.UnhealthyCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Timeout: second},
			{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, Timeout: second},
		},
	}}
	for _, edit := range edits {
		edit(&check.Spec)
	}
	s.Create(check)
}

// NewPod runs a Pod on a Node and waits until it is Running.
func (s *Scenario) NewPod(name, node string, labels map[string]string) {
	s.T.Helper()
	pod := &corev1.Pod{ObjectMeta: s.Meta(name), Spec: corev1.PodSpec{
		NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "example.net/app"}},
	}}
	pod.Labels = labels
	s.Create(pod)
	WaitFor(s, name, "be Running", func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
}

// EditMachine changes an existing Machine.
func (s *Scenario) EditMachine(name string, edits ...Edit) {
	s.T.Helper()
	Update(s, name, func(m *machinev1.Machine) { s.applyEdits(&m.Labels, &m.Annotations, &m.Spec, edits) })
}

// EditMachineSet changes the template of an existing MachineSet.
func (s *Scenario) EditMachineSet(name string, edits ...Edit) {
	s.T.Helper()
	Update(s, name, func(set *machinev1.MachineSet) {
		template := &set.Spec.Template
		s.applyEdits(&template.Labels, &template.Annotations, &template.Spec, edits)
	})
}

// Scale sets a MachineSet's replicas through the scale subresource, as the autoscaler does.
func (s *Scenario) Scale(set string, replicas int) {
	s.T.Helper()
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(machinev1.GroupVersion.WithKind("MachineSet"))
	object.SetNamespace(s.Namespace)
	object.SetName(set)
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
	require.NoError(s.T, s.Client.SubResource("scale").Patch(s.Ctx, object, patch))
}

// DeleteMachine asks for a Machine's deletion and does not wait.
func (s *Scenario) DeleteMachine(name string) {
	s.T.Helper()
	require.NoError(s.T, s.Client.Delete(s.Ctx, &machinev1.Machine{ObjectMeta: s.Meta(name)}))
}

// DeleteMachineSet asks for a MachineSet's deletion and does not wait. Its Machines are garbage to be collected.
func (s *Scenario) DeleteMachineSet(name string, options ...client.DeleteOption) {
	s.T.Helper()
	s.requireWorkloads()
	set := &machinev1.MachineSet{ObjectMeta: s.Meta(name)}
	require.NoError(s.T, s.Client.Delete(s.Ctx, set, options...))
	s.noteSeen(set)
}

// RemoveFinalizers releases a Machine by force, as a person would.
func (s *Scenario) RemoveFinalizers(name string) {
	s.T.Helper()
	require.NoError(s.T, s.Client.Patch(s.Ctx, &machinev1.Machine{ObjectMeta: s.Meta(name)}, withoutFinalizers))
}

var withoutFinalizers = client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))

// Machine reads a Machine from the API server.
func (s *Scenario) Machine(name string) *machinev1.Machine {
	s.T.Helper()
	machine := &machinev1.Machine{}
	s.Get(name, machine)
	return machine
}

// Node reads a Node from the API server. It has the name of its Machine.
func (s *Scenario) Node(name string) *corev1.Node {
	s.T.Helper()
	node := &corev1.Node{}
	s.Get(name, node)
	return node
}

// Machines returns the Machines of a MachineSet, or all for "", sorted by name. It reads the cache.
func (s *Scenario) Machines(set string) []machinev1.Machine {
	s.T.Helper()
	options := []client.ListOption{client.InNamespace(s.Namespace)}
	if set != "" {
		options = append(options, client.MatchingLabels{MachineSetLabel: set})
	}
	var machines machinev1.MachineList
	require.NoError(s.T, s.Cluster.Cache.List(s.Ctx, &machines, options...))
	if set != "" && len(machines.Items) == 0 {
		s.assertKnown(set, &machinev1.MachineSet{})
	}
	slices.SortFunc(machines.Items, func(a, b machinev1.Machine) int { return strings.Compare(a.Name, b.Name) })
	return machines.Items
}

// Events returns the events about the object of that name, or all for "". It reads the cache.
func (s *Scenario) Events(name string) []corev1.Event {
	s.T.Helper()
	events := s.events(name)
	if name != "" && len(events) == 0 {
		s.assertKnown(name, &machinev1.Machine{}, &machinev1.MachineSet{}, &corev1.ConfigMap{}, &corev1.Pod{})
	}
	return events
}

func (s *Scenario) events(name string) []corev1.Event {
	s.T.Helper()
	var events corev1.EventList
	require.NoError(s.T, s.Cluster.Cache.List(s.Ctx, &events, client.InNamespace(s.Namespace)))
	return slices.DeleteFunc(events.Items, func(e corev1.Event) bool {
		return name != "" && e.InvolvedObject.Name != name
	})
}

// Kubectl runs the real kubectl in the scenario's namespace and returns its output.
func (s *Scenario) Kubectl(args ...string) string {
	s.T.Helper()
	out, err := s.Cluster.Kubectl(s.Ctx, s.Namespace, args...)
	require.NoError(s.T, err)
	return out
}

// key also serves cluster-wide kinds, for which the client and the cache ignore the namespace.
func (s *Scenario) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.Namespace, Name: name}
}
