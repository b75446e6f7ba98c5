package replacement

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// The annotations that the provider writes. Their values are stored data: fields may be added, never changed.
const (
	// HaltAnnotation on a MachineSet holds a Halt. Removing it tries again.
	HaltAnnotation = ModeAnnotation + "-halted"
	// AwaitedAnnotation on a MachineSet holds an Awaited.
	AwaitedAnnotation = ModeAnnotation + "-awaited"
)

// Halt says why a set's rollout has stopped, and with which inputs.
type Halt struct {
	// Template is the digest of the providerSpec that failed.
	Template string `json:"template"`
	Cause    string `json:"cause"`
	// WholeTemplate and UserData are digests too. Where one is empty, it is not compared.
	WholeTemplate string `json:"wholeTemplate,omitempty"`
	UserData      string `json:"userData,omitempty"`
	// Candidate is the one that failed.
	Candidate string `json:"candidate,omitempty"`
}

// HaltOf returns nil for a set that has not halted. It takes a value that it cannot read for a halt as well.
func HaltOf(set *machinev1.MachineSet) *Halt {
	text, halted := set.Annotations[HaltAnnotation]
	if !halted {
		return nil
	}
	var record Halt
	if json.Unmarshal([]byte(text), &record) != nil || record.Template == "" {
		record = Halt{Template: SpecDigest(set), Cause: "The MachineSet is marked as halted"}
	}
	return &record
}

// Awaited holds the Machines that were deleted first, until as many new ones are usable. The set's size cannot
// tell that, since the autoscaler shrinks a set whose new Machine never joins.
type Awaited struct {
	Since    time.Time `json:"since"`
	Template string    `json:"template"`
	Machines []string  `json:"machines"`
}

// AwaitedOf returns the set's record, which is zero if there is none.
func AwaitedOf(set *machinev1.MachineSet) Awaited {
	return machines.Record[Awaited](set, AwaitedAnnotation)
}

// SpecDigest stands for the providerSpec of the set's template.
func SpecDigest(set *machinev1.MachineSet) string {
	return digest(ptr.Deref(set.Spec.Template.Spec.ProviderSpec.Value, runtime.RawExtension{}).Raw)
}

// TemplateDigest stands for all that a Machine takes from the set's template. It names the fields one by one,
// so that it stays the same when upstream's types gain one.
func TemplateDigest(set *machinev1.MachineSet) string {
	template := set.Spec.Template
	text := fmt.Sprintf("%s %q %q %q", SpecDigest(set), template.Labels, template.Annotations, template.Spec.Labels)
	for _, taint := range template.Spec.Taints {
		text += " " + taint.ToString()
	}
	hooks := template.Spec.LifecycleHooks
	return digest(fmt.Appendf(nil, "%s %q %q", text, hooks.PreDrain, hooks.PreTerminate))
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}
