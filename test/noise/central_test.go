package noise

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// Every rule is evaluated on a store that holds the clusters a, b and c.
func TestACentralStoreTellsClustersApart(t *testing.T) {
	t.Parallel()
	rules := shippedAlerts(t, everywhere)
	for name, c := range map[string]struct {
		faults         map[string]func(*world) func()
		alert, cluster string
	}{
		"one cluster has no provider": {
			map[string]func(*world) func(){"b": stopProviders}, "CloudscaleProviderDown", "b",
		},
		"the cloud fails for one cluster": {
			map[string]func(*world) func(){"b": outage}, "CloudscaleAPIFailing", "b",
		},
		"the cloud fails for two clusters": {
			map[string]func(*world) func(){"a": outage, "b": outage}, "CloudscaleOutageAcrossClusters", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			scrapes := newRecording(rules)
			var w *world
			for _, cluster := range []string{"a", "b", "c"} {
				w = newWorld(t, cluster, scrapes)
				fault := c.faults[cluster]
				if fault == nil {
					fault = func(*world) func() { return func() {} }
				}
				busyDuring(40*time.Minute, fault)(w, w.addSet("app", 1))
				w.run(epoch.Add(2 * time.Hour).Sub(w.now()))
			}
			alerts := evaluate(t, scrapes, rules)
			assert.Equal(t, c.cluster, requireOneNotification(t, w, alerts, c.alert, forACause)["cluster"])
		})
	}
}

func TestACentralStoreMissesAClusterThatHasGoneQuiet(t *testing.T) {
	t.Parallel()
	rules := shippedAlerts(t, everywhere)
	scrapes := newRecording(rules)
	newWorld(t, "a", scrapes).run(3 * time.Hour)
	w := newWorld(t, "b", scrapes)
	w.run(time.Hour)
	w.faultBegins()
	w.silent = true
	w.run(time.Hour)
	w.faultEnds()
	w.silent = false
	w.run(time.Hour)

	// The clusters evaluate their own rules here, and the quiet one's alerts do not arrive.
	alerts := evaluate(t, scrapes, shippedAlerts(t, inTheStore))
	assert.Equal(t, "b", requireOneNotification(t, w, alerts, "CloudscaleClusterQuiet", forASymptom)["cluster"])
}
