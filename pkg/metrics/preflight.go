package metrics

import (
	"time"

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
		Help: "Problems of the MachineSet's template, by check: spec, token, zone, flavor, image, network, " +
			"server_groups, load_balancer_pools or user_data. Absent when there are none.",
	})
	imageCreated = define(Definition{
		Name: "machineset_image_created_timestamp_seconds", Type: Gauge, Family: preflightFamily, Stability: Alpha,
		Labels: perSet(),
		Help: "When the custom image that the MachineSet's next server would boot was imported. " +
			"Absent for a stock image, a missing image and the control plane.",
	})
)

// PreflightResult is the latest verdict on one set. It passed if there are no findings.
type PreflightResult struct {
	Set      types.NamespacedName
	Findings speccheck.Findings
	// ImageCreatedAt is zero unless the set names a custom image that exists.
	ImageCreatedAt time.Time
}

// WatchPreflight reports the latest results.
func (r *Recorder) WatchPreflight(results func() []PreflightResult) {
	r.addGauges(func(s *scrape) {
		for _, result := range results() {
			s.add(preflightPassed, oneIf(len(result.Findings) == 0), result.Set.Namespace, result.Set.Name)
			if created := result.ImageCreatedAt; !created.IsZero() {
				s.add(imageCreated, float64(created.Unix()), result.Set.Namespace, result.Set.Name)
			}
			for _, finding := range result.Findings {
				s.add(preflightProblems, 1, result.Set.Namespace, result.Set.Name, string(finding.Subject))
			}
		}
	})
}
