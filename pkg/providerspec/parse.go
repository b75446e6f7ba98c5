package providerspec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// maxSize leaves room for dozens of long SSH keys.
const maxSize = 64 << 10

// specFields are the JSON names of the fields of Spec.
var specFields = []string{
	"zone", "flavor", "image", "rootVolumeSizeGB", "baseDomain", "tags", "rootVolumeTags",
	"antiAffinityKey", "serverGroups", "sshKeys", "useIPV6", "interfaces",
	"tokenSecret", "userDataSecret", "userDataSecretSelector", "loadBalancerPools",
}

// Result is what [Parse] made of a providerSpec.
type Result struct {
	// Spec holds every field that could be read, even when others could not.
	Spec Spec
	// Errors are reasons not to create a server from Spec.
	Errors Problems
	// Warnings are things that work, but probably not as their author meant.
	Warnings Problems

	readable bool
	unsound  []string
}

// Sound reports whether the top-level field with the given JSON name, such as
// "tags", can be acted on: it has no error and no misspelt twin. A field that
// is simply unset is sound. Nothing is when the whole value is unreadable.
func (r Result) Sound(field string) bool {
	return r.readable && slices.Contains(specFields, field) && !slices.Contains(r.unsound, field)
}

// Parse decodes and validates a Machine's spec.providerSpec.value, without
// asking the cloud. Field names match in any case, null means unset, a number
// or boolean stands for its text, and unknown fields are dropped with a
// warning, unless dropping them would be dangerous.
func Parse(value *runtime.RawExtension) Result {
	root, problem := readObject(value)
	if problem != nil {
		return Result{Errors: Problems{*problem}}
	}
	var d decoder
	spec := d.spec(node{value: root})
	d.reportUnknownFields(spec)
	return Result{Spec: spec, Errors: d.errors.sorted(), Warnings: d.warnings.sorted(), readable: true, unsound: d.unsound}
}

func readObject(value *runtime.RawExtension) (map[string]any, *Problem) {
	missing := &Problem{Message: "has no value", Suggestion: "set at least flavor and image under spec.providerSpec.value"}
	if value == nil || len(value.Raw) == 0 && value.Object == nil {
		return nil, missing
	}
	raw, err := value.MarshalJSON()
	switch {
	case err != nil:
		return nil, &Problem{Message: "is not valid JSON"}
	case len(raw) > maxSize:
		return nil, &Problem{Message: fmt.Sprintf("is larger than the limit of %d KiB", maxSize>>10)}
	}

	var root any
	stream := json.NewDecoder(bytes.NewReader(raw))
	stream.UseNumber()
	if err := stream.Decode(&root); err != nil {
		return nil, &Problem{Message: "is not valid JSON"}
	}
	if _, err := stream.Token(); err != io.EOF {
		return nil, &Problem{Message: "is not valid JSON"}
	}
	switch root := root.(type) {
	case map[string]any:
		return root, nil
	case nil:
		return nil, missing
	default:
		return nil, &Problem{Message: "must be an object, not " + describe(root)}
	}
}
