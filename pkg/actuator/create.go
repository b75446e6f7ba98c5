package actuator

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

func (p *pass) create(ctx context.Context) error {
	if err := p.inheritAttempt(ctx); err != nil {
		return err
	}
	p.reviewSpec()
	var (
		found *claim
		err   error
	)
	if p.status.Attempt != nil {
		found, err = p.lookForAttempt(ctx)
	} else {
		found, err = p.look(ctx, p.memory.firstSeen)
	}
	if err == nil && found.server == nil {
		err = p.lookDirectly(ctx, found)
	}
	switch {
	case fault.Is(err, fault.SecretMissing) && len(p.spec.Errors) > 0 && p.spec.Spec.TokenSecret == nil:
		// With no token named at all, no lookup will ever be possible.
		return fault.New(fault.InvalidSpec, "%s", p.spec.Errors)
	case err != nil:
		return err
	case found.server != nil:
		return p.bind(ctx, found, false)
	}

	if err := p.mayCreate(ctx, found); err != nil {
		return err
	}
	return p.paced(found.Project, func() error {
		if err := p.checkAgainstCloud(ctx, found); err != nil {
			return err
		}
		return withSource(found.Source, p.launch(ctx, found))
	})
}

// mayCreate holds the checks that need no cloud call.
func (p *pass) mayCreate(ctx context.Context, found *claim) error {
	if err := p.refuseControlPlane(ctx, nil); err != nil {
		return err
	}
	if len(p.spec.Errors) > 0 {
		return fault.New(fault.InvalidSpec, "%s", p.spec.Errors)
	}
	if recorded := p.status.InstanceID; recorded != "" {
		return fault.New(fault.ServerMissing, "server %s is on record for this Machine and cannot be found. A Machine never gets a second: delete it to have it replaced", recorded)
	}
	if err := p.refuseNamesake(found.servers); err != nil {
		return err
	}
	if p.tooLate() {
		return fault.New(fault.TooLate, "the provider did not get to the Machine in time")
	}
	if err := p.options.Switches.Frozen(ctx); err != nil {
		return err
	}
	return found.Project.Paused()
}

// refuseNamesake keeps two servers from sharing a host name, and so a Node.
func (p *pass) refuseNamesake(servers cloud.Snapshot) error {
	id, name := p.identity(), p.spec.Spec.ServerName(p.machine.Name)
	namesakes := servers.Where(func(server *cloud.Server) bool {
		return id.Tagged(server) || server.Name == name && server.Tags[machines.ClusterTag] == ""
	})
	switch {
	case len(namesakes) == 0:
		return nil
	case id.Tagged(namesakes[0]):
		return fault.New(fault.Ownership, "server %s (%s) bears this Machine's name but belongs to another Machine, likely an earlier one. "+
			"Delete that server, or remove its tag %s to have it adopted", namesakes[0].Name, namesakes[0].UUID, machines.UIDTag)
	default:
		return fault.New(fault.Ownership, "server %s (%s) already has this name but lacks the identity tags. "+
			"Tag it to have it adopted, or rename or delete it", namesakes[0].Name, namesakes[0].UUID)
	}
}

func (p *pass) checkAgainstCloud(ctx context.Context, found *claim) error {
	began := time.Now()
	problems, err := speccheck.Check(ctx, found.Project, p.spec.Spec, began)
	if err != nil {
		return withSource(found.Source, err)
	}
	// Through a token of another project a good spec looks wrong, and a server would land in the wrong place.
	if err := p.prover.Prove(ctx, p.machine, found.Entry, found.servers); err != nil {
		if len(problems) > 0 {
			return fmt.Errorf("%s. Or else %w", problems, err)
		}
		return err
	}
	if len(problems) > 0 {
		return fault.New(fault.InvalidSpec, "%s", problems)
	}
	return nil
}

func (p *pass) age() time.Duration { return p.options.Clock.Since(p.machine.CreationTimestamp.Time) }

// tooLate: the machine approver accepts a Node only within two hours of its Machine's creation.
func (p *pass) tooLate() bool { return p.age() > p.options.GiveUpAfter }

// judgeCreate decides whether a create that did not succeed fails the Machine.
func (p *pass) judgeCreate(ctx context.Context, result error) error {
	class := fault.ClassOf(result)
	if result == nil || class == fault.Conflict || class == fault.ControlPlane || !class.Terminal() && !p.tooLate() {
		return result
	}
	if p.hasServer || p.status.Attempt != nil {
		if class.Terminal() {
			return fault.New(fault.CreateUnknown, "a create is open and cannot be looked for: %v", result)
		}
		return result
	}
	if err := p.refuseControlPlane(ctx, nil); err != nil {
		return err
	}
	// A Machine that is meant to adopt a server has a Node, however little can be learnt from the cloud.
	switch err := p.options.Client.Get(ctx, client.ObjectKey{Name: p.machine.Name}, &corev1.Node{}); {
	case client.IgnoreNotFound(err) != nil:
		return err
	case err == nil && class.Terminal():
		return fault.New(fault.Ownership, "Node %s exists, but no server tagged for this Machine was found, and none can be made: %v", p.machine.Name, result)
	case err == nil, class == fault.InvalidSpec:
		return result
	}
	cause := result.Error()
	if blocked := machines.Blocked(p.machine); blocked != nil && blocked.Class == fault.TooLate {
		return blocked
	} else if blocked != nil && class == fault.TooLate {
		class, cause = blocked.Class, blocked.Message
	}
	return fault.New(fault.TooLate, "gave up after %s without a server, as its Node could no longer join the cluster in time. Cause (%s): %s",
		p.options.GiveUpAfter, class, cause)
}
