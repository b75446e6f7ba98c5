package actuator

import (
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// memory is what this process knows of a Machine beyond the Machine itself. Losing it costs only time.
type memory struct {
	key types.NamespacedName
	// firstSeen orders reads: a list that began later shows every server that the Machine was made for.
	firstSeen time.Time

	// Guarded by the lock of memories.
	changeSeen    time.Time
	deleting      bool
	server        string
	tokenSecret   string
	blocked       bool
	serverChanges int
	restsUntil    time.Time

	// Used only by the one worker that has the Machine.
	found        *claim
	lastLook     time.Time
	hold         hold
	deleteSentAt time.Time
	lingering    string
	duplicates   string
	ahead        renderedAhead
}

type memories struct {
	mu    sync.Mutex
	byUID map[types.UID]*memory
}

// of returns the Machine's memory, and when this process first saw it or its deletion.
func (m *memories) of(machine *machinev1.Machine) (*memory, time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.byUID[machine.UID]
	if known == nil {
		now := time.Now()
		known = &memory{key: client.ObjectKeyFromObject(machine), firstSeen: now, changeSeen: now}
		m.byUID[machine.UID] = known
	}
	if machines.Deleting(machine) && !known.deleting {
		known.deleting, known.changeSeen = true, time.Now()
	}
	return known, known.changeSeen
}

func (m *memories) edit(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

// Notice tells the actuator of a Machine as early as possible, so that a burst shares its reads.
func (a *Actuator) Notice(machine *machinev1.Machine) { a.memories.of(machine) }

// Forget drops what the actuator holds for a Machine that is gone.
func (a *Actuator) Forget(machine *machinev1.Machine) {
	a.memories.edit(func() { delete(a.memories.byUID, machine.UID) })
	a.options.Placement.Release(machine.UID)
	a.slots.leave(client.ObjectKeyFromObject(machine))
}

func (a *Actuator) wakeWhere(matches func(*memory) bool) {
	a.memories.mu.Lock()
	defer a.memories.mu.Unlock()
	for _, known := range a.memories.byUID {
		if matches(known) {
			a.options.Wake(known.key, 0)
		}
	}
}

// ServersChanged wakes the Machines that the servers belong to, or are tagged for.
func (a *Actuator) ServersChanged(servers []*cloud.Server) {
	uuids, names := sets.New[string](), sets.New[string]()
	for _, server := range servers {
		uuids.Insert(server.UUID)
		names.Insert(server.Tags[machines.NameTag])
	}
	a.wakeWhere(func(known *memory) bool {
		concerned := uuids.Has(known.server) || names.Has(known.key.Name)
		if concerned {
			known.serverChanges++
		}
		return concerned
	})
}

// SecretChanged wakes the Machines whose token is in the Secret, and those that may be waiting for it.
func (a *Actuator) SecretChanged(secret types.NamespacedName) {
	a.secretChanges.Add(1)
	a.wakeWhere(func(known *memory) bool {
		return known.key.Namespace == secret.Namespace && (known.blocked || known.tokenSecret == secret.Name)
	})
}

// WakeBlocked wakes every Machine that is waiting for a fault to clear.
func (a *Actuator) WakeBlocked() { a.wakeWhere(func(known *memory) bool { return known.blocked }) }

// WakeAll wakes every Machine.
func (a *Actuator) WakeAll() { a.wakeWhere(func(*memory) bool { return true }) }

// hold spaces out the cloud writes of a Machine after a failure. Upstream's backoff cannot: any event
// on the Machine skips it, and recording the failure is such an event.
type hold struct {
	circumstances circumstances
	until         time.Time
	failure       *fault.Error
	pauses        *backoff.ExponentialBackOff
}

// circumstances are what may mend a failure by changing. A change lifts the hold at once.
type circumstances struct {
	token         string
	generation    int64
	trust         string
	serverChanges int
}

// paced runs the write, unless an earlier failure is still being sat out.
func (p *pass) paced(project *cloud.Project, write func() error) error {
	now, h := p.options.Clock.Now(), &p.memory.hold
	current := circumstances{token: project.Fingerprint(), generation: p.machine.Generation, trust: p.machine.Annotations[projects.TrustAnnotation]}
	p.memories.edit(func() { current.serverChanges = p.memory.serverChanges })
	if h.circumstances != current {
		*h = hold{circumstances: current}
	}
	if h.failure != nil && now.Before(h.until) {
		repeated := *h.failure
		repeated.Repeated = true
		return repeated.After(h.until.Sub(now))
	}
	err := write()
	switch {
	case err == nil:
		*h = hold{circumstances: current}
		return nil
	case fault.Is(err, fault.Conflict, fault.Queued, fault.Frozen, fault.UserData, fault.SecretMissing, fault.CreateUnknown):
		// These cost no cloud call, and something wakes the Machine when they clear.
		return err
	}
	if h.pauses == nil {
		h.pauses = cloud.NewBackoff(p.options.RetryInterval)
	}
	h.failure = fault.Of(err)
	pause := max(h.pauses.NextBackOff(), h.failure.RetryAfter)
	switch {
	case fault.Is(err, fault.Quota, fault.Credentials, fault.DryRun):
		pause = max(pause, p.options.RetryInterval/2) // Only a person can mend these.
	case h.failure.Class.Routine() && h.failure.RetryAfter > 0:
		pause = h.failure.RetryAfter
	}
	h.until = p.options.Clock.Now().Add(pause)
	return fault.Of(err).After(pause)
}
