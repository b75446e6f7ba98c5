package specdiff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// mostEntries keeps a condition's message readable.
const mostEntries = 5

// setting is a field that can change on a running Machine, and so is never a reason to replace one.
type setting struct {
	name Field
	// entries returns false if the spec gets the field wrong.
	entries func(*machinev1.Machine) ([]string, bool)
	// shared is set where controllers add entries of their own to a Machine, which are no drift.
	shared bool
}

var settings = []setting{
	{name: Labels, entries: labelEntries, shared: true},
	{name: Taints, entries: taintEntries},
	{name: Hooks, entries: hookEntries, shared: true},
	{name: Tags, entries: tagEntries},
	{name: Pools, entries: poolEntries},
}

// compareSettings shows, of each setting, only the entries that the other side lacks.
func compareSettings(template, machine *machinev1.Machine) Report {
	if metav1.GetControllerOfNoCopy(machine) == nil {
		// A Machine is kept out of its set by lacking the set's labels.
		template = &machinev1.Machine{Spec: template.Spec}
	}
	var report Report
	for _, setting := range settings {
		wanted, wantedSound := setting.entries(template)
		own, ownSound := setting.entries(machine)
		missing, extra := without(wanted, own), without(own, wanted)
		if setting.shared {
			extra = slices.DeleteFunc(extra, func(entry string) bool { return !hasKeyOf(missing, entry) })
		}
		if wantedSound && ownSound && len(missing)+len(extra) > 0 {
			report = append(report, Difference{
				Field: setting.name, Template: listed(missing), Machine: listed(extra), TemplateDiffers: true,
			})
		}
	}
	return report
}

func without(entries, others []string) []string {
	return sets.List(sets.New(entries...).Delete(others...))
}

func hasKeyOf(entries []string, entry string) bool {
	key, _, _ := strings.Cut(entry, "=")
	return slices.ContainsFunc(entries, func(other string) bool { return strings.HasPrefix(other, key+"=") })
}

func listed(entries []string) string {
	if more := len(entries) - mostEntries; more > 0 {
		entries = append(entries[:mostEntries], fmt.Sprintf("%d more", more))
	}
	return cmp.Or(strings.Join(entries, " + "), none)
}

func pairs(prefix string, values map[string]string) []string {
	var entries []string
	for key, value := range values {
		entries = append(entries, prefix+key+"="+value)
	}
	return entries
}

func labelEntries(machine *machinev1.Machine) ([]string, bool) {
	// The provider overwrites these with what the server has.
	own := slices.DeleteFunc(pairs("", machine.Labels), func(entry string) bool {
		return hasKeyOf([]string{
			"machine.openshift.io/instance-type=", "machine.openshift.io/zone=", "machine.openshift.io/region=",
		}, entry)
	})
	return append(own, pairs("Node label ", machine.Spec.Labels)...), true
}

func taintEntries(machine *machinev1.Machine) ([]string, bool) {
	var entries []string
	for _, taint := range machine.Spec.Taints {
		entries = append(entries, taint.ToString())
	}
	return entries, true
}

func hookEntries(machine *machinev1.Machine) ([]string, bool) {
	var entries []string
	for _, hook := range machine.Spec.LifecycleHooks.PreDrain {
		// The provider sets and removes its own hook, whatever the template says.
		if hook.Name != machines.PoolsHook {
			entries = append(entries, "preDrain "+hook.Name)
		}
	}
	for _, hook := range machine.Spec.LifecycleHooks.PreTerminate {
		entries = append(entries, "preTerminate "+hook.Name)
	}
	return entries, true
}

func tagEntries(machine *machinev1.Machine) ([]string, bool) {
	spec := machines.Spec(machine)
	return append(pairs("", spec.Spec.Tags), pairs("root volume ", spec.Spec.RootVolumeTags)...),
		spec.Sound("tags") && spec.Sound("rootVolumeTags")
}

func poolEntries(machine *machinev1.Machine) ([]string, bool) {
	pools, sound := machines.WantedPools(machine)
	var entries []string
	for _, pool := range pools {
		entry := fmt.Sprintf("%s port %d", pool.UUID, pool.Port)
		if pool.MonitorPort != 0 {
			entry += fmt.Sprintf(" monitor port %d", pool.MonitorPort)
		}
		entries = append(entries, entry)
	}
	return entries, sound
}
