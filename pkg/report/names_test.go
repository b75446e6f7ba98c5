package report

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// The invented histories would not notice a metric or label that the provider spells otherwise.
func TestTheProviderHasTheMetricsAndLabelsThatAreRead(t *testing.T) {
	labels := map[string][]string{}
	for _, d := range metrics.Definitions() {
		if labels[d.Name] = d.Labels; d.Type == metrics.Histogram {
			labels[d.Name+"_bucket"] = append(slices.Clone(d.Labels), "le")
		}
	}
	ours := regexp.MustCompile(`(?:by \(\$C, ([\w, ]+)\) \((?:\w+\()?)?(mapi_cloudscale_\w+)`)
	for _, s := range slices.Concat(gauges, counters) {
		for _, match := range ours.FindAllStringSubmatch(s.query+" "+s.metric, -1) {
			grouping, name := strings.Fields(strings.ReplaceAll(match[1], ",", " ")), match[2]
			assert.Contains(t, labels, name)
			for _, label := range slices.Concat(grouping, s.by) {
				assert.Contains(t, labels[name], label, name)
			}
		}
	}
}
