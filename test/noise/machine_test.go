package noise

import (
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// plan is how long each part of a Machine's life will take.
type plan struct {
	join, start, lifetime, drain, detach time.Duration
	// failsEarly is the opt-in to fail a Machine at its first quota refusal.
	failsEarly bool
}

// machine gets the timestamps and conditions that the provider and upstream's controllers would give it.
type machine struct {
	plan
	w      *world
	object *machinev1.Machine
	status providerspec.Status
	node   *corev1.Node
	// drainedAt is zero until the drain has ended.
	drainedAt time.Time
}

// addMachine makes a Machine from the set's template. By default its Node is Ready within 3 to 8 minutes.
func (w *world) addMachine(set *machineSet, edit func(*machinev1.Machine)) *machine {
	m := &machine{w: w, object: machines.FromTemplate(&set.MachineSet).DeepCopy(), plan: plan{
		join: w.between(2*time.Minute, 6*time.Minute+step), start: time.Minute, lifetime: never, drain: time.Minute,
	}}
	m.object.Name, m.object.CreationTimestamp = w.nextName(set.Name), metav1.NewTime(w.now())
	edit(m.object)
	set.newMachine(&m.plan)
	w.machines = append(w.machines, m)
	for _, p := range w.leaders() {
		p.see(nil, m.object)
	}
	return m
}

// change makes a new version of the Machine, and shows it to the providers.
func (m *machine) change(edit func(*machinev1.Machine)) {
	old := m.object
	m.object = old.DeepCopy()
	edit(m.object)
	var err error
	m.object.Status.ProviderStatus, err = m.status.Encode()
	require.NoError(m.w.t, err)
	m.object.Status.LastUpdated = new(metav1.NewTime(m.w.now()))
	for _, p := range m.w.leaders() {
		p.see(old, m.object)
	}
}

func (m *machine) annotate(key, value string) {
	m.change(func(o *machinev1.Machine) { metav1.SetMetaDataAnnotation(&o.ObjectMeta, key, value) })
}

func (m *machine) setCondition(kind machinev1.ConditionType, status corev1.ConditionStatus, reason string) {
	same := func(c machinev1.Condition) bool { return c.Type == kind && c.Status == status && c.Reason == reason }
	if slices.ContainsFunc(m.object.Status.Conditions, same) {
		return
	}
	m.change(func(o *machinev1.Machine) {
		others := slices.DeleteFunc(o.Status.Conditions, func(c machinev1.Condition) bool { return c.Type == kind })
		o.Status.Conditions = append(others, machinev1.Condition{
			Type: kind, Status: status, Reason: reason, LastTransitionTime: metav1.NewTime(m.w.now()),
		})
	})
}

// blockedBy records the class, or with none that the Machine is free, and reports whether it is blocked.
func (m *machine) blockedBy(class fault.Class) bool {
	status := corev1.ConditionFalse
	if class == "" {
		status = corev1.ConditionTrue
	}
	m.setCondition(machines.CloudReconciled, status, class.Reason())
	return class != ""
}

func (m *machine) setPhase(phase string) {
	m.change(func(o *machinev1.Machine) { o.Status.Phase = &phase })
}

func (m *machine) setReady(ready bool) {
	status := map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}[ready]
	m.node.Status.Conditions = []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: status, LastTransitionTime: metav1.NewTime(m.w.now())},
	}
}

func (m *machine) ready() bool { return m.node != nil && machines.NodeReady(m.node) }

func (m *machine) failed() bool { return machines.Phase(m.object) == machinev1.PhaseFailed }

func (m *machine) unhealthy() bool {
	if m.node == nil {
		return m.failed() || m.w.clock.Since(m.object.CreationTimestamp.Time) > 10*time.Minute
	}
	return !m.ready() && m.w.clock.Since(machines.ReadyCondition(m.node).LastTransitionTime.Time) > 5*time.Minute
}

func (m *machine) delete() {
	m.change(func(o *machinev1.Machine) {
		o.DeletionTimestamp, o.Status.Phase = new(metav1.NewTime(m.w.now())), new(machinev1.PhaseDeleting)
	})
}

func (m *machine) stamp() *metav1.MicroTime { return &metav1.MicroTime{Time: m.w.now()} }

func (m *machine) passed(wait time.Duration, since *metav1.MicroTime) bool {
	return m.w.clock.Since(since.Time) >= wait
}

func (m *machine) advance() {
	leaders, timeline := m.w.leaders(), &m.status.Timeline
	switch {
	case len(leaders) == 0:
	case machines.Deleting(m.object):
		m.advanceDeletion(leaders[0])
	case m.failed():
	case timeline.ServerCreated == nil:
		m.create(leaders[0])
	case timeline.NodeJoined == nil:
		if m.passed(m.join, timeline.ServerRunning) && !m.w.companionsDown {
			m.linkNode()
		}
	case timeline.NodeReady == nil:
		if m.passed(m.start, timeline.NodeJoined) {
			m.setReady(true)
			m.change(func(*machinev1.Machine) { timeline.NodeReady, timeline.AwaitsNodeReady = m.stamp(), false })
		}
	case m.passed(m.lifetime, timeline.NodeReady) && m.ready():
		m.setReady(false)
	}
}

func (m *machine) create(p *provider) {
	if machines.Phase(m.object) == "" {
		m.setPhase(machinev1.PhaseProvisioning)
	}
	class := p.obstacle()
	if class == "" && m.w.quotaFull {
		class = fault.Quota
	}
	if m.w.clock.Since(m.object.CreationTimestamp.Time) > 100*time.Minute {
		class = fault.TooLate
	}
	p.tryCreate(m.object, class)
	if m.blockedBy(class) {
		if class == fault.TooLate || class == fault.Quota && m.failsEarly {
			m.setPhase(machinev1.PhaseFailed)
		}
		return
	}
	p.recorder.ServerCreated(m.object)
	m.change(func(o *machinev1.Machine) {
		m.status.Timeline = providerspec.Timeline{
			CreateRequested: m.stamp(), ServerCreated: m.stamp(), ServerRunning: m.stamp(),
		}
		o.Spec.ProviderID, o.Status.Phase = new("cloudscale://"+o.Name), new(machinev1.PhaseProvisioned)
	})
}

func (m *machine) linkNode() {
	m.node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.object.Name}}
	m.setReady(false)
	m.change(func(o *machinev1.Machine) {
		m.status.Timeline.NodeJoined, m.status.Timeline.AwaitsNodeReady = m.stamp(), true
		o.Status.NodeRef, o.Status.Phase = &corev1.ObjectReference{Name: o.Name}, new(machinev1.PhaseRunning)
	})
}

func (m *machine) advanceDeletion(p *provider) {
	if m.drainedAt.IsZero() {
		if m.node != nil && m.w.clock.Since(m.object.DeletionTimestamp.Time) < m.drain {
			return
		}
		m.drainedAt = m.w.now()
		m.setCondition(machinev1.MachineDrained, corev1.ConditionTrue, "")
	}
	class := p.obstacle()
	if class == "" && m.w.clock.Since(m.drainedAt) < m.detach {
		class = fault.VolumesAttached
	}
	if m.blockedBy(class) {
		return
	}
	if m.status.Timeline.ServerCreated != nil {
		p.recorder.ServerDeleted(m.object)
	}
	p.recorder.MachineGone(m.object)
	m.w.machines = slices.DeleteFunc(m.w.machines, func(other *machine) bool { return other == m })
}
