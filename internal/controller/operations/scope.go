package operations

import (
	"context"
	"fmt"
	"reflect"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// scope is one reconcile of one Machine.
type scope struct {
	*Controller
	// stored is the Machine as the API server has it. save writes machine, with the two records.
	stored, machine *machinev1.Machine
	operation       *machines.Operation
	history         machines.OperationHistory
	now             time.Time

	// set is a blank for a Machine without one, and node is nil.
	set      *machinev1.MachineSet
	settings replacement.Settings
	node     *corev1.Node
	// controlPlane is the sign that the Machine is control plane, or nothing.
	controlPlane string
}

func (c *Controller) newScope(machine *machinev1.Machine) *scope {
	return &scope{
		Controller: c, stored: machine, machine: machine.DeepCopy(), now: c.options.Clock.Now().UTC(),
		operation: machines.OperationOf(machine), history: machines.HistoryOf(machine),
	}
}

func waiting(format string, args ...any) error { return fault.New(fault.Waiting, format, args...) }

func (s *scope) run(ctx context.Context) error {
	switch {
	case s.options.DryRun && s.operation != nil:
		return nil // It is another provider's.
	case machines.Deleting(s.machine) && s.operation != nil:
		// The Node stays as it is, since the deletion's drain relies on the cordon.
		return s.finish(ctx, machines.ResultCancelled, "the Machine is being deleted")
	case machines.Deleting(s.machine):
		return nil
	case !hasWork(s.machine):
		return s.tidy(ctx)
	}
	if err := s.read(ctx); err != nil {
		return err
	}
	if has(s.machine, machines.RequestAnnotation) {
		if err := s.answerRequest(ctx); err != nil || s.operation == nil {
			return err
		}
	}
	if s.operation != nil {
		return s.advance(ctx)
	}
	if err := s.holdNode(ctx); err != nil {
		return err
	}
	return s.answerHandOver(ctx)
}

func (s *scope) read(ctx context.Context) (err error) {
	if s.controlPlane, err = s.options.Guard.Confirm(ctx, time.Now(), s.machine, nil); err != nil {
		return err
	}
	key := client.ObjectKey{Namespace: s.machine.Namespace, Name: machinesets.Of(s.machine)}
	if s.set, err = machinesets.Get(ctx, s.options.Client, key); err != nil {
		return err
	}
	if s.set == nil {
		s.set = &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace}}
	}
	s.settings = replacement.SettingsOf(s.set, s.now)
	return s.readNode(ctx, s.options.Live)
}

func (s *scope) readNode(ctx context.Context, reader client.Reader) error {
	if s.node = nil; s.machine.Status.NodeRef == nil {
		return nil
	}
	node := &corev1.Node{}
	err := reader.Get(ctx, client.ObjectKey{Name: s.machine.Status.NodeRef.Name}, node)
	if err == nil {
		s.node = node
	} else if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the Node of Machine %s: %w", s.machine.Name, err)
	}
	return nil
}

// tidy follows a person who has removed an annotation: it gives the Node back, and lets repairs begin anew.
func (s *scope) tidy(ctx context.Context) error {
	err := s.readNode(ctx, s.options.Client)
	if err == nil && s.node != nil && has(s.node, replacement.OperationHoldAnnotation) {
		if err = s.readNode(ctx, s.options.Live); err == nil {
			err = s.holdNode(ctx)
		}
	}
	if err != nil || s.history.BeyondRepair == "" {
		return err
	}
	s.history.BeyondRepair = ""
	return s.save(ctx)
}

// review asks the gate. A fresh one reads all Machines from the API server.
func (s *scope) review(ctx context.Context, fresh bool) (*disruption.Review, error) {
	subject := disruption.Subject{Set: s.set, Settle: s.settleTime(), Fresh: fresh}
	if fresh {
		var err error
		if subject.Fleet, err = machines.List(ctx, s.options.Live, s.machine.Namespace); err != nil {
			return nil, err
		}
	}
	return s.gate.Review(ctx, subject)
}

func (s *scope) settleTime() time.Duration { return s.settings.Settle(s.set, s.options.Durations) }

func (s *scope) inStep() time.Duration { return s.now.Sub(s.operation.StepSince) }

// save stores the Machine with its records, unless it is no longer as it was read.
func (s *scope) save(ctx context.Context) error {
	if delete(s.machine.Annotations, machines.OperationAnnotation); s.operation != nil {
		machines.SetRecord(&s.machine.ObjectMeta, machines.OperationAnnotation, s.operation)
	}
	if !reflect.DeepEqual(s.history, machines.HistoryOf(s.stored)) {
		machines.SetRecord(&s.machine.ObjectMeta, machines.HistoryAnnotation, s.history)
	}
	if err := s.options.Client.Patch(ctx, s.machine, status.Locked(s.stored)); err != nil {
		return status.MachineError("recording the server operation", err)
	}
	s.stored = s.machine.DeepCopy()
	return nil
}

// saveAnswer is save after a call to the cloud, during which others may have written the Machine. Losing the
// answer would have the call repeated.
func (s *scope) saveAnswer(ctx context.Context) error {
	err := s.save(ctx)
	if !apierrors.IsConflict(err) {
		return err
	}
	latest := &machinev1.Machine{}
	if s.options.Live.Get(ctx, client.ObjectKeyFromObject(s.stored), latest) != nil || latest.UID != s.stored.UID ||
		latest.Annotations[machines.OperationAnnotation] != s.stored.Annotations[machines.OperationAnnotation] {
		return err
	}
	s.stored, s.machine = latest, latest.DeepCopy()
	return s.save(ctx)
}

// begin records a new operation. The reason is for its event.
func (s *scope) begin(ctx context.Context, operation *machines.Operation, reason string) error {
	if s.options.DryRun {
		return s.withhold(ctx, fmt.Sprintf("%s the server, as %s", operation.Kind, reason))
	}
	s.operation, s.history.BeyondRepair = operation, ""
	operation.Begin(s.machine)
	if err := s.save(ctx); err != nil {
		return err
	}
	s.events.Emit(ctx, s.machine,
		events.Normal("ServerOperationBegun", "Beginning to %s the server, as %s", operation.Kind, reason))
	return nil
}

func (s *scope) withhold(ctx context.Context, what string) error {
	s.events.EmitOnce(ctx, s.machine, events.Normal(fault.DryRun.EventReason(), "Dry run: would %s", what))
	return fault.New(fault.DryRun, "dry run: would %s", what)
}

// finish ends the operation that is under way.
func (s *scope) finish(ctx context.Context, result machines.OperationResult, message string) error {
	kind := s.operation.Kind
	switch failed := result == machines.ResultFailed; {
	case failed && kind == machines.Resize:
		metav1.SetMetaDataAnnotation(&s.machine.ObjectMeta, machines.ResizeFailedAnnotation, message)
	case failed && kind == machines.Repair:
		s.history.BeyondRepair = "its repair failed: " + message
	case result == machines.ResultSucceeded:
		// A health check that still finds fault with the Node hands it over again.
		delete(s.machine.Annotations, machines.HandOverAnnotation)
	}
	s.operation = nil
	return s.conclude(ctx, kind, result, message)
}

// conclude stores an outcome, and only then counts it.
func (s *scope) conclude(
	ctx context.Context, kind machines.OperationKind, result machines.OperationResult, message string,
) error {
	outcome := machines.Outcome{Kind: kind, Result: result, At: s.now, Message: fault.Escape(message)}
	if s.options.DryRun {
		return s.withhold(ctx, "answer: "+outcome.String())
	}
	s.history.Last = outcome
	if err := s.save(ctx); err != nil {
		return err
	}
	s.announce(ctx, outcome)
	return nil
}

func (s *scope) announce(ctx context.Context, outcome machines.Outcome) {
	s.options.Metrics.ServerOperationEnded(s.machine, outcome.Kind, outcome.Result)
	event := events.Warning("ServerOperation"+camelCase(outcome.Result), "%s", outcome)
	if outcome.Result == machines.ResultSucceeded || outcome.Result == machines.ResultCancelled {
		event = events.Normal("ServerOperation"+camelCase(outcome.Result), "%s", outcome)
	}
	s.events.Emit(ctx, s.machine, event)
}
