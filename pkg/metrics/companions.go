package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	companionFamily = Family{Gate: "CompanionMetrics", Summary: "The MachineSet, nodelink and health-check controllers, as -target=machine-api-controllers-manager sees them."}

	companionsHealthy = define(Definition{
		Name: "companions_healthy", Type: Gauge, Family: companionFamily, Stability: Alpha, Labels: []string{"namespace", "check"},
		Help: "1 if their Deployment matches the OpenShift release (check applied) or has a ready pod (check available). Absent while OpenShift runs them itself.",
	})
)

// CompanionHealth is the state of the companion controllers.
type CompanionHealth struct {
	// Applied is false while the Deployment cannot be brought in line with the OpenShift release.
	Applied bool
	// Available is false while it has no ready pod.
	Available bool
}

type companionCollector struct {
	// description is nil if the gate is off.
	description *prometheus.Desc
	namespace   string
	health      func(context.Context) (CompanionHealth, bool)
}

// NewCompanions returns the collector of the process that keeps the companion controllers, which has no Fleet.
func NewCompanions(
	gates Gates, namespace string, health func(context.Context) (CompanionHealth, bool),
) prometheus.Collector {
	collector := &companionCollector{namespace: namespace, health: health}
	if d := companionsHealthy; gates.serve(d) {
		collector.description = prometheus.NewDesc(d.Name, d.servedHelp(), d.Labels, nil)
	}
	return collector
}

func (c *companionCollector) Describe(descriptions chan<- *prometheus.Desc) {
	if c.description != nil {
		descriptions <- c.description
	}
}

func (c *companionCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	if health, known := c.health(ctx); known && c.description != nil {
		out <- prometheus.MustNewConstMetric(c.description, prometheus.GaugeValue, oneIf(health.Applied), c.namespace, "applied")
		out <- prometheus.MustNewConstMetric(c.description, prometheus.GaugeValue, oneIf(health.Available), c.namespace, "available")
	}
}
