package prometheus

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/config/monitoring"
)

func TestOnlyDurationsAreShortened(t *testing.T) {
	rule := monitoring.Rule{For: "15m", Expr: `max_over_time((time() - a:b:increase1h{c="5m"} offset 1m)[15m:1m]) > 15 * 60 and 60 * d > 3`}
	assert.Equal(t, monitoring.Rule{For: "6s", Expr: `max_over_time((time() - a:b:increase1h{c="5m"} offset 1s500ms)[6s:1s500ms]) > 6 and 60 * d > 3`}, shorten(rule, true))
	assert.Equal(t, monitoring.Rule{For: "6s", Expr: `max_over_time((time() - a:b:increase1h{c="5m"} offset 1m)[15m:1m]) > 6 and 60 * d > 3`}, shorten(rule, false))
}
