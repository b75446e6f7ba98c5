package actuator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// specTags returns the spec's server tags without the provider's own, which win a clash.
func (s *scope) specTags() cloud.Tags {
	tags := cloud.Tags{}
	maps.Copy(tags, s.spec.Spec.Tags)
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
func (s *scope) noteWantedTags() {
	if s.providerStatus.ControlPlane != "" {
		return
	}
	if s.spec.Sound("tags") {
		s.providerStatus.AppliedTags = withKeys(s.providerStatus.AppliedTags, s.specTags())
	}
	if s.spec.Sound("rootVolumeTags") {
		s.providerStatus.AppliedVolumeTags = withKeys(s.providerStatus.AppliedVolumeTags, s.spec.Spec.RootVolumeTags)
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

// tagging is the stage of an update that keeps tags.
type tagging struct {
	*scope
	found *lookup
}

// run brings the tags of the server and its root volume in line. A field with an error is left
// alone: its tags are not dropped, only unreadable.
func (t tagging) run(ctx context.Context) error {
	serverPlan := tagPlan{wanted: t.identity().Tags()}
	if t.spec.Sound("tags") {
		maps.Copy(serverPlan.wanted, t.specTags())
		serverPlan.applied = t.providerStatus.AppliedTags
	}
	if !serverPlan.metBy(t.found.server.Tags) {
		if err := t.withBackoff(t.found.Project, func() error { return t.retagServer(ctx, serverPlan) }); err != nil {
			return fmt.Errorf("tagging the server: %w", err)
		}
	}
	if t.providerStatus.ControlPlane != "" {
		return nil
	}
	if t.spec.Sound("tags") {
		t.providerStatus.AppliedTags = withKeys(nil, t.specTags())
	}

	root := t.found.server.RootVolume().UUID
	// The inventory wakes the Machine when the volume of a new server appears.
	if !t.spec.Sound("rootVolumeTags") || len(t.providerStatus.AppliedVolumeTags) == 0 || root == "" {
		return nil
	}
	volumePlan := tagPlan{wanted: t.spec.Spec.RootVolumeTags, applied: t.providerStatus.AppliedVolumeTags}
	if err := t.withBackoff(t.found.Project, func() error { return t.retagRootVolume(ctx, volumePlan) }); err != nil {
		return fmt.Errorf("tagging the root volume: %w", err)
	}
	t.providerStatus.AppliedVolumeTags = withKeys(nil, volumePlan.wanted)
	return nil
}

// mayRetag is false for the control plane, which is no fault: it is mirrored and nothing more.
func (t tagging) mayRetag(ctx context.Context) (bool, error) {
	if sign, err := t.confirmControlPlane(ctx, t.found.server); sign != "" || err != nil {
		return false, err
	}
	err := t.options.Switches.Frozen(ctx)
	return err == nil, err
}

// retagServer merges from a fresh read: a PATCH replaces all tags, those of others included.
func (t tagging) retagServer(ctx context.Context, plan tagPlan) error {
	if may, err := t.mayRetag(ctx); !may {
		return err
	}
	server, err := t.found.Project.GetServer(ctx, t.found.server.UUID)
	if err != nil {
		return err
	} else if server == nil {
		return fault.New(fault.Waiting, "the server has gone since it was listed")
	} else if id := t.identity(); !id.Owns(server) {
		return notOurs(id, server)
	}
	merged, changed := plan.applyTo(server.Tags)
	if len(changed) == 0 {
		return nil
	}
	if err := t.found.Project.SetServerTags(ctx, server, merged); err != nil {
		return err
	}
	t.emit(ctx, events.Normal("TagsRepaired", "Brought these tags of server %s in line: %s",
		server.Name, strings.Join(changed, ", ")))
	return nil
}

func (t tagging) retagRootVolume(ctx context.Context, plan tagPlan) error {
	root := t.found.server.RootVolume().UUID
	volumes, err := t.found.Project.Volumes.All(ctx)
	if err != nil || volumes[root] != nil && plan.metBy(volumes[root].Tags) {
		return err
	}
	if may, err := t.mayRetag(ctx); !may {
		return err
	}
	volume, err := t.found.Project.GetVolume(ctx, root)
	if fault.Is(err, fault.NotFound) {
		return fault.New(fault.Waiting, "the volume is not ready yet")
	} else if err != nil {
		return err
	}
	merged, changed := plan.applyTo(volume.Tags)
	if len(changed) == 0 {
		return nil
	}
	if err := t.found.Project.SetVolumeTags(ctx, root, merged); err != nil {
		return err
	}
	t.emit(ctx, events.Normal("RootVolumeTagged", "Brought these tags of the root volume in line: %s",
		strings.Join(changed, ", ")))
	return nil
}
