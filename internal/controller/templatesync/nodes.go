package templatesync

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
)

// sighting says since when a Node has been seen to lack nothing of a record's work.
type sighting struct {
	record, nodeVersion string
	since               time.Time
}

func hasNodeWork(m *member) bool {
	record, _ := syncplan.RecordOf(m.Machine)
	return record.Node != nil && m.ControlPlane == "" && !machines.Deleting(m.Machine)
}

// syncNodes finishes what has begun on a Machine, even if its set has since opted out or gone.
func (s *scope) syncNodes(ctx context.Context) error {
	unfinished := sets.New[types.UID]()
	for _, m := range s.All.Where(hasNodeWork) {
		if machines.OperationOf(m.Machine) != nil {
			s.delay(m, waiting, "is not changed while work on its server is under way")
			continue
		}
		unfinished.Insert(m.Machine.UID)
		if err := s.syncNode(ctx, m); err != nil {
			return err
		}
	}
	maps.DeleteFunc(s.state.settling, func(uid types.UID, _ sighting) bool { return !unfinished.Has(uid) })
	return nil
}

// syncNode corrects the Node, and then watches it for the settle time: while its cache is stale, upstream's nodelink
// controller puts back what was removed.
func (s *scope) syncNode(ctx context.Context, m *member) error {
	record, _ := syncplan.RecordOf(m.Machine)
	seen, text := s.state.settling[m.Machine.UID], m.Machine.Annotations[syncplan.RecordAnnotation]
	if seen.record != text {
		seen = sighting{record: text, since: s.Now}
	}
	settled := s.Now.Sub(seen.since) >= s.Settings.Settle(s.Set, s.options.Durations)
	if cached := s.NodeOf(m.Machine); cached != nil && (settled || cached.ResourceVersion != seen.nodeVersion) {
		// A cached Node has few of its labels and annotations.
		var node corev1.Node
		if err := s.options.Live.Get(ctx, client.ObjectKeyFromObject(cached), &node); err != nil {
			s.delay(m, waiting, "has a Node that cannot be read: %v", err)
			return nil
		}
		if changes := nodeChanges(record.Node, m, &node); len(changes) > 0 {
			delete(s.state.settling, m.Machine.UID)
			return s.changeNode(ctx, m, &node, changes)
		}
		seen.nodeVersion = node.ResourceVersion
	}
	if record.Node.Evicts {
		if reason := s.stillMoving(ctx, m, record.Node); reason != "" {
			delete(s.state.settling, m.Machine.UID)
			s.delay(m, waiting, "has its NoExecute taint, and %s", reason)
			return nil
		}
	}
	if s.state.settling[m.Machine.UID] = seen; !settled {
		s.delay(m, syncing, disruption.Settling)
		return nil
	}
	changed := m.Machine.DeepCopy()
	record.Node = nil
	record.Store(changed)
	_, err := s.change(ctx, m, changed, nil, events.Event{})
	return err
}

// nodeChanges leaves what a rolling replacement has put on the Node, which removes that itself.
func nodeChanges(work *syncplan.NodeWork, m *member, node *corev1.Node) syncplan.Changes {
	hold := replacement.HoldOf(node)
	return slices.DeleteFunc(work.Changes(m.Machine, node), func(change syncplan.Change) bool {
		return change.Key == replacement.ScaleDownDisabled && hold.ScaleDownDisabled ||
			change.Key == corev1.LabelNodeExcludeBalancers && !hold.ExcludedAt.IsZero()
	})
}

func (s *scope) changeNode(ctx context.Context, m *member, node *corev1.Node, changes syncplan.Changes) error {
	made, err := s.perform(ctx, write{
		of: m, changes: changes, event: events.Normal("NodeSynced", "Changed Node %s: %s", node.Name, changes),
		send: func() error { return s.options.Client.Patch(ctx, changes.OnNode(node), status.Locked(node)) },
	})
	if made {
		s.syncedNodes++
		s.delay(m, syncing, disruption.Settling)
	}
	return err
}
