package inspect

import (
	"context"
	"fmt"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bootimage"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/healthchecks"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

const rolloutCondition machinev1.ConditionType = "RollingReplacement"

// MachineSet sums up a set's Machines.
type MachineSet struct {
	Name    string `json:"name"`
	Flavor  string `json:"flavor"`
	Zone    string `json:"zone,omitempty"`
	Desired int    `json:"desired"`
	Ready   int    `json:"ready"`
	// Machines counts deleting ones too.
	Machines int `json:"machines"`
	Drifted  int `json:"drifted"`
	Stuck    int `json:"stuck"`
	// ImageImportedAt is zero for a stock image, and for one that cannot be looked up.
	ImageImportedAt time.Time `json:"imageImportedAt,omitzero"`
	// Notes are what is wrong with the set itself, and where a rolling replacement or template sync stands.
	Notes []string `json:"notes,omitempty"`
	// Troubled is set if one of the notes needs a person.
	Troubled bool `json:"troubled"`
}

func (s *MachineSet) note(trouble bool, format string, args ...any) {
	s.Notes, s.Troubled = append(s.Notes, fmt.Sprintf(format, args...)), s.Troubled || trouble
}

func (o *observer) describeSet(
	ctx context.Context, preflight *live.Preflight, set *machinev1.MachineSet, shown []Machine,
) MachineSet {
	template := machines.Spec(machines.FromTemplate(set))
	described := MachineSet{
		Name: set.Name, Flavor: template.Spec.Flavor, Zone: template.Spec.Zone,
		Desired: int(ptr.Deref(set.Spec.Replicas, 1)), Ready: int(set.Status.ReadyReplicas),
		ImageImportedAt: o.imageImportedAt(ctx, set),
	}
	for _, machine := range shown {
		if machine.MachineSet != set.Name {
			continue
		}
		if described.Machines++; len(machine.Drift) > 0 {
			described.Drifted++
		}
		if machine.Stuck() {
			described.Stuck++
		}
	}
	if has := len(machinesets.Among(o.fleet.Machines, set.Name)); has < described.Desired && !machines.Deleting(set) {
		described.note(true, "it has %d of its %d Machines; if that lasts, run oc cloudscale doctor",
			has, described.Desired)
	}
	if speccheck.Exempt(set) == "" {
		findings, err := preflight.Check(ctx, set)
		// A token that cannot list servers is a gap already.
		if source, _ := projects.SourceOf(machines.FromTemplate(set)); o.servers[source].err == nil {
			o.readable(err)
		}
		if len(findings) > 0 {
			described.note(true, "preflight fails: %s", findings)
		}
	}
	if problem := healthchecks.RepairSettingsOf(set).Problem; problem != nil {
		described.note(true, "its Machines would not be repaired: %v", problem)
	}
	described.noteConditions(set)
	return described
}

func (s *MachineSet) noteConditions(set *machinev1.MachineSet) {
	reported := status.SetConditions(set)
	for _, c := range reported {
		trouble := c.Severity == machinev1.ConditionSeverityWarning
		switch {
		case c.Type == rolloutCondition:
			s.note(trouble, "rolling replacement %s: %s", c.Reason, c.Message)
		case c.Type == syncplan.ConditionType && c.Reason != "InSync":
			s.note(trouble, "template sync %s: %s", c.Reason, c.Message)
		case c.Type == "HostExporter" && trouble:
			s.note(true, "host exporter %s: %s", c.Reason, c.Message)
		case c.Type == "MachinesLeftBehind":
			s.note(true, "%s", c.Message)
		}
	}
	// A provider may have ended between the halt and its report, or be of a release that made none on OpenShift 4.16.
	if halt := replacement.HaltOf(set); halt != nil && reported.Get(rolloutCondition) == nil {
		s.note(true, "rolling replacement %s: %s", metrics.RolloutHalted, halt.Cause)
	}
}

// imageImportedAt leaves a set whose token or image is at fault to the preflight.
func (o *observer) imageImportedAt(ctx context.Context, set *machinev1.MachineSet) time.Time {
	template := machines.FromTemplate(set)
	source, err := projects.SourceOf(template)
	if err != nil || !o.readable(o.list(ctx, source).err) {
		return time.Time{}
	}
	image, err := bootimage.Lookup(ctx, o.list(ctx, source).entry.Project, machines.Spec(template).Spec.Image)
	if !o.readable(err) || image == nil {
		return time.Time{}
	}
	return image.CreatedAt
}
