package validate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	strictjson "sigs.k8s.io/json"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// subject is a Machine or MachineSet that is being checked.
type subject struct {
	*validator
	document
	// prefix leads to the Machine: it is "spec.template." in a MachineSet.
	prefix string
	// named is set once the name has proved valid.
	named bool
}

func (s *subject) report(severity Severity, field, message, suggestion string) {
	s.Findings = append(s.Findings, Finding{
		Severity: severity, File: s.file, Line: s.lineOf(field), Object: strings.Trim(s.Kind+"/"+s.Metadata.Name, "/"),
		Field: field, Message: message, Suggestion: suggestion,
	})
}

func (s *subject) specField(name string) string {
	return strings.TrimSuffix(s.prefix+"spec.providerSpec.value."+name, ".")
}

func (v *validator) check(d document) error {
	s := &subject{validator: v, document: d}
	if !s.checkEnvelope() {
		return nil
	}
	if kind := d.foreignKind(); kind != "" {
		object := d.Kind + "/" + d.Metadata.Name
		v.LeftOut = append(v.LeftOut, LeftOut{File: d.file, Line: d.lineOf(""), Object: object, Kind: kind})
		return nil
	}
	machine := &machinev1.Machine{}
	if d.Kind == "Machine" {
		v.Machines++
		if !s.decode(machine) {
			return nil
		}
		s.checkName(machine.ObjectMeta)
	} else {
		v.MachineSets++
		var set machinev1.MachineSet
		if !s.decode(&set) {
			return nil
		}
		s.prefix, machine = "spec.template.", machines.FromTemplate(&set)
		machine.GenerateName = set.Name + "-"
		s.checkName(set.ObjectMeta)
		s.checkSet(&set, machine)
	}
	machine.Namespace = cmp.Or(machine.Namespace, v.namespace)
	s.checkMachine(machine)
	if !s.named {
		return nil // A template that reads the name would be blamed for it.
	}
	return s.checkSecrets(machine)
}

// checkEnvelope reports whether it is clear which object the document is.
func (s *subject) checkEnvelope() bool {
	before := len(s.Findings)
	for _, key := range s.repeatedKeys() {
		s.report(Error, key.field, fmt.Sprintf("is already set on line %d, and only the last value counts", key.first), "remove one, or separate two documents with ---")
		s.Findings[len(s.Findings)-1].Line = key.line
	}
	if len(s.Findings) > before {
		return false
	}
	if s.Kind != "Machine" && s.Kind != "MachineSet" {
		s.report(Error, "kind", fmt.Sprintf("%.60q is no kind of %s", s.Kind, machinev1.GroupName), "write Machine or MachineSet")
		return false
	}
	if want := machinev1.GroupVersion.String(); s.APIVersion != want {
		s.report(Error, "apiVersion", fmt.Sprintf("%.60q has no %s", s.APIVersion, s.Kind), "write "+want)
	}
	return true
}

// decode reads the object as the API server does: outside the providerSpec, a key's case matters.
func (s *subject) decode(into any) bool {
	unknown, err := strictjson.UnmarshalStrict(s.json, into, strictjson.DisallowUnknownFields)
	if err != nil {
		// Only the standard decoder's error gives the field apart from the text.
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(s.json, into)); ok {
			want, suggestion := describe(mismatch.Type)
			s.report(Error, strings.ReplaceAll(mismatch.Field, "TypeMeta.", ""), fmt.Sprintf("has a value of type %s where %s belongs", mismatch.Value, want), suggestion)
		} else {
			s.report(Error, "", "cannot be read: "+err.Error(), "correct or remove that value")
		}
		return false
	}
	for _, err := range unknown {
		if fault, ok := errors.AsType[strictjson.FieldError](err); ok {
			s.report(Warning, fault.FieldPath(), "unknown field, which the API server drops or refuses", "check its spelling, case and indentation")
		}
	}
	return true
}

func describe(wanted reflect.Type) (what, suggestion string) {
	switch wanted.Kind() {
	case reflect.String:
		return "a string", "put it in quotes"
	case reflect.Slice:
		return "a list", `start each entry with "- "`
	case reflect.Struct, reflect.Map:
		return "an object", `write each entry as "key: value"`
	case reflect.Bool:
		return "true or false", "write it without quotes"
	default:
		return "a whole number", "write it in digits, without quotes or a point"
	}
}

func (s *subject) checkName(meta metav1.ObjectMeta) {
	if meta.Name == "" && meta.GenerateName == "" {
		s.report(Error, "metadata.name", "is required", "give a name")
	} else if meta.Name != "" && len(validation.IsDNS1123Subdomain(meta.Name)) > 0 {
		s.report(Error, "metadata.name", "is not a valid name", "use lower case letters, digits, hyphens and dots")
	} else {
		s.named = true
	}
}

func (s *subject) checkSet(set *machinev1.MachineSet, machine *machinev1.Machine) {
	switch selector, err := metav1.LabelSelectorAsSelector(&set.Spec.Selector); {
	case err != nil:
		s.report(Error, "spec.selector", "is not a valid selector", "check its keys, values and operators")
	case selector.Empty():
		s.report(Error, "spec.selector", "is empty, which the MachineSet controller refuses", "select "+machines.SetLabel+" under matchLabels")
	case !selector.Matches(labels.Set(machine.Labels)):
		s.report(Error, "spec.selector", "does not match the template's labels, so no Machine is made", "give spec.template.metadata.labels every label of the selector")
	}
	replicas := ptr.Deref(set.Spec.Replicas, 1)
	if replicas < 0 {
		s.report(Error, "spec.replicas", "is negative", "give 0 or more")
	}
	if ptr.Deref(machine.Spec.ProviderID, "") != "" {
		s.report(Error, s.prefix+"spec.providerID", "would tie every Machine of the set to one server", "remove it")
	}
	if sign := machines.ControlPlaneSign(machine); sign != "" {
		s.report(Warning, "spec.template", "makes control-plane Machines ("+sign+"), whose servers the provider never creates or deletes", "use it only for adopted masters")
	}
	for i, nic := range machines.Spec(machine).Spec.Interfaces {
		for j, address := range nic.Addresses {
			if replicas > 1 && address.Address != "" && !nic.IsPublic() {
				s.report(Warning, s.specField(fmt.Sprintf("interfaces[%d].addresses[%d].address", i, j)),
					fmt.Sprintf("is fixed, so only one of the %d Machines can have it", replicas), "remove it, and the cloud picks one")
			}
		}
	}
}

func (s *subject) checkMachine(machine *machinev1.Machine) {
	if machines.ClusterID(machine) == "" {
		s.report(Error, s.prefix+"metadata.labels", "lacks "+machinev1.MachineClusterIDLabel+", without which the Machine is never reconciled", "set it to the cluster's ID")
	}
	for path, set := range map[string]map[string]string{"metadata.labels": machine.Labels, "spec.metadata.labels": machine.Spec.Labels} {
		if faults := metav1validation.ValidateLabels(set, field.NewPath(path)); len(faults) > 0 {
			s.report(Error, s.prefix+path, fmt.Sprintf("%.70q is not valid in a label", firstBadValue(faults)), "use up to 63 letters, digits, hyphens, dots and underscores")
		}
	}
	if s.prefix == "" && ptr.Deref(machine.Spec.ProviderID, "") != "" && machines.ServerUUID(machine) == "" {
		s.report(Error, "spec.providerID", "names no server of this cloud", "write cloudscale://<server UUID>, or remove it")
	}
	spec := machines.Spec(machine)
	s.reportProblems(Error, spec.Errors)
	s.reportProblems(Warning, spec.Warnings)
	for _, warning := range machines.NameWarnings(machine) {
		s.report(Warning, warning.Field, warning.Message, warning.Suggestion)
	}
}

// firstBadValue picks the same fault on every run, though labels are checked in map order.
func firstBadValue(faults field.ErrorList) string {
	first := fmt.Sprint(faults[0].BadValue)
	for _, fault := range faults {
		first = min(first, fmt.Sprint(fault.BadValue))
	}
	return first
}

func (s *subject) reportProblems(severity Severity, problems providerspec.Problems) {
	for _, problem := range problems {
		s.report(severity, s.specField(problem.Field), problem.Message, cmp.Or(problem.Suggestion, "correct or remove it; `oc cloudscale schema` describes the field"))
	}
}
