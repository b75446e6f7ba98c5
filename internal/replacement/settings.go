// Package replacement reads what a rolling replacement goes by: a MachineSet's settings, the provider's records,
// and which Machines are due and why. It changes nothing, so the provider and the plugin judge alike.
package replacement

import (
	"cmp"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/specdiff"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
)

// The annotations of a MachineSet that its owner writes.
const (
	ModeAnnotation           = machines.AnnotationPrefix + "rolling-replacement"
	maxConcurrentAnnotation  = ModeAnnotation + "-max-concurrent"
	maxUnavailableAnnotation = ModeAnnotation + "-max-unavailable"
	readyTimeoutAnnotation   = ModeAnnotation + "-ready-timeout"
	settleTimeAnnotation     = ModeAnnotation + "-settle-time"
	keepFailedAnnotation     = ModeAnnotation + "-keep-failed"
	maxAgeAnnotation         = ModeAnnotation + "-max-age"
	onChangeAnnotation       = ModeAnnotation + "-on-change"
	windowAnnotation         = ModeAnnotation + "-window"
	windowDurationAnnotation = ModeAnnotation + "-window-duration"
	strategyAnnotation       = string(updateFeature) + "-strategy"
)

// Those that the plugin writes. They are not meant for Git, so that self-heal leaves them alone.
const (
	OverrideAnnotation = ModeAnnotation + "-override"
	RestartAnnotation  = ModeAnnotation + "-restart"
)

const (
	// keepAnnotation on a Machine, with any value, exempts it.
	keepAnnotation = ModeAnnotation + "-keep"

	// Feature starts all of them but the strategy.
	Feature = machinesets.Feature(ModeAnnotation)
	// updateFeature makes a misspelt strategy an error. The default would replace the servers that it was to keep.
	updateFeature = machinesets.Feature(machines.AnnotationPrefix + "update")

	defaultReadyTimeout = 15 * time.Minute
	defaultKeepFailed   = 2 * time.Hour
	mostConcurrent      = 100
	// leastMaxAge keeps a Machine from being due before it has joined.
	leastMaxAge = time.Hour
)

// Mode is whether a set is rolled. A higher one is the stronger stop.
type Mode int

// The modes.
const (
	Off Mode = iota
	Enabled
	Paused
	Aborted
)

var modes = map[string]Mode{
	"enabled": Enabled, "true": Enabled, "paused": Paused, "pause": Paused,
	"aborted": Aborted, "abort": Aborted, "disabled": Off, "false": Off,
}

// Settings are what a MachineSet's annotations ask for.
type Settings struct {
	// Mode is Declared, unless an override stops it.
	Mode, Declared Mode
	// InPlace has servers resized, and never replaced.
	InPlace bool
	// MaxUnavailable, if it is set, has Machines deleted before their successors are made.
	MaxConcurrent, MaxUnavailable disruption.Budget
	ReadyTimeout, KeepFailed      time.Duration
	// SettleTime, MaxAge and Restart are zero unless they are set.
	SettleTime, MaxAge  time.Duration
	Restart             time.Time
	OnUserData, OnImage bool
	// Window is nil if any time will do.
	Window *Window
	// Problem says what is wrong with the annotations.
	Problem error
}

// SettingsOf reads a set's annotations.
func SettingsOf(set *machinev1.MachineSet, now time.Time) Settings {
	annotations := Feature.Read(set, updateFeature)
	annotations.Ignore(HaltAnnotation)
	annotations.Ignore(AwaitedAnnotation)
	annotations.Words(specdiff.IgnoreAnnotation, specdiff.Ignorable()...) // Only checked here.
	onChange := annotations.Words(onChangeAnnotation, "user-data", "image")
	s := Settings{
		Declared:       modeOf(set, annotations, ModeAnnotation, "enabled, paused, aborted or disabled"),
		MaxConcurrent:  budgetOf(annotations, maxConcurrentAnnotation, disruption.Budget{Amount: 1}),
		MaxUnavailable: budgetOf(annotations, maxUnavailableAnnotation, disruption.Budget{}),
		ReadyTimeout:   annotations.Duration(readyTimeoutAnnotation, defaultReadyTimeout),
		KeepFailed:     annotations.Duration(keepFailedAnnotation, defaultKeepFailed),
		SettleTime:     annotations.Duration(settleTimeAnnotation, 0),
		MaxAge:         annotations.Duration(maxAgeAnnotation, 0),
		OnUserData:     slices.Contains(onChange, "user-data"), OnImage: slices.Contains(onChange, "image"),
		Window: windowOf(annotations, now),
	}
	s.InPlace = annotations.Choice(strategyAnnotation, "replace", "in-place") == "in-place"
	for _, key := range []string{maxAgeAnnotation, onChangeAnnotation, maxUnavailableAnnotation} {
		if _, found := set.Annotations[key]; found && s.InPlace {
			annotations.Reject(key, "is about replacing Machines, which %s=in-place rules out", strategyAnnotation)
		}
	}
	if s.MaxAge > 0 && s.MaxAge < leastMaxAge {
		annotations.Reject(maxAgeAnnotation, "must be an hour or more, not %s", s.MaxAge)
	}
	if text, set := annotations.Text(RestartAnnotation); set {
		var err error
		if s.Restart, err = time.Parse(time.RFC3339, text); err != nil {
			annotations.Reject(RestartAnnotation, "must be a time such as 2026-03-24T22:00:00Z, not %q", text)
		}
	}
	override := modeOf(set, annotations, OverrideAnnotation, "paused or aborted")
	if s.Declared != Off {
		s.Mode = max(s.Declared, override)
	}
	s.Problem = annotations.Err()
	return s
}

func modeOf(set *machinev1.MachineSet, annotations *machinesets.Annotations, key, choices string) Mode {
	_, present := set.Annotations[key]
	text, readable := annotations.Text(key)
	mode, known := modes[strings.ToLower(text)]
	if !present || known && (key == ModeAnnotation || mode >= Paused) {
		return mode
	}
	if readable {
		annotations.Reject(key, "must be %s, not %q", choices, text)
	}
	return Paused // Whatever was meant, it was not to opt out, which would remove a candidate.
}

func budgetOf(annotations *machinesets.Annotations, key string, fallback disruption.Budget) disruption.Budget {
	text, set := annotations.Text(key)
	if budget, valid := disruption.ParseBudget(text); valid && budget.Amount >= 1 && budget.Amount <= mostConcurrent {
		return budget
	}
	if set {
		annotations.Reject(key, "must be a whole number from 1 to %d or a percentage, not %q", mostConcurrent, text)
	}
	return fallback
}

// Settle returns how long a Node of the set must have been fit for work to count as usable.
func (s Settings) Settle(set *machinev1.MachineSet, durations timing.Durations) time.Duration {
	return max(cmp.Or(s.SettleTime, durations.NodeSettle), time.Duration(set.Spec.MinReadySeconds)*time.Second)
}

// DeletesFirst reports whether the set has no room for a spare server.
func (s Settings) DeletesFirst() bool { return s.MaxUnavailable.Amount > 0 }
