package report

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed/past"
)

const fortnight = 14 * 24

// story is a fortnight of one cluster.
type story struct {
	write func(c past.Cluster)
	// findings has the kinds that it gives.
	findings []string
	// caveat is part of its only caveat, if it has any.
	caveat string
	check  func(t *testing.T, a Answers)
}

// tell puts all stories into one Prometheus, each as a cluster of its name.
func tell(t *testing.T, stories map[string]story) *Report {
	t.Helper()
	h := &past.History{Hours: fortnight}
	for name, s := range stories {
		s.write(past.Cluster{History: h, Name: name})
	}
	r := build(t, serve(t, h))
	require.Len(t, r.Clusters, len(stories))
	for _, c := range r.Clusters {
		t.Run(c.Name, func(t *testing.T) { stories[c.Name].verify(t, r, c) })
	}
	return r
}

func (s story) verify(t *testing.T, r *Report, c Cluster) {
	var kinds []string
	for _, finding := range r.Findings {
		if slices.Contains(finding.Clusters, c.Name) {
			kinds = append(kinds, finding.Kind)
		}
	}
	assert.Equal(t, s.findings, kinds)
	if limits := caveats([]Cluster{c}); s.caveat == "" {
		assert.Empty(t, limits)
	} else if assert.Len(t, limits, 1) {
		assert.Contains(t, limits[0], s.caveat)
	}
	if s.check != nil {
		s.check(t, c.Answers)
	}
}

// ordinary writes a cluster with that set, a health check for it, and OpenShift's own. An autoscaled one has a busy
// autoscaler.
func ordinary(c past.Cluster, set past.Set) {
	withoutAutoscaler(c, set)
	if set.Autoscaled {
		c.Autoscaler(past.Every(2))
	}
}

func withoutAutoscaler(c past.Cluster, set past.Set) {
	if set.Name = "app"; set.MinutesToReady == nil {
		set.MinutesToReady = past.Always(5)
	}
	extra := past.Never
	if set.Rolled != nil {
		extra = set.Rolled
	}
	c.Provider(past.Provider{Machines: set.Size.Plus(extra), Sets: 1, HealthChecks: 2, Autoscaled: set.Autoscaled})
	c.Set(set)
	c.HealthCheck("app-check", set.Size, past.Never, past.Never)
	c.StockHealthCheck()
}

func ofSet(set past.Set) func(past.Cluster) { return func(c past.Cluster) { ordinary(c, set) } }

func saves(vcpuHours Figure) func(*testing.T, Answers) {
	return func(t *testing.T, a Answers) { assert.Equal(t, vcpuHours, a.VCPUHoursSaved) }
}

func TestOnlyAnAutoscaledSetBelowItsTrailingPeakSaves(t *testing.T) {
	t.Parallel()
	three, saved := past.Always(3), []string{"savings"}
	grown := past.During(100, fortnight).Times(9).Plus(three)
	oneHourPeak := past.During(24, 24).Times(5).Plus(three)
	r := tell(t, map[string]story{
		"only grew, with one repair": {check: saves(0), write: ofSet(past.Set{
			Size: grown, Autoscaled: true, Recovered: past.During(200, 200),
			Ready: grown.Plus(past.During(200, 200).Times(-1)),
		})},
		"rolled to a larger flavor": {check: saves(0), write: func(c past.Cluster) {
			set := past.Set{Size: three, Autoscaled: true, Rolled: past.During(100, 102)}
			c.Scraped = past.During(0, 99)
			ordinary(c, set)
			c.Scraped, set.Flavor = past.During(100, fortnight), "flex-32-8"
			ordinary(c, set)
		}},
		"shrunk by hand": {check: saves(0), write: ofSet(past.Set{Size: oneHourPeak})},
		"asked for replicas that never came": {
			check: saves(0), write: ofSet(past.Set{Size: oneHourPeak, Ready: three, Autoscaled: true}),
		},
		"a peak counts for a week": {
			check: saves(5 * 4 * 168), findings: saved, write: ofSet(past.Set{Size: oneHourPeak, Autoscaled: true}),
		},
		"scaled to zero": {check: saves(2 * 16 * 36), findings: saved, write: ofSet(past.Set{
			Size: past.During(0, 300).Times(2), Autoscaled: true, Flavor: "gpu2-128-16-1-200",
		})},
		"a flavor that names no size": {
			check: saves(0), caveat: `the flavor "flex-4" does not name its size`,
			write: ofSet(past.Set{Size: oneHourPeak, Autoscaled: true, Flavor: "flex-4"}),
		},
	})
	for _, output := range []string{rendered(t, r.WriteDetailedText), rendered(t, r.WriteHTML), toJSON(t, r.Fleet)} {
		assert.NotRegexp(t, `CHF|Cost|cost\?|spent`, output, "without prices there is no money")
	}
}

func TestAHealthyClusterHasNoFinding(t *testing.T) {
	t.Parallel()
	three := past.Set{Size: past.Always(3)}
	remediating := func(c past.Cluster) {
		ordinary(c, three)
		c.LazyCounter("mapi_machinehealthcheck_remediation_success_total", `name="app-check"`,
			past.During(50, 50).Times(2))
	}
	r := tell(t, map[string]story{
		"OpenShift's own health check": {write: ofSet(three)},
		"a check on a set at zero":     {write: ofSet(past.Set{Size: past.During(0, 40)})},
		"two remediations":             {write: remediating},
		"two more at that time":        {write: remediating},
		"two replicas of Prometheus": {
			write: func(c past.Cluster) {
				for _, c.Replica = range []string{"0", "1"} {
					ordinary(c, past.Set{Size: past.Always(3), Price: 1, Recovered: past.During(9, 10)})
				}
			},
			check: func(t *testing.T, a Answers) {
				assert.Equal(t, []Figure{3, 2, 3 * fortnight}, []Figure{a.Machines, a.decided(), a.Spent["CHF"]})
			},
		},
		"an autoscaler whose counters come late": {
			write: func(c past.Cluster) {
				withoutAutoscaler(c, past.Set{Size: past.During(300, fortnight).Plus(past.Always(3)), Autoscaled: true})
				c.Gauge("cluster_autoscaler_cluster_safe_to_autoscale", "", past.Always(1))
				c.LazyCounter("cluster_autoscaler_scaled_up_nodes_total", "", past.During(300, 300))
			},
			check: func(t *testing.T, a Answers) {
				assert.Equal(t, []Figure{1, 0, 0}, []Figure{a.AutoscalerUps, a.AutoscalerDowns, a.UnusedAutoscalers})
			},
		},
	})
	assert.Contains(t, rendered(t, r.WriteText), "\nNo trouble found.\n")
}

func TestAFewQuietHoursDoNotMakeAnAutoscalerUnused(t *testing.T) {
	t.Parallel()
	c := past.Cluster{History: &past.History{Hours: 3}, Name: "new"}
	withoutAutoscaler(c, past.Set{Size: past.Always(3), Autoscaled: true})
	c.Autoscaler(past.Always(3))
	r := build(t, serve(t, c.History))
	assert.Empty(t, r.Findings)
	assert.False(t, r.Fleet.UnusedAutoscalers.Known())
	assert.Equal(t,
		[]string{"new: the autoscaler has not scaled, but it takes a day of data to call it unused."}, r.Caveats)
}

func TestEachTroubleHasItsFinding(t *testing.T) {
	t.Parallel()
	three := past.Always(3)
	tell(t, map[string]story{
		"a check that missed the set while it had Machines": {
			findings: []string{"health_check_covers_nothing"},
			write: func(c past.Cluster) {
				ordinary(c, past.Set{Size: past.During(0, 40)})
				c.HealthCheck("mistyped", past.Never, past.Never, past.Never)
			},
		},
		"only OpenShift's own health check": {findings: []string{"no_health_check"}, write: func(c past.Cluster) {
			c.Provider(past.Provider{Machines: three, HealthChecks: 1})
			c.StockHealthCheck()
		}},
		"an autoscaler that has never counted": {findings: []string{"idle_autoscaler"}, write: func(c past.Cluster) {
			withoutAutoscaler(c, past.Set{Size: three, Autoscaled: true})
			c.Gauge("cluster_autoscaler_cluster_safe_to_autoscale", "", past.Always(1))
		}},
		"two clusters under one name": {caveat: "several providers lead", write: func(c past.Cluster) {
			ordinary(c, past.Set{Size: three})
			c.Gauge("mapi_cloudscale_leader", `site="other"`, past.Always(1))
		}},
		"a flavor without a price": {caveat: "some servers had no price", write: func(c past.Cluster) {
			ordinary(c, past.Set{Size: three})
			c.Sparse("mapi_cloudscale_unpriced_servers", `flavor="flex-16-4"`, past.During(5, 9))
		}},
		"gone quiet": {findings: []string{"cluster_quiet"}, caveat: "there is data for", write: func(c past.Cluster) {
			c.Scraped = past.During(0, 200)
			ordinary(c, past.Set{Size: three})
		}},
		"repairs that fail": {findings: []string{"remediation_fails"}, write: func(c past.Cluster) {
			ordinary(c, past.Set{Size: three, Recovered: past.During(5, 7)})
			c.Counter("mapi_cloudscale_remediations_total", `machineset="app",method="repair",result="failed"`,
				0, past.During(10, 12))
		}},
		"slow Nodes": {
			findings: []string{"slow_provisioning"},
			write: ofSet(past.Set{
				Size: three, Rolled: past.During(1, 20),
				MinutesToReady: past.During(17, 20).Times(10).Plus(past.Always(7)),
			}),
			// 16 lie between 6 and 8 minutes, and 4 between 15 and 20.
			check: func(t *testing.T, a Answers) {
				assert.Equal(t, []Figure{360 + 120*10/16, 900 + 300*2/4},
					[]Figure{a.MedianSecondsToReady, a.P90SecondsToReady})
			},
		},
	})
}

func TestAlertHistory(t *testing.T) {
	t.Parallel()
	h := &past.History{Hours: fortnight}
	c := past.Cluster{History: h, Name: "busy", Scraped: past.During(0, 199).Plus(past.During(203, fortnight))}
	ordinary(c, past.Set{Size: past.Always(3), Rolled: past.Every(2)})
	c.Sparse("mapi_cloudscale_build_info", `version="v2"`, past.During(51, 51))
	c.Alert("CloudscaleAcrossAGap", "info", past.During(190, 210))
	c.Alert("NamedOtherwise", "warning", past.During(51, 52).Plus(past.During(80, 80)))
	c.Sparse("ALERTS", `alertname="KubeNodeNotReady",alertstate="firing",severity="critical"`, past.Always(1))
	c.Sparse("ALERTS", `alertname="CloudscalePending",alertstate="pending",severity="critical"`, past.Always(1))
	past.Cluster{History: h}.Alert("CloudscaleInTheStore", "critical", past.During(fortnight-1, fortnight))
	r := build(t, serve(t, h))

	// Rollouts and scale-ups are always near, and so explain nothing.
	assert.JSONEq(t, `[
		{"name": "CloudscaleInTheStore", "severity": "critical", "clusters": [], "firing": true, "episodes": 1,
			"hours": 2},
		{"name": "NamedOtherwise", "severity": "warning", "clusters": ["busy"], "firing": false, "episodes": 2,
			"hours": 3, "beganWith": [{"event": "a new provider version", "episodes": 1}]},
		{"name": "CloudscaleAcrossAGap", "severity": "info", "clusters": ["busy"], "firing": false, "episodes": 1,
			"hours": 18}]`, toJSON(t, r.Alerts))
	assert.Len(t, r.Clusters, 1, "the store's own alert makes no cluster")
	assert.Equal(t, []string{"critical [] CloudscaleInTheStore is firing"}, titles(r.Findings))
	text := rendered(t, r.WriteText)
	assert.Contains(t, text, "Began with a new provider version (1 of 2 times).")
	assert.Contains(t, text, "It has fired since about 14 Sep 2026 22:00.")
}
