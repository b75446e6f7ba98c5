package model

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clocktesting "k8s.io/utils/clock/testing"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

const (
	clusterID = cluster.InfrastructureName

	// Every token and the user data hold the marker, which must never show.
	marker        = "Xq7SecretZk42mark"
	firstToken    = marker + "First"
	rotatedToken  = marker + "Rotated"
	readOnlyToken = marker + "ReadOnly"
	foreignToken  = marker + "Foreign"
	revokedToken  = marker + "Revoked"

	// tick exceeds every jittered pause, so that chance in the provider decides nothing.
	tick = 61 * time.Second
)

var worlds int

// world is one history: a namespace, a cloud, a provider, and what the test knows to be true.
type world struct {
	t         *rapid.T
	ctx       context.Context
	cluster   *cluster.Cluster
	client    client.Client
	namespace string
	renderer  *userdata.Renderer
	clock     *clocktesting.FakeClock

	cloud            *cloudsim.Cloud
	project, foreign *cloudsim.Project
	provider         *process

	// stored holds the Machines as the API server has them, by name.
	stored map[string]*machinev1.Machine
	// records holds every Machine there ever was, oldest first.
	records []*record
	master  *record
	frozen  bool

	// mu guards what the simulator's goroutines touch.
	mu sync.Mutex
	// running is the process whose pass is under way.
	running    *process
	duringPost func()
	violations []string
}

// record is the truth about one Machine.
type record struct {
	name, uid    string
	born         time.Time
	spec         map[string]any
	controlPlane bool
	// seeded holds servers that a person made and tagged for it.
	seeded []string

	everInvalid, deleted, forced, serverDeletedByHand bool
	// foreignTag is set while a person's tag is on its server, disowned while the tags name another owner.
	foreignTag, disowned bool
	// nameTaken marks a Machine that was named after a Node which is not its own.
	nameTaken bool
}

func newWorld(t *rapid.T, local *cluster.Cluster, renderer *userdata.Renderer) *world {
	worlds++
	w := &world{t: t, ctx: context.Background(), cluster: local, renderer: renderer, namespace: fmt.Sprint("model-", worlds)}
	w.client = client.NewNamespacedClient(local.Client, w.namespace)
	w.clock = clocktesting.NewFakeClock(time.Now())
	w.cloud = cloudsim.Start(cloudsim.Options{
		Clock: w.clock, BootTime: 30 * time.Second, VolumeTime: 10 * time.Second,
		ListLag:    rapid.SampledFrom([]time.Duration{0, 90 * time.Second}).Draw(t, "list lag"),
		DeleteTime: rapid.SampledFrom([]time.Duration{0, 90 * time.Second}).Draw(t, "delete time"),
	})
	t.Cleanup(w.close)
	w.project, w.foreign = w.cloud.AddProject("ours"), w.cloud.AddProject("foreign")
	w.project.SeedExample(0)
	w.project.AddToken(firstToken)
	w.project.AddToken(rotatedToken)
	w.project.AddReadOnlyToken(readOnlyToken)
	w.foreign.AddCustomImage(cloudsim.ExampleImageSlug)
	w.foreign.AddToken(foreignToken)
	w.cloud.Hook(w.onCloudRequest)
	w.clearFaults()

	require.NoError(t, local.EnsureNamespace(w.ctx, w.namespace))
	w.provider = w.startProcess()
	w.setSecret("user-data", "userData", `{ key: "`+marker+`" }`)
	w.setSecret("token", "token", firstToken)

	// An adopted master whose only sign is its Node, and a worker, are there from the start.
	w.master = w.addMachine("master", baseSpec())
	w.master.controlPlane = true
	w.seedServer(w.master)
	w.addNode(w.master, map[string]string{"node-role.kubernetes.io/master": ""})
	w.addMachine("app", baseSpec())
	w.runDue()
	w.linkNode(w.master)
	return w
}

func (w *world) close() {
	w.cloud.Close()
	// The API server's memory would grow through a soak.
	for _, r := range w.records {
		w.removeFinalizers(r)
		_ = w.client.Delete(w.ctx, nodeOf(r))
	}
	for _, kind := range []client.Object{&machinev1.Machine{}, &corev1.Secret{}, &corev1.ConfigMap{}} {
		require.NoError(w.t, w.client.DeleteAllOf(w.ctx, kind))
	}
}

func baseSpec() map[string]any {
	return map[string]any{
		"flavor": cloudsim.ExampleFlavor, "image": cloudsim.ExampleImage, "zone": cloudsim.ExampleZone,
		"tokenSecret": map[string]string{"name": "token"}, "userDataSecret": map[string]string{"name": "user-data"},
		"interfaces": []map[string]string{{"networkUUID": cloudsim.ExampleNetworkUUID}},
	}
}

func (w *world) encode(spec map[string]any) *runtime.RawExtension {
	raw, err := json.Marshal(spec)
	require.NoError(w.t, err)
	return &runtime.RawExtension{Raw: raw}
}

func (w *world) addMachine(role string, spec map[string]any) *record {
	r := &record{name: fmt.Sprintf("%s-%d-%s", role, len(w.records), w.namespace), born: w.clock.Now(), spec: spec}
	machine := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Name: r.name, Labels: map[string]string{machinev1.MachineClusterIDLabel: clusterID}}}
	machine.Spec.ProviderSpec.Value = w.encode(spec)
	require.NoError(w.t, w.client.Create(w.ctx, machine))
	r.uid = string(machine.UID)
	w.records = append(w.records, r)
	w.observe()
	return r
}

func (w *world) patchMachine(r *record, change func(*machinev1.Machine)) {
	machine := w.stored[r.name].DeepCopy()
	change(machine)
	require.NoError(w.t, w.client.Patch(w.ctx, machine, client.MergeFrom(w.stored[r.name])))
	w.observe()
}

func (w *world) removeFinalizers(r *record) {
	if w.stored[r.name] != nil {
		w.patchMachine(r, func(machine *machinev1.Machine) { machine.Finalizers = nil })
	}
}

func identityTags(r *record) map[string]string {
	return map[string]string{machines.NameTag: r.name, machines.ClusterTag: clusterID}
}

func (w *world) seedServer(r *record) {
	r.seeded = append(r.seeded, w.project.AddServer(cloudsim.ServerSeed{Name: r.name, Tags: identityTags(r)}).UUID)
}

func nodeOf(r *record) *corev1.Node { return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: r.name}} }

func (w *world) addNode(r *record, labels map[string]string) {
	node := nodeOf(r)
	node.Labels = labels
	require.NoError(w.t, w.client.Create(w.ctx, node))
}

// linkNode does what upstream's nodelink controller would, at a moment of the test's choosing.
func (w *world) linkNode(r *record) {
	machine := w.stored[r.name].DeepCopy()
	machine.Status.NodeRef = &corev1.ObjectReference{Kind: "Node", Name: r.name}
	require.NoError(w.t, w.client.Status().Patch(w.ctx, machine, client.MergeFrom(w.stored[r.name])))
	w.observe()
}

// setSecret deletes the Secret for an empty value.
func (w *world) setSecret(name, key, value string) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: name}, StringData: map[string]string{key: value}}
	require.NoError(w.t, client.IgnoreNotFound(w.client.Delete(w.ctx, secret)))
	if value != "" {
		require.NoError(w.t, w.client.Create(w.ctx, secret))
	}
	w.provider.Actuator.SecretChanged(client.ObjectKeyFromObject(secret))
}

// observe reads the Machines from the API server, and passes them on to the provider's cache.
func (w *world) observe() {
	var list machinev1.MachineList
	require.NoError(w.t, w.client.List(w.ctx, &list))
	w.stored = map[string]*machinev1.Machine{}
	for i := range list.Items {
		w.backdate(&list.Items[i])
		w.stored[list.Items[i].Name] = &list.Items[i]
	}
	w.provider.syncCache()
}

// backdate puts a Machine's creation on the stepped clock.
func (w *world) backdate(object client.Object) {
	if machine, ok := object.(*machinev1.Machine); ok {
		machine.ManagedFields = nil
		if i := slices.IndexFunc(w.records, func(r *record) bool { return r.name == machine.Name }); i >= 0 {
			machine.CreationTimestamp = metav1.NewTime(w.records[i].born)
		}
	}
}

// boundServer returns the server that the Machine's status records, if it exists.
func (w *world) boundServer(r *record) (cloudsim.Server, bool) {
	if w.stored[r.name] == nil {
		return cloudsim.Server{}, false
	}
	server, ok := w.project.Server(machines.Status(w.stored[r.name]).InstanceID)
	return server, ok && !server.Deleting
}

// madeFor returns the UUID of each server that the API ever made for the Machine.
func (w *world) madeFor(r *record) []string {
	var uuids []string
	for _, event := range w.project.History() {
		if event.Kind == cloudsim.Created && !event.ByHand && event.Name == r.name {
			uuids = append(uuids, event.UUID)
		}
	}
	return uuids
}

// advance steps the clock, and does what the provider does in the background meanwhile.
func (w *world) advance(by time.Duration) {
	w.clock.Step(by)
	w.provider.poll()
}

// runDue gives each Machine that is due its passes, until none is. Upstream's queue would do the same.
func (w *world) runDue() {
	const mostRounds = 20
	for range mostRounds {
		due := w.provider.takeDue()
		if len(due) == 0 {
			return
		}
		for _, r := range w.records {
			if due[r.name] {
				w.pass(r)
			}
		}
	}
	w.t.Fatalf("these Machines keep waking the controller although no time passes: %v", slices.Collect(maps.Keys(w.provider.takeDue())))
}

// pass is one undisturbed pass of both upstream controllers.
func (w *world) pass(r *record) {
	before, fresh := w.stored[r.name], !w.provider.stale
	w.provider.reconcile(r.name)
	w.observe()
	if fresh {
		w.checkVisible(before, w.stored[r.name])
	}
}
