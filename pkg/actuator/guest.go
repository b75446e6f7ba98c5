package actuator

import (
	"cmp"
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// bootPatience is how long a guest may take to print its host keys before their absence is worth a warning.
const bootPatience = 10 * time.Minute

// mirrorGuest follows the first boot of a server that this provider made. Only the host keys' arrival costs a
// write: the condition's other changes go with the stamps of the server's start and of the Node's joining.
func (s *scope) mirrorGuest(ctx context.Context, found *lookup) {
	timeline, stored := s.providerStatus.Timeline, s.storedProviderStatus.Timeline
	switch {
	case machines.Deleting(s.machine), timeline.GuestBooted != nil:
	case stored.NodeJoined != nil:
		// An older release, which does not know the condition, may have seen the Node join.
		if conditions.Get(s.machine, machines.GuestBooted) != nil {
			s.markBootedByNode()
		}
	case timeline.ServerRunning == nil && timeline.NodeJoined == nil:
	case found.server.ShowsHostKeys():
		s.markBootedByHostKeys(found.server)
	case timeline.NodeJoined != nil:
		s.markBootedByNode()
	case stored.ServerRunning == nil:
		s.awaitHostKeys(ctx, found)
	case s.options.Clock.Since(timeline.ServerRunning.Time) > bootPatience:
		s.reportLateBoot(ctx, found)
	}
}

func (s *scope) markBootedByHostKeys(server *cloud.Server) {
	timeline := &s.providerStatus.Timeline
	timeline.GuestBooted = cmp.Or(timeline.NodeJoined, s.now())
	// Upstream follows a changed condition with a patch of this field, which then has nothing left to store.
	s.machine.Status.LastUpdated = new(metav1.Now())
	s.setCondition(conditions.TrueConditionWithReason(machines.GuestBooted, "HostKeysSeen",
		"The guest has printed its SSH host keys"))
	s.queueEvent(events.Normal("GuestBooted", "The guest of server %s has booted and printed its SSH host keys",
		server.Name))
}

func (s *scope) markBootedByNode() {
	s.setCondition(conditions.TrueConditionWithReason(machines.GuestBooted, "NodeJoined", "Its Node has joined"))
}

func (s *scope) awaitHostKeys(ctx context.Context, found *lookup) {
	if like := s.likeWithHostKeys(ctx, found); like != "" {
		s.setCondition(conditions.FalseCondition(machines.GuestBooted, "AwaitingHostKeys",
			machinev1.ConditionSeverityInfo, "The guest has printed no SSH host keys yet; that of %s has", like))
		return
	}
	s.setCondition(conditions.UnknownCondition(machines.GuestBooted, "HostKeysNotExpected",
		"Cannot tell: when the server started, no like Machine was known to print its SSH host keys"))
}

// reportLateBoot looks for a like Machine afresh, since none of a first burst had booted when this one started.
func (s *scope) reportLateBoot(ctx context.Context, found *lookup) {
	if s.state.lateBootChecked || found.server.Status != cloud.StatusRunning {
		return
	}
	s.state.lateBootChecked = true
	if like := s.likeWithHostKeys(ctx, found); like != "" {
		s.emit(ctx, events.Warning("GuestNotBooted", "Server %s started over %.0f minutes ago. Its guest has printed "+
			"no SSH host keys, although that of %s has. Ignition has probably not finished: read the server's console",
			found.server.Name, bootPatience.Minutes(), like))
	}
}

func (s *scope) likeWithHostKeys(ctx context.Context, found *lookup) string {
	return machines.LikeWithHostKeys(s.machine, found.server, found.servers, func(name string) *machinev1.Machine {
		other, key := &machinev1.Machine{}, client.ObjectKey{Namespace: s.machine.Namespace, Name: name}
		if s.options.Client.Get(ctx, key, other, client.UnsafeDisableDeepCopy) != nil {
			return nil // Without it, the provider cannot tell.
		}
		return other
	})
}
