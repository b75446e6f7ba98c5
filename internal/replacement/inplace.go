package replacement

import (
	"fmt"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/specdiff"
)

// findResize is findReasons for a set that is updated in place. What a server cannot change is left.
func (v *View) findResize(m *Member) {
	wanted := machines.Spec(machines.FromTemplate(v.Set)).Spec
	for _, d := range m.Drift {
		switch server := m.Server; {
		case server == nil || d.Template == "":
		case d.Field == specdiff.Flavor && (d.Outdated || d.TemplateDiffers && d.Template == d.Server):
			m.Resize.Flavor = d.Template
			m.Reasons = append(m.Reasons, fmt.Sprint("it differs in ", d))
		case d.Field == specdiff.Disk && (d.Outdated && wanted.RootVolumeSizeGB > server.RootVolume().SizeGB ||
			d.TemplateDiffers && d.Template == d.Server):
			m.Resize.RootVolumeGB = wanted.RootVolumeSizeGB
			m.Reasons = append(m.Reasons, fmt.Sprint("it differs in ", d))
		case d.Outdated:
			m.Left = append(m.Left, string(d.Field))
		}
	}
}

// NeedsStop reports whether the member's resize takes its server down. A volume grows while it runs.
func (m *Member) NeedsStop() bool {
	return m.Resize.Flavor != "" && m.Resize.Flavor != m.Server.Flavor.Slug
}

// Resizing reports whether the member's resize is under way.
func (m *Member) Resizing() bool {
	operation := machines.OperationOf(m.Machine)
	return operation != nil && operation.Kind == machines.Resize
}
