// Package safety holds the two stops that outlive a restart: the freeze that a person sets, and the
// breaker that trips when servers vanish in numbers. Both live in one ConfigMap beside the Machines.
package safety

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	// ConfigMapName names the ConfigMap.
	ConfigMapName = "machine-api-provider-cloudscale-state"
	// FreezeAnnotation on the ConfigMap stops every cloud write, unless it is false.
	FreezeAnnotation = machines.AnnotationPrefix + "freeze-cloud-writes"
	// ConfirmAnnotation on the ConfigMap confirms that the missing servers are really gone.
	ConfirmAnnotation = machines.AnnotationPrefix + "confirm-missing"
)

// Switches reads and keeps the ConfigMap.
type Switches struct {
	client client.Client
	live   client.Reader
	clock  clock.PassiveClock
	// writing makes the passes of this process take turns, so that they do not conflict with each other.
	writing sync.Mutex
	// Disrupting is held from the fresh read on which the gate allows a disruption until that is on record, so that
	// no two controllers spend the same budget.
	Disrupting sync.Mutex
}

// New returns the switches. The client may read from a cache; live must ask the API server.
func New(client client.Client, live client.Reader, clock clock.PassiveClock) *Switches {
	return &Switches{client: client, live: live, clock: clock}
}

// State is the position of both stops in one namespace.
type State struct {
	Namespace           string
	Frozen, BreakerOpen bool
}

// States returns the state of each namespace that has the ConfigMap.
func (s *Switches) States(ctx context.Context) ([]State, error) {
	var list corev1.ConfigMapList
	if err := s.client.List(ctx, &list); err != nil {
		return nil, fmt.Errorf("reading ConfigMap %s: %w", ConfigMapName, err)
	}
	var states []State
	for i := range list.Items {
		if list.Items[i].Name == ConfigMapName {
			states = append(states, StateOf(&list.Items[i]))
		}
	}
	return states, nil
}

// StateOf reads the ConfigMap.
func StateOf(configMap *corev1.ConfigMap) State {
	return State{Namespace: configMap.Namespace, Frozen: isOn(configMap, FreezeAnnotation), BreakerOpen: ledgerOf(configMap).TrippedAt != nil}
}

// isOn takes any value but a clear no for a yes: whoever writes "yes" or "INC-4711" means it.
func isOn(configMap *corev1.ConfigMap, annotation string) bool {
	value, set := configMap.Annotations[annotation]
	value = strings.ToLower(strings.TrimSpace(value))
	on, err := strconv.ParseBool(value)
	return set && (on || err != nil) && value != "no" && value != "off"
}

// Frozen returns an error while cloud writes are frozen. Tokens are shared across namespaces, so a
// freeze in any watched namespace holds for all.
func (s *Switches) Frozen(ctx context.Context) error {
	states, err := s.States(ctx)
	for _, state := range states {
		if state.Frozen {
			return fault.New(fault.Frozen, "cloud writes are frozen. To resume: oc -n %s annotate configmap %s %s-",
				state.Namespace, ConfigMapName, FreezeAnnotation)
		}
	}
	return err
}

// Held returns an error while either stop holds.
func (s *Switches) Held(ctx context.Context, namespace string) error {
	return cmp.Or(s.Frozen(ctx), s.BreakerOpen(ctx, namespace))
}

// Ensure creates the ConfigMap, so that there is something to annotate when it is needed.
func (s *Switches) Ensure(ctx context.Context, namespace string) error {
	_, err := s.read(ctx, namespace)
	return err
}

func (s *Switches) read(ctx context.Context, namespace string) (*corev1.ConfigMap, error) {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: ConfigMapName}}
	err := s.live.Get(ctx, client.ObjectKeyFromObject(configMap), configMap)
	if err != nil && client.IgnoreNotFound(err) == nil {
		err = s.client.Create(ctx, configMap)
	}
	if err != nil {
		return nil, fmt.Errorf("reading ConfigMap %s: %w", ConfigMapName, err)
	}
	return configMap, nil
}
