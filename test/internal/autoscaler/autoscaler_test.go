package autoscaler

import (
	"fmt"
	"slices"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// TestMoves runs on a bare API server: nothing but the test and the autoscaler changes an object.
func TestMoves(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{Bare: true})
	require.NoError(t, err)
	defer func() { require.NoError(t, c.Stop()) }()

	for name, test := range map[string]func(*world){
		"adds the Nodes that Pending Pods need, once":       addsNodesOnce,
		"stops at the maximum":                              stopsAtMaximum,
		"wakes the set whose annotations fit the Pod":       wakesFromZero,
		"adds no Node for a Pod that has room or fits none": addsNoUselessNode,
		"adds a Node for each Pod that needs a host port":   addsNodesForHostPorts,
		"removes a Node that stays empty":                   removesEmptyNode,
		"keeps protected Nodes and the minimum":             keepsProtectedNodes,
		"removes a Machine that never joins, and backs off": removesNeverJoined,
		"removes a failed Machine at once":                  removesFailed,
		"counts a Node into any set that owns its Machine":  countsByOwner,
		"lists Machines without a Node by selector":         listsBySelector,
	} {
		t.Run(name, func(t *testing.T) { test(newWorld(t, c)) })
	}
}

func addsNodesOnce(w *world) {
	set := w.addSet("app", 1, 1, 9, nil)
	w.addPod(w.addNode(w.addMachine(set)), cpu(4))
	for range 3 {
		w.addPendingPod(cpu(2))
	}
	assert.Equal(w, []Move{{Set: "app", From: 1, To: 3, Reason: PendingPods}}, w.scan())
	assert.Equal(w, 3, w.replicas(set))
	assert.Empty(w, w.scan(), "two Nodes are on their way")

	starting := w.addNode(w.addMachine(set))
	require.NoError(w, cluster.SetTaint(w.Context(), w.client, starting.Name, cluster.StartupTaint, true))
	assert.Empty(w, w.scan(), "one of them is starting")
}

func stopsAtMaximum(w *world) {
	w.addSet("app", 0, 0, 2, fourCPUs)
	for range 5 {
		w.addPendingPod(cpu(4))
	}
	assert.Equal(w, []Move{{Set: "app", From: 0, To: 2, Reason: PendingPods}}, w.scan())
	assert.Empty(w, w.scan())
}

func wakesFromZero(w *world) {
	w.addSet("a-unannotated", 0, 0, 2, nil)
	w.addSet("b-without-gpu", 0, 0, 2, fourCPUs)
	w.addSet("c-without-label", 0, 0, 2, map[string]string{
		oldCapacity + "vCPU": "4", oldCapacity + "memoryMb": "16384", oldCapacity + "GPU": "1",
	})
	w.addSet("d-fitting", 0, 0, 2, map[string]string{
		newCapacity + "cpu": "4", newCapacity + "memory": "16Gi", newCapacity + "gpu-count": "1",
		newCapacity + "labels": "kubernetes.io/arch=amd64,model=large",
	})
	w.addPendingPod(needs("nvidia.com/gpu", 1), func(pod *corev1.Pod) {
		pod.Spec.NodeSelector = map[string]string{"model": "large"}
	})
	assert.Equal(w, []Move{{Set: "d-fitting", From: 0, To: 1, Reason: PendingPods}}, w.scan())

	w.addPendingPod(needs("nvidia.com/gpu", 1))
	assert.Equal(w, []Move{{Set: "c-without-label", From: 0, To: 1, Reason: PendingPods}}, w.scan())
}

func addsNoUselessNode(w *world) {
	w.addNode(w.addMachine(w.addSet("app", 1, 0, 9, nil)))
	tainted := w.addSet("tainted", 0, 0, 9, map[string]string{oldCapacity + "vCPU": "8", oldCapacity + "memoryMb": "1"})
	tainted.Spec.Template.Spec.Taints = []corev1.Taint{{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}}
	require.NoError(w, w.client.Update(w.Context(), tainted))
	w.addPendingPod(cpu(4))
	w.addPendingPod(cpu(5))
	assert.Empty(w, w.scan())
	assert.Empty(w, w.scanAfter(unneededTime), "a Pending Pod is meant for the empty Node")

	w.addPendingPod(cpu(5), func(pod *corev1.Pod) {
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "reserved", Operator: corev1.TolerationOpExists}}
	})
	assert.Equal(w, []Move{{Set: "tainted", From: 0, To: 1, Reason: PendingPods}}, w.scan())
}

func addsNodesForHostPorts(w *world) {
	w.addSet("infra", 0, 0, 9, fourCPUs)
	for range 2 {
		w.addPendingPod(func(pod *corev1.Pod) {
			pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 443, HostPort: 443}}
		})
	}
	assert.Equal(w, []Move{{Set: "infra", From: 0, To: 2, Reason: PendingPods}}, w.scan())
}

func removesEmptyNode(w *world) {
	set := w.addSet("app", 2, 0, 9, nil)
	busy, idle := w.addMachine(set), w.addMachine(set)
	w.addPod(w.addNode(busy))
	node := w.addNode(idle)
	w.addPod(node, func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", UID: "agent", Controller: new(true)},
		}
	})
	assert.Empty(w, w.scan())

	visitor := w.addPod(node)
	assert.Empty(w, w.scanAfter(unneededTime))
	require.NoError(w, w.client.Delete(w.Context(), visitor))
	assert.Empty(w, w.scan(), "the visitor has restarted the timer")
	assert.Empty(w, w.scanAfter(unneededTime-time.Second))

	assert.Equal(
		w,
		[]Move{{Set: "app", From: 2, To: 1, Machine: idle.Name, Reason: EmptyNode}},
		w.scanAfter(time.Second),
	)
	assert.Equal(w, 1, w.replicas(set))
	assert.Contains(w, reread(w, idle).Annotations, deleteMachine)
	assert.NotContains(w, reread(w, busy).Annotations, deleteMachine)
	assert.True(w, (&host{node: reread(w, node)}).leaving())
	assert.Empty(w, w.scanAfter(unneededTime), "a Machine is removed once")
}

func keepsProtectedNodes(w *world) {
	w.addNode(w.addMachine(w.addSet("at-minimum", 1, 1, 9, nil)))
	w.addNode(w.addMachine(w.addSet("not-autoscaled", 1, 0, 9, map[string]string{MaxSize: ""})))
	machine := w.addMachine(w.addSet("protected", 1, 0, 9, nil))
	node := w.addNode(machine)
	node.Annotations = map[string]string{ScaleDownDisabled: "true"}
	require.NoError(w, w.client.Update(w.Context(), node))
	assert.Empty(w, slices.Concat(w.scan(), w.scanAfter(unneededTime)))

	node.Annotations = nil
	require.NoError(w, w.client.Update(w.Context(), node))
	assert.Equal(w, []Move{{Set: "protected", From: 1, To: 0, Machine: machine.Name, Reason: EmptyNode}},
		slices.Concat(w.scan(), w.scanAfter(unneededTime)))
}

func removesNeverJoined(w *world) {
	machine := w.addMachine(w.addSet("app", 1, 0, 9, fourCPUs))
	w.addPendingPod(cpu(4))
	assert.Empty(w, slices.Concat(w.scan(), w.scanAfter(provisionTime-time.Second)))

	assert.Equal(w, []Move{{Set: "app", From: 1, To: 0, Machine: machine.Name, Reason: NeverJoined}},
		w.scanAfter(time.Second))
	assert.Contains(w, reread(w, machine).Annotations, deleteMachine)
	assert.Empty(w, w.scanAfter(backoff-time.Second))
	assert.Equal(w, []Move{{Set: "app", From: 0, To: 1, Reason: PendingPods}}, w.scanAfter(time.Second))
}

func removesFailed(w *world) {
	machine := w.addMachine(w.addSet("app", 1, 0, 9, nil), func(m *machinev1.Machine) { m.Spec.ProviderID = nil })
	machine.Status.ErrorMessage = new("refused")
	require.NoError(w, w.client.Status().Update(w.Context(), machine))
	assert.Equal(w, []Move{{Set: "app", From: 1, To: 0, Machine: machine.Name, Reason: Failed}}, w.scan())
}

func withoutLabels(machine *machinev1.Machine) { machine.Labels = nil }
func withoutOwner(machine *machinev1.Machine)  { machine.OwnerReferences = nil }

func countsByOwner(w *world) {
	set := w.addSet("app", 2, 0, 9, nil)
	w.addNode(w.addMachine(set, withoutOwner))
	owned := w.addMachine(set, withoutLabels, func(m *machinev1.Machine) { m.OwnerReferences[0].Controller = nil })
	w.addNode(owned)
	assert.Equal(w, []Move{{Set: "app", From: 2, To: 1, Machine: owned.Name, Reason: EmptyNode}},
		slices.Concat(w.scan(), w.scanAfter(unneededTime)))
}

func listsBySelector(w *world) {
	set := w.addSet("app", 3, 0, 9, nil)
	w.addMachine(set, withoutLabels)
	w.addMachine(set, withoutOwner)
	member := w.addMachine(set)
	assert.Equal(w, []Move{{Set: "app", From: 3, To: 2, Machine: member.Name, Reason: NeverJoined}},
		slices.Concat(w.scan(), w.scanAfter(provisionTime)))
}

func ExampleMove() {
	fmt.Println(Move{Set: "gpu", From: 1, To: 0, Machine: "gpu-x7k2p", Reason: EmptyNode})
	// Output: scaled gpu from 1 to 0, and marked gpu-x7k2p: its Node is empty
}
