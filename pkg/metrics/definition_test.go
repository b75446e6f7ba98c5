package metrics

import (
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryDefinitionIsComplete(t *testing.T) {
	names, families := map[string]bool{}, map[string]Family{}
	for _, d := range Definitions() {
		assert.False(t, names[d.Name], "%s is defined twice", d.Name)
		names[d.Name] = true
		assert.Regexp(t, `^mapi_cloudscale_[a-z_]+$`, d.Name)
		assert.Contains(t, []Type{Counter, Gauge, Histogram}, d.Type, d.Name)
		assert.Equal(t, d.Type == Counter, strings.HasSuffix(d.Name, "_total"), d.Name)
		assert.Equal(t, d.Type == Histogram, len(d.Buckets) > 0, d.Name)
		assert.Contains(t, []Stability{Alpha, Beta, Stable}, d.Stability, d.Name)
		assert.Regexp(t, `.\.$`, d.Help, d.Name)
		assert.Regexp(t, `^[A-Z]\w+$`, d.Family.Gate, d.Name)
		if known, ok := families[d.Family.Gate]; ok {
			assert.Equal(t, known, d.Family, "two families share a gate")
		}
		families[d.Family.Gate] = d.Family
		if d.Deprecation != (Deprecation{}) {
			assert.Contains(t, []Stage{Announced, OffByDefault, Removed}, d.Deprecation.Stage, d.Name)
			assert.True(t, d.Deprecation.Since != "" && d.Deprecation.Instead != "", d.Name)
		}
	}
}

func TestGatesFollowTheDeprecationPath(t *testing.T) {
	var all []*Definition
	for name, stage := range map[string]Stage{"current": "", "announced": Announced, "hidden": OffByDefault, "removed": Removed} {
		all = append(all, &Definition{
			Name: name, Type: Counter, Help: "Counts.", Stability: Beta, Family: Family{Gate: "OldMetrics"},
			Deprecation: Deprecation{Stage: stage, Since: "v1.2", Instead: "current"},
		})
	}
	served := func(gates Gates) map[string]string {
		registry, helps := prometheus.NewRegistry(), map[string]string{}
		recorder := newRecorder(registry, gates, all)
		for _, d := range all {
			recorder.counter(d).Inc()
		}
		families, err := registry.Gather()
		require.NoError(t, err)
		for _, family := range families {
			helps[family.GetName()] = family.GetHelp()
		}
		return helps
	}

	const plain, notice = "[beta] Counts.", "[beta] (Deprecated since v1.2; use current.) Counts."
	assert.Equal(t, map[string]string{"current": plain, "announced": notice}, served(nil))
	assert.Equal(t, map[string]string{"current": plain, "announced": notice, "hidden": notice}, served(Gates{"OldMetrics": true}))
	assert.Empty(t, served(Gates{"oldmetrics": false}))
}

func TestUnknownGatesAreNamed(t *testing.T) {
	assert.Equal(t, []string{"Inventory"}, Gates{"Inventory": false, "inventorymetrics": false, "ScalingMetrics": true}.Unknown())
}
