package templatesync

import (
	"context"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
)

// noteTemplate keeps the template's entries on the set, for the Machines that are made before they can get a record
// of their own. It goes on under a freeze, which is when those pile up.
func (s *scope) noteTemplate(ctx context.Context) error {
	if s.Gone || s.problem != nil || s.options.DryRun {
		return nil
	}
	changed := s.Set.DeepCopy()
	delete(changed.Annotations, syncplan.SeenAnnotation)
	if s.enabled {
		var all []*machinev1.Machine
		for _, m := range s.All {
			all = append(all, m.Machine)
		}
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, syncplan.SeenAnnotation, syncplan.Seen(s.Set, all))
	}
	switch {
	case equality.Semantic.DeepEqual(changed.Annotations, s.Set.Annotations):
		return nil
	case !s.fresh:
		return errNeedsFreshRead
	}
	switch err := s.options.Client.Patch(ctx, changed, status.Locked(s.Set)); {
	case status.Overtaken(err):
		return err
	case err != nil:
		s.failure = err
	default:
		s.Set = changed
	}
	return nil
}

func (s *scope) syncMachines(ctx context.Context) error {
	for _, m := range s.All {
		if s.enabled && m.ControlPlane == "" && syncplan.Covers(s.Set, m.Machine) {
			if err := s.syncMachine(ctx, m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scope) planFor(m *member) syncplan.Plan {
	return syncplan.For(s.Set, m.Machine, s.NodeOf(m.Machine))
}

// syncMachine makes, in one write, all changes that may be made now and need no gate.
func (s *scope) syncMachine(ctx context.Context, m *member) error {
	plan := s.planFor(m)
	if plan.Postponed != "" {
		if len(plan.Changes) > 0 {
			s.delay(m, waiting, "is not changed while %s", plan.Postponed)
		}
		return nil
	}
	if len(plan.Changes.Needing(syncplan.GateAllows)) > 0 {
		s.gated = append(s.gated, m)
	}
	changes := slices.DeleteFunc(slices.Clone(plan.Changes), func(change syncplan.Change) bool {
		return !s.permits(ctx, m, plan, change)
	})
	if len(changes) == 0 && machines.Deleting(m.Machine) {
		return nil
	}
	changed, err := plan.Apply(m.Machine, changes)
	if err != nil {
		s.delay(m, blocked, "cannot be synced: %v", err)
		return nil
	}
	if !equality.Semantic.DeepEqual(changed, m.Machine) {
		event := events.Normal("TemplateSynced", "Followed the template of MachineSet %s: %s", s.key.Name, changes)
		if made, err := s.change(ctx, m, changed, changes, event); !made {
			return err
		}
	}
	return s.forgetTokenSecret(ctx, m, changes)
}

func (s *scope) change(
	ctx context.Context, m *member, changed *machinev1.Machine, changes syncplan.Changes, event events.Event,
) (bool, error) {
	made, err := s.perform(ctx, write{
		of: m, changes: changes, event: event, send: func() error { return s.storeMachine(ctx, m, changed) },
	})
	if made && len(changes) > 0 {
		s.syncedMachines++
	}
	return made, err
}

func (s *scope) permits(ctx context.Context, m *member, plan syncplan.Plan, change syncplan.Change) bool {
	switch {
	case change.Refused != "":
		s.delay(m, blocked, "cannot follow the template, as %s", change.Refused)
		return false
	case change.Needs == syncplan.TokenSeesServer:
		return s.tokenSeesServer(ctx, m)
	case change.Needs == syncplan.PoolKeepsMember:
		return s.poolKeepsMember(ctx, m, plan, change.PoolUUID())
	default:
		return change.Needs == ""
	}
}
