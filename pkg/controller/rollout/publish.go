package rollout

import (
	"context"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// publish shows where the rollout stands as metrics, as the set's condition and, if the state is new, as an event.
func (p *scope) publish(ctx context.Context, result *decision) error {
	var condition *machinev1.Condition
	if result == optedOut {
		p.board.Remove(p.key)
	} else {
		p.board.Post(p.key, metrics.Rollout{
			Namespace: p.key.Namespace, Set: p.key.Name, State: result.state, BlockedBy: string(result.cause),
			TakenOut: p.underWaySince(),
		})
		p.options.Metrics.RolloutEnabled(p.key)
		message := strings.Join(slices.Concat([]string{result.message}, p.notes, p.leavingNotes()), ". ")
		condition = conditions.TrueConditionWithReason(conditionType, string(result.state), "%s", message)
		if result.needsAttention() {
			condition.Status, condition.Severity = corev1.ConditionFalse, machinev1.ConditionSeverityWarning
		}
	}
	if p.Gone {
		return nil
	}
	change, err := p.condition.Store(ctx, p.Set, condition)
	switch {
	case !change.Stored || condition == nil:
	case result.needsAttention():
		p.events.Emit(ctx, p.Set, events.Warning("Rollout"+condition.Reason, "%s", condition.Message))
	case result.state == metrics.RolloutReplacing, result.state == metrics.RolloutWaiting:
	case change.NewReason:
		p.events.Emit(ctx, p.Set, events.Normal("Rollout"+condition.Reason, "%s", condition.Message))
	}
	return err
}

func (p *scope) leavingNotes() (notes []string) {
	for _, m := range p.All {
		if m.Resizing() {
			notes = append(notes, "Machine "+m.Machine.Name+" is being resized")
		}
		if inRollout(m.Machine) && machines.Deleting(m.Machine) {
			notes = append(notes, "Machine "+m.Machine.Name+" is being drained and deleted")
		}
	}
	return notes
}

// underWaySince returns when each unfinished piece of work began. A candidate that is kept for a look is none.
func (p *scope) underWaySince() (since []time.Time) {
	for _, m := range p.All {
		switch _, record := machines.RetirementOf(m.Machine); {
		case m.Resizing():
			since = append(since, machines.OperationOf(m.Machine).Since)
		case !inRollout(m.Machine):
		case !record.Since.IsZero():
			since = append(since, record.Since)
		case machines.Deleting(m.Machine):
			since = append(since, m.Machine.DeletionTimestamp.Time)
		case machines.IsCandidate(m.Machine) && !p.keptForALook(m):
			since = append(since, m.Machine.CreationTimestamp.Time)
		}
	}
	if awaited := replacement.AwaitedOf(p.Set); len(awaited.Machines) > 0 {
		since = append(since, awaited.Since)
	}
	return since
}
