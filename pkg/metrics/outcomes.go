package metrics

import (
	"context"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

const (
	byReplacement = "replace"
	byRepair      = "repair"
	recovered     = "recovered"
	notRecovered  = "failed"

	// successorWait is how long a remediation waits for the outcome of the Machine that is to make up for it.
	successorWait = 2 * time.Hour
)

var outcomeFamily = Family{
	Gate: "OutcomeMetrics", Summary: "What became of each Machine, and whether its remediation worked.",
}

// provisioningBuckets are so close from 3 to 30 minutes that a quantile there is off by a fifth at most.
var provisioningBuckets = []float64{
	60, 120, 180, 215, 255, 300, 360, 420, 500, 600, 720, 840, 900, 1080, 1260, 1500, 1800,
}

var (
	machineOutcomes = define(Definition{
		Name: "machine_outcomes_total", Type: Counter, Family: outcomeFamily, Stability: Beta,
		Labels: perSet("outcome"), zero: combinations(texts(machines.ProvisioningOutcomes()...)),
		Help: "New Machines by how their start ended, each once: ready, refused (no server), never_joined, " +
			"never_ready, or cancelled (deleted while still on time).",
	})
	timeToReady = define(Definition{
		Name: "time_to_ready_seconds", Type: Histogram, Family: outcomeFamily, Stability: Beta, Labels: perSet(),
		Help:    "Time from the creation of a Machine until its Node was first Ready.",
		Buckets: slices.Concat(provisioningBuckets, []float64{3600}),
	})
	machineRemovals = define(Definition{
		Name: "machine_removals_total", Type: Counter, Family: outcomeFamily, Stability: Beta,
		Labels: perSet("reason"), zero: combinations(texts(removalReasons...)),
		Help: "Machines whose deletion began, by the reason that their state then shows: scale_down, autoscaler, " +
			"remediation, rollout, set_deleted or other.",
	})
	remediations = define(Definition{
		Name: "remediations_total", Type: Counter, Family: outcomeFamily, Stability: Beta,
		Labels: perSet("method", "result"),
		zero:   combinations([]string{byReplacement, byRepair}, []string{recovered, notRecovered}),
		Help: "Remediations by method, replace or repair, and result, recovered or failed. A replacement has " +
			"recovered when the set's next new Machine is Ready.",
	})
	oldestUnready = define(Definition{
		Name: "oldest_unready_timestamp_seconds", Type: Gauge, Family: outcomeFamily, Stability: Beta,
		Labels: perSet("stage"),
		Help: "Since when the Machine that has been longest in a stage has been there: joining (a server and no " +
			"Node), starting (a Node that was never Ready) or down (a Node that was). Failed and deleting " +
			"Machines, and those under work that someone asked for, are left out. Absent when there are none.",
	})
)

// Outcomes counts what becomes of Machines. It is for one goroutine.
type Outcomes struct {
	// Reader is a cache of Machines, MachineSets and Nodes.
	Reader   client.Reader
	Recorder *Recorder
	// CountFrom is when this process began to count. An earlier one counted what came before.
	CountFrom time.Time

	awaited []remediation
}

// remediation is the removal of a sick Machine, whose successor has no outcome yet.
type remediation struct {
	set setKey
	at  time.Time
}

// MachineSeen is told of each version of a Machine; old is nil for the first.
func (o *Outcomes) MachineSeen(ctx context.Context, old, latest *machinev1.Machine) {
	news := func(at time.Time) bool { return old != nil || !at.Before(o.CountFrom.Truncate(time.Second)) }
	if outcome, at := machines.ProvisioningOutcomeOf(latest); outcome != "" && !hasOutcome(old) && news(at) {
		o.countOutcome(latest, outcome, at)
	}
	if machines.Deleting(latest) && (old == nil || !machines.Deleting(old)) && news(latest.DeletionTimestamp.Time) {
		set, reason := setOf(latest), removalReasonOf(ctx, o.Reader, latest)
		o.Recorder.counter(machineRemovals, set.namespace, set.name, string(reason)).Inc()
		if reason == removedAsSick {
			at := latest.DeletionTimestamp.Time
			o.awaited = slices.DeleteFunc(o.awaited, func(r remediation) bool { return at.Sub(r.at) > successorWait })
			o.awaited = append(o.awaited, remediation{set, at})
		}
	}
}

func hasOutcome(machine *machinev1.Machine) bool {
	if machine == nil {
		return false
	}
	outcome, _ := machines.ProvisioningOutcomeOf(machine)
	return outcome != ""
}

func (o *Outcomes) countOutcome(machine *machinev1.Machine, outcome machines.ProvisioningOutcome, at time.Time) {
	set, created := setOf(machine), machine.CreationTimestamp.Time
	o.Recorder.counter(machineOutcomes, set.namespace, set.name, string(outcome)).Inc()
	result := notRecovered
	if outcome == machines.BecameReady {
		result = recovered
		o.Recorder.histogram(timeToReady, set.namespace, set.name).Observe(max(at.Sub(created), 0).Seconds())
	}
	i := slices.IndexFunc(o.awaited, func(r remediation) bool {
		return r.set == set && !created.Before(r.at) && created.Sub(r.at) <= successorWait
	})
	if i < 0 {
		return
	}
	o.awaited = slices.Delete(o.awaited, i, i+1)
	if outcome != machines.Cancelled {
		o.Recorder.counter(remediations, set.namespace, set.name, byReplacement, result).Inc()
	}
}

func (r *Recorder) repairEnded(set setKey, result machines.OperationResult) {
	if result == machines.ResultSucceeded {
		r.counter(remediations, set.namespace, set.name, byRepair, recovered).Inc()
	} else if result == machines.ResultFailed {
		r.counter(remediations, set.namespace, set.name, byRepair, notRecovered).Inc()
	}
}

// measureUnready is given the Machine's Node, or nil.
func measureUnready(s *scrape, machine *machinev1.Machine, node *corev1.Node) {
	if machines.NodeReady(node) || machines.Deleting(machine) || machines.Phase(machine) == machinev1.PhaseFailed {
		return
	}
	if operation := machines.OperationOf(machine); operation != nil && operation.Kind != machines.Repair {
		return
	}
	if !machines.CandidacyOf(machine).FailedAt.IsZero() {
		return // It is only kept for a look.
	}
	if stage, since := unreadyStage(machine, node); stage != "" {
		s.earliest(oldestUnready, since, machine.Namespace, machines.SetName(machine), stage)
	}
}

func unreadyStage(machine *machinev1.Machine, node *corev1.Node) (stage string, since time.Time) {
	if steps := machines.Steps(machine); len(steps) > 0 && steps[len(steps)-1].End.IsZero() {
		open := steps[len(steps)-1]
		return map[machines.StepName]string{machines.NodeJoin: "joining", machines.NodeStart: "starting"}[open.Name],
			open.Start
	}
	if changed := machines.ReadyCondition(node).LastTransitionTime; !changed.IsZero() {
		return "down", changed.Time
	}
	// The Node is gone, or has never reported. Upstream notes a change of its readiness here.
	if machine.Status.LastUpdated != nil {
		return "down", machine.Status.LastUpdated.Time
	}
	return "down", machine.CreationTimestamp.Time
}
