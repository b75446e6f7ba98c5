package autoscaler

import (
	"context"
	"errors"
	"slices"
	"strconv"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// state is the cluster as one scan sees it.
type state struct {
	groups   []*group
	machines []*machinev1.Machine
	hosts    []*host
	pending  []*corev1.Pod
}

// group is a MachineSet that the autoscaler may resize.
type group struct {
	set              *machinev1.MachineSet
	selector         labels.Selector
	minSize, maxSize int
	// template is what a new Node would be like, or nil if nothing tells.
	template *corev1.Node
}

func (g *group) size() int { return int(ptr.Deref(g.set.Spec.Replicas, 0)) }

func (a *Autoscaler) read(ctx context.Context) (*state, error) {
	var (
		sets     machinev1.MachineSetList
		machines machinev1.MachineList
		nodes    corev1.NodeList
		pods     corev1.PodList
	)
	// Pods come last, so that one that was bound meanwhile is not taken for Pending.
	err := errors.Join(
		a.client.List(ctx, &sets, client.InNamespace(a.opts.Namespace)),
		a.client.List(ctx, &machines, client.InNamespace(a.opts.Namespace)),
		a.client.List(ctx, &nodes, client.MatchingLabels(a.opts.NodeLabels)),
		a.client.List(ctx, &pods, client.InNamespace(a.opts.PodNamespace)),
	)
	if err != nil {
		return nil, err
	}

	s := &state{}
	for i := range machines.Items {
		s.machines = append(s.machines, &machines.Items[i])
	}
	for i := range nodes.Items {
		s.hosts = append(s.hosts, &host{node: &nodes.Items[i]})
	}
	for i := range pods.Items {
		if err := a.bindToVolumes(ctx, &pods.Items[i]); err != nil {
			return nil, err
		}
		s.addPod(&pods.Items[i])
	}
	for i := range sets.Items {
		if g := newGroup(&sets.Items[i]); g != nil {
			s.groups = append(s.groups, g)
		}
	}
	for _, g := range s.groups {
		g.template = s.template(g, a.opts.NodeLabels)
	}
	return s, nil
}

// bindToVolumes gives a Pod without an affinity that of its bound volume, which is how the scheduler confines it.
func (a *Autoscaler) bindToVolumes(ctx context.Context, pod *corev1.Pod) error {
	for _, mounted := range pod.Spec.Volumes {
		if mounted.PersistentVolumeClaim == nil || pod.Spec.Affinity != nil {
			continue
		}
		claim, volume := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
		key := client.ObjectKey{Namespace: pod.Namespace, Name: mounted.PersistentVolumeClaim.ClaimName}
		if err := a.client.Get(ctx, key, claim); err != nil {
			return err
		}
		if err := a.client.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, volume); err != nil {
			return err
		}
		if confined := volume.Spec.NodeAffinity; confined != nil {
			pod.Spec.Affinity = &corev1.Affinity{
				NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: confined.Required},
			}
		}
	}
	return nil
}

func newGroup(set *machinev1.MachineSet) *group {
	minSize, minErr := strconv.Atoi(set.Annotations[MinSize])
	maxSize, maxErr := strconv.Atoi(set.Annotations[MaxSize])
	selector, selectorErr := metav1.LabelSelectorAsSelector(&set.Spec.Selector)
	if errors.Join(minErr, maxErr, selectorErr) != nil || set.DeletionTimestamp != nil {
		return nil
	}
	return &group{set: set, selector: selector, minSize: minSize, maxSize: maxSize}
}

func (s *state) addPod(pod *corev1.Pod) {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return
	}
	if pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && unschedulable(pod) {
		s.pending = append(s.pending, pod)
	}
	for _, h := range s.hosts {
		if h.node.Name == pod.Spec.NodeName {
			h.pods = append(h.pods, pod)
		}
	}
}

func unschedulable(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}

// groupOf goes by any owner reference, and ignores labels.
func (s *state) groupOf(machine *machinev1.Machine) *group {
	for _, owner := range machine.OwnerReferences {
		for _, g := range s.groups {
			if owner.Kind == "MachineSet" && owner.Name == g.set.Name {
				return g
			}
		}
	}
	return nil
}

// listed goes by the selectors, and ignores owners.
func (s *state) listed(machine *machinev1.Machine) bool {
	return slices.ContainsFunc(s.groups, func(g *group) bool { return g.selector.Matches(labels.Set(machine.Labels)) })
}

func (s *state) hostOf(machine *machinev1.Machine) *host {
	for _, h := range s.hosts {
		if id := h.node.Spec.ProviderID; id != "" && id == ptr.Deref(machine.Spec.ProviderID, "") {
			return h
		}
	}
	return nil
}

// started returns the Nodes that count into the group, have finished starting and are not on their way out.
func (s *state) started(g *group) []*host {
	var hosts []*host
	for _, machine := range s.machines {
		h := s.hostOf(machine)
		if h != nil && s.groupOf(machine) == g && machine.DeletionTimestamp == nil && !h.starting() && !h.leaving() {
			hosts = append(hosts, h)
		}
	}
	return hosts
}
