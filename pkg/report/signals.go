package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Labels that the report reads.
const (
	namespaceLabel = "namespace"
	setLabel       = "machineset"
	checkLabel     = "name"
	instanceLabel  = "instance"
)

// A metric that each process always has, and which so tells when it was scraped.
const (
	providerTarget    = "mapi_cloudscale_build_info"
	healthCheckTarget = "mapi_machinehealthcheck_nodes_covered"
	// Some autoscalers have no counter until it has counted, and some stores keep only the counters.
	autoscalerTarget = "cluster_autoscaler_cluster_safe_to_autoscale|cluster_autoscaler_scaled_up_nodes_total|" +
		"cluster_autoscaler_scaled_down_nodes_total"
)

// outcomeMetric is absent from providers that are too old to count outcomes.
const outcomeMetric = "mapi_cloudscale_machine_outcomes_total"

// signal is something that is read for every cluster: a gauge or a counter.
type signal struct {
	// query is that of a gauge. $C is the cluster label, $STEP a step, and $RES the resolution within it.
	// Gauges take the max over the pods, since two report while one hands over to the other.
	query string
	// endOnly reads the gauge at the end of the range alone.
	endOnly bool

	// metric and matcher select a counter, which is added up by these labels.
	metric, matcher string
	by              []string
	// target is of the counter's process. While evidence exists, the lack of the counter means zero; the default
	// is target.
	target, evidence string
	// summed marks a recorded sum of counters, which also falls when one of its parts goes missing.
	summed bool
}

// meanOf is a gauge's mean over a step, in which its absence counts as zero.
func meanOf(gauge string) string {
	return "sum_over_time((" + gauge + ")[$STEP:$RES]) / scalar(count_over_time(vector(1)[$STEP:$RES]))"
}

// providerCounter is a counter of the provider, all of whose series are absent only while evidence is.
func providerCounter(metric, evidence string, by ...string) *signal {
	return &signal{metric: metric, by: by, target: providerTarget, evidence: evidence}
}

// capacity is zero, and not unknown, while the inventory works and lists no server of the cluster.
func capacity(metric string) string {
	return fmt.Sprintf(`(sum by ($C) (max by ($C, zone, flavor, state) (%s{owner="cluster"})) or 0 * max by ($C) (mapi_cloudscale_inventory_up == 1))[$STEP:$RES]`, metric)
}

var (
	leaders = &signal{query: `sum by ($C) (max without ($REPLICAS) (mapi_cloudscale_leader))`}
	// upgrades is positive in a step that saw several versions of the provider.
	upgrades = &signal{
		query: `count by ($C) (max by ($C, version) (last_over_time(mapi_cloudscale_build_info[$STEP]))) - 1`,
	}
	objects = &signal{query: `max by ($C, kind) (mapi_cloudscale_objects)`}

	nodesCovered       = &signal{query: `max by ($C, namespace, name) (mapi_machinehealthcheck_nodes_covered)`, endOnly: true}
	mostNodesCovered   = &signal{query: `max by ($C, namespace, name) (max_over_time(mapi_machinehealthcheck_nodes_covered[$STEP]))`}
	shortCircuited     = &signal{query: `max by ($C, namespace, name) (mapi_machinehealthcheck_short_circuit)`, endOnly: true}
	shortCircuitedTime = &signal{query: `avg_over_time((max by ($C) (mapi_machinehealthcheck_short_circuit))[$STEP:$RES])`}

	oldDeletions  = &signal{query: `max by ($C) (mapi_cloudscale_machines_old_deletion_timestamp)`}
	machineSets   = &signal{query: `max by ($C, namespace, machineset, autoscaled) (mapi_cloudscale_machineset_info)`, endOnly: true}
	machinesBySet = &signal{
		query:   `sum by ($C, namespace, machineset, flavor) (max by ($C, namespace, machineset, role, phase, flavor, zone) (mapi_cloudscale_machines))`,
		endOnly: true,
	}

	mostReplicas = &signal{
		query: `max by ($C, namespace, machineset) (max_over_time(mapi_cloudscale_machineset_desired_replicas[$STEP]))`,
	}

	meanVCPUs = &signal{query: "avg_over_time(" + capacity("mapi_cloudscale_cloud_vcpus") + ")"}
	peakVCPUs = &signal{query: "max_over_time(" + capacity("mapi_cloudscale_cloud_vcpus") + ")"}

	remediations = &signal{metric: "mapi_machinehealthcheck_remediation_success_total", target: healthCheckTarget}

	scaleEvents = &signal{
		metric: "mapi_cloudscale_scale_events_total", by: []string{namespaceLabel, setLabel, "direction"},
		target: providerTarget, evidence: "mapi_cloudscale_scale_events_total",
	}
	scaleFailures = &signal{
		metric: "mapi_cloudscale_scale_failures_total", by: []string{namespaceLabel, setLabel, "direction", "reason"},
		target: providerTarget, evidence: scaleEvents.evidence,
	}
	cleanups = &signal{
		metric: "mapi_cloudscale_failed_machine_cleanups_total", by: []string{namespaceLabel, setLabel},
		target: providerTarget, evidence: scaleEvents.evidence,
	}
	setEvents = providerCounter(
		"mapi_cloudscale_machineset_events_total", "mapi_cloudscale_machineset_events_total", "event")
	// A refusal is the project's own affair. These outcomes are the cloud's, or those of the way to it.
	cloudErrors = &signal{
		metric: "mapi_cloudscale_cloud_requests_total", matcher: `outcome=~"server|timeout|network|malformed"`,
		target: providerTarget, evidence: "mapi_cloudscale_cloud_requests_total",
	}

	autoscalerUps      = &signal{metric: "cluster_autoscaler_scaled_up_nodes_total", target: autoscalerTarget}
	autoscalerDowns    = &signal{metric: "cluster_autoscaler_scaled_down_nodes_total", target: autoscalerTarget}
	autoscalerCleanups = &signal{metric: "cluster_autoscaler_old_unregistered_nodes_removed_count", target: autoscalerTarget}
	autoscalerFailures = &signal{metric: "cluster_autoscaler_failed_scale_ups_total", by: []string{"reason"}, target: autoscalerTarget}
	autoscalerSkips    = &signal{metric: "cluster_autoscaler_skipped_scale_events_count", by: []string{"direction", "reason"}, target: autoscalerTarget}
)

var (
	gauges = []*signal{
		leaders, objects, nodesCovered, mostNodesCovered, shortCircuited, shortCircuitedTime, oldDeletions, machineSets, machinesBySet,
		upgrades, mostReplicas, meanVCPUs, peakVCPUs, autoscaledMean, autoscaledPeak, setCost, wastedCost,
		unpriced, readyBounds, alertSeen, alertShare, alertFiring,
	}
	counters = []*signal{
		remediations, scaleEvents, scaleFailures, cleanups, cloudErrors,
		setEvents, outcomes, readyTimes, removals, remediationResults,
		autoscalerUps, autoscalerDowns, autoscalerCleanups, autoscalerFailures, autoscalerSkips,
	}
)

func (s *signal) evidenceMetric() string { return cmp.Or(s.evidence, s.target) }

// equals is a matcher in which the value stays text. PromQL strings have Go's escapes.
func equals(label, value string) string { return fmt.Sprintf("%s=%q", label, value) }

// selector selects a metric, or any of several that are joined by "|".
func selector(metric string, matchers ...string) string {
	if strings.Contains(metric, "|") {
		metric, matchers = "", append([]string{fmt.Sprintf("__name__=~%q", metric)}, matchers...)
	}
	matchers = slices.DeleteFunc(slices.Clone(matchers), func(matcher string) bool { return matcher == "" })
	if len(matchers) == 0 {
		return metric
	}
	return metric + "{" + strings.Join(matchers, ", ") + "}"
}
