package operations

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/healthchecks"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	// repairWindow is the time within which a set's limit on repairs counts.
	repairWindow = 24 * time.Hour
	// mostRepairs at once keeps a fault that many Nodes share from having them all rebooted together.
	mostRepairs = 3
)

// answerHandOver repairs a Machine that a health check has handed over, or replaces one that is beyond repair.
func (s *scope) answerHandOver(ctx context.Context) error {
	switch {
	case s.controlPlane != "":
		return stuck(fault.ControlPlane.Reason(),
			"The control plane is never repaired, and this Machine is part of it: %s", s.controlPlane)
	case machines.IsCandidate(s.machine), machines.Phase(s.machine) == machinev1.PhaseFailed:
		return nil // Its rollout, or the health check itself, removes it.
	case !machines.Provisioned(s.machine):
		return nil // There is nothing to repair, and the create goes on.
	}
	server, err := s.listedServer(ctx)
	if err != nil {
		return err
	}
	if sick, err := s.stillSick(ctx, server); err != nil {
		return err
	} else if !sick {
		return s.reportBack(ctx)
	}
	settings := healthchecks.RepairSettingsOf(s.set)
	if settings.Problem != nil {
		return stuck("InvalidSettings", "The Machine is not repaired, because of MachineSet %s: %v",
			s.set.Name, settings.Problem)
	}
	if err := s.held(ctx); err != nil {
		return err
	}
	s.history.Repairs = slices.DeleteFunc(s.history.Repairs, func(at time.Time) bool {
		return s.now.Sub(at) > repairWindow
	})
	switch {
	case s.history.BeyondRepair != "":
		return s.giveUp(ctx, settings, s.history.BeyondRepair)
	case len(s.history.Repairs) >= settings.Limit:
		return s.giveUp(ctx, settings, fmt.Sprintf("it has used up its repairs for a day (%d)", settings.Limit))
	default:
		return s.beginRepair(ctx, server)
	}
}

// stillSick judges the Machine again, as the annotation may be from any time. Its error may be a wait.
func (s *scope) stillSick(ctx context.Context, server *cloud.Server) (bool, error) {
	checks, err := healthchecks.List(ctx, s.options.Live, s.machine.Namespace)
	if err != nil {
		return false, err
	}
	var wait error
	for i := range checks {
		check := &checks[i]
		if !healthchecks.HandsOver(check) || !healthchecks.Selects(check, s.machine.Labels) {
			continue
		}
		switch verdict := healthchecks.Judge(check, s.machine, s.node, server.CreatedAt, s.now); {
		case verdict == healthchecks.Healthy:
		case verdict == healthchecks.Doubtful:
			wait = cmp.Or(wait, waiting("The repair waits for the timeout of MachineHealthCheck %s", check.Name))
		case healthchecks.Halted(check) != "":
			wait = waiting("The repair waits, as MachineHealthCheck %s %s", check.Name, healthchecks.Halted(check))
		case server.InRescue():
			wait = waiting("The repair waits, as somebody has put the server into rescue mode")
		default:
			return true, nil
		}
	}
	return false, wait
}

func (s *scope) reportBack(ctx context.Context) error {
	if s.options.DryRun {
		return s.withhold(ctx, "remove the annotation "+machines.HandOverAnnotation)
	}
	delete(s.machine.Annotations, machines.HandOverAnnotation)
	s.history.BeyondRepair = ""
	return s.save(ctx)
}

func (s *scope) beginRepair(ctx context.Context, server *cloud.Server) error {
	// The cache is good enough for a no.
	if err := s.awaitTurn(ctx, s.options.Client); err != nil {
		return err
	}
	s.options.Switches.Disrupting.Lock()
	defer s.options.Switches.Disrupting.Unlock()
	if err := s.awaitTurn(ctx, s.options.Live); err != nil {
		return err
	}
	first := machines.Rebooting
	if server.Status == cloud.StatusStopped {
		first = machines.Starting
	}
	s.history.Repairs = append(s.history.Repairs, s.now)
	repair := machines.NewOperation(machines.Repair, s.now, first, machines.AwaitingNode, machines.Rejoining)
	return s.begin(ctx, repair, "a health check handed the Machine over")
}

func (s *scope) awaitTurn(ctx context.Context, reader client.Reader) error {
	fleet, err := machines.List(ctx, reader, s.machine.Namespace)
	repairs := 0
	for i := range fleet {
		if operation := machines.OperationOf(&fleet[i]); operation != nil && operation.Kind == machines.Repair {
			repairs++
		}
	}
	if repairs >= mostRepairs {
		return waiting("The repair waits its turn, as %d others are under way", mostRepairs)
	}
	return err
}

// giveUp deletes the Machine, as its health check would have, unless its set says never or nothing would replace it.
func (s *scope) giveUp(ctx context.Context, settings healthchecks.RepairSettings, cause string) error {
	// The cache may not have the annotation yet with which somebody is saving the Machine.
	set, err := machinesets.Get(ctx, s.options.Live, client.ObjectKeyFromObject(s.set))
	if err != nil {
		return err
	}
	switch {
	case set == nil || !machinesets.Counts(set, s.machine):
		return stuck(machines.BeyondRepair, "The Machine is left as it is, as no MachineSet would replace it, and %s",
			cause)
	case !settings.Replace || healthchecks.RepairSettingsOf(set) != settings:
		return stuck(machines.BeyondRepair, "The Machine is left as it is, as its set's repair-fallback says, and %s",
			cause)
	case s.options.DryRun:
		return s.withhold(ctx, "delete the Machine, as "+cause)
	}
	asRead := client.Preconditions{UID: &s.stored.UID, ResourceVersion: &s.stored.ResourceVersion}
	if err := s.options.Client.Delete(ctx, s.stored.DeepCopy(), asRead); err != nil {
		return fmt.Errorf("deleting the Machine: %w", err)
	}
	s.announce(ctx, machines.Outcome{Kind: machines.Repair, Result: machines.ResultReplaced, Message: cause})
	return nil
}
