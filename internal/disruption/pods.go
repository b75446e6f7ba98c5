package disruption

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelpers "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// DoNotDisruptAnnotation on a Pod or Node keeps the provider from taking that Node away, unless it is false.
const DoNotDisruptAnnotation = machines.AnnotationPrefix + "do-not-disrupt"

func doNotDisrupt(object metav1.Object) bool {
	value, set := object.GetAnnotations()[DoNotDisruptAnnotation]
	return set && !strings.EqualFold(strings.TrimSpace(value), "false")
}

// host is a Node as the API server has it now, with the Pods that have not ended.
type host struct {
	node corev1.Node
	pods []corev1.Pod
}

func (r *Review) readHost(ctx context.Context, name string) (*host, error) {
	var (
		h    host
		pods corev1.PodList
	)
	err := cmp.Or(r.options.Live.Get(ctx, client.ObjectKey{Name: name}, &h.node),
		r.options.Live.List(ctx, &pods, client.MatchingFields{"spec.nodeName": name}))
	h.pods = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		phase := pod.Status.Phase
		return phase == corev1.PodSucceeded || phase == corev1.PodFailed || machines.Deleting(&pod)
	})
	return &h, err
}

// Protected returns what keeps the Machine's Node from being drained at all, or nil.
func (r *Review) Protected(ctx context.Context, machine *machinev1.Machine) *Blocker {
	return cmp.Or(r.pods(ctx, Request{Target: machine})...)
}

func (r *Review) pods(ctx context.Context, request Request) (blockers []*Blocker) {
	if r.NodeOf(request.Target) == nil {
		return nil
	}
	old, err := r.readHost(ctx, request.Target.Status.NodeRef.Name)
	if err != nil {
		return []*Blocker{unreadable("the Node and Pods of Machine "+request.Target.Name, err)}
	}
	if doNotDisrupt(&old.node) {
		blockers = append(blockers, block(DoNotDisrupt, "Node %s is marked do-not-disrupt", old.node.Name))
	}
	for _, pod := range old.pods {
		if doNotDisrupt(&pod) {
			blockers = append(blockers, block(DoNotDisrupt,
				"Pod %s/%s on Node %s is marked do-not-disrupt", pod.Namespace, pod.Name, old.node.Name))
		}
	}
	if request.Successor == nil {
		return blockers
	}
	next, err := r.readHost(ctx, request.Successor.Status.NodeRef.Name)
	if err != nil {
		return append(blockers, unreadable("the Node and Pods of Machine "+request.Successor.Name, err))
	}
	reason := cmp.Or(r.unfit(ctx, request.Successor, &next.node), next.failingDaemon(old), next.cannotTake(old))
	if reason != "" {
		blockers = append(blockers, block(SuccessorUnfit, "new Machine %s %s", request.Successor.Name, reason))
	}
	return blockers
}

func daemonSetOf(pod *corev1.Pod) string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "DaemonSet" {
		return pod.Namespace + "/" + owner.Name
	}
	return ""
}

// Evictable reports whether a drain removes the Pod. Static Pods and those of DaemonSets belong to their Node.
func Evictable(pod *corev1.Pod) bool {
	return !metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) && daemonSetOf(pod) == ""
}

func podReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}

// failingDaemon finds a Node that is Ready and yet cannot run what the old one runs, such as the network plugin.
func (h *host) failingDaemon(old *host) string {
	working := sets.New[string]()
	for _, pod := range old.pods {
		if podReady(&pod) {
			working.Insert(daemonSetOf(&pod))
		}
	}
	for _, pod := range h.pods {
		if daemon := daemonSetOf(&pod); daemon != "" && working.Has(daemon) && !podReady(&pod) {
			return fmt.Sprintf("has no ready Pod of DaemonSet %s, which is ready on Node %s", daemon, old.node.Name)
		}
	}
	return ""
}

// cannotTake says why the Node, were it empty, would be no place for the Pods that the old one's drain moves.
func (h *host) cannotTake(old *host) string {
	needed := corev1.ResourceList{}
	for _, pod := range old.pods {
		// Static Pods belong to their Node, and those without a controller do not come back.
		owner := metav1.GetControllerOfNoCopy(&pod)
		if owner == nil || owner.Kind == "Node" || owner.Kind == "DaemonSet" {
			continue
		}
		if selected, err := nodeaffinity.GetRequiredNodeAffinity(&pod).Match(&h.node); !selected || err != nil {
			return fmt.Sprintf("lacks the Node labels that Pod %s/%s asks for", pod.Namespace, pod.Name)
		}
		taint, found := scheduling.FindMatchingUntoleratedTaint(h.node.Spec.Taints, pod.Spec.Tolerations, repels)
		if found {
			return fmt.Sprintf("has the taint %s, which Pod %s/%s does not tolerate",
				taint.Key, pod.Namespace, pod.Name)
		}
		addRequests(needed, &pod)
	}
	for _, pod := range h.pods {
		if daemonSetOf(&pod) != "" {
			addRequests(needed, &pod)
		}
	}
	return h.tooSmall(needed, old)
}

// tooSmall lets a Node off that is as large as the old one, give or take what two kernels reserve.
func (h *host) tooSmall(needed corev1.ResourceList, old *host) string {
	const tolerance = 0.99
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		asked, offered, before := needed[name], h.node.Status.Allocatable[name], old.node.Status.Allocatable[name]
		if asked.Cmp(offered) > 0 && offered.AsApproximateFloat64() < tolerance*before.AsApproximateFloat64() {
			return fmt.Sprintf("offers %s of %s, and the Pods of Node %s ask for %s",
				&offered, name, old.node.Name, &asked)
		}
	}
	return ""
}

func addRequests(sum corev1.ResourceList, pod *corev1.Pod) {
	for name, quantity := range resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{}) {
		quantity.Add(sum[name])
		sum[name] = quantity
	}
}
