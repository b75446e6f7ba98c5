package operations

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/healthchecks"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

var requestable = []machines.OperationKind{machines.Start, machines.Stop, machines.Reboot}

// requestLapses keeps a request that no provider saw in time from taking a Node down days later.
const requestLapses = time.Hour

// answerRequest takes up or refuses what the plugin asks for. The write that does either removes the request.
func (s *scope) answerRequest(ctx context.Context) error {
	var request machines.PowerRequest
	err := json.Unmarshal([]byte(s.machine.Annotations[machines.RequestAnnotation]), &request)
	request.Kind = machines.OperationKind(strings.ToLower(strings.TrimSpace(string(request.Kind))))
	delete(s.machine.Annotations, machines.RequestAnnotation)
	switch {
	case err != nil || !slices.Contains(requestable, request.Kind):
		return s.refuse(ctx, "request", "annotation %s is not as oc cloudscale start, stop or reboot writes it",
			machines.RequestAnnotation)
	case s.now.Sub(request.At).Abs() > requestLapses:
		return s.refuse(ctx, request.Kind, "its time, %s, is more than an hour from now",
			request.At.Format(time.RFC3339))
	case s.controlPlane != "":
		return s.refuse(ctx, request.Kind, "the Machine is control plane: %s", s.controlPlane)
	case s.operation != nil:
		return s.interrupt(ctx, request)
	case machines.IsCandidate(s.machine):
		return s.refuse(ctx, request.Kind, "the Machine is a candidate of a rolling replacement")
	}
	if err := s.held(ctx); err != nil {
		return s.refuse(ctx, request.Kind, "%v", err)
	}
	_, server, err := s.readServer(ctx)
	switch {
	case err != nil:
		return s.refuse(ctx, request.Kind, "%v", err)
	case server.Status == cloud.StatusRunning && request.Kind == machines.Start:
		return s.conclude(ctx, request.Kind, machines.ResultSucceeded, "the server was running already")
	case server.Status == cloud.StatusStopped && request.Kind == machines.Start:
		return s.begin(ctx, machines.NewOperation(machines.Start, s.now, startSteps()...), "an operator asked for it")
	case server.Status == cloud.StatusRunning, server.Status == cloud.StatusStopped && request.Kind == machines.Stop:
		return s.takeDown(ctx, request, server)
	default:
		return s.refuse(ctx, request.Kind, "the server is in the state %q", server.Status)
	}
}

func startSteps() []machines.OperationStep {
	return []machines.OperationStep{machines.Starting, machines.AwaitingNode, machines.Rejoining}
}

// refuse also uses up an approval, which was meant for this request.
func (s *scope) refuse(ctx context.Context, kind machines.OperationKind, format string, args ...any) error {
	delete(s.machine.Annotations, machines.ApprovalAnnotation)
	return s.conclude(ctx, kind, machines.ResultRefused, fmt.Sprintf(format, args...))
}

// interrupt answers a request while an operation is under way. A start ends a stop, or calls off what has not
// touched the server yet.
func (s *scope) interrupt(ctx context.Context, request machines.PowerRequest) error {
	switch operation := s.operation; {
	case request.Kind == machines.Start && operation.Step() == machines.Stopped:
		if err := s.held(ctx); err != nil {
			return s.refuse(ctx, request.Kind, "%v", err)
		}
		return s.restart(ctx, "an operator asked for it")
	case request.Kind == machines.Start && s.serverUntouched() && operation.Kind != machines.Resize:
		return s.cancel(ctx, "an operator called it off")
	default:
		return s.refuse(ctx, request.Kind, "the Machine %s", operation)
	}
}

// restart follows a stop, and keeps the Node out of service until it is back.
func (s *scope) restart(ctx context.Context, reason string) error {
	start := machines.NewOperation(machines.Start, s.now, startSteps()...)
	start.Withdraws, start.DownSince, start.BootID, start.Taints = true, s.now, s.operation.BootID, s.operation.Taints
	return s.begin(ctx, start, reason)
}

// takeDown begins a stop or a reboot if the gate allows it now. Only an approval is waited for.
func (s *scope) takeDown(ctx context.Context, request machines.PowerRequest, server *cloud.Server) error {
	steps := []machines.OperationStep{machines.LeavingPools}
	if !request.NoDrain {
		steps = append(steps, machines.Draining)
	}
	if request.Kind == machines.Reboot {
		steps = append(steps, machines.Rebooting, machines.AwaitingNode, machines.Rejoining)
	} else if refusal, err := s.refusalOfStop(ctx); err != nil {
		return err
	} else if refusal != "" {
		return s.refuse(ctx, request.Kind, "%s", refusal)
	} else {
		steps = append(steps, machines.Stopping, machines.Stopped)
	}
	if blocker := disruption.Approval(s.machine); blocker != nil {
		return stuck(machines.AwaitingApproval, "The %s waits. %s", request.Kind, blocker.Message)
	}

	s.options.Switches.Disrupting.Lock()
	defer s.options.Switches.Disrupting.Unlock()
	review, err := s.review(ctx, true)
	if err != nil {
		return err
	}
	budget := s.settings.MaxConcurrent.Of(int(ptr.Deref(s.set.Spec.Replicas, 1)))
	ask := disruption.Request{Target: s.machine, Server: server, InPlace: true, Budget: budget}
	if blocker := review.Blocker(ctx, ask); blocker != nil {
		return s.refuse(ctx, request.Kind, "%s", blocker.Message)
	}
	return s.begin(ctx, machines.NewOperation(request.Kind, s.now, steps...), "an operator asked for it")
}

// refusalOfStop names a health check that would remove the Machine. No pause may last as long as a stop can.
func (s *scope) refusalOfStop(ctx context.Context) (string, error) {
	checks, err := healthchecks.List(ctx, s.options.Live, s.machine.Namespace)
	for i := range checks {
		if healthchecks.Punishes(&checks[i], s.machine) {
			return fmt.Sprintf("MachineHealthCheck %s would remove the stopped Machine. "+
				"Have it hand over to repair, or narrow its selector", checks[i].Name), nil
		}
	}
	return "", err
}

func (s *scope) held(ctx context.Context) error {
	return s.options.Switches.Held(ctx, s.machine.Namespace)
}
