package actuator

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/placement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// recordTimeout bounds the writes that record a create's result.
const recordTimeout = 30 * time.Second

// launch makes the server. It is the only place that does.
func (p *pass) launch(ctx context.Context, found *claim) error {
	if !p.slots.take(p.memory.key, p.machine.CreationTimestamp.Time) {
		p.renderAhead(ctx)
		return fault.New(fault.Queued, "waiting for one of the %d creates in flight to finish", p.options.MaxConcurrentCreates)
	}
	request, attempt, server, err := p.send(ctx, found)
	refilled := p.slots.release(err == nil, cloud.Overloaded(err))
	if attempt == nil {
		p.options.Placement.Release(p.machine.UID)
		return err
	}
	if err == nil {
		giveWay(ctx, refilled)
	}

	// A shutdown must not lose the result, nor leave any of it to a later pass.
	stopping := ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	switch {
	case err == nil:
		found.server, p.hasServer = server, true
		if p.slots.busy() && !stopping {
			p.restWhileStarting()
		}
		return p.insist(ctx, func() error { return p.bind(ctx, found, true) })
	case !cloud.HadNoEffect(err):
		return p.outcomeUnknown(err)
	case attempt.Group != "" && mayBeForGroup(err):
		// Closing the attempt frees its place, which the next Machine must not take by the old list.
		found.Project.Groups.Invalidate()
	}
	if err := p.insist(ctx, func() error {
		if open := p.status.Attempt; open != nil && open.StartedAt.Equal(&attempt.StartedAt) {
			p.closeAttempt()
		}
		return p.save(ctx)
	}); err != nil {
		return err
	}
	return p.explainRefusal(ctx, found.Project, request, err)
}

// send returns the attempt if it was stored, in which case the error is that of the create itself.
func (p *pass) send(ctx context.Context, found *claim) (cloud.ServerRequest, *providerspec.Attempt, *cloud.Server, error) {
	request := p.serverRequest()
	var err error
	if request.UserData, err = p.userData(ctx); err != nil {
		return request, nil, nil, err
	}
	group, err := p.reservePlace(ctx, found.Project)
	if err != nil {
		return request, nil, nil, err
	}
	if group != "" && !slices.Contains(request.ServerGroups, group) {
		request.ServerGroups = append(request.ServerGroups, group)
	}
	if ctx.Err() != nil {
		return request, nil, nil, fault.New(fault.Queued, "the provider is shutting down")
	}

	// The deadline starts before the attempt does, so that no create can be sent once its window has ended.
	// A shutdown does not cancel it: a create that is cut off costs a whole settle window.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.options.CreateTimeout)
	defer cancel()
	attempt := &providerspec.Attempt{StartedAt: *p.now(), SentWith: found.Project.Fingerprint(), Group: group}
	p.status.Attempt, p.status.TokenSecret = attempt, found.Source.Secret
	p.status.Timeline.CreateRequested = &attempt.StartedAt
	p.status.AppliedTags = withKeys(p.status.AppliedTags, p.specTags())
	if err := p.save(ctx); err != nil {
		return request, nil, nil, err
	}
	defer p.slots.sending()()
	server, err := found.Project.CreateServer(ctx, request)
	return request, attempt, server, err
}

func (p *pass) reservePlace(ctx context.Context, project *cloud.Project) (string, error) {
	spec := p.spec.Spec
	if spec.AntiAffinityKey == "" {
		return "", nil
	}
	if err := p.restorePlaces(ctx); err != nil {
		return "", err
	}
	group, created, err := p.options.Placement.Reserve(ctx, project, placement.Request{
		Machine: p.machine.UID, Key: spec.AntiAffinityKey, Zone: spec.Zone, Cluster: machines.ClusterID(p.machine), Seen: p.memory.firstSeen,
	})
	switch {
	case fault.Is(err, fault.DryRun):
		return "", nil // A dry run goes on, to show the create that it withholds as well.
	case err != nil:
		return "", err
	case created:
		p.event(corev1.EventTypeNormal, "ServerGroupCreated", "Created anti-affinity group %s (%s)", group.Name, group.UUID)
		p.announce(ctx)
	}
	return group.UUID, nil
}

func mayBeForGroup(refusal error) bool {
	return fault.Is(refusal, fault.Refused, fault.NotFound, fault.Quota)
}

// explainRefusal finds out what it can about a refused create, whose wording cannot be relied on.
func (p *pass) explainRefusal(ctx context.Context, project *cloud.Project, request cloud.ServerRequest, refusal error) error {
	if !mayBeForGroup(refusal) {
		return refusal
	}
	if group := placement.Unusable(ctx, project, request.ServerGroups); group != "" {
		project.Servers.Invalidate()
		return fault.New(fault.GroupFull, "server group %s is full or gone: a group holds %d servers", group, cloud.GroupCapacity)
	}
	if fault.Is(refusal, fault.Quota) {
		return refusal
	}
	// The next try then tells a spec that has become wrong from a refusal that may pass.
	project.Flavors.Invalidate()
	project.Images.Invalidate()
	project.CustomImages.Invalidate()
	project.Networks.Invalidate()
	return fault.New(fault.Refused, "%v", refusal)
}

func (p *pass) serverRequest() cloud.ServerRequest {
	spec := p.spec.Spec
	request := cloud.ServerRequest{
		Name: spec.ServerName(p.machine.Name), Flavor: spec.Flavor, Image: spec.Image, Zone: spec.Zone,
		VolumeSizeGB: spec.RootVolumeSizeGB, SSHKeys: spec.SSHKeys, UseIPv6: spec.UseIPV6, Tags: p.specTags(),
	}
	maps.Copy(request.Tags, p.identity().Tags())
	request.Tags[machines.UIDTag] = string(p.machine.UID)
	for _, group := range spec.ServerGroups {
		request.ServerGroups = append(request.ServerGroups, strings.ToLower(group))
	}
	for _, nic := range spec.Interfaces {
		request.Interfaces = append(request.Interfaces, interfaceRequest(nic))
	}
	return request
}

func interfaceRequest(nic providerspec.Interface) cloud.InterfaceRequest {
	if nic.IsPublic() {
		return cloud.InterfaceRequest{Network: "public"}
	}
	request := cloud.InterfaceRequest{Network: nic.NetworkUUID}
	if nic.Addresses != nil {
		request.Addresses = []cloud.AddressRequest{}
	}
	for _, address := range nic.Addresses {
		request.Addresses = append(request.Addresses, cloud.AddressRequest{Subnet: address.SubnetUUID, Address: address.Address})
	}
	return request
}
