package operations

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/retry"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/specdiff"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const cannotForce = "A guest that ignores the shutdown cannot be forced"

var errNoServer = fault.New(fault.Ownership, "the token sees no server that is provably the Machine's")

// readServer reads the Machine's server afresh.
func (s *scope) readServer(ctx context.Context) (*cloud.Project, *cloud.Server, error) {
	identity := machines.IdentityOf(s.machine)
	if identity.Bound() == "" {
		return nil, nil, errNoServer
	}
	entry, err := s.options.Projects.ForMachine(ctx, s.machine)
	if err != nil {
		return nil, nil, err
	}
	server, err := entry.Project.GetServer(ctx, identity.Bound())
	if err == nil && (server == nil || !identity.Owns(server)) {
		err = errNoServer
	}
	return entry.Project, server, err
}

// listedServer costs no call, for waits that may be long.
func (s *scope) listedServer(ctx context.Context) (*cloud.Server, error) {
	entry, err := s.options.Projects.ForMachine(ctx, s.machine)
	if err != nil {
		return nil, err
	}
	servers, err := entry.Project.Servers.Current(ctx)
	if server := specdiff.ServerOf(s.machine, servers); server != nil {
		return server, err
	}
	return nil, cmp.Or[error](err, errNoServer)
}

// send makes the step's call, unless the cloud has taken it or may yet. It returns nil once the cloud has.
func (s *scope) send(ctx context.Context, what string, do func() error) error {
	call := &s.operation.Call
	switch {
	case call.Accepted:
		return nil
	case s.now.Before(call.RetryAt):
		return waiting("the %s is asked for again after a pause: %s", what,
			cmp.Or(call.Error, "no answer is on record"))
	}
	if err := s.held(ctx); err != nil {
		return err
	}
	*call = machines.Call{SentAt: s.now, RetryAt: s.now.Add(s.options.Durations.RepeatAction)}
	if err := s.save(ctx); err != nil {
		return err
	}
	err := do()
	refused := cloud.HadNoEffect(err) && fault.Is(err, fault.Refused, fault.Quota, fault.NotFound, fault.Credentials)
	switch {
	case err == nil:
		call.Accepted = true
	case refused && s.givesUpOn(err):
		return failed("the cloud refused the %s: %v", what, err)
	case cloud.HadNoEffect(err):
		call.Error, call.RetryAt = err.Error(), s.now.Add(retry.After(err, s.options.Durations))
	default:
		call.Error = err.Error()
	}
	return cmp.Or(s.saveAnswer(ctx), err)
}

// givesUpOn reports whether a refusal ends the step.
func (s *scope) givesUpOn(refusal error) bool {
	switch operation := s.operation; {
	case operation.Kind == machines.Repair:
		// A fault of the token must not cost the Machine.
		return !fault.Is(refusal, fault.Credentials) && s.inStep() > s.timeout()
	case operation.Reverting:
		return operation.Step() != machines.Starting // The provider has stopped this server, and owes it a start.
	default:
		return true
	}
}

// await is the end of a step that waits for the server. The cloud may show the former state long after its answer.
func (s *scope) await(server *cloud.Server, limit time.Duration, hint string) error {
	since := s.operation.StepSince
	if s.operation.Call.Accepted {
		since = s.operation.Call.SentAt
	}
	state := fmt.Sprintf("the server is %s, with the flavor %s", cmp.Or(server.Status, "unknown"), server.Flavor.Slug)
	if s.now.Sub(since) > limit {
		return failed("after %s, %s%s", limit, state, hint)
	}
	return waiting("%s", state)
}

func (s *scope) stopServer(ctx context.Context) error {
	project, server, err := s.readServer(ctx)
	switch {
	case err != nil:
		return err
	case server.Status == cloud.StatusStopped:
		s.operation.BootID = s.bootID()
		return nil
	case server.Status == cloud.StatusRunning:
		err = s.send(ctx, "stop", func() error { return project.StopServer(ctx, server) })
	}
	return cmp.Or(err, s.await(server, s.timeout(), ". "+cannotForce))
}

// stayStopped lasts until the plugin asks for a start, or somebody starts the server in another way.
func (s *scope) stayStopped(ctx context.Context) error {
	server, err := s.listedServer(ctx)
	if err == nil && server.Status == cloud.StatusRunning {
		_, server, err = s.readServer(ctx)
	}
	if err != nil || server.Status != cloud.StatusRunning {
		return cmp.Or(err, waiting("to start it: oc cloudscale -n %s start %s", s.machine.Namespace, s.machine.Name))
	}
	return cmp.Or(s.restart(ctx, "somebody has started it"), errTurned)
}

func (s *scope) changeFlavor(ctx context.Context) error {
	flavor := s.operation.Size.Flavor
	if s.operation.Reverting {
		flavor = s.operation.FormerFlavor
	}
	project, server, err := s.readServer(ctx)
	switch {
	case err != nil:
		return err
	case server.Flavor.Slug == flavor && (server.Status == cloud.StatusStopped || server.Status == cloud.StatusRunning):
		return nil
	case server.Status == cloud.StatusRunning:
		return failed("somebody started the server before its flavor was changed")
	case server.Status == cloud.StatusStopped:
		err = s.send(ctx, "change to "+flavor, func() error { return project.SetServerFlavor(ctx, server, flavor) })
	}
	return cmp.Or(err, s.await(server, longestFlavorChange, ""))
}

func (s *scope) startServer(ctx context.Context) error {
	project, server, err := s.readServer(ctx)
	switch {
	case err != nil:
		return err
	case server.Status == cloud.StatusRunning:
		return nil
	case server.Status == cloud.StatusStopped:
		err = s.send(ctx, "start", func() error { return project.StartServer(ctx, server) })
	}
	return cmp.Or(err, s.await(server, s.timeout(), ""))
}

// rebootServer is the one step that the server's state cannot prove, so it goes by the answer or by the boot ID.
func (s *scope) rebootServer(ctx context.Context) error {
	if s.operation.Call.Accepted || s.hasBooted() {
		return nil
	}
	project, server, err := s.readServer(ctx)
	if err == nil && s.operation.Kind == machines.Repair {
		// The step may have been held up, and a Node that has recovered meanwhile has Pods again.
		var sick bool
		if sick, err = s.stillSick(ctx, server); err == nil && !sick {
			return cmp.Or(s.cancel(ctx, "the Node has recovered by itself"), errTurned)
		}
	}
	switch {
	case err != nil:
		return err
	case server.Status == cloud.StatusStopped:
		return cmp.Or(s.enter(ctx, startSteps()...), errTurned)
	case server.Status == cloud.StatusRunning:
		return s.send(ctx, "reboot", func() error { return project.RebootServer(ctx, server) })
	default:
		return s.await(server, s.timeout(), "")
	}
}

// growVolume also has the Machine and its Node say what the server has become.
func (s *scope) growVolume(ctx context.Context) error {
	project, server, err := s.readServer(ctx)
	if err != nil {
		return err
	}
	root, wanted := server.RootVolume(), s.operation.Size.RootVolumeGB
	if err := s.followServer(ctx, server); err != nil || root.SizeGB >= wanted {
		return err
	}
	err = s.send(ctx, "larger root volume", func() error { return project.GrowVolume(ctx, root.UUID, wanted) })
	return cmp.Or(err, s.await(server, s.timeout(), fmt.Sprintf(" and a root volume of %d GiB", root.SizeGB)))
}
