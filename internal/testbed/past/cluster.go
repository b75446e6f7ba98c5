package past

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// History collects samples in the OpenMetrics format.
type History struct {
	strings.Builder
	// It ends so many Hours after [Start], of which the first may be Skipped.
	Skipped, Hours int
}

// Begin is when the history begins.
func (h *History) Begin() time.Time { return Start.Add(time.Duration(h.Skipped) * time.Hour) }

// End is when the history ends.
func (h *History) End() time.Time { return Start.Add(time.Duration(h.Hours) * time.Hour) }

// Cluster writes the series of one cluster.
type Cluster struct {
	History *History
	Name    string
	// Scraped is 0 in the hours without data. Nil is always.
	Scraped Hourly
	// The provider's counters start over after the hour Restart, under another instance if Moves is set.
	Restart int
	Moves   bool
	// Replica names the Prometheus that stored the series, if there are several.
	Replica string
}

func ofProvider(metric string) bool { return strings.HasPrefix(metric, "mapi_cloudscale_") }

func (c Cluster) targetLabels(metric string, hour int) string {
	labels := fmt.Sprintf("cluster=%q", c.Name)
	if c.Replica != "" {
		labels += fmt.Sprintf(",prometheus_replica=%q", c.Replica)
	}
	switch {
	case strings.Contains(metric, ":"):
		return labels
	case c.Moves && hour > c.Restart && ofProvider(metric):
		return labels + `,instance="10.0.0.2:8440",namespace="openshift-machine-api"`
	default:
		return labels + `,instance="10.0.0.1:8440",namespace="openshift-machine-api"`
	}
}

// Gauge writes a series. Each sample comes as its hour begins, so that it stands for all of it.
func (c Cluster) Gauge(metric, labels string, value Hourly) {
	for hour := c.History.Skipped; hour <= c.History.Hours; hour++ {
		if c.Scraped == nil || c.Scraped(hour) > 0 {
			all := strings.TrimSuffix(c.targetLabels(metric, hour)+","+labels, ",")
			stamp := Start.Add(time.Duration(hour-1)*time.Hour + time.Second)
			fmt.Fprintf(c.History, "%s{%s} %g %d\n", metric, all, value(hour), stamp.Unix())
		}
	}
}

// Sparse writes a series that is absent while it is zero.
func (c Cluster) Sparse(metric, labels string, value Hourly) {
	c.Scraped = c.Scraped.or(Always(1)).While(value)
	c.Gauge(metric, labels, value)
}

// Counter writes a counter that stood at before when the history began.
func (c Cluster) Counter(metric, labels string, before float64, rises Hourly) {
	c.Gauge(metric, labels, c.totals(metric, before, rises))
}

// LazyCounter writes a counter that does not exist until it has counted.
func (c Cluster) LazyCounter(metric, labels string, rises Hourly) {
	c.Sparse(metric, labels, c.totals(metric, 0, rises))
}

func (c Cluster) totals(metric string, total float64, rises Hourly) Hourly {
	totals := make([]float64, c.History.Hours+1)
	for hour := range totals {
		if c.Restart > 0 && hour == c.Restart+1 && ofProvider(metric) {
			total = 0
		}
		total += rises(hour)
		totals[hour] = total
	}
	return func(hour int) float64 { return totals[hour] }
}

// Provider is what a provider says of its cluster as a whole.
type Provider struct {
	// VCPUs are four for each Machine by default.
	Machines, VCPUs, CloudErrors Hourly
	OldDeletions                 float64
	// An Autoscaled cluster has a ClusterAutoscaler and a MachineAutoscaler.
	Autoscaled         bool
	Sets, HealthChecks float64
	// NoRules leaves out what shows that the shipped rules are evaluated.
	NoRules bool
}

// Provider writes the series of a provider.
func (c Cluster) Provider(p Provider) {
	c.Gauge("mapi_cloudscale_build_info", `version="v1"`, Always(1))
	c.Gauge("mapi_cloudscale_leader", "", Always(1))
	c.Gauge("mapi_cloudscale_inventory_up", "", Always(1))
	c.Gauge("mapi_cloudscale_machines_old_deletion_timestamp", "", Always(p.OldDeletions))
	autoscalers := When(func(int) bool { return p.Autoscaled })
	for kind, count := range map[string]Hourly{
		"Machine": p.Machines, "MachineSet": Always(p.Sets), "MachineHealthCheck": Always(p.HealthChecks),
		"MachineAutoscaler": autoscalers, "ClusterAutoscaler": autoscalers,
	} {
		c.Gauge("mapi_cloudscale_objects", fmt.Sprintf("kind=%q", kind), count)
	}
	c.Gauge("mapi_cloudscale_cloud_vcpus", `owner="cluster"`, p.VCPUs.or(p.Machines.Times(4)))
	c.Gauge("mapi_cloudscale_cloud_vcpus", `owner="other"`, Always(999))
	c.Counter("mapi_cloudscale_cloud_requests_total", `outcome="ok"`, 5000, Always(120))
	c.Counter("mapi_cloudscale_cloud_requests_total", `outcome="server"`, 7, p.CloudErrors.or(Never))
	if !p.NoRules {
		c.Gauge("mapi_cloudscale_usage:machines:count", "", p.Machines)
	}
}

// Set is a MachineSet. It made and removed 50 servers before the history began.
type Set struct {
	// Flavor is flex-16-4 by default.
	Name, Flavor string
	// Size is the replicas that it wants, and Ready those that it has; by default all.
	Size, Ready Hourly
	Autoscaled  bool
	// Price is that of a Machine for an hour, in CHF.
	Price float64
	// Each of these made and removed one more server: Machines without a Node, Nodes that were never Ready
	// and were remediated, remediations that helped, and the steps of a rollout.
	NeverJoined, NeverReady, Recovered, Rolled Hourly
	// MinutesToReady is how long its Machines take. Without it, the provider counts no outcomes.
	MinutesToReady Hourly
}

// Set writes the series of a MachineSet.
func (c Cluster) Set(s Set) {
	if s.Flavor == "" {
		s.Flavor = "flex-16-4"
	}
	s.Ready, s.NeverJoined, s.NeverReady = s.Ready.or(s.Size), s.NeverJoined.or(Never), s.NeverReady.or(Never)
	s.Recovered, s.Rolled = s.Recovered.or(Never), s.Rolled.or(Never)
	set := fmt.Sprintf("machineset=%q", s.Name)
	flavored := set + fmt.Sprintf(",flavor=%q", s.Flavor)
	replaced := s.NeverJoined.Plus(s.NeverReady).Plus(s.Recovered).Plus(s.Rolled)
	c.Gauge("mapi_cloudscale_machineset_info", flavored+fmt.Sprintf(`,autoscaled="%t"`, s.Autoscaled), Always(1))
	c.Gauge("mapi_cloudscale_machineset_desired_replicas", set, s.Size)
	c.Gauge("mapi_cloudscale_machineset_ready_replicas", set, s.Ready)
	c.Sparse("mapi_cloudscale_machines", flavored, s.Size)
	c.Counter("mapi_cloudscale_scale_events_total", set+`,direction="up"`, 50, s.Ready.Rises().Plus(replaced))
	c.Counter("mapi_cloudscale_scale_events_total", set+`,direction="down"`, 50, s.Ready.Falls().Plus(replaced))
	c.Counter("mapi_cloudscale_failed_machine_cleanups_total", set, 0, s.NeverJoined)
	if s.Price > 0 {
		c.Gauge("mapi_cloudscale_machineset_cost_per_hour", set+`,currency="CHF"`, s.Size.Times(s.Price))
	}
	if s.MinutesToReady != nil {
		c.outcomes(set, s)
	}
}

func (c Cluster) outcomes(set string, s Set) {
	ready := s.Ready.Rises().Plus(s.Recovered).Plus(s.Rolled)
	for name, rises := range map[string]Hourly{
		`machine_outcomes_total outcome="ready"`:                 ready,
		`machine_outcomes_total outcome="never_joined"`:          s.NeverJoined,
		`machine_outcomes_total outcome="never_ready"`:           s.NeverReady,
		`machine_removals_total reason="autoscaler"`:             s.Ready.Falls().Plus(s.NeverJoined),
		`machine_removals_total reason="remediation"`:            s.NeverReady.Plus(s.Recovered),
		`machine_removals_total reason="rollout"`:                s.Rolled,
		`remediations_total method="replace",result="recovered"`: s.Recovered,
		`remediations_total method="replace",result="failed"`:    s.NeverReady,
	} {
		metric, labels, _ := strings.Cut(name, " ")
		c.Counter("mapi_cloudscale_"+metric, set+","+labels, 0, rises)
	}
	for _, bound := range []float64{240, 300, 360, 480, 600, 900, 1200, math.Inf(1)} {
		within := When(func(hour int) bool { return 60*s.MinutesToReady(hour) <= bound })
		le := fmt.Sprintf(",le=%q", strconv.FormatFloat(bound, 'f', 1, 64))
		c.Counter("mapi_cloudscale_time_to_ready_seconds_bucket", set+le, 0, ready.While(within))
	}
}

// SetEvents writes how many MachineSets were created and deleted.
func (c Cluster) SetEvents(created, deleted Hourly) {
	c.Counter("mapi_cloudscale_machineset_events_total", `event="created"`, 2, created)
	c.Counter("mapi_cloudscale_machineset_events_total", `event="deleted"`, 0, deleted)
}

// HealthCheck writes the series of a MachineHealthCheck.
func (c Cluster) HealthCheck(name string, covered, shortCircuited, remediations Hourly) {
	check := fmt.Sprintf("name=%q", name)
	c.Gauge("mapi_machinehealthcheck_nodes_covered", check, covered)
	c.Gauge("mapi_machinehealthcheck_short_circuit", check, shortCircuited)
	c.LazyCounter("mapi_machinehealthcheck_remediation_success_total", check, remediations)
}

// StockHealthCheck writes the series of the one that OpenShift brings.
func (c Cluster) StockHealthCheck() {
	c.HealthCheck("machine-api-termination-handler", Never, Never, Never)
}

// Autoscaler writes the series of an autoscaler that keeps its sets at that size.
func (c Cluster) Autoscaler(size Hourly) {
	c.Counter("cluster_autoscaler_scaled_up_nodes_total", "", 30, size.Rises())
	c.Counter("cluster_autoscaler_scaled_down_nodes_total", `reason="underutilized"`, 30, size.Falls())
	c.Counter("cluster_autoscaler_old_unregistered_nodes_removed_count", "", 0, Never)
}

// Alert writes when one of the provider's alerts fired.
func (c Cluster) Alert(name, severity string, firing Hourly) {
	const labels = `alertname=%q,alertstate="firing",severity=%q,service="machine-api-provider-cloudscale"`
	c.Sparse("ALERTS", fmt.Sprintf(labels, name, severity), firing)
}

// Usage is the eight usage series. The sums are their values, and not their rises.
type Usage struct {
	Machines, Sets, MachineAutoscalers, HealthChecks, Covered Hourly
	Remediations, ScaleUps, ScaleDowns                        Hourly
}

// Usage writes the usage series. Those that are not given are zero.
func (c Cluster) Usage(u Usage) {
	for name, value := range map[string]Hourly{
		"machines:count": u.Machines, "machinesets:count": u.Sets, "machineautoscalers:count": u.MachineAutoscalers,
		"machinehealthchecks:count": u.HealthChecks, "nodes_covered:sum": u.Covered, "remediations:sum": u.Remediations,
		"autoscaler_scale_ups:sum": u.ScaleUps, "autoscaler_scale_downs:sum": u.ScaleDowns,
	} {
		c.Gauge("mapi_cloudscale_usage:"+name, "", value.or(Never))
	}
}
