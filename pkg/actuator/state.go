package actuator

import (
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// machineState is what this process knows of a Machine beyond the Machine itself. Losing it costs only time.
type machineState struct {
	key types.NamespacedName
	// firstSeen orders reads: a list that began later shows every server that the Machine was made for.
	firstSeen time.Time

	// Guarded by the lock of machineStates.
	changeSeen    time.Time
	deleting      bool
	server        string
	tokenSecret   string
	blocked       bool
	serverChanges int

	// Used only by the one worker that has the Machine.
	lastLookup time.Time
	// missedAt is when a lookup first lacked the server that the Machine has or may have.
	missedAt     time.Time
	deleteSentAt time.Time
	lingering    string
	duplicates   string
	// lateBootChecked keeps the warning about a guest that does not boot to one.
	lateBootChecked bool
}

type machineStates struct {
	mu    sync.Mutex
	byUID map[types.UID]*machineState
	// clusters holds the cluster ID of every Machine so far.
	clusters sets.Set[string]
}

// of returns the Machine's state, and when this process first saw it or its deletion.
func (m *machineStates) of(machine *machinev1.Machine) (*machineState, time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.byUID[machine.UID]
	if known == nil {
		now := time.Now()
		known = &machineState{key: client.ObjectKeyFromObject(machine), firstSeen: now, changeSeen: now}
		m.byUID[machine.UID] = known
	}
	m.clusters.Insert(machines.ClusterID(machine))
	if machines.Deleting(machine) && !known.deleting {
		known.deleting, known.changeSeen = true, time.Now()
	}
	return known, known.changeSeen
}

func (m *machineStates) edit(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

// Notice tells the actuator of a Machine as early as possible, so that a burst shares its reads.
func (a *Actuator) Notice(machine *machinev1.Machine) {
	a.states.of(machine)
	if machines.Deleting(machine) {
		a.pacer.Leave(client.ObjectKeyFromObject(machine))
	}
}

// Forget drops what the actuator holds for a Machine that is gone.
func (a *Actuator) Forget(machine *machinev1.Machine) {
	a.states.edit(func() { delete(a.states.byUID, machine.UID) })
	a.options.Placement.Release(machine.UID)
	a.pacer.Leave(client.ObjectKeyFromObject(machine))
	a.backoff.Forget(client.ObjectKeyFromObject(machine))
}

func (a *Actuator) wakeWhere(matches func(*machineState) bool) {
	a.states.mu.Lock()
	defer a.states.mu.Unlock()
	for _, known := range a.states.byUID {
		if matches(known) {
			a.options.Wake(known.key, 0)
		}
	}
}

// Watches reports whether the server is tagged for a Machine of this cluster. Other clusters may share the project.
func (a *Actuator) Watches(server *cloud.Server) bool {
	a.states.mu.Lock()
	defer a.states.mu.Unlock()
	return server.Tags[machines.NameTag] != "" && a.states.clusters.Has(server.Tags[machines.ClusterTag])
}

// ServersChanged wakes the Machines that the servers belong to, or are tagged for.
func (a *Actuator) ServersChanged(servers []*cloud.Server) {
	uuids, names := sets.New[string](), sets.New[string]()
	for _, server := range servers {
		uuids.Insert(server.UUID)
		names.Insert(server.Tags[machines.NameTag])
	}
	a.wakeWhere(func(known *machineState) bool {
		concerned := uuids.Has(known.server) || names.Has(known.key.Name)
		if concerned {
			known.serverChanges++
		}
		return concerned
	})
}

// SecretChanged wakes the Machines whose token is in the Secret, and those that may be waiting for it.
func (a *Actuator) SecretChanged(secret types.NamespacedName) {
	a.wakeWhere(func(known *machineState) bool {
		return known.key.Namespace == secret.Namespace && (known.blocked || known.tokenSecret == secret.Name)
	})
}

// WakeBlocked wakes every Machine that is waiting for a fault to clear.
func (a *Actuator) WakeBlocked() {
	a.wakeWhere(func(known *machineState) bool { return known.blocked })
}

// WakeAll wakes every Machine.
func (a *Actuator) WakeAll() { a.wakeWhere(func(*machineState) bool { return true }) }

// retryInputs are what may fix a failed cloud write by changing.
type retryInputs struct {
	uid           types.UID
	token         string
	generation    int64
	trustOverride string
	serverChanges int
}

// withBackoff runs the write, unless the Machine is backing off after an earlier failure.
func (s *scope) withBackoff(project *cloud.Project, write func() error) error {
	inputs := retryInputs{
		uid: s.machine.UID, token: project.Fingerprint(), generation: s.machine.Generation,
		trustOverride: s.machine.Annotations[projects.TrustAnnotation],
	}
	s.states.edit(func() { inputs.serverChanges = s.state.serverChanges })
	return s.backoff.Do(s.state.key, inputs, write)
}
