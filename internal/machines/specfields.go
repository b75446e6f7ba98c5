package machines

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
)

// SpecField returns a top-level field of the providerSpec as it is stored, whatever the case of its key.
// It is nil if the field is unset or null, or if the providerSpec is not an object.
func SpecField(machine *machinev1.Machine, field string) json.RawMessage {
	fields, err := specFields(machine)
	if err != nil {
		return nil
	}
	return fields[keyOf(fields, field)]
}

// SetSpecField sets a top-level field of the providerSpec in memory, and keeps all others. The key keeps its
// case, and further spellings of it go, since they would contradict it. A nil value removes the field.
func SetSpecField(machine *machinev1.Machine, field string, value json.RawMessage) error {
	fields, err := specFields(machine)
	if err != nil {
		return err
	}
	key := keyOf(fields, field)
	maps.DeleteFunc(fields, func(other string, _ json.RawMessage) bool { return strings.EqualFold(other, field) })
	if value != nil {
		fields[key] = value
	}
	raw, err := json.Marshal(fields)
	if err != nil {
		return fmt.Errorf("the new value of providerSpec.%s is not valid JSON", field)
	}
	// The old value may be shared with a template or a cache.
	machine.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: raw}
	return nil
}

func specFields(machine *machinev1.Machine) (map[string]json.RawMessage, error) {
	var fields map[string]json.RawMessage
	if value := machine.Spec.ProviderSpec.Value; value != nil {
		if raw, err := value.MarshalJSON(); err == nil && json.Unmarshal(raw, &fields) == nil && fields != nil {
			return fields, nil
		}
	}
	return nil, errors.New("the providerSpec is not a JSON object")
}

// keyOf returns the spelling of field that the parser reads, or field itself if none has a value.
// It drops null spellings of it from fields, as the parser takes them for unset.
func keyOf(fields map[string]json.RawMessage, field string) string {
	maps.DeleteFunc(fields, func(key string, value json.RawMessage) bool {
		return strings.EqualFold(key, field) && string(value) == "null"
	})
	if _, exact := fields[field]; exact {
		return field
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if strings.EqualFold(key, field) {
			return key
		}
	}
	return field
}
