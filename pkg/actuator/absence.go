package actuator

import (
	"cmp"
	"context"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// secondLookDue reports whether a list that begins now can confirm an earlier miss. One answer never proves a
// server absent: the API may be wrong for a moment.
func (s *scope) secondLookDue() bool {
	return !s.state.missedAt.IsZero() && s.options.Clock.Since(s.state.missedAt) >= s.durations.AbsenceGap
}

// noteMissing records a miss, and returns the pause until the second look.
func (s *scope) noteMissing() time.Duration {
	s.state.missedAt = cmp.Or(s.state.missedAt, s.options.Clock.Now())
	return max(s.durations.AbsenceGap-s.options.Clock.Since(s.state.missedAt), time.Millisecond)
}

func (s *scope) awaitSecondLook() error {
	pause := s.noteMissing()
	s.options.Wake(s.state.key, pause)
	return fault.New(fault.Waiting, "server %s was not found. The provider looks again before it believes that",
		s.identity().Bound()).After(pause)
}

// dropReusedAddresses takes the addresses that other servers now have off a Machine whose own is missing.
// Upstream links Nodes to Machines by address, and would drain and delete the wrong one.
func (s *scope) dropReusedAddresses(servers cloud.Snapshot) {
	s.machine.Status.Addresses = slices.DeleteFunc(s.machine.Status.Addresses, func(own corev1.NodeAddress) bool {
		return own.Type == corev1.NodeInternalIP &&
			len(servers.Where(func(server *cloud.Server) bool { return hasAddress(server, own.Address) })) > 0
	})
}

func hasAddress(server *cloud.Server, ip string) bool {
	return slices.ContainsFunc(server.Interfaces, func(nic cloud.Interface) bool {
		return slices.ContainsFunc(nic.Addresses, func(address cloud.Address) bool { return address.Address == ip })
	})
}

// permitFailing returns nil if the Machine may be failed for the loss of its server.
func (s *scope) permitFailing(ctx context.Context, found *lookup) error {
	if sign, err := s.confirmControlPlane(ctx, nil); err != nil {
		return err
	} else if sign != "" {
		return fault.New(fault.ServerMissing,
			"server %s no longer exists. A control-plane Machine is never failed or replaced", s.identity().Bound())
	}
	loss, err := s.surveyLosses(ctx, found)
	if err != nil {
		return err
	}
	if servers, _, _ := found.Project.Servers.Cached(); servers.Get(s.identity().Bound()) != nil {
		return fault.New(fault.Conflict, "a newer list has the server")
	}
	return s.options.Switches.PermitFailing(ctx, loss)
}

// surveyLosses counts the Machines whose servers are missing, whichever token each uses.
func (s *scope) surveyLosses(ctx context.Context, found *lookup) (safety.Loss, error) {
	loss := safety.Loss{Namespace: s.machine.Namespace, Machine: s.machine.UID}
	fleet, err := machines.List(ctx, s.options.Client, s.machine.Namespace)
	for i := range fleet {
		other := &fleet[i]
		uuid := machines.ServerUUID(other)
		if uuid == "" || machines.Deleting(other) || machines.Phase(other) == machinev1.PhaseFailed {
			continue
		}
		loss.Fleet++
		// A token that fails, or may be of another project, says nothing about its servers.
		entry, err := s.options.Projects.ForMachine(ctx, other)
		if err != nil || entry.Project != found.Project && machines.BlockedBy(other, fault.ProjectUnverified) {
			continue
		}
		// Read after the Machines, so that no server of theirs is too new to be in it.
		servers, _, _ := entry.Project.Servers.Cached()
		if entry.Project != found.Project {
			servers, err = entry.Project.Servers.Since(ctx, found.askedAt)
		}
		if err == nil && servers.Get(uuid) == nil {
			loss.Missing = append(loss.Missing, other.UID)
		}
	}
	return loss, err
}

func (s *scope) recordLoss(ctx context.Context) error {
	loss := fault.New(fault.ServerMissing, "server %s no longer exists, and this provider did not delete it. Delete "+
		"the Machine to have it replaced", s.identity().Bound())
	s.showFailure(loss)
	s.setCondition(conditions.FalseCondition(machines.ServerRunning, loss.Class.Reason(),
		machinev1.ConditionSeverityError, "The server no longer exists"))
	// Upstream fails only a Machine with a providerID or addresses. Without the first, these go once it has.
	if machines.ServerUUID(s.machine) != "" {
		s.machine.Status.Addresses = nil
	}
	return s.save(ctx)
}
