package disruption

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
)

// BudgetAnnotation on the state ConfigMap sets the cluster's budget.
const BudgetAnnotation = machines.AnnotationPrefix + "disruption-budget"

// reservedFor bounds how long a candidate keeps other sets from starting, so that a paused set stops no other.
const reservedFor = time.Hour

// Budget is a count of Machines, or a percentage of them.
type Budget struct {
	Amount  int
	Percent bool
}

// ParseBudget reads "3" or "10%".
func ParseBudget(text string) (Budget, bool) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	amount, err := strconv.Atoi(strings.TrimSpace(digits))
	return Budget{Amount: amount, Percent: percent}, err == nil && amount >= 0 && (!percent || amount <= 100)
}

// Of returns the count for that many Machines. A percentage is rounded down, but only zero gives none.
func (b Budget) Of(total int) int {
	if !b.Percent || b.Amount == 0 {
		return b.Amount
	}
	return max(1, total*b.Amount/100)
}

// others yields the fleet without the target, so that a sick Node can be replaced.
func (r *Review) others(request Request) iter.Seq[*machinev1.Machine] {
	return func(yield func(*machinev1.Machine) bool) {
		for i := range r.fleet {
			if machine := &r.fleet[i]; machine.UID != request.Target.UID && !yield(machine) {
				return
			}
		}
	}
}

func (r *Review) setBudget(ctx context.Context, request Request) []*Blocker {
	if r.set.Name == "" {
		return nil
	}
	var (
		// short is what the set lacks of its size. Machines that are leaving may be the reason, so they are not added.
		short                  = int(ptr.Deref(r.set.Spec.Replicas, 1))
		leaving, beingReplaced int
		reasons                []string
	)
	if machinesets.Counts(r.set, request.Target) {
		short--
	}
	for machine := range r.others(request) {
		if machinesets.Of(machine) != r.set.Name {
			continue
		}
		switch reason := r.Unusable(ctx, machine); {
		case machines.IsCandidate(machine) && !request.Rehearsal:
		case machines.IsCandidate(machine), machines.Replaced(machine):
			beingReplaced++
			reasons = append(reasons, machine.Name+" is part of a replacement")
		case reason != "":
			reasons = append(reasons, machine.Name+" "+reason)
			if machines.Deleting(machine) {
				leaving++
			}
		case machinesets.Counts(r.set, machine):
			short--
		}
	}
	if max(short, leaving)+beingReplaced < request.Budget {
		return nil
	}
	return []*Blocker{block(SetBudget, "the set's budget of %d is used up: %s",
		request.Budget, cmp.Or(Summarize(reasons), "it has fewer Machines than it wants"))}
}

func (r *Review) clusterBudget(ctx context.Context, request Request) []*Blocker {
	budget, blocker := r.readClusterBudget(ctx)
	if blocker != nil {
		return []*Blocker{blocker}
	}
	var reasons []string
	total := 1
	for machine := range r.others(request) {
		node := r.NodeOf(machine)
		switch {
		case machines.IsCandidate(machine):
			if request.Rehearsal && r.reserves(machine) {
				reasons = append(reasons, machine.Name+" is part of a replacement")
			}
		case machine.Status.NodeRef == nil, machines.ControlPlaneSign(machine) != "":
		case node != nil && machines.ControlPlaneNodeLabel(node.Labels) != "":
		case machines.Replaced(machine):
			reasons = append(reasons, machine.Name+" is part of a replacement")
		default:
			total++
			if reason := r.unfit(ctx, machine, node); reason != "" {
				reasons = append(reasons, machine.Name+" "+reason)
			}
		}
	}
	if len(reasons) < budget.Of(total) {
		return nil
	}
	return []*Blocker{block(ClusterBudget, "the cluster's budget of %d is used up: %s",
		budget.Of(total), cmp.Or(Summarize(reasons), "it allows no disruption"))}
}

func (r *Review) reserves(candidate *machinev1.Machine) bool {
	return machines.CandidacyOf(candidate).FailedAt.IsZero() &&
		r.options.Clock.Since(candidate.CreationTimestamp.Time) < reservedFor
}

func (r *Review) readClusterBudget(ctx context.Context) (Budget, *Blocker) {
	var state corev1.ConfigMap
	err := r.options.Cached.Get(ctx, client.ObjectKey{Namespace: r.set.Namespace, Name: safety.ConfigMapName}, &state)
	text, set := state.Annotations[BudgetAnnotation]
	if !set {
		return Budget{Amount: 10, Percent: true}, unreadable("the state ConfigMap", client.IgnoreNotFound(err))
	}
	budget, valid := ParseBudget(text)
	if !valid {
		return budget, block(ClusterBudget, "annotation %s of ConfigMap %s must be a count or a percentage, not %.40q",
			BudgetAnnotation, safety.ConfigMapName, text)
	}
	return budget, nil
}

// Summarize lists the first few, in an order that does not depend on the cache.
func Summarize(items []string) string {
	const shown = 3
	slices.Sort(items)
	if len(items) > shown {
		items = append(items[:shown], fmt.Sprintf("and %d more", len(items)-shown))
	}
	return strings.Join(items, "; ")
}
