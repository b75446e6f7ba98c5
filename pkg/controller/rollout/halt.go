package rollout

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// halt is the value of haltAnnotation. It is stored data: fields may be added, never changed.
type halt struct {
	// Template is the digest of the providerSpec that failed.
	Template string `json:"template"`
	Cause    string `json:"cause"`
}

func digestOf(set *machinev1.MachineSet) string {
	var spec []byte
	if value := set.Spec.Template.Spec.ProviderSpec.Value; value != nil {
		spec = value.Raw
	}
	digest := sha256.Sum256(spec)
	return hex.EncodeToString(digest[:8])
}

// haltOf takes a value that it cannot read for a halt as well.
func haltOf(set *machinev1.MachineSet) (halt, bool) {
	text, halted := set.Annotations[haltAnnotation]
	var record halt
	if halted && (json.Unmarshal([]byte(text), &record) != nil || record.Template == "") {
		record = halt{Template: digestOf(set), Cause: "The MachineSet is marked as halted"}
	}
	return record, halted
}

// haltIsOver waits for every Machine to be back, so that no failed replacement is judged twice.
func (p *scope) haltIsOver() bool {
	record, halted := haltOf(p.set)
	if !halted || len(p.waiting()) > 0 {
		return false
	}
	nothingDue := first(p.members, func(m *member) bool { return m.due() || !m.Current }) == nil
	return record.Template != digestOf(p.set) || p.settings.mode == modeOff || nothingDue
}

func (p *scope) halt(ctx context.Context, cause string) error {
	encoded, err := json.Marshal(halt{Template: digestOf(p.set), Cause: cause})
	if err != nil {
		return err
	}
	// The lock also proves that the cache did not hide a scale-down or a new template.
	changed := p.set.DeepCopy()
	metav1.SetMetaDataAnnotation(&changed.ObjectMeta, haltAnnotation, string(encoded))
	if err := p.patch(ctx, p.set, changed); err != nil {
		return err
	}
	p.count(metrics.StepHalted)
	return nil
}

func (p *scope) clearHalt(ctx context.Context) error {
	changed := p.set.DeepCopy()
	delete(changed.Annotations, haltAnnotation)
	return p.patch(ctx, p.set, changed)
}
