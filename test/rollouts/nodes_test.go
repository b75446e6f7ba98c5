package rollouts

import (
	"fmt"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// The slugs of the images, by what becomes of a server that boots one.
const (
	goodImage     = "good"
	neverJoins    = "never-joins"
	staysTainted  = "stays-tainted"
	brokenNetwork = "broken-network"
	brokenRouter  = "broken-router"
)

const roleLabel = "example.net/role"

func imageOf(machine *machinev1.Machine) string {
	return strings.TrimPrefix(machines.Spec(machine).Spec.Image, "custom:")
}

// node returns nil for one that does not exist.
func (w *world) node(name string) *corev1.Node {
	node := &corev1.Node{}
	if err := w.Client.Get(w.Ctx, client.ObjectKey{Name: name}, node); err != nil {
		require.NoError(w.T, client.IgnoreNotFound(err))
		return nil
	}
	return node
}

func (w *world) editNode(name string, change func(*corev1.Node)) {
	node := w.node(name)
	change(node)
	status := node.Status
	require.NoError(w.T, w.Client.Update(w.Ctx, node))
	node.Status = status
	require.NoError(w.T, w.Client.Status().Update(w.Ctx, node))
}

func (w *world) setReady(name string, ready corev1.ConditionStatus) {
	w.editNode(name, func(node *corev1.Node) { node.Status.Conditions = w.readyConditions(ready) })
}

func (w *world) readyConditions(ready corev1.ConditionStatus) []corev1.NodeCondition {
	return []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: ready, LastTransitionTime: metav1.NewTime(w.Clock.Now())},
	}
}

func (w *world) cordon(name string, cordoned bool) {
	w.editNode(name, func(node *corev1.Node) { node.Spec.Unschedulable = cordoned })
}

// schedulable is what the scheduler sees, and works is the truth.
func schedulable(node *corev1.Node) bool {
	return node != nil && cluster.NodeReady(node) && !node.Spec.Unschedulable && len(node.Spec.Taints) == 0
}

func (w *world) works(machine *machinev1.Machine) bool {
	return !machines.Deleting(machine) && schedulable(w.node(machine.Name)) && imageOf(machine) != brokenNetwork
}

// runNodes stands in for the kubelets, the nodelink controller, the drain, the scheduler and the routers.
func (w *world) runNodes() {
	fleet := w.fleet()
	for _, machine := range fleet {
		switch deleting := machines.Deleting(machine); {
		case !deleting && machines.Provisioned(machine) && machine.Status.NodeRef == nil &&
			imageOf(machine) != neverJoins:
			w.join(machine)
		case deleting && len(machine.Spec.LifecycleHooks.PreDrain) == 0 &&
			!conditions.IsTrue(machine, machinev1.MachineDrained):
			w.drain(machine)
		case !deleting && machine.Status.NodeRef != nil:
			w.followServer(machine)
		}
	}
	pods := w.pods()
	for _, pod := range pods {
		if pod.Spec.NodeName == "" {
			w.schedule(pod, pods)
		}
	}
	isRouter := func(m *machinev1.Machine) bool { return m.Spec.Labels[roleLabel] == "infra" }
	for _, machine := range where(fleet, isRouter) {
		node := w.node(machine.Name)
		serving := node != nil && cluster.NodeReady(node) && len(appPodsOn(pods, machine.Name)) > 0 &&
			imageOf(machine) == goodImage
		for _, address := range machine.Status.Addresses {
			if address.Type == corev1.NodeInternalIP {
				w.Project.SetServing(address.Address, serving)
			}
		}
	}
}

func (w *world) join(machine *machinev1.Machine) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: machine.Name, Labels: machine.Spec.Labels, Annotations: map[string]string{"example.net/theirs": "kept"},
	}}
	node.Spec = corev1.NodeSpec{ProviderID: *machine.Spec.ProviderID, Taints: machine.Spec.Taints}
	if imageOf(machine) == staysTainted {
		node.Spec.Taints = []corev1.Taint{{Key: cluster.StartupTaint, Effect: corev1.TaintEffectNoSchedule}}
	}
	w.boot(node, w.server(machine))
	require.NoError(w.T, w.Client.Create(w.Ctx, node))
	machine.Status.NodeRef = &corev1.ObjectReference{Kind: "Node", Name: node.Name}
	require.NoError(w.T, w.Client.Status().Update(w.Ctx, machine))
	daemon := w.addPod("network", "DaemonSet", node.Name)
	if imageOf(machine) == brokenNetwork {
		daemon.Status.Conditions = nil
		require.NoError(w.T, w.Client.Status().Update(w.Ctx, daemon))
	}
}

// server is zero for a Machine without one.
func (w *world) server(machine *machinev1.Machine) cloudsim.Server {
	server, _ := w.Project.Server(machines.ServerUUID(machine))
	return server
}

func (w *world) boot(node *corev1.Node, server cloudsim.Server) {
	node.Status.NodeInfo.BootID = fmt.Sprint(server.Boots)
	node.Status.Conditions, node.Status.Allocatable = w.readyConditions(corev1.ConditionTrue), corev1.ResourceList{
		corev1.ResourcePods: resource.MustParse("250"),
		corev1.ResourceCPU:  resource.MustParse(strings.Split(server.Flavor, "-")[2]),
	}
	if w.neverReady[node.Name] || w.neverReady[server.Flavor] {
		node.Status.Conditions = w.readyConditions(corev1.ConditionFalse)
	}
}

// followServer has a Node go down with its server, and come back when that boots.
func (w *world) followServer(machine *machinev1.Machine) {
	switch node, server := w.node(machine.Name), w.server(machine); {
	case node == nil:
	case !server.Booted && cluster.NodeReady(node):
		w.setReady(node.Name, corev1.ConditionFalse)
	case server.Booted && node.Status.NodeInfo.BootID != fmt.Sprint(server.Boots):
		w.editNode(node.Name, func(node *corev1.Node) { w.boot(node, server) })
	}
}

func (w *world) evict(pod *corev1.Pod) {
	require.NoError(w.T, w.Client.Delete(w.Ctx, pod))
	if owner := pod.OwnerReferences[0]; owner.Kind == "ReplicaSet" {
		w.addPod(owner.Name, owner.Kind, "")
	}
}

func (w *world) drain(machine *machinev1.Machine) {
	if w.node(machine.Name) != nil {
		w.cordon(machine.Name, true)
	}
	for _, pod := range where(w.pods(), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == machine.Name }) {
		w.evict(pod)
	}
	conditions.MarkTrue(machine, machinev1.MachineDrained)
	require.NoError(w.T, w.Client.Status().Update(w.Ctx, machine))
}

// schedule gives each Pod a Node of its own, as a host port or its size would.
func (w *world) schedule(pod *corev1.Pod, all []*corev1.Pod) {
	for _, machine := range w.fleet() {
		node := w.node(machine.Name)
		if schedulable(node) && node.Labels[roleLabel] == pod.Spec.NodeSelector[roleLabel] &&
			len(appPodsOn(all, node.Name)) == 0 {
			pod.Spec.NodeName = node.Name
			require.NoError(w.T, w.Client.Update(w.Ctx, pod))
			return
		}
	}
}

func (w *world) addPod(app, kind, node string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "shop", GenerateName: app + "-",
		OwnerReferences: []metav1.OwnerReference{{Kind: kind, Name: app, Controller: new(true)}},
	}}
	pod.Spec = corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: app}}}
	if kind == "ReplicaSet" {
		pod.Spec.NodeSelector = map[string]string{roleLabel: app}
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("3")}
		pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 443}}
	}
	// Each of these conditions is read only while it is true of the Pod.
	pod.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodReady, Status: corev1.ConditionTrue},
		{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable},
	}
	require.NoError(w.T, w.Client.Create(w.Ctx, pod))
	return pod
}

func (w *world) pods() (all []*corev1.Pod) {
	var list corev1.PodList
	require.NoError(w.T, w.Client.List(w.Ctx, &list))
	for i := range list.Items {
		all = append(all, &list.Items[i])
	}
	return all
}

func appPodsOn(pods []*corev1.Pod, node string) []*corev1.Pod {
	return where(pods, func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName == node && pod.OwnerReferences[0].Kind == "ReplicaSet"
	})
}

// protectPods sets or clears do-not-disrupt on the Pods of a Node.
func (w *world) protectPods(node, value string) {
	for _, pod := range appPodsOn(w.pods(), node) {
		setAnnotation(&pod.ObjectMeta, prefix+"do-not-disrupt", value)
		require.NoError(w.T, w.Client.Update(w.Ctx, pod))
	}
}

// serving returns the Machines whose pool member gets traffic.
func (w *world) serving() (names []string) {
	for _, member := range w.Project.Members(w.pool) {
		if member.Enabled && member.MonitorStatus == cloudsim.MonitorUp {
			names = append(names, member.Tags[machines.NameTag])
		}
	}
	return names
}
