package testbed

import (
	"encoding/json"
	"fmt"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// An Edit changes a Machine's metadata or spec.
type Edit func(*machinev1.Machine)

// Spec edits the providerSpec, and raises the generation as the API server would.
func Spec(change func(*providerspec.Spec)) Edit {
	return func(machine *machinev1.Machine) {
		spec := providerspec.Parse(machine.Spec.ProviderSpec.Value).Spec
		change(&spec)
		raw, err := json.Marshal(spec)
		if err != nil {
			panic(err)
		}
		machine.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: raw}
		machine.Generation++
	}
}

// Label sets a label.
func Label(key, value string) Edit {
	return func(machine *machinev1.Machine) { metav1.SetMetaDataLabel(&machine.ObjectMeta, key, value) }
}

// Annotate sets an annotation.
func Annotate(key, value string) Edit {
	return func(machine *machinev1.Machine) { metav1.SetMetaDataAnnotation(&machine.ObjectMeta, key, value) }
}

// Key returns the key of a Machine.
func Key(name string) client.ObjectKey { return client.ObjectKey{Namespace: Namespace, Name: name} }

// Tags returns the identity tags of a Machine.
func Tags(name string) map[string]string {
	return map[string]string{machines.NameTag: name, machines.ClusterTag: ClusterID}
}

// NewMachine creates a Machine with a good spec, which no provider has seen yet.
func (b *Bed) NewMachine(name string, edits ...Edit) *machinev1.Machine {
	machine := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{
		Namespace: Namespace, Name: name, UID: newUID(), CreationTimestamp: metav1.NewTime(b.Clock.Now()),
		Labels:     map[string]string{machinev1.MachineClusterIDLabel: ClusterID},
		Finalizers: []string{machinev1.MachineFinalizer},
	}}
	machine.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: fmt.Appendf(nil,
		`{"flavor": %q, "image": %q, "zone": %q, "tokenSecret": {"name": %q}, "interfaces": [{"networkUUID": %q}]}`,
		cloudsim.ExampleFlavor, cloudsim.ExampleImage, cloudsim.ExampleZone, TokenSecret, cloudsim.ExampleNetworkUUID)}
	for _, edit := range edits {
		edit(machine)
	}
	require.NoError(b.T, b.Client.Create(b.Ctx, machine))
	return machine
}

// RunningMachine creates a Machine with a tagged server and a Ready Node, as APPUiO's provider leaves one.
func (b *Bed) RunningMachine(name string, edits ...Edit) (*machinev1.Machine, cloudsim.Server) {
	server := b.Project.AddServer(cloudsim.ServerSeed{Name: name, Tags: Tags(name)})
	machine := b.NewMachine(name, append(edits, func(machine *machinev1.Machine) {
		machine.Spec.ProviderID = new(providerspec.ProviderID(server.UUID))
	})...)
	b.SetNode(name, corev1.ConditionTrue)
	machine.Status.Phase, machine.Status.NodeRef = new(machinev1.PhaseRunning), &corev1.ObjectReference{Name: name}
	require.NoError(b.T, b.Client.Status().Update(b.Ctx, machine))
	return b.EditStatus(name, func(status *providerspec.Status) { status.InstanceID = server.UUID }), server
}

// Machine reads a Machine, which must exist.
func (b *Bed) Machine(name string) *machinev1.Machine {
	b.T.Helper()
	machine := &machinev1.Machine{}
	require.NoError(b.T, b.Client.Get(b.Ctx, Key(name), machine))
	return machine
}

// Exists reports whether there is a Machine of that name.
func (b *Bed) Exists(name string) bool {
	err := b.Client.Get(b.Ctx, Key(name), &machinev1.Machine{})
	require.NoError(b.T, client.IgnoreNotFound(err))
	return err == nil
}

// Edit changes a stored Machine.
func (b *Bed) Edit(name string, edit Edit) *machinev1.Machine {
	machine := b.Machine(name)
	edit(machine)
	require.NoError(b.T, b.Client.Update(b.Ctx, machine))
	return machine
}

// EditStatus changes a stored Machine's providerStatus.
func (b *Bed) EditStatus(name string, change func(*providerspec.Status)) *machinev1.Machine {
	machine := b.Machine(name)
	providerStatus := machines.Status(machine)
	change(&providerStatus)
	encoded, err := providerStatus.Encode()
	require.NoError(b.T, err)
	machine.Status.ProviderStatus = encoded
	require.NoError(b.T, b.Client.Status().Update(b.Ctx, machine))
	return machine
}

// Delete asks for a Machine's deletion, and returns it as its finalizer keeps it.
func (b *Bed) Delete(name string) *machinev1.Machine {
	require.NoError(b.T, b.Client.Delete(b.Ctx, b.Machine(name)))
	return b.Machine(name)
}

// SetNode creates or replaces a Node, with the labels set to "".
func (b *Bed) SetNode(name string, ready corev1.ConditionStatus, labels ...string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	require.NoError(b.T, client.IgnoreNotFound(b.Client.Delete(b.Ctx, node)))
	for _, label := range labels {
		metav1.SetMetaDataLabel(&node.ObjectMeta, label, "")
	}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}
	require.NoError(b.T, b.Client.Create(b.Ctx, node))
	return node
}

// Open returns the Machine's project, and a fresh list of its servers.
func (b *Bed) Open(machine *machinev1.Machine) (projects.Entry, cloud.Snapshot) {
	entry, err := b.Projects.ForMachine(b.Ctx, machine)
	require.NoError(b.T, err)
	servers, err := entry.Project.Servers.Since(b.Ctx, time.Now())
	require.NoError(b.T, err)
	return entry, servers
}
