package templatesync_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
)

func (r *rig) addSpareNode(name, cpus string) {
	node := r.SetNode(name, corev1.ConditionTrue)
	node.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse(cpus), "pods": resource.MustParse("10")}
	require.NoError(r.T, r.Client.Status().Update(r.Ctx, node))
}

// addPod adds a Pod of the ReplicaSet "web" that asks for one CPU.
func (r *rig) addPod(name, node string, edits ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "shop", Name: name, Labels: values{"app": "web"},
		OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web", UID: "web", Controller: new(true)}},
	}}
	pod.Spec.NodeName, pod.Spec.Containers = node, []corev1.Container{{
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("1")}},
	}}
	for _, edit := range edits {
		edit(pod)
	}
	require.NoError(r.T, r.Client.Create(r.Ctx, pod))
	return pod
}

func (r *rig) removePod(pod *corev1.Pod) { require.NoError(r.T, r.Client.Delete(r.Ctx, pod)) }

func (r *rig) addBudget(allowed int32) {
	require.NoError(r.T, r.Client.Create(r.Ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: values{"app": "web"}},
		},
		Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
	}))
}

func tolerating(seconds *int64) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists, TolerationSeconds: seconds}}
	}
}

func TestNoExecuteGoesToOneMachineAtATimeAcrossARestart(t *testing.T) {
	r := newRig(t, 3)
	r.run(2)
	r.editTemplate(taints(noSchedule, noExecute))
	r.reconcile()
	assert.Equal(t, r.names, r.tainted(noSchedule), "the rest does not wait")
	r.reconcile()
	assert.Equal(t, r.names[:1], r.tainted(noExecute))
	assert.Contains(t, r.pending("app-2"), "waits until the disruption gate allows it")

	r.reconcile()
	require.Contains(t, r.node("app-1").Spec.Taints, noExecute)
	r.reconcile()
	r.wait(settle - time.Second)
	r.restart()
	r.reconcile()
	r.wait(settle - time.Second)
	r.reconcile()
	assert.Equal(t, r.names[:1], r.tainted(noExecute))
	r.wait(time.Second)
	r.reconcile()
	r.reconcile()
	assert.Contains(t, r.message(), "app-1 has a Node that is still settling", "the gate's own settle time follows")
	r.wait(settle)
	r.reconcile()
	assert.Equal(t, r.names[:2], r.tainted(noExecute))

	r.requireInSync()
	assert.Len(t, r.Events.Messages("NoExecuteTaintAdded"), 3)
	r.editTemplate(taints())
	r.reconcile()
	assert.Empty(t, r.tainted(noExecute), "a removal disrupts nothing")
}

func TestSetsTakeTurnsWithNoExecute(t *testing.T) {
	r := newRig(t, 1)
	r.newSet("infra", 1)
	r.reconcileSet("infra")
	r.reconcile()
	r.editTemplate(taints(noExecute))
	r.editTemplateOf("infra", taints(noExecute))
	r.reconcile()
	assert.Equal(t, "Waiting", r.reconcileSet("infra"))
	assert.Equal(t, []string{"app-1"}, r.tainted(noExecute))
	r.requireInSync()
	r.reconcileSet("infra")
	assert.Equal(t, r.names, r.tainted(noExecute))
}

func TestATaintThatBecomesOrChangesANoExecuteOneIsGated(t *testing.T) {
	milder, other := noExecute, noExecute
	milder.Effect, other.Value = corev1.TaintEffectNoSchedule, "other"
	for name, test := range map[string]struct{ onMachine, onNode corev1.Taint }{
		"another effect": {milder, milder}, "another value": {other, other}, "only on the Node": {noExecute, other},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1, taints(test.onMachine))
			r.requireInSync()
			r.editNode("app-1", func(node *corev1.Node) {
				node.Spec.Taints, node.Annotations = []corev1.Taint{test.onNode},
					values{disruption.DoNotDisruptAnnotation: "true"}
			})
			r.editTemplate(taints(noExecute))
			assert.Equal(t, "Waiting", r.run(3))
			assert.Equal(t, []corev1.Taint{test.onNode}, r.node("app-1").Spec.Taints)

			r.editNode("app-1", func(node *corev1.Node) { node.Annotations = nil })
			r.requireInSync()
			r.assertLikeTemplate()
		})
	}
}

func TestWhatKeepsANoExecuteTaintOff(t *testing.T) {
	pod := func(edit func(*corev1.Pod)) func(*rig) { return func(r *rig) { r.addPod("odd", "app-1", edit) } }
	spare := func(edit func(*corev1.Node)) func(*rig) { return func(r *rig) { r.editNode("spare", edit) } }
	picky := func(pod *corev1.Pod) { pod.Spec.NodeSelector = values{"disk": "ssd"} }
	const noPlace = "no Node outside the set can take"
	for name, test := range map[string]struct {
		arrange         func(*rig)
		reason, message string
	}{
		"nothing":                 {arrange: func(*rig) {}},
		"a budget that allows it": {arrange: func(r *rig) { r.addBudget(1) }},
		"a Pod that tolerates it": {arrange: pod(func(pod *corev1.Pod) { picky(pod); tolerating(nil)(pod) })},
		"a DaemonSet's Pod": {arrange: pod(func(pod *corev1.Pod) {
			picky(pod)
			pod.OwnerReferences[0].Kind = "DaemonSet"
		})},
		"a sick sibling": {func(r *rig) {
			r.SetNode("app-2", corev1.ConditionFalse)
		}, "Waiting", "budget of 1"},
		"a budget that is used up": {func(r *rig) { r.addBudget(0) }, "Waiting", "PodDisruptionBudget shop/web"},
		"two Pods of a budget": {
			func(r *rig) { r.addBudget(1); r.addPod("second", "app-1") }, "Waiting", "would evict 2 Pods",
		},
		"do-not-disrupt": {
			pod(func(pod *corev1.Pod) { pod.Annotations = values{disruption.DoNotDisruptAnnotation: "true"} }),
			"Waiting", "do-not-disrupt",
		},
		"a bare Pod": {pod(func(pod *corev1.Pod) {
			pod.OwnerReferences = nil
		}), "Blocked", "has no controller"},
		"a Node selector": {pod(picky), "Blocked", noPlace},
		"a toleration for once": {pod(func(pod *corev1.Pod) {
			picky(pod)
			tolerating(new(int64(9)))(pod)
		}), "Blocked", noPlace},
		"a cordon": {spare(func(node *corev1.Node) {
			node.Spec.Unschedulable = true
		}), "Blocked", noPlace},
		"a taint": {spare(func(node *corev1.Node) {
			node.Spec.Taints = []corev1.Taint{noSchedule}
		}), "Blocked", noPlace},
		"too little room": {func(r *rig) {
			r.addPod("there", "spare")
			r.addPod("second", "app-1")
		}, "Blocked", noPlace},
		"someone's hook": {func(r *rig) { r.Edit("app-1", preDrain("ceph")) }, "Blocked", "pre-drain hook ceph"},
		"a floating IP": {func(r *rig) {
			r.Project.AddFloatingIP(r.servers["app-1"].UUID)
		}, "Blocked", "floating IP"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 2)
			r.addSpareNode("spare", "2")
			r.addPod("web", "app-1")
			test.arrange(r)
			r.run(2)
			r.editTemplate(taints(noExecute), testbed.Label("team", "a"))
			reason := r.run(4)
			assert.Equal(t, "a", r.Machine("app-1").Labels["team"])
			if test.reason == "" {
				assert.Contains(t, r.tainted(noExecute), "app-1")
				return
			}
			assert.NotContains(t, r.tainted(noExecute), "app-1")
			assert.Equal(t, test.reason, reason)
			assert.Contains(t, r.message(), test.message)
		})
	}
}

func TestTheNextMachineWaitsUntilTheEvictedPodsHaveANode(t *testing.T) {
	r := newRig(t, 2)
	r.addSpareNode("spare", "2")
	evicted := r.addPod("web-1", "app-1", tolerating(new(int64(3600))))
	r.addPod("unrelated", "", func(pod *corev1.Pod) { pod.OwnerReferences[0].UID = "other" })
	r.run(2)
	r.editTemplate(taints(noExecute))
	assert.Equal(t, "Waiting", r.run(4))
	assert.Contains(t, r.message(), "Pod shop/web-1 has yet to leave")

	r.removePod(evicted)
	unscheduled := r.addPod("web-2", "")
	r.restart()
	assert.Equal(t, "Waiting", r.run(4))
	assert.Contains(t, r.message(), "Pod shop/web-2 has yet to find a Node")
	assert.Equal(t, []string{"app-1"}, r.tainted(noExecute))

	r.removePod(unscheduled)
	r.requireInSync()
}
