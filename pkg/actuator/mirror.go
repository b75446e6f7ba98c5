package actuator

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	upstream "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// bind records the server on the Machine and mirrors it. answered is true for the answer to a create.
// The status goes first: it holds the proof of ownership, and the addresses that the approver needs.
func (p *pass) bind(ctx context.Context, found *claim, answered bool) error {
	if bound := p.identity().Bound(); answered && bound != "" && bound != found.server.UUID {
		return fault.New(fault.Ownership, "server %s was created, but the Machine was bound to server %s meanwhile", found.server.UUID, bound)
	}
	if _, err := p.noteControlPlane(ctx, found.server); err != nil {
		return err
	}
	if answered || !p.upstreamSavesConditions {
		p.setCondition(conditions.TrueCondition(machines.CloudReconciled))
	}
	if err := p.record(ctx, found, answered); err != nil || answered && p.restLeft(p.machine) > 0 {
		return err
	}
	return p.mirrorMetadata(ctx, found.server)
}

// record stores the status that describes the claim's server.
func (p *pass) record(ctx context.Context, found *claim, answered bool) error {
	server, timeline := found.server, &p.status.Timeline
	first, made := p.status.InstanceID != server.UUID, p.identity().Made(server)
	counts := first && made && timeline.ServerCreated == nil
	switch {
	case first && answered:
		p.event(corev1.EventTypeNormal, "Created", "Created server %s (%s) in zone %s with addresses %s", server.Name, server.UUID, server.Zone.Slug, ipList(server))
	case first:
		p.event(corev1.EventTypeNormal, "Adopted", "Adopted server %s (%s), which is tagged for this Machine", server.Name, server.UUID)
	}
	if counts {
		p.stamp(&timeline.ServerCreated)
		p.status.CreatedWith = found.Project.Fingerprint()
	}
	// A server that somebody else made says nothing about an attempt of ours, which has to run its course.
	if attempt := p.status.Attempt; attempt != nil && (made || attempt.Inherited || p.attemptLeft() <= 0) {
		p.closeAttempt()
	}

	p.status.InstanceID, p.status.Status = server.UUID, server.Status
	p.status.SeenWith, p.status.TokenSecret, p.status.Network = found.Project.Fingerprint(), found.Source.Secret, privateNetwork(server)
	if timeline.ServerCreated != nil && !machines.Deleting(p.machine) {
		if p.machine.Status.NodeRef != nil {
			p.stamp(&timeline.NodeJoined)
		}
		if server.Status == cloud.StatusRunning {
			// A Node can join before a list shows its server running, which it then was by that time.
			timeline.ServerRunning = cmp.Or(timeline.ServerRunning, timeline.NodeJoined, p.now())
		}
	}
	p.noteWantedTags()
	p.machine.Status.Addresses = addresses(server)
	p.setCondition(conditions.TrueCondition(machines.ServerCreated))
	p.mirrorState(server)

	if err := p.save(ctx); err != nil {
		return err
	}
	p.memories.edit(func() { p.memory.server = server.UUID })
	if counts {
		p.options.Observer.ServerCreated(p.machine)
	}
	return nil
}

func (p *pass) mirrorState(server *cloud.Server) {
	state := cmp.Or(server.Status, "unknown")
	switch timeline := p.status.Timeline; {
	case state == cloud.StatusRunning:
		p.setCondition(conditions.TrueCondition(machines.ServerRunning))
	case state == cloud.StatusChanging && timeline.ServerCreated != nil && timeline.ServerRunning == nil:
		p.setCondition(conditions.FalseCondition(machines.ServerRunning, "Starting", machinev1.ConditionSeverityInfo, "The new server is starting"))
	default:
		const message = "Server %s is in the state %q. The provider neither starts nor replaces it"
		if p.setCondition(conditions.FalseCondition(machines.ServerRunning, "ServerNotRunning", machinev1.ConditionSeverityWarning, message, server.Name, state)) {
			p.event(corev1.EventTypeWarning, "ServerNotRunning", message, server.Name, state)
		}
	}
}

// mirrorMetadata takes the labels from the server and not from the spec, which may not describe it.
func (p *pass) mirrorMetadata(ctx context.Context, server *cloud.Server) error {
	meta := &p.machine.ObjectMeta
	for label, value := range map[string]string{
		upstream.MachineInstanceTypeLabelName: server.Flavor.Slug,
		upstream.MachineAZLabelName:           server.Zone.Slug,
		upstream.MachineRegionLabelName:       strings.TrimRight(server.Zone.Slug, "0123456789"),
	} {
		if value != "" && len(validation.IsValidLabelValue(value)) == 0 {
			metav1.SetMetaDataLabel(meta, label, value)
		}
	}
	metav1.SetMetaDataAnnotation(meta, upstream.MachineInstanceStateAnnotationName, server.Status)
	p.machine.Spec.ProviderID = new(providerspec.ProviderID(server.UUID))
	if maps.Equal(meta.Labels, p.stored.Labels) && maps.Equal(meta.Annotations, p.stored.Annotations) &&
		ptr.Equal(p.machine.Spec.ProviderID, p.stored.Spec.ProviderID) {
		return nil
	}

	// The answer replaces the Machine, and with it what is yet to be stored of its status.
	pending, pendingStatus := p.machine.Status, p.status
	p.stored.Status.DeepCopyInto(&p.machine.Status)
	if err := p.options.Client.Patch(ctx, p.machine, p.lockedPatch()); err != nil {
		return kubernetesError("storing the Machine's providerID and labels", err)
	}
	err := p.load()
	p.machine.Status, p.status = pending, pendingStatus
	return err
}

// addresses lists every name and address that a kubelet may ask a certificate for.
func addresses(server *cloud.Server) []corev1.NodeAddress {
	list := []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: server.Name}, {Type: corev1.NodeInternalDNS, Address: server.Name}}
	if short := server.ShortName(); short != server.Name {
		list = append(list, corev1.NodeAddress{Type: corev1.NodeInternalDNS, Address: short})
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
	for _, address := range addresses(server) {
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
