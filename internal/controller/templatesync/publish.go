package templatesync

import (
	"context"
	"fmt"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// state is where a sync stands. It is the reason of the set's condition, and a metric label value.
type state string

const (
	inSync  state = "InSync"
	syncing state = "Syncing"
	waiting state = "Waiting"
	held    state = "Held"
	blocked state = "Blocked"
	invalid state = "Invalid"
)

// delay is why a Machine is not in sync yet. The message follows its name.
type delay struct {
	machine, message string
	state            state
}

func (s *scope) delay(m *member, why state, format string, args ...any) {
	// Nothing waits for a Machine that is going.
	if !machines.Deleting(m.Machine) {
		s.delays = append(s.delays, delay{machine: m.Machine.Name, state: why, message: fmt.Sprintf(format, args...)})
	}
}

func (s *scope) has(why state) bool {
	return slices.ContainsFunc(s.delays, func(d delay) bool { return d.state == why })
}

// summary goes by the delay that most needs a person.
func (s *scope) summary() (result state, message string, pending int) {
	names := sets.New[string]()
	for _, d := range s.delays {
		names.Insert(d.machine)
	}
	if s.problem != nil {
		return invalid, fmt.Sprintf("Nothing is synced: %v", s.problem), len(names)
	}
	if s.failure != nil {
		return blocked, fmt.Sprintf("The set cannot be annotated, which is tried again: %v", s.failure), len(names)
	}
	for _, why := range []state{blocked, held, waiting, syncing} {
		if i := slices.IndexFunc(s.delays, func(d delay) bool { return d.state == why }); i >= 0 {
			return why, fmt.Sprintf("Machines still to sync: %d. Machine %s %s",
				len(names), s.delays[i].machine, s.delays[i].message), len(names)
		}
	}
	return inSync, "The Machines follow the template", 0
}

// publish shows where the sync stands as metrics, as the set's condition and, if that is news, as an event.
func (s *scope) publish(ctx context.Context) error {
	if s.optedOut() {
		s.board.Remove(s.key)
		_, err := s.condition.Store(ctx, s.Set, nil)
		return err
	}
	result, message, pending := s.summary()
	s.board.Post(s.key, metrics.TemplateSync{
		Namespace: s.key.Namespace, Set: s.key.Name, State: string(result), Pending: pending,
	})
	s.options.Metrics.TemplateSynced(s.key, s.syncedMachines, s.syncedNodes)

	condition := conditions.TrueConditionWithReason(syncplan.ConditionType, string(result), "%s", message)
	event := events.Normal("TemplateSync"+string(result), "%s", message)
	if result == blocked || result == invalid {
		condition.Status, condition.Severity = corev1.ConditionFalse, machinev1.ConditionSeverityWarning
		event = events.Warning("TemplateSync"+string(result), "%s", message)
	}
	change, err := s.condition.Store(ctx, s.Set, condition)
	switch {
	case !change.Stored, result == syncing, result == waiting:
	case event.Type == corev1.EventTypeWarning, change.NewReason:
		s.events.Emit(ctx, s.Set, event)
	}
	return err
}
