package actuator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// specTags returns the spec's server tags without the provider's own, which win a clash.
func (p *pass) specTags() cloud.Tags {
	tags := cloud.Tags{}
	maps.Copy(tags, p.spec.Spec.Tags)
	for _, own := range []string{machines.NameTag, machines.ClusterTag, machines.UIDTag} {
		delete(tags, own)
	}
	return tags
}

// withKeys returns the keys and those of the tags, sorted. It is nil for none, as after decoding.
func withKeys(keys []string, tags cloud.Tags) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(keys), maps.Keys(tags)))))
}

// noteWantedTags records keys before they are applied, so that a crash cannot leave one that is never removed.
func (p *pass) noteWantedTags() {
	if p.status.ControlPlane != "" {
		return
	}
	if p.spec.Sound("tags") {
		p.status.AppliedTags = withKeys(p.status.AppliedTags, p.specTags())
	}
	if p.spec.Sound("rootVolumeTags") {
		p.status.AppliedVolumeTags = withKeys(p.status.AppliedVolumeTags, p.spec.Spec.RootVolumeTags)
	}
}

// tagPlan says which tags a resource must have, and which keys may be removed from it.
type tagPlan struct {
	wanted  cloud.Tags
	applied []string
}

// applyTo returns the tags that a resource should have, and the keys in which they differ from its own.
func (t tagPlan) applyTo(current cloud.Tags) (merged cloud.Tags, changed []string) {
	merged = cloud.Tags{}
	maps.Copy(merged, current)
	for _, key := range t.applied {
		delete(merged, key)
	}
	maps.Copy(merged, t.wanted)
	for _, key := range withKeys(t.applied, t.wanted) {
		before, had := current[key]
		if after, has := merged[key]; had != has || before != after {
			changed = append(changed, key)
		}
	}
	return merged, changed
}

func (t tagPlan) metBy(current cloud.Tags) bool {
	_, changed := t.applyTo(current)
	return len(changed) == 0
}

// keepTags brings the tags of the server and its root volume in line. A field with an error is left
// alone: its tags are not dropped, only unreadable.
func (p *pass) keepTags(ctx context.Context, found *claim) error {
	serverPlan := tagPlan{wanted: p.identity().Tags()}
	if p.spec.Sound("tags") {
		maps.Copy(serverPlan.wanted, p.specTags())
		serverPlan.applied = p.status.AppliedTags
	}
	if !serverPlan.metBy(found.server.Tags) {
		if err := p.paced(found.Project, func() error { return p.retagServer(ctx, found, serverPlan) }); err != nil {
			return fmt.Errorf("tagging the server: %w", err)
		}
	}
	if p.status.ControlPlane != "" {
		return nil
	}
	if p.spec.Sound("tags") {
		p.status.AppliedTags = withKeys(nil, p.specTags())
	}

	root := found.server.RootVolume().UUID
	// The inventory wakes the Machine when the volume of a new server appears.
	if !p.spec.Sound("rootVolumeTags") || len(p.status.AppliedVolumeTags) == 0 || root == "" {
		return nil
	}
	volumePlan := tagPlan{wanted: p.spec.Spec.RootVolumeTags, applied: p.status.AppliedVolumeTags}
	if err := p.paced(found.Project, func() error { return p.retagRootVolume(ctx, found, volumePlan) }); err != nil {
		return fmt.Errorf("tagging the root volume: %w", err)
	}
	p.status.AppliedVolumeTags = withKeys(nil, volumePlan.wanted)
	return nil
}

// mayRetag is false for the control plane, which is no fault: it is mirrored and nothing more.
func (p *pass) mayRetag(ctx context.Context, server *cloud.Server) (bool, error) {
	if sign, err := p.confirmControlPlane(ctx, server); sign != "" || err != nil {
		return false, err
	}
	err := p.options.Switches.Frozen(ctx)
	if err == nil {
		p.postponing = false // The keys go on record before they are applied.
		err = p.save(ctx)
	}
	return err == nil, err
}

// retagServer merges from a fresh read: a PATCH replaces all tags, those of others included.
func (p *pass) retagServer(ctx context.Context, found *claim, plan tagPlan) error {
	if may, err := p.mayRetag(ctx, found.server); !may {
		return err
	}
	server, err := found.Project.GetServer(ctx, found.server.UUID)
	if err != nil {
		return err
	} else if server == nil {
		return fault.New(fault.Waiting, "the server has gone since it was listed")
	} else if id := p.identity(); !id.Owns(server) {
		return notOurs(id, server)
	}
	merged, changed := plan.applyTo(server.Tags)
	if len(changed) == 0 {
		return nil
	}
	if err := found.Project.SetServerTags(ctx, server, merged); err != nil {
		return err
	}
	p.event(corev1.EventTypeNormal, "TagsRepaired", "Brought these tags of server %s in line: %s", server.Name, strings.Join(changed, ", "))
	p.announce(ctx)
	return nil
}

func (p *pass) retagRootVolume(ctx context.Context, found *claim, plan tagPlan) error {
	root := found.server.RootVolume().UUID
	volumes, err := found.Project.Volumes.All(ctx)
	if err != nil || volumes[root] != nil && plan.metBy(volumes[root].Tags) {
		return err
	}
	if may, err := p.mayRetag(ctx, found.server); !may {
		return err
	}
	volume, err := found.Project.GetVolume(ctx, root)
	if fault.Is(err, fault.NotFound) {
		return fault.New(fault.Waiting, "the volume is not ready yet")
	} else if err != nil {
		return err
	}
	merged, changed := plan.applyTo(volume.Tags)
	if len(changed) == 0 {
		return nil
	}
	if err := found.Project.SetVolumeTags(ctx, root, merged); err != nil {
		return err
	}
	p.event(corev1.EventTypeNormal, "RootVolumeTagged", "Brought these tags of the root volume in line: %s", strings.Join(changed, ", "))
	p.announce(ctx)
	return nil
}
