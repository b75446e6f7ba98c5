package actuator

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// bind records the server on the Machine and mirrors it. answered is true for the answer to a create.
// The status goes first: it holds the proof of ownership, and the addresses that the approver needs.
func (s *scope) bind(ctx context.Context, found *lookup, answered bool) error {
	if bound := s.identity().Bound(); answered && bound != "" && bound != found.server.UUID {
		return fault.New(fault.Ownership, "server %s was created, but the Machine was bound to server %s meanwhile",
			found.server.UUID, bound)
	}
	if _, err := s.noteControlPlane(ctx, found.server); err != nil {
		return err
	}
	if err := s.record(ctx, found, answered); err != nil {
		return err
	}
	return s.mirrorMetadata(ctx, found.server)
}

// record stores the status that describes the lookup's server.
func (s *scope) record(ctx context.Context, found *lookup, answered bool) error {
	server, timeline := found.server, &s.providerStatus.Timeline
	first, made := s.providerStatus.InstanceID != server.UUID, s.identity().Made(server)
	counts := first && made && timeline.ServerCreated == nil
	switch {
	case first && answered:
		s.queueEvent(events.Normal("Created", "Created server %s (%s) in zone %s with addresses %s",
			server.Name, server.UUID, server.Zone.Slug, ipList(server)))
	case first:
		s.queueEvent(events.Normal("Adopted", "Adopted server %s (%s), which is tagged for this Machine",
			server.Name, server.UUID))
	}
	if counts {
		s.stamp(&timeline.ServerCreated)
		s.providerStatus.CreatedWith = found.Project.Fingerprint()
	}
	// A server that somebody else made says nothing about an attempt of ours, which has to run its course.
	if attempt := s.providerStatus.Attempt; attempt != nil && (made || attempt.Inherited || s.attemptLeft() <= 0) {
		s.closeAttempt()
	}

	s.providerStatus.InstanceID, s.providerStatus.Status = server.UUID, server.Status
	s.providerStatus.SeenWith, s.providerStatus.TokenSecret = found.Project.Fingerprint(), found.Source.Secret
	s.providerStatus.Network = privateNetwork(server)
	s.stampStartup(ctx, server)
	s.noteWantedTags()
	s.machine.Status.Addresses = addresses(s.machine.Name, server)
	s.setCondition(conditions.TrueCondition(machines.ServerCreated))
	s.mirrorState(server)
	s.mirrorGuest(ctx, found)

	if err := s.save(ctx); err != nil {
		return err
	}
	s.states.edit(func() { s.state.server = server.UUID })
	if counts {
		s.options.Observer.ServerCreated(s.machine)
	}
	return nil
}

func (s *scope) stampStartup(ctx context.Context, server *cloud.Server) {
	timeline := &s.providerStatus.Timeline
	if timeline.ServerCreated == nil || machines.Deleting(s.machine) {
		return
	}
	if s.machine.Status.NodeRef != nil && (timeline.NodeJoined == nil || timeline.AwaitsNodeReady) {
		s.stampNode(ctx)
	}
	if server.Status == cloud.StatusRunning {
		// A Node can join before a list shows its server running, which it then was by that time.
		timeline.ServerRunning = cmp.Or(timeline.ServerRunning, timeline.NodeJoined, s.now())
	}
}

func (s *scope) stampNode(ctx context.Context) {
	timeline, now := &s.providerStatus.Timeline, s.now()
	var node corev1.Node
	err := s.options.Client.Get(ctx, client.ObjectKey{Name: s.machine.Status.NodeRef.Name}, &node)
	timeline.NodeJoined = cmp.Or(timeline.NodeJoined, now)
	timeline.AwaitsNodeReady = err != nil || !machines.NodeReady(&node)
	if timeline.AwaitsNodeReady {
		// Upstream touches the Machine when its Node turns Ready, but our cache of Nodes may lag behind that.
		s.options.Wake(s.state.key, s.durations.Poll(now.Sub(timeline.NodeJoined.Time)))
	} else {
		timeline.NodeReady = now
	}
}

func (s *scope) mirrorState(server *cloud.Server) {
	state, operation := cmp.Or(server.Status, "unknown"), machines.OperationOf(s.machine)
	switch timeline := s.providerStatus.Timeline; {
	case state == cloud.StatusRunning:
		s.setCondition(conditions.TrueCondition(machines.ServerRunning))
	case state == cloud.StatusChanging && timeline.ServerCreated != nil && timeline.ServerRunning == nil:
		s.setCondition(conditions.FalseCondition(machines.ServerRunning, "Starting", machinev1.ConditionSeverityInfo,
			"The new server is starting"))
	case operation.Step() == machines.Stopped:
		s.setCondition(conditions.FalseCondition(machines.ServerRunning, "StoppedByOperator",
			machinev1.ConditionSeverityInfo, "An operator stopped the server. It is not repaired"))
	case operation != nil:
		s.setCondition(conditions.FalseCondition(machines.ServerRunning, "OperationUnderWay",
			machinev1.ConditionSeverityInfo, "The server %s", operation))
	default:
		const message = "Server %s is in the state %q. The provider starts it only if asked to"
		notRunning := conditions.FalseCondition(machines.ServerRunning, "ServerNotRunning",
			machinev1.ConditionSeverityWarning, message, server.Name, state)
		if s.setCondition(notRunning) {
			s.queueEvent(events.Warning("ServerNotRunning", message, server.Name, state))
		}
	}
}

// mirrorMetadata takes the labels from the server and not from the spec, which may not describe it.
func (s *scope) mirrorMetadata(ctx context.Context, server *cloud.Server) error {
	meta := &s.machine.ObjectMeta
	for label, value := range machines.ServerLabels(server.Flavor.Slug, server.Zone.Slug) {
		if value != "" && len(validation.IsValidLabelValue(value)) == 0 {
			metav1.SetMetaDataLabel(meta, label, value)
		}
	}
	metav1.SetMetaDataAnnotation(meta, machinecontroller.MachineInstanceStateAnnotationName, server.Status)
	if meta.Annotations[machines.DeleteMark] == machines.MarkedWithoutServer {
		delete(meta.Annotations, machines.DeleteMark)
	}
	s.machine.Spec.ProviderID = new(providerspec.ProviderID(server.UUID))
	if maps.Equal(meta.Labels, s.stored.Labels) && maps.Equal(meta.Annotations, s.stored.Annotations) &&
		ptr.Equal(s.machine.Spec.ProviderID, s.stored.Spec.ProviderID) {
		return nil
	}

	if err := s.options.Client.Patch(ctx, s.machine, status.Locked(s.stored)); err != nil {
		return status.MachineError("storing the Machine's providerID and labels", err)
	}
	return s.load()
}

// addresses lists every name and address that a kubelet may ask a certificate for.
func addresses(machineName string, server *cloud.Server) []corev1.NodeAddress {
	list := []corev1.NodeAddress{
		{Type: corev1.NodeHostName, Address: server.Name}, {Type: corev1.NodeInternalDNS, Address: server.Name},
	}
	if short := server.ShortName(); short != server.Name {
		list = append(list, corev1.NodeAddress{Type: corev1.NodeInternalDNS, Address: short})
	}
	// The Node takes the Machine's name, which the short name cuts at its first dot.
	if strings.Contains(machineName, ".") && machineName != server.Name {
		list = append(list, corev1.NodeAddress{Type: corev1.NodeInternalDNS, Address: machineName})
	}
	for _, nic := range server.Interfaces {
		kind := corev1.NodeInternalIP
		if nic.IsPublic() {
			kind = corev1.NodeExternalIP
		}
		for _, address := range nic.Addresses {
			// The approver compares text, so IPv6 must be canonical.
			if ip, err := netip.ParseAddr(address.Address); err == nil {
				list = append(list, corev1.NodeAddress{Type: kind, Address: ip.String()})
			}
		}
	}
	return list
}

func ipList(server *cloud.Server) string {
	var ips []string
	for _, address := range addresses("", server) {
		if address.Type == corev1.NodeInternalIP || address.Type == corev1.NodeExternalIP {
			ips = append(ips, address.Address)
		}
	}
	return cmp.Or(strings.Join(ips, ", "), "none")
}

func privateNetwork(server *cloud.Server) string {
	for _, nic := range server.Interfaces {
		if nic.Type == "private" {
			return nic.Network.UUID
		}
	}
	return ""
}
