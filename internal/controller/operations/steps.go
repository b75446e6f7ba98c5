package operations

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/healthchecks"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	// longestDrain bounds leaving the pools and the drain, each.
	longestDrain = 30 * time.Minute
	// longestFlavorChange is what the vendor allows a GPU server, whose scratch disk may have to move.
	longestFlavorChange = time.Hour
)

// failure is an error after which the operation is undone.
type failure struct{ cause string }

func (f *failure) Error() string { return f.cause }

func failed(format string, args ...any) error { return &failure{fmt.Sprintf(format, args...)} }

// errTurned says that a step has changed the course of the operation itself.
var errTurned = errors.New("the operation has taken another course")

// advance works on the step that is under way. Each step returns nil when it is done.
func (s *scope) advance(ctx context.Context) error {
	operation := s.operation
	if reason := s.reasonToCancel(); reason != "" && operation.Step() != machines.Rejoining {
		return s.cancel(ctx, reason)
	}
	err := s.prepare(ctx)
	if err == nil {
		err = s.step(ctx)
	}
	limit := max(longestDrain, s.timeout())
	switch cause, isFailure := errors.AsType[*failure](err); {
	case errors.Is(err, errTurned):
		return nil
	case isFailure:
		return s.fail(ctx, cause.cause)
	case err != nil && !fault.Is(err, fault.Conflict) && s.serverUntouched() && s.inStep() > limit:
		return s.fail(ctx, fmt.Sprintf("after %s, %v", limit, err))
	case err != nil:
		return err
	case len(operation.Steps) > 1:
		return s.enter(ctx, operation.Steps[1:]...)
	case operation.Cancelled:
		return s.finish(ctx, machines.ResultCancelled, operation.Failure)
	case operation.Failure != "":
		return s.finish(ctx, machines.ResultFailed, operation.Failure)
	default:
		return s.finish(ctx, machines.ResultSucceeded, successOf(operation))
	}
}

func (s *scope) step(ctx context.Context) error {
	steps := map[machines.OperationStep]func(context.Context) error{
		machines.LeavingPools: s.leavePools, machines.Draining: s.drain, machines.Stopping: s.stopServer,
		machines.Stopped: s.stayStopped, machines.ChangingFlavor: s.changeFlavor, machines.Starting: s.startServer,
		machines.Rebooting: s.rebootServer, machines.AwaitingNode: s.awaitNode, machines.GrowingVolume: s.growVolume,
		machines.Rejoining: s.rejoinPools,
	}
	if step, known := steps[s.operation.Step()]; known {
		return step(ctx)
	}
	return failed("this release does not know the step %.40q", s.operation.Step())
}

// prepare makes sure of what must hold during the step. It does so each time, as others may undo it.
func (s *scope) prepare(ctx context.Context) error {
	if err := s.holdNode(ctx); err != nil {
		return err
	}
	takesDown := []machines.OperationStep{machines.Stopping, machines.Starting, machines.Rebooting}
	if operation := s.operation; operation.DownSince.IsZero() && slices.Contains(takesDown, operation.Step()) {
		operation.DownSince, operation.BootID, operation.Taints = s.now, s.bootID(), s.foreignTaints()
		if err := s.save(ctx); err != nil {
			return err
		}
	}
	return s.pauseHealthChecks(ctx)
}

// serverUntouched reports whether the operation has only taken its Node out of service so far, so that it can
// be called off.
func (s *scope) serverUntouched() bool {
	switch operation := s.operation; operation.Step() {
	case machines.LeavingPools, machines.Draining:
		return true
	case machines.Stopping, machines.Rebooting:
		return operation.Call.SentAt.IsZero() && operation.Withdraws && !operation.Reverting
	default:
		return false
	}
}

func (s *scope) reasonToCancel() string {
	stopped := s.settings.Mode == replacement.Off || s.settings.Mode == replacement.Aborted || !s.settings.InPlace
	switch {
	case s.controlPlane != "":
		return "the Machine is control plane: " + s.controlPlane
	case machines.Phase(s.machine) == machinev1.PhaseFailed:
		return "the Machine has failed"
	case s.operation.Kind == machines.Resize && stopped && s.serverUntouched():
		return "its set no longer asks for it"
	default:
		return ""
	}
}

// timeout is how long the guest has to shut down, and to come back.
func (s *scope) timeout() time.Duration {
	if s.operation.Kind == machines.Repair {
		return healthchecks.RepairSettingsOf(s.set).Timeout
	}
	return s.settings.ReadyTimeout
}

// enter stores the steps that remain, of which the first begins now.
func (s *scope) enter(ctx context.Context, steps ...machines.OperationStep) error {
	operation := s.operation
	operation.Steps, operation.StepSince = steps, s.now
	operation.Call, operation.FitSince = machines.Call{}, time.Time{}
	if operation.Step() == machines.Stopped {
		return s.conclude(ctx, operation.Kind, machines.ResultSucceeded, "the server is stopped, and is not repaired")
	}
	return s.save(ctx)
}

func (s *scope) cancel(ctx context.Context, reason string) error {
	s.operation.Failure, s.operation.Cancelled = reason, true
	return s.enter(ctx, machines.Rejoining)
}

// fail turns the operation round. A resize that has stopped its server goes back to the former flavor, and gets
// the server running again even if that fails too.
func (s *scope) fail(ctx context.Context, cause string) error {
	operation, step := s.operation, s.operation.Step()
	if operation.Failure != "" {
		cause = operation.Failure + ", but " + cause
	}
	operation.Failure = fault.Escape(cause)
	onNewFlavor := []machines.OperationStep{machines.ChangingFlavor, machines.Starting, machines.AwaitingNode}
	switch {
	case operation.Reverting && (step == machines.Stopping || step == machines.ChangingFlavor):
		return s.enter(ctx, startSteps()...)
	case operation.Kind == machines.Resize && !operation.Reverting && slices.Contains(onNewFlavor, step):
		operation.Reverting = true
		operation.Failure += ". The server was to go back to " + operation.FormerFlavor
		back := []machines.OperationStep{machines.Stopping, machines.ChangingFlavor}
		return s.enter(ctx, append(back, startSteps()...)...)
	default:
		return s.enter(ctx, machines.Rejoining)
	}
}

func successOf(operation *machines.Operation) string {
	switch size := operation.Size; {
	case size.RootVolumeGB > 0 && size.Flavor != "":
		return fmt.Sprintf("the server has the flavor %s, and %s", size.Flavor, grown(size))
	case size.RootVolumeGB > 0:
		return grown(size)
	case size.Flavor != "":
		return "the server has the flavor " + size.Flavor
	default:
		return "the Node is usable, with a new boot ID"
	}
}

func grown(size machines.Size) string {
	return fmt.Sprintf("its root volume has %d GiB. The guest must still grow its partition and file system, "+
		"for example with growpart and xfs_growfs", size.RootVolumeGB)
}
