package safety

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// The breaker trips when at least this many servers, and over this share of the fleet, vanish within the window.
const (
	tripCount   = 3
	tripPercent = 20
	tripWindow  = 10 * time.Minute

	ledgerKey = "breaker"
)

// ledger is the breaker's memory. It is stored data: fields may be added, never changed.
type ledger struct {
	TrippedAt *metav1.Time `json:"trippedAt,omitempty"`
	// Held are the Machines whose servers were missing when it tripped.
	Held []types.UID `json:"held,omitempty"`
	// Failed are the Machines lately failed for a vanished server. They count even once they are deleted.
	Failed map[types.UID]loss `json:"failed,omitempty"`
	// Confirmed are the Machines whose loss a person confirmed at ConfirmedAt.
	Confirmed   []types.UID  `json:"confirmed,omitempty"`
	ConfirmedAt *metav1.Time `json:"confirmedAt,omitempty"`
}

type loss struct {
	At metav1.Time `json:"at"`
	// Fleet is the fleet's size then. Replacements must not water the share down.
	Fleet int `json:"fleet"`
}

func ledgerOf(configMap *corev1.ConfigMap) ledger {
	var l ledger
	if text := configMap.Data[ledgerKey]; text != "" && json.Unmarshal([]byte(text), &l) != nil {
		// An unreadable ledger may have been a tripped one. A confirmation writes a new one.
		return ledger{TrippedAt: &configMap.CreationTimestamp}
	}
	return l
}

func openError(namespace string) error {
	return fault.New(fault.Breaker, "so many servers have vanished at once that no Machine is failed or released until a person "+
		"confirms it. If they are really gone: oc -n %s annotate configmap %s %s=true", namespace, ConfigMapName, ConfirmAnnotation)
}

// BreakerOpen returns an error while the breaker is open.
func (s *Switches) BreakerOpen(ctx context.Context, namespace string) error {
	states, err := s.States(ctx)
	if slices.ContainsFunc(states, func(state State) bool { return state.Namespace == namespace && state.BreakerOpen }) {
		return openError(namespace)
	}
	return err
}

// Loss describes a Machine whose server is proven absent.
type Loss struct {
	Namespace string
	Machine   types.UID
	// Missing are the Machines, not yet failed, whose servers the latest list lacks.
	Missing []types.UID
	// Fleet counts the Machines with a server that are neither failed nor deleting.
	Fleet int
}

// PermitFailing returns nil once the loss is on record and the Machine may be failed.
func (s *Switches) PermitFailing(ctx context.Context, lost Loss) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	configMap, err := s.read(ctx, lost.Namespace)
	if err != nil {
		return err
	}
	l := ledgerOf(configMap)
	if l.weigh(lost, metav1.NewTime(s.clock.Now())) {
		if err := s.write(ctx, configMap, l); err != nil {
			return err
		}
	}
	if l.TrippedAt != nil {
		return openError(lost.Namespace)
	}
	return nil
}

// weigh enters the loss, or trips the breaker, and reports whether that is to be stored.
func (l *ledger) weigh(lost Loss, now metav1.Time) (changed bool) {
	if l.TrippedAt != nil {
		return false
	}
	if l.ConfirmedAt == nil || now.Sub(l.ConfirmedAt.Time) > tripWindow {
		l.Confirmed, l.ConfirmedAt = nil, nil
	}
	if slices.Contains(l.Confirmed, lost.Machine) {
		return false
	}

	maps.DeleteFunc(l.Failed, func(_ types.UID, earlier loss) bool { return now.Sub(earlier.At.Time) > tripWindow })
	missing := sets.New(lost.Missing...).Insert(lost.Machine).Delete(l.Confirmed...)
	vanished, fleet := missing.Union(sets.KeySet(l.Failed)), lost.Fleet+len(l.Failed)
	for _, earlier := range l.Failed {
		fleet = min(fleet, earlier.Fleet)
	}
	if len(vanished) >= tripCount && len(vanished)*100 > fleet*tripPercent {
		l.TrippedAt, l.Held = &now, sets.List(missing)
		return true
	}
	if l.Failed == nil {
		l.Failed = map[types.UID]loss{}
	}
	l.Failed[lost.Machine] = loss{At: now, Fleet: fleet}
	return true
}

// TakeConfirmation acts on the confirming annotation and removes it, so that it covers the servers
// that are missing now and never a later loss.
func (s *Switches) TakeConfirmation(ctx context.Context, namespace string) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	configMap := &corev1.ConfigMap{}
	err := s.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ConfigMapName}, configMap)
	if err != nil || !isOn(configMap, ConfirmAnnotation) {
		return client.IgnoreNotFound(err)
	}
	l := ledgerOf(configMap)
	if l.TrippedAt != nil {
		fleet, err := machines.List(ctx, s.client, namespace)
		if err != nil {
			return err
		}
		confirmed, now := sets.New(l.Held...), metav1.NewTime(s.clock.Now())
		for i := range fleet {
			if machines.BlockedBy(&fleet[i], fault.Breaker) {
				confirmed.Insert(fleet[i].UID)
			}
		}
		l = ledger{Confirmed: sets.List(confirmed), ConfirmedAt: &now}
	}
	return s.write(ctx, configMap, l)
}

func (s *Switches) write(ctx context.Context, configMap *corev1.ConfigMap, l ledger) error {
	encoded, err := json.Marshal(l)
	if err != nil {
		return fmt.Errorf("encoding the breaker's state: %w", err)
	}
	if configMap.Data == nil {
		configMap.Data = map[string]string{}
	}
	configMap.Data[ledgerKey] = string(encoded)
	delete(configMap.Annotations, ConfirmAnnotation)
	if err := s.client.Update(ctx, configMap); err != nil {
		return fmt.Errorf("writing ConfigMap %s: %w", ConfigMapName, err)
	}
	return nil
}
