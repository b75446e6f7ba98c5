package rollout

import (
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
)

const (
	modeAnnotation           = machines.AnnotationPrefix + "rolling-replacement"
	maxConcurrentAnnotation  = modeAnnotation + "-max-concurrent"
	readyTimeoutAnnotation   = modeAnnotation + "-ready-timeout"
	windowAnnotation         = modeAnnotation + "-window"
	windowDurationAnnotation = modeAnnotation + "-window-duration"
	// haltAnnotation is the one that the controller writes. Removing it tries again.
	haltAnnotation = modeAnnotation + "-halted"
	// keepAnnotation on a Machine, with any value, exempts it.
	keepAnnotation = modeAnnotation + "-keep"

	feature = machinesets.Feature(modeAnnotation)

	defaultReadyTimeout = 15 * time.Minute
	mostConcurrent      = 100
)

type mode int

const (
	modeOff mode = iota
	modeEnabled
	modePaused
	modeAborted
)

var modes = map[string]mode{
	"enabled": modeEnabled, "true": modeEnabled, "paused": modePaused, "pause": modePaused,
	"aborted": modeAborted, "abort": modeAborted, "disabled": modeOff, "false": modeOff,
}

// settings are what a MachineSet's annotations ask for.
type settings struct {
	mode          mode
	maxConcurrent int
	readyTimeout  time.Duration
	// window is nil if any time will do.
	window *window
	// problem says what is wrong with the annotations.
	problem error
}

func settingsOf(set *machinev1.MachineSet, now time.Time) settings {
	annotations := feature.Read(set)
	annotations.Ignore(haltAnnotation)
	s := settings{
		maxConcurrent: annotations.Number(maxConcurrentAnnotation, 1, mostConcurrent),
		readyTimeout:  annotations.Duration(readyTimeoutAnnotation, defaultReadyTimeout),
		window:        windowOf(annotations, now),
	}
	_, present := set.Annotations[modeAnnotation]
	text, readable := annotations.Text(modeAnnotation)
	var known bool
	s.mode, known = modes[strings.ToLower(text)]
	if present && !known {
		// Whatever was meant, it was not to opt out, which would remove a replacement.
		s.mode = modePaused
		if readable {
			annotations.Reject(modeAnnotation, "must be enabled, paused, aborted or disabled, not %q", text)
		}
	}
	s.problem = annotations.Err()
	return s
}
