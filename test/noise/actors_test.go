package noise

import (
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// runUntil reports whether the condition came true within the limit.
func (w *world) runUntil(limit time.Duration, done func() bool) bool {
	for end := w.now().Add(limit); !done() && w.now().Before(end); {
		w.run(step)
	}
	return done()
}

func (s *machineSet) autoscaled() *machineSet {
	const maxSize = "machine.openshift.io/cluster-api-autoscaler-node-group-max-size"
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, maxSize, "20")
	return s
}

// autoscalerRemoves marks the Machine and lowers the replicas.
func (w *world) autoscalerRemoves(set *machineSet, m *machine) {
	m.annotate(machines.DeleteMark, "true")
	set.scaleBy(-1)
	m.delete()
}

// autoscalerInsists asks for one more Node until it has one or the time is up. Like the real one, it gives each
// Machine 15 minutes, and doubles its pause from 5 minutes to 30.
func (w *world) autoscalerInsists(set *machineSet, duration time.Duration) {
	pause := 5 * time.Minute
	for end := w.now().Add(duration); w.now().Before(end); pause = min(2*pause, 30*time.Minute) {
		set.scaleBy(1)
		w.run(step)
		m := w.newest(set)
		if w.runUntil(15*time.Minute, func() bool { return m.ready() || m.failed() }); m.ready() {
			return
		}
		w.autoscalerRemoves(set, m)
		w.run(pause)
	}
}

// rollOut replaces each Machine by a candidate. It halts at one that takes over 15 minutes, and keeps that for a look.
func (w *world) rollOut(set *machineSet) {
	key := client.ObjectKeyFromObject(set)
	w.leaders()[0].recorder.RolloutEnabled(key)
	set.rollout = metrics.Rollout{Namespace: namespace, Set: set.Name, State: metrics.RolloutReplacing}
	for _, old := range w.members(set) {
		set.rollout.TakenOut = []time.Time{w.now()}
		candidate := w.addMachine(set, func(o *machinev1.Machine) {
			o.OwnerReferences, o.Annotations = nil, map[string]string{machines.CandidateAnnotation: set.Name}
		})
		if !w.runUntil(15*time.Minute, candidate.ready) {
			set.rollout.State, set.rollout.TakenOut = metrics.RolloutHalted, nil
			candidate.change(func(o *machinev1.Machine) {
				machines.SetRecord(&o.ObjectMeta, machines.CandidacyAnnotation, machines.Candidacy{FailedAt: w.now()})
			})
			return
		}
		old.annotate(machines.DeleteMark, machines.MarkedAsReplaced)
		candidate.change(func(o *machinev1.Machine) { o.OwnerReferences = old.object.OwnerReferences })
		old.delete()
		w.runUntil(time.Hour, func() bool { return !slices.Contains(w.machines, old) })
		w.leaders()[0].recorder.RolloutStepped(key, metrics.StepReplaced)
	}
	set.rollout.State, set.rollout.TakenOut = metrics.RolloutUpToDate, nil
}

func (w *world) dropCandidates() {
	for _, m := range w.machines {
		if machines.IsCandidate(m.object) {
			m.delete()
		}
	}
}

// operate has the provider work on a server, whose Node is down for that long.
func (w *world) operate(m *machine, kind machines.OperationKind, at machines.OperationStep, down time.Duration) {
	m.change(machines.NewOperation(kind, w.now(), at).Begin)
	m.setReady(false)
	w.run(down)
	m.setReady(true)
	w.run(step)
	m.change(func(o *machinev1.Machine) { delete(o.Annotations, machines.OperationAnnotation) })
	w.leaders()[0].recorder.ServerOperationEnded(m.object, kind, machines.ResultSucceeded)
}

// upgrade reboots the Nodes two at a time, so that the set is short from the first to the last.
func (w *world) upgrade(set *machineSet) {
	for pair := range slices.Chunk(w.members(set), 2) {
		for _, m := range pair {
			m.setReady(false)
		}
		w.run(w.between(8*time.Minute, 14*time.Minute))
		for _, m := range pair {
			m.setReady(true)
		}
	}
}

// restartLeader ends the leader's process. After the gap another pod leads, and the first is back as a standby.
func (w *world) restartLeader(gap time.Duration) {
	former := w.leaders()[0]
	former.running = false
	w.run(gap)
	w.providers[slices.IndexFunc(w.providers, func(p *provider) bool { return p != former })].lead()
	former.start()
}

// redeploy replaces both pods.
func (w *world) redeploy() {
	w.providers = nil
	w.run(2 * time.Minute)
	w.addProvider().lead()
	w.addProvider()
}
