package operations

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
)

func (s *scope) editNode(ctx context.Context, change func(*corev1.Node)) error {
	if s.node == nil {
		return nil
	}
	changed := s.node.DeepCopy()
	if change(changed); equality.Semantic.DeepEqual(changed, s.node) {
		return nil
	}
	if err := s.options.Client.Patch(ctx, changed, status.Locked(s.node)); err != nil {
		return fmt.Errorf("changing Node %s: %w", changed.Name, err)
	}
	s.node = changed
	return nil
}

// holdNode keeps Pods, traffic and the autoscaler off a Node that is out of service, and gives any other back.
func (s *scope) holdNode(ctx context.Context) error {
	return s.editNode(ctx, func(node *corev1.Node) {
		var hold replacement.Hold
		if s.operation.OutOfService() {
			hold = machines.Record[replacement.Hold](node, replacement.OperationHoldAnnotation)
			hold.Cordoned = hold.Cordoned || !node.Spec.Unschedulable
			hold.ScaleDownDisabled = hold.ScaleDownDisabled || node.Annotations[replacement.ScaleDownDisabled] != "true"
			if !metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) {
				hold.ExcludedAt = s.now
			}
		}
		hold.Apply(node, replacement.OperationHoldAnnotation)
	})
}

// leavePools waits for the pool controller, and gives the cloud controller manager the same time.
func (s *scope) leavePools(context.Context) error {
	if has(s.machine, machines.PoolsAnnotation) {
		return waiting("%s", s.poolsMessage())
	}
	if !machines.NodeReady(s.node) {
		return nil
	}
	excludedAt := machines.Record[replacement.Hold](s.node, replacement.OperationHoldAnnotation).ExcludedAt
	if s.now.Sub(excludedAt) < s.options.Durations.MemberGrace {
		return waiting("the Node is leaving the load balancers of Services")
	}
	return nil
}

func (s *scope) poolsMessage() string {
	if joined := conditions.Get(s.machine, machines.PoolsJoined); joined != nil && joined.Message != "" {
		return joined.Message
	}
	return "its load balancer pools have yet to follow"
}

// drain evicts, so that every disruption budget holds. Unlike kubectl's drain, it never holds a worker.
func (s *scope) drain(ctx context.Context) error {
	if s.node == nil {
		return nil
	}
	var pods corev1.PodList
	err := cmp.Or(s.held(ctx), s.options.Live.List(ctx, &pods, client.MatchingFields{"spec.nodeName": s.node.Name}))
	if err != nil {
		return err
	}
	var ending, protected []string
	for i := range pods.Items {
		pod := &pods.Items[i]
		// Pods never end on a Node that has gone silent.
		if !disruption.Evictable(pod) || machines.Deleting(pod) && !machines.NodeReady(s.node) {
			continue
		}
		switch name, err := pod.Namespace+"/"+pod.Name, s.evict(ctx, pod); {
		case apierrors.IsTooManyRequests(err):
			protected = append(protected, name)
		case client.IgnoreNotFound(err) != nil:
			return fmt.Errorf("evicting Pod %s: %w", name, err)
		default:
			ending = append(ending, name)
		}
	}
	switch {
	case len(protected) > 0:
		return waiting("a disruption budget keeps Pod %s", disruption.Summarize(protected))
	case len(ending) > 0:
		return waiting("Pods that have yet to end: %d", len(ending))
	default:
		return nil
	}
}

func (s *scope) evict(ctx context.Context, pod *corev1.Pod) error {
	if machines.Deleting(pod) {
		return nil
	}
	// A StatefulSet's next Pod has the same name.
	eviction := &policyv1.Eviction{DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID))}
	return s.options.Client.SubResource("eviction").Create(ctx, pod, eviction)
}

func (s *scope) bootID() string {
	if s.node == nil {
		return ""
	}
	return s.node.Status.NodeInfo.BootID
}

func (s *scope) hasBooted() bool { return s.bootID() != "" && s.bootID() != s.operation.BootID }

// foreignTaints leaves out those with which Kubernetes marks a Node that is down.
func (s *scope) foreignTaints() (keys []string) {
	if s.node != nil {
		for _, taint := range s.node.Spec.Taints {
			if !strings.HasPrefix(taint.Key, "node.") || !strings.Contains(taint.Key, "kubernetes.io/") {
				keys = append(keys, taint.Key)
			}
		}
	}
	return slices.Compact(keys)
}

// awaitNode ends once the Node has had a new boot ID, and been fit for work, for the settle time.
func (s *scope) awaitNode(ctx context.Context) error {
	review, err := s.review(ctx, false)
	if err != nil {
		return err
	}
	operation, lack, hint := s.operation, "has no Node with a new boot ID", ""
	if s.hasBooted() {
		lack = review.Recovering(ctx, s.machine, s.node, operation.Taints)
	} else if operation.Kind == machines.Reboot || operation.Kind == machines.Repair {
		hint = ". " + cannotForce
	}
	if fit := lack == ""; fit == operation.FitSince.IsZero() {
		if operation.FitSince = (time.Time{}); fit {
			operation.FitSince = s.now
		}
		if err := s.save(ctx); err != nil {
			return err
		}
	}
	switch {
	case lack == "" && s.now.Sub(operation.FitSince) >= s.settleTime():
		return nil
	case lack == "":
		return waiting("the Machine %s", disruption.Settling)
	case s.inStep() > s.timeout():
		return failed("after %s, the Machine %s%s", s.timeout(), lack, hint)
	default:
		return waiting("the Machine %s", lack)
	}
}

// rejoinPools follows the release of the Node. The pools of a Node that is not Ready are not waited for.
func (s *scope) rejoinPools(context.Context) error {
	switch operation := s.operation; {
	case !operation.Withdraws, machines.ServesItsPools(s.machine), !machines.NodeReady(s.node), s.controlPlane != "":
		return nil
	case s.inStep() <= s.timeout():
		return waiting("%s", s.poolsMessage())
	default:
		operation.Failure = cmp.Or(operation.Failure,
			fmt.Sprintf("after %s, the Machine is not back in its pools: %s", s.timeout(), s.poolsMessage()))
		return nil
	}
}
