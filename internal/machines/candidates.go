package machines

import (
	"encoding/json"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// CandidateAnnotation names the MachineSet that a Machine will join once it has proved itself outside it.
	CandidateAnnotation = AnnotationPrefix + "candidate-for"
	// CandidacyAnnotation holds the Candidacy of such a Machine.
	CandidacyAnnotation = AnnotationPrefix + "candidacy"
)

// Candidacy is what a candidate remembers of its set. It is stored data: fields may be added, never changed.
type Candidacy struct {
	SetUID types.UID `json:"setUID"`
	// Template is the digest of the template that it was made from, and Labels are that template's.
	Template string            `json:"template"`
	Labels   map[string]string `json:"labels"`
	// FailedAt is set on a candidate that is only kept for a look.
	FailedAt time.Time `json:"failedAt,omitzero"`
}

// IsCandidate reports whether the Machine waits outside its set. An owner ends that, whoever set it.
func IsCandidate(machine metav1.Object) bool {
	return machine.GetAnnotations()[CandidateAnnotation] != "" && metav1.GetControllerOfNoCopy(machine) == nil
}

// CandidacyOf returns the Machine's record. One that cannot be read is zero.
func CandidacyOf(machine *machinev1.Machine) Candidacy {
	var record Candidacy
	if json.Unmarshal([]byte(machine.Annotations[CandidacyAnnotation]), &record) != nil {
		return Candidacy{}
	}
	return record
}

// AsMember returns a copy of a candidate as it will be in its set. It returns any other Machine itself.
func AsMember(machine *machinev1.Machine) *machinev1.Machine {
	if !IsCandidate(machine) {
		return machine
	}
	member, record := machine.DeepCopy(), CandidacyOf(machine)
	member.Labels = labels.Merge(member.Labels, record.Labels)
	set := &machinev1.MachineSet{}
	set.Name, set.UID = machine.Annotations[CandidateAnnotation], record.SetUID
	member.OwnerReferences = append(member.OwnerReferences, FromTemplate(set).OwnerReferences...)
	delete(member.Annotations, CandidateAnnotation)
	delete(member.Annotations, CandidacyAnnotation)
	return member
}
