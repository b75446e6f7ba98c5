// Package specdiff compares a MachineSet's template, a Machine and its server, in the fields that are fixed
// when a server is created. It makes no call, so the provider and the plugin judge alike.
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

// The fields, in the order in which they are reported.
const (
	Flavor     Field = "flavor"
	Image      Field = "image"
	Disk       Field = "disk"
	Zone       Field = "zone"
	Interfaces Field = "interfaces"
	Groups     Field = "groups"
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
// A difference is Outdated if the template asks for something else than the Machine did, unless the server
// is shown to have it already. It also is if the server has been changed away from the template, unless
// the server was adopted: that one never followed any spec.
func Compare(set *machinev1.MachineSet, machine *machinev1.Machine, known Cloud) Report {
	var template providerspec.Result
	if set != nil {
		template = machines.Spec(&machinev1.Machine{Spec: set.Spec.Template.Spec})
	}
	own := machines.Spec(machine)
	var report Report
	for _, field := range fields {
		difference := Difference{Field: field.name}
		toTemplate, toMachine := unknown, unknown
		if field.soundIn(template) {
			difference.Template, toTemplate = field.wanted(template.Spec), field.judge(template.Spec, known)
		}
		if field.soundIn(own) {
			difference.Machine, toMachine = field.wanted(own.Spec), field.judge(own.Spec, known)
		}
		difference.TemplateDiffers = difference.Template != "" && difference.Machine != "" && difference.Template != difference.Machine
		difference.ServerDiffers = toMachine == differs
		difference.Outdated = difference.TemplateDiffers && toTemplate != matches || toTemplate == differs && !Adopted(machine, known.Server)
		if difference.TemplateDiffers || difference.ServerDiffers || difference.Outdated {
			if known.Server != nil {
				difference.Server = field.actual(known)
			}
			report = append(report, difference)
		}
	}
	return report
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
