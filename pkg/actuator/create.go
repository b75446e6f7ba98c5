package actuator

import (
	"context"
	"fmt"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// creation is the work of Create.
type creation struct{ *scope }

func (s creation) run(ctx context.Context) error { return s.decideFailure(ctx, s.create(ctx)) }

func (s creation) create(ctx context.Context) error {
	if err := s.inheritAttempt(ctx); err != nil {
		return err
	}
	s.reviewSpec()
	var (
		found *lookup
		err   error
	)
	if s.providerStatus.Attempt != nil {
		found, err = s.lookUpAttempt(ctx)
	} else {
		found, err = s.lookUp(ctx, s.state.firstSeen)
	}
	if err == nil && found.server == nil {
		err = s.lookUpByUUID(ctx, found)
	}
	switch {
	case fault.Is(err, fault.SecretMissing) && len(s.spec.Errors) > 0 && s.spec.Spec.TokenSecret == nil:
		// With no token named at all, no lookup will ever be possible.
		return fault.New(fault.InvalidSpec, "%s", s.spec.Errors)
	case err != nil:
		return err
	case found.server != nil:
		s.markReconciled()
		return s.bind(ctx, found, false)
	}

	if err := s.mayCreate(ctx, found); err != nil {
		return err
	}
	return s.withBackoff(found.Project, func() error {
		if err := s.checkAgainstCloud(ctx, found); err != nil {
			return err
		}
		return withSource(found.Source, s.launch(ctx, found))
	})
}

// mayCreate holds the checks that need no cloud call.
func (s creation) mayCreate(ctx context.Context, found *lookup) error {
	if err := s.refuseControlPlane(ctx, nil); err != nil {
		return err
	}
	if len(s.spec.Errors) > 0 {
		return fault.New(fault.InvalidSpec, "%s", s.spec.Errors)
	}
	if recorded := s.providerStatus.InstanceID; recorded != "" {
		return fault.New(fault.ServerMissing, "server %s is on record for this Machine and cannot be found. A Machine "+
			"never gets a second: delete it to have it replaced", recorded)
	}
	if err := s.refuseNamesake(found.servers); err != nil {
		return err
	}
	if err := s.refuseNodeName(ctx); err != nil {
		return err
	}
	if s.tooLate() {
		return fault.New(fault.TooLate, "the provider did not get to the Machine in time")
	}
	if err := s.options.Switches.Frozen(ctx); err != nil {
		return err
	}
	return found.Project.Paused()
}

// refuseNamesake keeps two servers from sharing a host name, and so a Node.
func (s creation) refuseNamesake(servers cloud.Snapshot) error {
	id, name := s.identity(), s.spec.Spec.ServerName(s.machine.Name)
	namesakes := servers.Where(func(server *cloud.Server) bool {
		return id.Tagged(server) || server.Name == name && server.Tags[machines.ClusterTag] == ""
	})
	switch {
	case len(namesakes) == 0:
		return nil
	case id.Tagged(namesakes[0]):
		return fault.New(fault.Ownership,
			"server %s (%s) bears this Machine's name but belongs to another Machine, likely an earlier one. "+
				"Delete that server, or remove its tag %s to have it adopted",
			namesakes[0].Name, namesakes[0].UUID, machines.UIDTag)
	default:
		return fault.New(fault.Ownership, "server %s (%s) already has this name but lacks the identity tags. "+
			"Tag it to have it adopted, or rename or delete it", namesakes[0].Name, namesakes[0].UUID)
	}
}

// refuseNodeName needs no word from the cloud, so it holds whatever a running server's name and tags are.
func (s creation) refuseNodeName(ctx context.Context) error {
	for _, name := range []string{s.machine.Name, s.spec.Spec.ServerName(s.machine.Name)} {
		err := s.options.Client.Get(ctx, client.ObjectKey{Name: name}, &corev1.Node{})
		if err == nil {
			return fault.New(fault.Ownership, "Node %s exists, but no server tagged for this Machine was found. A new "+
				"server would take that Node's name. Tag the Node's server to have it adopted, or delete the Node if "+
				"its server is gone", name)
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func (s creation) checkAgainstCloud(ctx context.Context, found *lookup) error {
	began := time.Now()
	checked, err := speccheck.Check(ctx, found.Project, s.spec.Spec, began)
	if err != nil {
		return withSource(found.Source, err)
	}
	// Through a token of another project a good spec looks wrong, and a server would land in the wrong place.
	if err := s.prover.Prove(ctx, s.machine, found.Entry, found.servers); err != nil {
		if len(checked.Problems) > 0 {
			return fmt.Errorf("%s. Or else %w", checked.Problems, err)
		}
		return err
	}
	return checked.Err()
}

func (s *scope) age() time.Duration { return s.options.Clock.Since(s.machine.CreationTimestamp.Time) }

// tooLate: the machine approver accepts a Node only within two hours of its Machine's creation.
func (s creation) tooLate() bool { return s.age() > s.options.GiveUpAfter }

// decideFailure decides whether a create that did not succeed fails the Machine.
func (s creation) decideFailure(ctx context.Context, result error) error {
	class := fault.ClassOf(result)
	if class == fault.Quota && s.providerStatus.Attempt == nil && s.failsOnQuota(ctx) {
		failure := fault.New(class, "failed at once, as %s asks: %v", failOnQuotaAnnotation, result)
		failure.Final = true
		return failure
	}
	if result == nil || class == fault.Conflict || class == fault.ControlPlane || !class.Terminal() && !s.tooLate() {
		return result
	}
	if s.hasServer || s.providerStatus.Attempt != nil {
		if class.Terminal() {
			return fault.New(fault.CreateUnknown, "a create is open and cannot be looked for: %v", result)
		}
		return result
	}
	if err := s.refuseControlPlane(ctx, nil); err != nil {
		return err
	}
	// A Machine that is meant to adopt a server has a Node, however little can be learnt from the cloud.
	switch err := s.options.Client.Get(ctx, client.ObjectKey{Name: s.machine.Name}, &corev1.Node{}); {
	case client.IgnoreNotFound(err) != nil:
		return err
	case err == nil && class.Terminal():
		return fault.New(fault.Ownership, "Node %s exists, but no server tagged for this Machine was found, "+
			"and none can be made: %v", s.machine.Name, result)
	case err == nil, class == fault.InvalidSpec:
		return result
	}
	return s.giveUp(result)
}

// failOnQuotaAnnotation on a MachineSet fails a Machine that is refused for quota. The autoscaler then tries another
// set within seconds, and not after 15 minutes.
const failOnQuotaAnnotation = machines.AnnotationPrefix + "fail-on-quota"

func (s creation) failsOnQuota(ctx context.Context) bool {
	var set machinev1.MachineSet
	key := client.ObjectKey{Namespace: s.machine.Namespace, Name: machines.SetName(s.machine)}
	if key.Name == "" || s.options.Client.Get(ctx, key, &set) != nil {
		return false
	}
	switch value := strings.TrimSpace(set.Annotations[failOnQuotaAnnotation]); strings.ToLower(value) {
	case "enabled", "true":
		return true
	case "", "disabled", "false":
	default:
		s.events.EmitOnce(ctx, &set, events.Warning("InvalidAnnotation",
			"Annotation %s must be enabled or disabled, not %.40q. Machines wait for quota",
			failOnQuotaAnnotation, value))
	}
	return false
}

// giveUp names the fault that used up the Machine's time.
func (s creation) giveUp(result error) error {
	class := fault.ClassOf(result)
	cause := result.Error()
	if blocked := machines.Blocked(s.machine); blocked != nil && blocked.Class == fault.TooLate {
		return blocked
	} else if blocked != nil && class == fault.TooLate {
		class, cause = blocked.Class, blocked.Message
	}
	return fault.New(fault.TooLate,
		"gave up after %s without a server, as its Node could no longer join the cluster in time. Cause (%s): %s",
		s.options.GiveUpAfter, class, cause)
}
