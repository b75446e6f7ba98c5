package autoscaler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
)

// Annotations through which the autoscaler is steered.
const (
	// MinSize and MaxSize on a MachineSet hand it to the autoscaler.
	MinSize = "machine.openshift.io/cluster-api-autoscaler-node-group-min-size"
	MaxSize = "machine.openshift.io/cluster-api-autoscaler-node-group-max-size"
	// ScaleDownDisabled, set to "true", keeps a Node.
	ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

const scanInterval = 500 * time.Millisecond

// Options configure an autoscaler. A zero duration stands for the real one's default.
type Options struct {
	// Namespace holds the MachineSets.
	Namespace string
	// PodNamespace limits the Pods that it looks at. Empty is all.
	PodNamespace string
	// NodeLabels limit the Nodes that it looks at, and are expected on every new one.
	NodeLabels map[string]string

	// UnneededTime is how long a Node must be empty before it is removed.
	UnneededTime time.Duration
	// ProvisionTime is how long a Machine may be without a Node before it is removed.
	ProvisionTime time.Duration
	// Backoff is how long a set is not scaled up after it has lost such a Machine.
	Backoff time.Duration
	// Clock measures these durations. Nil is the real one.
	Clock clock.PassiveClock
}

// Reason is why a set was resized.
type Reason string

// The reasons for a move.
const (
	PendingPods Reason = "Pods are Pending"
	EmptyNode   Reason = "its Node is empty"
	NeverJoined Reason = "its Node never joined"
	Failed      Reason = "it failed without a server"
)

// Move is one change of a MachineSet's replicas.
type Move struct {
	Set      string
	From, To int
	// Machine is the one that a scale-down marked for deletion.
	Machine string
	Reason  Reason
}

func (m Move) String() string {
	resize := fmt.Sprintf("scaled %s from %d to %d", m.Set, m.From, m.To)
	if m.Machine == "" {
		return fmt.Sprintf("%s: %s", resize, m.Reason)
	}
	return fmt.Sprintf("%s, and marked %s: %s", resize, m.Machine, m.Reason)
}

// Autoscaler resizes the MachineSets of one namespace.
type Autoscaler struct {
	client client.Client
	opts   Options

	// mu is held for a whole scan.
	mu           sync.Mutex
	moves        []Move
	removed      sets.Set[types.UID]
	withoutNode  timers
	empty        timers
	backoffUntil map[string]time.Time
}

// New returns an autoscaler that acts only when Scan or Start is called. The client must not be a cached one.
func New(c client.Client, opts Options) *Autoscaler {
	opts.UnneededTime = cmp.Or(opts.UnneededTime, 10*time.Minute)
	opts.ProvisionTime = cmp.Or(opts.ProvisionTime, 15*time.Minute)
	opts.Backoff = cmp.Or(opts.Backoff, 5*time.Minute)
	if opts.Clock == nil {
		opts.Clock = clock.RealClock{}
	}
	return &Autoscaler{client: c, opts: opts, removed: sets.New[types.UID](), backoffUntil: map[string]time.Time{}}
}

// Start scans in the background until stop is called.
func (a *Autoscaler) Start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running wait.Group
	running.Start(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := a.Scan(ctx); err != nil {
				logf.Log.Error(err, "A scan of the stand-in autoscaler failed")
			}
		}, scanInterval)
	})
	return func() { cancel(); running.Wait() }
}

// Scan looks at the cluster once and makes the moves that are due.
func (a *Autoscaler) Scan(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	state, err := a.read(ctx)
	if err != nil {
		return err
	}
	if err := a.removeNeverJoined(ctx, state); err != nil {
		return err
	}
	homeless := state.placePendingPods()
	return errors.Join(a.scaleUp(ctx, state, homeless), a.removeEmpty(ctx, state))
}

// Moves returns all moves so far, oldest first.
func (a *Autoscaler) Moves() []Move {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.moves)
}

// resize fails if someone else has changed the set since it was read.
func (a *Autoscaler) resize(ctx context.Context, g *group, by int, move Move) error {
	move.Set, move.From, move.To = g.set.Name, g.size(), g.size()+by
	resized := g.set.DeepCopy()
	resized.Spec.Replicas = new(int32(move.To))
	patch := client.MergeFromWithOptions(g.set, client.MergeFromWithOptimisticLock{})
	if err := a.client.Patch(ctx, resized, patch); err != nil {
		return fmt.Errorf("resizing MachineSet %s: %w", g.set.Name, err)
	}
	g.set, a.moves = resized, append(a.moves, move)
	return nil
}

// timers holds since when each Machine has been in some state.
type timers map[types.UID]time.Time

// expired restarts the timers of all but these Machines, and returns those that have run for the limit.
func (t *timers) expired(machines []*machinev1.Machine, now time.Time, limit time.Duration) []*machinev1.Machine {
	running := timers{}
	var expired []*machinev1.Machine
	for _, machine := range machines {
		running[machine.UID] = cmp.Or((*t)[machine.UID], now)
		if now.Sub(running[machine.UID]) >= limit {
			expired = append(expired, machine)
		}
	}
	*t = running
	return expired
}
