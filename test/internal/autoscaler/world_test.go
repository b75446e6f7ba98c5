package autoscaler

import (
	"fmt"
	"maps"
	"strconv"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// The real autoscaler's defaults.
const (
	unneededTime  = 10 * time.Minute
	provisionTime = 15 * time.Minute
	backoff       = 5 * time.Minute
)

var fourCPUs = map[string]string{newCapacity + "cpu": "4", newCapacity + "memory": "16Gi"}

// world is a namespace with an autoscaler, whose scans and clock the test drives.
type world struct {
	*testing.T
	client     client.Client
	opts       Options
	clock      *clocktesting.FakeClock
	autoscaler *Autoscaler
	objects    int
}

func newWorld(t *testing.T, c *cluster.Cluster) *world {
	name := "test-" + rand.String(8)
	require.NoError(t, c.EnsureNamespace(t.Context(), name))
	w := &world{T: t, client: c.Client, clock: clocktesting.NewFakeClock(time.Now())}
	w.opts = Options{Namespace: name, PodNamespace: name, NodeLabels: map[string]string{"test": name}, Clock: w.clock}
	w.autoscaler = New(c.Client, w.opts)
	return w
}

// scan returns the moves of one scan.
func (w *world) scan() []Move {
	w.Helper()
	before := len(w.autoscaler.Moves())
	require.NoError(w, w.autoscaler.Scan(w.Context()))
	return w.autoscaler.Moves()[before:]
}

func (w *world) scanAfter(wait time.Duration) []Move {
	w.Helper()
	w.clock.Step(wait)
	return w.scan()
}

func (w *world) newMeta() metav1.ObjectMeta {
	w.objects++
	return metav1.ObjectMeta{Namespace: w.opts.Namespace, Name: fmt.Sprint(w.opts.Namespace, "-", w.objects)}
}

func create[T client.Object](w *world, object T, edits ...func(T)) T {
	w.Helper()
	for _, edit := range edits {
		edit(object)
	}
	require.NoError(w, w.client.Create(w.Context(), object))
	return object
}

func reread[T client.Object](w *world, object T) T {
	w.Helper()
	require.NoError(w, w.client.Get(w.Context(), client.ObjectKeyFromObject(object), object))
	return object
}

func (w *world) replicas(set *machinev1.MachineSet) int { return int(*reread(w, set).Spec.Replicas) }

func (w *world) addSet(name string, replicas, least, most int, annotations map[string]string) *machinev1.MachineSet {
	set := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: w.opts.Namespace, Name: name}}
	set.Annotations = map[string]string{MinSize: strconv.Itoa(least), MaxSize: strconv.Itoa(most)}
	maps.Copy(set.Annotations, annotations)
	set.Spec.Replicas, set.Spec.Selector.MatchLabels = new(int32(replicas)), map[string]string{"set": name}
	return create(w, set)
}

func (w *world) addMachine(set *machinev1.MachineSet, edits ...func(*machinev1.Machine)) *machinev1.Machine {
	machine := &machinev1.Machine{ObjectMeta: w.newMeta()}
	machine.Labels, machine.Spec.ProviderID = set.Spec.Selector.MatchLabels, new("cloudscale://"+machine.Name)
	owner := metav1.NewControllerRef(set, machinev1.GroupVersion.WithKind("MachineSet"))
	machine.OwnerReferences = []metav1.OwnerReference{*owner}
	return create(w, machine, edits...)
}

// addNode gives the Machine a Ready Node with four CPUs.
func (w *world) addNode(machine *machinev1.Machine) *corev1.Node {
	return create(w, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: machine.Name, Labels: w.opts.NodeLabels},
		Spec:       corev1.NodeSpec{ProviderID: *machine.Spec.ProviderID},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Allocatable: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourcePods: resource.MustParse("250"),
			},
		},
	})
}

func (w *world) addPod(node *corev1.Node, edits ...func(*corev1.Pod)) *corev1.Pod {
	spec := corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{Name: "app", Image: "example.net/app"}}}
	return create(w, &corev1.Pod{ObjectMeta: w.newMeta(), Spec: spec}, edits...)
}

func (w *world) addPendingPod(edits ...func(*corev1.Pod)) {
	pod := w.addPod(&corev1.Node{}, edits...)
	pod.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
	}
	require.NoError(w, w.client.Status().Update(w.Context(), pod))
}

func needs(name corev1.ResourceName, amount int64) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{
			name: *resource.NewQuantity(amount, resource.DecimalSI),
		}
	}
}

func cpu(cores int64) func(*corev1.Pod) { return needs(corev1.ResourceCPU, cores) }
