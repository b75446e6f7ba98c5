package templatesync

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
)

// taintNext gives the template's NoExecute taints to the first Machine that may have them.
func (s *scope) taintNext(ctx context.Context) error {
	if len(s.gated) == 0 {
		return nil
	}
	turn := s.whoseTurn(ctx)
	for _, m := range s.gated {
		switch {
		case s.writes > 0:
			// The gate has seen the Machines as they were before.
			s.delay(m, syncing, "is next")
		case turn != "" && s.All.Named(turn) == nil:
			s.delay(m, waiting, "gets its NoExecute taint after Machine %s of another set", turn)
		case turn != "":
			s.delay(m, syncing, "gets its NoExecute taint once the one on Machine %s has settled", turn)
		default:
			allowed, err := s.taint(ctx, m)
			if err != nil {
				return err
			} else if allowed {
				turn = m.Machine.Name
			}
		}
	}
	return nil
}

// whoseTurn names a Machine of the namespace whose NoExecute taint has yet to settle. Whatever the cluster's budget,
// such taints go one at a time, since they ignore PodDisruptionBudgets.
func (s *scope) whoseTurn(ctx context.Context) string {
	for _, name := range slices.Sorted(maps.Keys(s.fleet)) {
		if machine := s.fleet[name]; syncplan.Disrupting(machine) && !machines.Deleting(machine) {
			if sign, _ := s.options.Guard.Sign(ctx, machine, nil); sign == "" {
				return name
			}
		}
	}
	return ""
}

// taint reports whether the Machine was allowed its taints. If their write then fails, it may still have been made.
func (s *scope) taint(ctx context.Context, m *member) (bool, error) {
	plan := s.planFor(m)
	changes := plan.Changes.Needing(syncplan.GateAllows)
	var taints []corev1.Taint
	for _, change := range changes {
		if taint, ok := change.Eviction(); ok {
			taints = append(taints, taint)
		}
	}
	evicted, objection := s.review(ctx, m, taints)
	if objection != nil {
		s.delay(m, objection.state, "does not get its NoExecute taint yet: %s", objection.message)
		return false, nil
	}
	changed, err := plan.Apply(m.Machine, changes)
	if err != nil {
		return false, err
	}
	record, _ := syncplan.RecordOf(changed)
	record.Node.Controllers = controllersOf(movable(evicted))
	record.Store(changed)
	made, err := s.change(ctx, m, changed, changes, events.Normal("NoExecuteTaintAdded",
		"Followed the template of MachineSet %s: %s. Pods that this evicts: %d", s.key.Name, changes, len(evicted)))
	if made {
		s.delay(m, syncing, disruption.Settling)
	}
	return true, err
}

// objection is a reason against a NoExecute taint.
type objection struct {
	state   state
	message string
}

func object(why state, format string, args ...any) *objection {
	return &objection{state: why, message: fmt.Sprintf(format, args...)}
}

func unreadable(what string, err error) *objection {
	if apierrors.IsForbidden(err) {
		return object(blocked, "the right to read %s is missing: apply this release's RBAC", what)
	}
	return object(waiting, "%s cannot be read: %v", what, err)
}

// review returns the Pods that the taints would evict, or what stands against that.
func (s *scope) review(ctx context.Context, m *member, taints []corev1.Taint) ([]corev1.Pod, *objection) {
	if !m.Current {
		return nil, object(waiting, "there is no current list of the servers")
	}
	// Nothing is deleted, so only someone else's pre-drain hook has a say: it guards the Node's Pods.
	target, hooks := m.Machine.DeepCopy(), s.Set.Spec.Template.Spec.LifecycleHooks
	target.Spec.LifecycleHooks.PreTerminate = hooks.PreTerminate
	var onceEvicted *objection
	for blocker := range s.Blockers(ctx, disruption.Request{Target: target, Server: m.Server, Budget: 1}) {
		found := &objection{state: waiting, message: blocker.Message}
		if blocker.Cause.NeedsPerson() {
			found.state = blocked
		}
		if !slices.Contains(aboutPods, blocker.Cause) {
			return nil, found
		} else if onceEvicted == nil {
			onceEvicted = found
		}
	}
	evicted, err := s.evictedBy(ctx, m, taints)
	switch {
	case err != nil:
		return nil, unreadable("its Pods", err)
	case len(evicted) == 0:
		return nil, nil
	case onceEvicted != nil:
		return nil, onceEvicted
	}
	if objection := s.checkPlaces(ctx, movable(evicted)); objection != nil {
		return nil, objection
	}
	return evicted, s.checkBudgets(ctx, evicted)
}

// aboutPods are the gate's causes that tell what is lost with a Node's Pods. A taint that evicts none loses nothing.
var aboutPods = []disruption.Cause{disruption.NotCarriedOver, disruption.PoolMemberDown, disruption.LastPoolMember}
