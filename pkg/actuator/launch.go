package actuator

import (
	"context"
	"maps"
	"net/http/httptrace"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/placement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// recordTimeout bounds the writes that record a create's result.
const recordTimeout = 30 * time.Second

// launch creates the server. It is the only place that does.
func (s creation) launch(ctx context.Context, found *lookup) error {
	order, err := s.prepare(ctx, found.Project)
	if err != nil {
		s.pacer.Release(s.state.key)
		return err
	}
	attempt, server, err := s.send(ctx, found, order)
	if attempt == nil {
		s.pacer.Release(s.state.key)
		return err
	}
	s.pacer.Done(s.state.key, outcomeOf(err), s.settledAt(attempt).Add(s.durations.LongestRetry))

	// A shutdown must not lose the result.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	switch {
	case err == nil:
		found.server, s.hasServer = server, true
		return s.retryOnConflict(ctx, func() error {
			s.markReconciled()
			return s.bind(ctx, found, true)
		})
	case !cloud.HadNoEffect(err):
		return s.outcomeUnknown(err)
	case attempt.Group != "" && mayBeForGroup(err):
		// Closing the attempt frees its place, which the next Machine must not take by the old list.
		found.Project.Groups.Invalidate()
	}
	if err := s.retryOnConflict(ctx, func() error {
		if open := s.providerStatus.Attempt; open != nil && open.StartedAt.Equal(&attempt.StartedAt) {
			s.closeAttempt()
		}
		return s.save(ctx)
	}); err != nil {
		return err
	}
	return s.explainRefusal(ctx, found.Project, order.request, err)
}

// order is a create that is ready to be sent.
type order struct {
	request cloud.ServerRequest
	// group is the anti-affinity group in which the Machine holds a place.
	group          string
	userDataDigest string
}

// prepare takes a slot first, so that a long queue renders nothing and makes no groups ahead of time.
func (s creation) prepare(ctx context.Context, project *cloud.Project) (order, error) {
	if err := s.restoreAttempts(ctx); err != nil {
		return order{}, err
	}
	if err := s.takeTurn(groupsOf(s.machine, s.options.Placement.Held(s.machine.UID))); err != nil {
		return order{}, err
	}
	input, err := s.options.Secrets.UserDataInput(ctx, s.machine, s.spec.Spec)
	if err != nil {
		return order{}, err
	}
	o := order{request: s.serverRequest(), userDataDigest: secrets.DigestOf(input).For(s.machine.UID)}
	if o.request.UserData, err = secrets.Render(ctx, s.options.Renderer, input); err != nil {
		return o, err
	}
	if o.group, err = s.reservePlace(ctx, project); err != nil {
		return o, err
	}
	if ctx.Err() != nil {
		return o, fault.New(fault.Queued, "the provider is shutting down")
	}
	o.request.ServerGroups = groupsOf(s.machine, o.group)
	return o, s.takeTurn(o.request.ServerGroups)
}

// send returns the attempt if it was stored, in which case the error is that of the create itself.
func (s creation) send(ctx context.Context, found *lookup, o order) (*providerspec.Attempt, *cloud.Server, error) {
	// The deadline starts before the attempt does, so that no create can be sent once its window has ended.
	// A shutdown does not cancel it: a create that is cut off costs a whole settle window.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.options.CreateTimeout)
	defer cancel()
	attempt := &providerspec.Attempt{StartedAt: *s.now(), SentWith: found.Project.Fingerprint(), Group: o.group}
	s.providerStatus.UserDataDigest = o.userDataDigest
	s.providerStatus.UserDataMentionsHostKeys = new(machines.MentionsHostKeys(o.request.UserData))
	s.providerStatus.Attempt, s.providerStatus.TokenSecret = attempt, found.Source.Secret
	s.providerStatus.Timeline.CreateRequested = &attempt.StartedAt
	s.providerStatus.AppliedTags = withKeys(s.providerStatus.AppliedTags, s.specTags())
	if machines.BlockedBy(s.machine, fault.Queued) {
		s.markReconciled()
	}
	if err := s.save(ctx); err != nil {
		return nil, nil, err
	}
	key := s.state.key
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { s.pacer.Sent(key) }})
	server, err := found.Project.CreateServer(ctx, o.request)
	return attempt, server, err
}

func (s creation) reservePlace(ctx context.Context, project *cloud.Project) (string, error) {
	spec := s.spec.Spec
	if spec.AntiAffinityKey == "" {
		return "", nil
	}
	group, created, err := s.options.Placement.Reserve(ctx, project, placement.Request{
		Machine: s.machine.UID, Key: spec.AntiAffinityKey, Zone: spec.Zone, Cluster: machines.ClusterID(s.machine),
		Seen: s.state.firstSeen,
	})
	switch {
	case fault.Is(err, fault.DryRun):
		return "", nil // A dry run goes on, to show the create that it withholds as well.
	case err != nil:
		return "", err
	case created:
		s.emit(ctx, events.Normal("ServerGroupCreated", "Created anti-affinity group %s (%s)", group.Name, group.UUID))
	}
	return group.UUID, nil
}

func mayBeForGroup(refusal error) bool {
	return fault.Is(refusal, fault.Refused, fault.NotFound, fault.Quota)
}

// explainRefusal finds out what it can about a refused create, whose wording cannot be relied on.
func (s creation) explainRefusal(
	ctx context.Context, project *cloud.Project, request cloud.ServerRequest, refusal error,
) error {
	if !mayBeForGroup(refusal) {
		return refusal
	}
	if group := placement.Unusable(ctx, project, request.ServerGroups); group != "" {
		project.Servers.Invalidate()
		return fault.New(fault.GroupFull, "server group %s is full or gone: a group holds %d servers",
			group, cloud.GroupCapacity)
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

func (s creation) serverRequest() cloud.ServerRequest {
	spec := s.spec.Spec
	request := cloud.ServerRequest{
		Name: spec.ServerName(s.machine.Name), Flavor: spec.Flavor, Image: spec.Image, Zone: spec.Zone,
		VolumeSizeGB: spec.RootVolumeSizeGB, SSHKeys: spec.SSHKeys, UseIPv6: spec.UseIPV6, Tags: s.specTags(),
	}
	maps.Copy(request.Tags, s.identity().Tags())
	request.Tags[machines.UIDTag] = string(s.machine.UID)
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
		request.Addresses = append(request.Addresses,
			cloud.AddressRequest{Subnet: address.SubnetUUID, Address: address.Address})
	}
	return request
}
