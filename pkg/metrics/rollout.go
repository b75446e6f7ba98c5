package metrics

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

var rolloutFamily = Family{Gate: "RolloutMetrics", Summary: "Rolling replacement, for the MachineSets that opt in."}

var (
	rolloutState = define(Definition{
		Name: "rollout_state", Type: Gauge, Family: rolloutFamily, Stability: Beta, Labels: perSet("state"),
		Help: "Always 1, with the reason of the MachineSet's RollingReplacement condition.",
	})
	rolloutTakenOut = define(Definition{
		Name: "rollout_taken_out_timestamp_seconds", Type: Gauge, Family: rolloutFamily, Stability: Beta, Labels: perSet(),
		Help: "When the oldest unfinished step began: a candidate's wait, a replaced Machine's deletion, " +
			"or a resize. " +
			"Absent when there is none.",
	})
	rolloutSteps = define(Definition{
		Name: "rollout_steps_total", Type: Counter, Family: rolloutFamily, Stability: Beta, Labels: perSet("step"),
		Help: "Steps of rolling replacements: taken_out (a candidate was created), replaced, " +
			"put_back (a candidate was deleted), resized (a resize in place was begun), halted.",
	})
	rolloutBlocked = define(Definition{
		Name: "rollout_blocked", Type: Gauge, Family: rolloutFamily, Stability: Beta, Labels: perSet("cause"),
		Help: "Always 1, with what keeps the next Machine from being replaced. Absent when nothing does.",
	})
)

// RolloutState is where a rolling replacement stands. It is also the reason of the set's condition.
type RolloutState string

// The states.
const (
	RolloutUpToDate      RolloutState = "UpToDate"
	RolloutReplacing     RolloutState = "Replacing"
	RolloutWaiting       RolloutState = "Waiting"
	RolloutOutsideWindow RolloutState = "OutsideWindow"
	RolloutPaused        RolloutState = "Paused"
	RolloutAborted       RolloutState = "Aborted"
	RolloutHeld          RolloutState = "Held"
	RolloutHalted        RolloutState = "Halted"
	RolloutInvalid       RolloutState = "Invalid"
	RolloutBlocked       RolloutState = "Blocked"
)

// RolloutStep is something that a rolling replacement did.
type RolloutStep string

// The steps. StepTakenOut is the creation of a candidate, and StepPutBack its deletion.
const (
	StepTakenOut RolloutStep = "taken_out"
	StepReplaced RolloutStep = "replaced"
	StepPutBack  RolloutStep = "put_back"
	StepResized  RolloutStep = "resized"
	StepHalted   RolloutStep = "halted"
)

// Rollout is the rolling replacement of one MachineSet.
type Rollout struct {
	Namespace, Set string
	State          RolloutState
	// BlockedBy is the cause that the disruption gate gives, if any.
	BlockedBy string
	// TakenOut holds when each unfinished step began.
	TakenOut []time.Time
}

// RolloutStepped counts a step.
func (r *Recorder) RolloutStepped(set client.ObjectKey, step RolloutStep) {
	r.counter(rolloutSteps, set.Namespace, set.Name, string(step)).Inc()
}

// WatchRollouts reports where each rollout stands.
func (r *Recorder) WatchRollouts(source func() []Rollout) {
	r.addGauges(func(s *scrape) {
		for _, rollout := range source() {
			s.add(rolloutState, 1, rollout.Namespace, rollout.Set, string(rollout.State))
			if rollout.BlockedBy != "" {
				s.add(rolloutBlocked, 1, rollout.Namespace, rollout.Set, rollout.BlockedBy)
			}
			for _, since := range rollout.TakenOut {
				s.earliest(rolloutTakenOut, since, rollout.Namespace, rollout.Set)
			}
		}
	})
}

// RolloutEnabled makes the set's counters exist before they first move. Sets that never opt in have none.
func (r *Recorder) RolloutEnabled(set client.ObjectKey) {
	for _, step := range texts(StepTakenOut, StepReplaced, StepPutBack, StepResized, StepHalted) {
		r.counter(rolloutSteps, set.Namespace, set.Name, step)
	}
}
