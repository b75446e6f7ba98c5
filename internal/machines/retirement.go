package machines

import (
	"encoding/json"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// TakenOutAnnotation names the MachineSet of a Machine that is out of it while it is replaced.
	TakenOutAnnotation = AnnotationPrefix + "taken-out-of"
	// RetirementAnnotation holds the Retirement of such a Machine.
	RetirementAnnotation = AnnotationPrefix + "retirement"
)

// Retirement is what release 710cad3 remembered of a Machine that it took out of its set to replace it. It is
// only read, to settle what that release left half done.
type Retirement struct {
	SetUID types.UID `json:"setUID"`
	// Labels were removed so that the set's selector no longer matches.
	Labels map[string]string `json:"labels"`
	Since  time.Time         `json:"since"`
	// Replicas is the set's size as last seen, which tells a scale-down from a lost replacement.
	Replicas int `json:"replicas"`
	// Newest is when the set's newest Machine was created, and NewestNames are all of that second.
	// Any later Machine may be the replacement.
	Newest      time.Time `json:"newest"`
	NewestNames []string  `json:"newestNames"`
	// Replacement is the Machine that the set made in its place.
	Replacement string `json:"replacement,omitempty"`
}

// RetirementOf returns the set that the Machine was taken out of, or nothing. A record that cannot be read is zero.
func RetirementOf(machine *machinev1.Machine) (set string, record Retirement) {
	set = machine.Annotations[TakenOutAnnotation]
	if set == "" || json.Unmarshal([]byte(machine.Annotations[RetirementAnnotation]), &record) != nil {
		return set, Retirement{}
	}
	return set, record
}
