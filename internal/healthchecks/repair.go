package healthchecks

import (
	"strconv"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
)

// The annotations of a MachineSet that shape the repair of its Machines.
const (
	repairFeature      = machinesets.Feature(machines.AnnotationPrefix + "repair")
	timeoutAnnotation  = string(repairFeature) + "-timeout"
	limitAnnotation    = string(repairFeature) + "-limit"
	fallbackAnnotation = string(repairFeature) + "-fallback"
)

// RepairSettings are what a MachineSet's annotations ask for.
type RepairSettings struct {
	// Timeout is how long a Node has to come back.
	Timeout time.Duration
	// Limit is how many repairs one Machine gets in a day.
	Limit int
	// Replace is set if a Machine that is beyond repair is deleted.
	Replace bool
	// Problem says what is wrong with the annotations.
	Problem error
}

// RepairSettingsOf reads a set's annotations.
func RepairSettingsOf(set *machinev1.MachineSet) RepairSettings {
	annotations := repairFeature.Read(set)
	s := RepairSettings{
		Timeout: annotations.Duration(timeoutAnnotation, 10*time.Minute), Limit: 3,
		Replace: annotations.Choice(fallbackAnnotation, "replace", "never") == "replace",
	}
	if text, set := annotations.Text(limitAnnotation); set {
		const most = 24
		var err error
		if s.Limit, err = strconv.Atoi(text); err != nil || s.Limit < 1 || s.Limit > most {
			annotations.Reject(limitAnnotation, "must be a whole number from 1 to %d, not %q", most, text)
		}
	}
	s.Problem = annotations.Err()
	return s
}
