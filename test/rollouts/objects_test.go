package rollouts

import (
	"encoding/json"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// addSet creates a set that has opted in, and waits for its Machines. Each Node gets a Pod; those of infra are
// routers in the pool.
func (w *world) addSet(name string, replicas int) {
	spec := providerspec.Spec{
		Flavor: cloudsim.ExampleFlavor, Image: "custom:" + goodImage, Zone: cloudsim.ExampleZone,
		TokenSecret:    &corev1.LocalObjectReference{Name: testbed.TokenSecret},
		UserDataSecret: &corev1.LocalObjectReference{Name: "user-data"},
		Interfaces:     []providerspec.Interface{{NetworkUUID: cloudsim.ExampleNetworkUUID}},
	}
	if name == "infra" {
		spec.LoadBalancerPools = []providerspec.LoadBalancerPool{{UUID: w.pool, Port: 443}}
	}
	set := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{
		Namespace: testbed.Namespace, Name: name, Annotations: map[string]string{mode: "enabled"},
	}}
	set.Spec.Replicas, set.Spec.DeletePolicy = new(int32(replicas)), "Oldest"
	set.Spec.Template.Labels = map[string]string{
		machinev1.MachineClusterIDLabel: testbed.ClusterID,
		machines.SetLabel:               name,
	}
	set.Spec.Selector.MatchLabels = set.Spec.Template.Labels
	set.Spec.Template.Spec.Labels = map[string]string{roleLabel: name}
	set.Spec.Template.Spec.ProviderSpec.Value = w.encode(spec)
	require.NoError(w.T, w.Client.Create(w.Ctx, set))
	w.until("the set runs", func() bool { return len(w.working(name)) == replicas })
	for _, machine := range w.members(name) {
		w.addPod(name, "ReplicaSet", machine.Name)
	}
	w.rounds(3)
}

func (w *world) encode(spec providerspec.Spec) *runtime.RawExtension {
	raw, err := json.Marshal(spec)
	require.NoError(w.T, err)
	return &runtime.RawExtension{Raw: raw}
}

// set returns nil for one that does not exist.
func (w *world) set(name string) *machinev1.MachineSet {
	set, err := machinesets.Get(w.Ctx, w.Client, testbed.Key(name))
	require.NoError(w.T, err)
	return set
}

func (w *world) editSet(name string, change func(*machinev1.MachineSet)) {
	set := w.set(name)
	change(set)
	require.NoError(w.T, w.Client.Update(w.Ctx, set))
}

func (w *world) editSpec(name string, change func(*providerspec.Spec)) {
	w.editSet(name, func(set *machinev1.MachineSet) {
		spec := providerspec.Parse(set.Spec.Template.Spec.ProviderSpec.Value).Spec
		change(&spec)
		set.Spec.Template.Spec.ProviderSpec.Value = w.encode(spec)
	})
}

func (w *world) setFlavor(name, flavor string) {
	w.editSpec(name, func(spec *providerspec.Spec) { spec.Flavor = flavor })
}

func (w *world) setImage(name, slug string) {
	w.editSpec(name, func(spec *providerspec.Spec) { spec.Image = "custom:" + slug })
}

// configure sets the annotation that ends so. An empty value removes it.
func (w *world) configure(name, suffix, value string) {
	w.editSet(name, func(set *machinev1.MachineSet) { setAnnotation(&set.ObjectMeta, mode+suffix, value) })
}

func setAnnotation(object *metav1.ObjectMeta, key, value string) {
	if metav1.SetMetaDataAnnotation(object, key, value); value == "" {
		delete(object.Annotations, key)
	}
}

func (w *world) scale(name string, replicas int) {
	w.editSet(name, func(set *machinev1.MachineSet) { set.Spec.Replicas = new(int32(replicas)) })
	w.reconcile(w.machineSets, name)
}

func (w *world) setClusterBudget(budget string) {
	w.Freeze(false)
	state := &corev1.ConfigMap{}
	require.NoError(w.T, w.Client.Get(w.Ctx, testbed.Key(safety.ConfigMapName), state))
	setAnnotation(&state.ObjectMeta, prefix+"disruption-budget", budget)
	require.NoError(w.T, w.Client.Update(w.Ctx, state))
}

// addHealthCheck deletes a Machine whose Node is not Ready whenever the test runs it, unless two are.
func (w *world) addHealthCheck(name string, selector map[string]string) {
	check := &machinev1.MachineHealthCheck{ObjectMeta: metav1.ObjectMeta{Namespace: testbed.Namespace, Name: name}}
	check.Spec = machinev1.MachineHealthCheckSpec{
		Selector: metav1.LabelSelector{MatchLabels: selector}, MaxUnhealthy: new(intstr.FromInt32(1)),
		NodeStartupTimeout:  &metav1.Duration{},
		UnhealthyConditions: []machinev1.UnhealthyCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}},
	}
	require.NoError(w.T, w.Client.Create(w.Ctx, check))
}

// state is the set's condition, as "State: message".
func (w *world) state(name string) string {
	if set := w.set(name); set != nil {
		if condition := conditions.Get(set, "RollingReplacement"); condition != nil {
			return condition.Reason + ": " + condition.Message
		}
	}
	return ""
}

func (w *world) fleet() (all []*machinev1.Machine) {
	list, err := machines.List(w.Ctx, w.Client, "")
	require.NoError(w.T, err)
	for i := range list {
		all = append(all, &list[i])
	}
	return all
}

func where[T any](all []T, matches func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !matches(item) })
}

func isMember(machine *machinev1.Machine, set string) bool {
	return machine.Labels[machines.SetLabel] == set && !machines.Deleting(machine)
}

func (w *world) members(set string) []*machinev1.Machine {
	return where(w.fleet(), func(m *machinev1.Machine) bool { return isMember(m, set) })
}

func (w *world) working(set string) []*machinev1.Machine { return where(w.members(set), w.works) }

func (w *world) candidates(set string) []*machinev1.Machine {
	return where(w.fleet(), func(m *machinev1.Machine) bool { return m.Annotations[prefix+"candidate-for"] == set })
}

func names(fleet []*machinev1.Machine) (all []string) {
	for _, machine := range fleet {
		all = append(all, machine.Name)
	}
	return all
}

// requireUntouched runs some more rounds, and fails if any of the Machines has been marked or deleted.
func (w *world) requireUntouched(old []*machinev1.Machine) {
	w.T.Helper()
	w.rounds(6)
	for _, machine := range old {
		now := w.Machine(machine.Name)
		require.False(w.T, machines.Deleting(now) || machines.GoesFirst(now), machine.Name)
		require.Equal(w.T, machine.OwnerReferences, now.OwnerReferences)
		require.NotContains(w.T, w.node(machine.Name).Labels, corev1.LabelNodeExcludeBalancers)
	}
}

// requireRolled waits until the set is at rest without the old Machines, and fails if anything was left behind.
func (w *world) requireRolled(set string, old []*machinev1.Machine) {
	w.T.Helper()
	w.until("the old Machines are gone", func() bool {
		return !slices.ContainsFunc(names(old), w.Exists) && strings.HasPrefix(w.state(set), "UpToDate")
	})
	w.rounds(2)
	w.requireTidy()
}

func (w *world) requireTidy() {
	w.T.Helper()
	for _, machine := range w.fleet() {
		require.Len(w.T, machine.OwnerReferences, 1, machine.Name)
		for _, key := range []string{prefix + "candidate-for", prefix + "candidacy", machines.DeleteMark} {
			require.NotContains(w.T, machine.Annotations, key, machine.Name)
		}
		node := w.node(machine.Name)
		require.Equal(w.T, map[string]string{"example.net/theirs": "kept"}, node.Annotations, machine.Name)
		require.NotContains(w.T, node.Labels, corev1.LabelNodeExcludeBalancers, machine.Name)
	}
	require.Len(w.T, w.Project.Servers(), len(w.fleet()))
}
