// Package specdiff compares a MachineSet's template, a Machine and its server. It makes no call, so the provider
// and the plugin judge alike.
package specdiff

import (
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// Field is something that can drift. Its text is a metric label value.
type Field string

// The fields, in the order in which they are reported. Those up to Groups are fixed when a server is created, and
// only they can be Outdated.
const (
	Flavor     Field = "flavor"
	Image      Field = "image"
	Disk       Field = "disk"
	Zone       Field = "zone"
	Interfaces Field = "interfaces"
	Groups     Field = "groups"
	Labels     Field = "labels"
	Taints     Field = "taints"
	Hooks      Field = "hooks"
	Tags       Field = "tags"
	Pools      Field = "pools"
)

// Cloud is what is known of a Machine's server. Whatever is nil is not compared.
type Cloud struct {
	Server *cloud.Server
	// Groups tells which anti-affinity key a server's group serves.
	Groups map[string]*cloud.ServerGroup
	// CustomImages gives the slug of an image that a spec names by UUID.
	CustomImages map[string]*cloud.CustomImage
}

// Difference is one field in which the three do not agree.
type Difference struct {
	Field Field
	// Template, Machine and Server are the values, for people. One that is not known is empty.
	Template, Machine, Server string
	// TemplateDiffers is set if the Machine's spec is not the template's, ServerDiffers if it is not the server's.
	TemplateDiffers, ServerDiffers bool
	// Outdated is set if the difference is a reason to replace the Machine.
	Outdated bool
}

func (d Difference) String() string {
	var values []string
	for _, side := range [][2]string{{"template", d.Template}, {"Machine", d.Machine}, {"server", d.Server}} {
		if side[1] != "" {
			values = append(values, side[0]+" "+side[1])
		}
	}
	return fmt.Sprintf("%s (%s)", d.Field, strings.Join(values, ", "))
}

// Report is every difference of one Machine. It is empty for a Machine in sync.
type Report []Difference

// Outdated returns the differences that are a reason to replace the Machine.
func (r Report) Outdated() Report {
	return slices.DeleteFunc(slices.Clone(r), func(d Difference) bool { return !d.Outdated })
}

// Fields returns the names of the fields that differ.
func (r Report) Fields() []string {
	var names []string
	for _, difference := range r {
		names = append(names, string(difference.Field))
	}
	return names
}

func (r Report) String() string {
	var texts []string
	for _, difference := range r {
		texts = append(texts, difference.String())
	}
	return strings.Join(texts, "; ")
}

// Compare returns how the Machine differs from the set's template and from its server. The set is nil for
// a Machine without one. A field that a spec gets wrong is left out for that spec.
//
// A difference is Outdated only if the Machine is shown not to be what the template asks for. Unknown is never
// different, so nothing is Outdated while the Machine's server is out of sight.
func Compare(set *machinev1.MachineSet, machine *machinev1.Machine, known Cloud) Report {
	var template providerspec.Result
	var settings Report
	if set != nil {
		model := machines.FromTemplate(set)
		template, settings = machines.Spec(model), compareSettings(model, machine)
	}
	var report Report
	for _, field := range fields {
		if difference := field.difference(template, machine, known); difference != nil {
			difference.Outdated = difference.Outdated && !ignores(set, field.name)
			report = append(report, *difference)
		}
	}
	return append(report, settings...)
}

// IgnoreAnnotation on a MachineSet lists the fields whose differences are tolerated.
const IgnoreAnnotation = machines.AnnotationPrefix + "rolling-replacement-ignore"

// Ignorable returns the fields that can make a Machine outdated.
func Ignorable() (names []string) {
	for _, field := range fields {
		names = append(names, string(field.name))
	}
	return names
}

func ignores(set *machinev1.MachineSet, name Field) bool {
	return set != nil && slices.Contains(machines.Words(set.Annotations[IgnoreAnnotation]), string(name))
}

func (f field) difference(template providerspec.Result, machine *machinev1.Machine, known Cloud) *Difference {
	own, d := machines.Spec(machine), Difference{Field: f.name}
	if f.soundIn(own) {
		d.Machine, d.ServerDiffers = f.wanted(own.Spec), f.judge(own.Spec, known) == differs
	}
	if f.soundIn(template) {
		d.Template = f.wanted(template.Spec)
		d.TemplateDiffers = d.Machine != "" && d.Template != d.Machine
		toTemplate := f.judge(template.Spec, known)
		suspect := (d.TemplateDiffers || toTemplate == differs) && (known.Server != nil || Serverless(machine))
		d.Outdated = suspect && f.outdated(comparison{
			template: template.Spec, own: own.Spec, known: known, toTemplate: toTemplate, edited: d.TemplateDiffers,
			leftOpen: d.Template == unset || d.Machine == unset, adopted: Adopted(machine, known.Server),
		})
	}
	if !d.TemplateDiffers && !d.ServerDiffers && !d.Outdated {
		return nil
	}
	if known.Server != nil {
		d.Server = f.actual(known)
	}
	return &d
}

// Serverless reports whether the Machine itself shows that it has no server: it never had one, or that was proven gone.
func Serverless(machine *machinev1.Machine) bool {
	return !machines.Provisioned(machine) || machines.Phase(machine) == machinev1.PhaseFailed ||
		machines.Deleting(machine) && machines.Status(machine).Timeline.Released != nil
}

// Adopted reports whether the Machine's server may have been made by something else than a provider that
// followed its spec. Only a MachineSet generates names, and it never makes a Machine for an existing server.
func Adopted(machine *machinev1.Machine, server *cloud.Server) bool {
	made := server != nil && machines.IdentityOf(machine).Made(server)
	return machine.GenerateName == "" && !made && machines.Status(machine).CreatedWith == ""
}

// ServerOf returns the server that the Machine is bound to and owns, or nil.
func ServerOf(machine *machinev1.Machine, servers cloud.Snapshot) *cloud.Server {
	identity := machines.IdentityOf(machine)
	if server := servers.Get(identity.Bound()); server != nil && identity.Owns(server) {
		return server
	}
	return nil
}
