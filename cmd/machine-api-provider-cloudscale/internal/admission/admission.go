// Package admission refuses a wrong providerSpec or selector when it is written, while its author is watching.
// It is a courtesy and no safeguard: the actuator runs the same validator, so in doubt it lets a write pass.
package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

const (
	// Path is where config/default/webhook.yaml sends Machines and MachineSets.
	Path = "/validate"

	machineSpecPath = "spec.providerSpec.value"
	setSpecPath     = "spec.template." + machineSpecPath

	// mostProblems keeps an answer readable.
	mostProblems = 20
)

// Validator judges writes to Machines and MachineSets.
type Validator struct {
	// Live and Projects tell whether a new Machine is there to adopt a server, and which Machines a set has.
	Live     client.Reader
	Projects *projects.Registry
}

// Handle implements admission.Handler.
func (v *Validator) Handle(ctx context.Context, request admission.Request) admission.Response {
	if request.SubResource != "" || request.Operation != admissionv1.Create && request.Operation != admissionv1.Update {
		return admission.Allowed("")
	}
	switch request.Kind.Kind {
	case "Machine":
		return review(request, func(old, machine *machinev1.Machine) admission.Response { return v.machine(ctx, old, machine) })
	case "MachineSet":
		return review(request, func(old, set *machinev1.MachineSet) admission.Response {
			return v.machineSet(ctx, old, set)
		})
	default:
		return admission.Allowed("")
	}
}

// review gives the judge nil as the old object of a create.
func review[T any](request admission.Request, judge func(old, latest *T) admission.Response) admission.Response {
	var old *T
	latest := new(T)
	err := json.Unmarshal(request.Object.Raw, latest)
	if err == nil && request.Operation == admissionv1.Update {
		err = json.Unmarshal(request.OldObject.Raw, &old)
	}
	if err != nil {
		return admission.Allowed("").WithWarnings(fmt.Sprintf("the providerSpec was not checked: %v", err))
	}
	return judge(old, latest)
}

func (v *Validator) machine(ctx context.Context, old, machine *machinev1.Machine) admission.Response {
	owner := metav1.GetControllerOfNoCopy(machine)
	madeBySet := old == nil && owner != nil && owner.Kind == "MachineSet"
	if madeBySet || machines.Deleting(machine) || old != nil && sameSpec(old.Spec.ProviderSpec, machine.Spec.ProviderSpec) {
		return admission.Allowed("")
	}
	spec := machines.Spec(machine)
	if old == nil && len(spec.Errors) > 0 && v.mayAdopt(ctx, machine) {
		return admission.Allowed("").
			WithWarnings("this Machine is accepted because it may adopt an existing server, but no server can be made from its providerSpec").
			WithWarnings(lines(machineSpecPath, spec.Errors)...)
	}
	return verdict("Machine", machine.Name, machineSpecPath, broughtBy(old, spec)).
		WithWarnings(nameWarnings(machine)...)
}

// broughtBy turns the errors that the old version had too into warnings. An adopted Machine may have some, and
// neither a person nor template sync could otherwise mend one fault, or change a setting, while another remains.
func broughtBy(old *machinev1.Machine, spec providerspec.Result) providerspec.Result {
	if old == nil {
		return spec
	}
	before := machines.Spec(old).Errors
	result := providerspec.Result{Warnings: slices.Clone(spec.Warnings)}
	for _, problem := range spec.Errors {
		if slices.Contains(before, problem) {
			result.Warnings = append(result.Warnings, problem)
		} else {
			result.Errors = append(result.Errors, problem)
		}
	}
	return result
}

func (v *Validator) machineSet(ctx context.Context, old, set *machinev1.MachineSet) admission.Response {
	response, machine := admission.Allowed(""), machines.FromTemplate(set)
	if machines.Deleting(set) {
		return response
	}
	if old == nil || !sameSpec(old.Spec.Template.Spec.ProviderSpec, machine.Spec.ProviderSpec) {
		var former *machinev1.Machine
		if old != nil {
			former = machines.FromTemplate(old)
		}
		response = verdict("MachineSet", set.Name, setSpecPath, broughtBy(former, machines.Spec(machine))).
			WithWarnings(nameWarnings(machine)...)
	}
	switch problem, err := v.selectorProblem(ctx, old, set); {
	case err != nil:
		response = response.WithWarnings(fmt.Sprintf("the selector was not checked against the Machines: %v", err))
	case problem != "" && response.Allowed:
		response = refuse(response, "MachineSet", set.Name, invalid("spec.selector", problem))
	}
	if sign := machines.ControlPlaneSign(machine); sign != "" {
		return response.WithWarnings(fmt.Sprintf("a Machine of this set is control plane, as %s: the provider will never create or delete its server", sign))
	}
	return response
}

func nameWarnings(machine *machinev1.Machine) []string {
	var lines []string
	for _, warning := range machines.NameWarnings(machine) {
		lines = append(lines, warning.String())
	}
	return lines
}

// sameSpec ignores the order of keys and the spacing.
func sameSpec(a, b machinev1.ProviderSpec) bool {
	decode := func(spec machinev1.ProviderSpec) (value any) {
		if spec.Value != nil {
			_ = json.Unmarshal(spec.Value.Raw, &value) // It was cut out of valid JSON.
		}
		return value
	}
	return reflect.DeepEqual(decode(a), decode(b))
}

func verdict(kind, name, path string, spec providerspec.Result) admission.Response {
	response := admission.Allowed("").WithWarnings(lines(path, spec.Warnings)...)
	if len(spec.Errors) > 0 {
		var causes field.ErrorList
		for _, problem := range located(path, spec.Errors) {
			detail := problem.Message
			if problem.Suggestion != "" {
				detail += " (" + problem.Suggestion + ")"
			}
			causes = append(causes, invalid(problem.Field, detail))
		}
		return refuse(response, kind, name, causes...)
	}
	return response
}

func invalid(path, detail string) *field.Error {
	return &field.Error{Type: field.ErrorTypeInvalid, Field: path, BadValue: field.OmitValueType{}, Detail: detail}
}

func refuse(response admission.Response, kind, name string, causes ...*field.Error) admission.Response {
	response.Allowed = false
	response.Result = &apierrors.NewInvalid(machinev1.GroupVersion.WithKind(kind).GroupKind(), name, causes).ErrStatus
	return response
}

func lines(path string, problems providerspec.Problems) []string {
	var lines []string
	for _, problem := range located(path, problems) {
		lines = append(lines, problem.String())
	}
	return lines
}

// located returns the first problems, with their fields as paths from the object's root.
func located(path string, problems providerspec.Problems) providerspec.Problems {
	var first providerspec.Problems
	for _, problem := range problems[:min(len(problems), mostProblems)] {
		if problem.Field == "" {
			problem.Field = path
		} else {
			problem.Field = path + "." + problem.Field
		}
		first = append(first, problem)
	}
	return first
}
