package metrics

import (
	"strings"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/specdiff"
)

var driftFamily = Family{Gate: "DriftMetrics", Summary: "Where template, Machine and server differ."}

var (
	driftOutdated = define(Definition{
		Name: "machineset_outdated_machines", Type: Gauge, Family: driftFamily, Stability: Beta, Labels: perSet(),
		Help: "Machines that need replacing to get what the MachineSet's template asks for.",
	})
	driftBySet = define(Definition{
		Name: "machineset_drifted_machines", Type: Gauge, Family: driftFamily, Stability: Beta, Labels: perSet("field", "from"),
		Help: "Machines whose spec differs in a field from the template or from the server. Absent when there are none.",
	})
	driftLeftBehind = define(Definition{
		Name: "machineset_left_behind_machines", Type: Gauge, Family: driftFamily, Stability: Beta, Labels: perSet(),
		Help: "Machines that the MachineSet owns and its selector does not match. Absent when there are none.",
	})
	driftByMachine = define(Definition{
		Name: "machine_drift", Type: Gauge, Family: driftFamily, Stability: Alpha, Labels: perSet("machine", "from_template", "from_server"),
		Help: "Always 1, for each Machine while it has drifted, with the fields in which its spec differs from the template and from the server.",
	})
)

// SetDrift is the drift of one MachineSet, or of a namespace's Machines without a set.
type SetDrift struct {
	Namespace, Set string
	// Machines holds those that have drifted, by name.
	Machines map[string]specdiff.Report
	// LeftBehind counts the Machines that the set owns and does not select.
	LeftBehind int
}

// WatchDrift reports what the drift controller last found.
func (r *Recorder) WatchDrift(source func() []SetDrift) {
	r.addGauges(func(s *scrape) {
		for _, set := range source() {
			if set.Set != "" {
				s.add(driftOutdated, 0, set.Namespace, set.Set)
			}
			if set.LeftBehind > 0 {
				s.add(driftLeftBehind, float64(set.LeftBehind), set.Namespace, set.Set)
			}
			for machine, report := range set.Machines {
				var fromTemplate, fromServer []string
				for _, difference := range report {
					field := string(difference.Field)
					if difference.TemplateDiffers {
						fromTemplate = append(fromTemplate, field)
						s.add(driftBySet, 1, set.Namespace, set.Set, field, "template")
					}
					if difference.ServerDiffers {
						fromServer = append(fromServer, field)
						s.add(driftBySet, 1, set.Namespace, set.Set, field, "server")
					}
				}
				s.add(driftByMachine, 1, set.Namespace, set.Set, machine, strings.Join(fromTemplate, ","), strings.Join(fromServer, ","))
				if len(report.Outdated()) > 0 {
					s.add(driftOutdated, 1, set.Namespace, set.Set)
				}
			}
		}
	})
}
