package metrics

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/speccheck"
)

var (
	preflightFamily = Family{Gate: "PreflightMetrics", Summary: "Whether each MachineSet, even one at zero, could make a server."}

	preflightPassed = define(Definition{
		Name: "machineset_preflight_passed", Type: Gauge, Family: preflightFamily, Stability: Alpha, Labels: perSet(),
		Help: "1 if the MachineSet passes every check, else 0. Absent until it has been checked, and for the control plane.",
	})
	preflightProblems = define(Definition{
		Name: "machineset_preflight_problems", Type: Gauge, Family: preflightFamily, Stability: Alpha, Labels: perSet("check"),
		Help: "Problems that keep the MachineSet from making a server, by check: spec, token, zone, flavor, image, network, server_groups or user_data. Absent when there are none.",
	})
)

// PreflightResult is the latest verdict on one set. It passed if there are no findings.
type PreflightResult struct {
	Set      types.NamespacedName
	Findings speccheck.Findings
}

// WatchPreflight reports the latest results.
func (r *Recorder) WatchPreflight(results func() []PreflightResult) {
	r.addGauges(func(s *scrape) {
		for _, result := range results() {
			s.add(preflightPassed, oneIf(len(result.Findings) == 0), result.Set.Namespace, result.Set.Name)
			for _, finding := range result.Findings {
				s.add(preflightProblems, 1, result.Set.Namespace, result.Set.Name, string(finding.Subject))
			}
		}
	})
}
