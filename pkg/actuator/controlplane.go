package actuator

import (
	"context"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// noteControlPlane looks for a sign at no API call, and keeps one that it finds. The server may be nil.
func (s *scope) noteControlPlane(ctx context.Context, server *cloud.Server) (string, error) {
	return s.keepSign(s.options.Guard.Sign(ctx, s.machine, server))
}

// confirmControlPlane also asks the API server. It comes before every change.
func (s *scope) confirmControlPlane(ctx context.Context, server *cloud.Server) (string, error) {
	return s.keepSign(s.options.Guard.Confirm(ctx, s.changeSeen, s.machine, server))
}

func (s *scope) keepSign(sign string, err error) (string, error) {
	if s.providerStatus.ControlPlane == "" {
		s.providerStatus.ControlPlane = sign
	}
	return s.providerStatus.ControlPlane, err
}

// refuseControlPlane returns nil only for a Machine and server that may be changed.
func (s *scope) refuseControlPlane(ctx context.Context, server *cloud.Server) error {
	sign, err := s.confirmControlPlane(ctx, server)
	switch {
	case err != nil || sign == "":
		return err
	case machines.Deleting(s.machine):
		return fault.New(fault.ControlPlane, "this Machine is control plane (%s), so its Node is not drained and "+
			"its server is not deleted. To let go of the Machine alone, remove its finalizer %s",
			sign, machinev1.MachineFinalizer)
	default:
		return fault.New(fault.ControlPlane, "this Machine is control plane (%s). The provider mirrors such a server "+
			"once it has both identity tags, and never creates or changes one", sign)
	}
}

// preferControlPlane names the graver cause when a providerID points at a control-plane server.
func (s *scope) preferControlPlane(ctx context.Context, err error) error {
	if fault.Is(err, fault.Ownership) {
		if refusal := s.refuseControlPlane(ctx, nil); fault.Is(refusal, fault.ControlPlane) {
			return refusal
		}
	}
	return err
}

// Shields reports whether a deleting Machine is control plane, and says so on the Machine. Upstream
// drains without asking the actuator, so such a Machine must be hidden from its controllers.
func (a *Actuator) Shields(ctx context.Context, machine *machinev1.Machine) (bool, error) {
	s, err := a.newScope(ctx, machine.DeepCopy())
	if err != nil {
		return true, nil //nolint:nilerr // The Machine shows it, and the edit that fixes it starts a reconcile.
	}
	err = s.refuseControlPlane(ctx, a.knownServer(machine))
	if !fault.Is(err, fault.ControlPlane) {
		return err != nil, err
	}
	return true, s.saveFailure(ctx, fault.Of(err))
}

// knownServer returns the Machine's server if a cached list has it.
func (a *Actuator) knownServer(machine *machinev1.Machine) *cloud.Server {
	bound := machines.IdentityOf(machine).Bound()
	for _, entry := range a.options.Projects.Entries() {
		if servers, _, _ := entry.Project.Servers.Cached(); servers.Get(bound) != nil {
			return servers.Get(bound)
		}
	}
	return nil
}
