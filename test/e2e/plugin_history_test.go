package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// pluginHistoryStart is a Tuesday. The month has 22 weekdays.
var pluginHistoryStart = time.Date(2026, time.September, 1, 0, 0, 0, 0, time.UTC)

const (
	pluginHistoryHours = 30 * 24
	// pluginOutage is the hour that ends on 17 September at 16:00.
	pluginOutage = 400
)

// pastHourly gives a figure for the hour that ends so many hours into the month.
type pastHourly func(hour int) float64

func pastAlways(value float64) pastHourly { return func(int) float64 { return value } }

func pastAt(values map[int]float64) pastHourly { return func(hour int) float64 { return values[hour] } }

func (h pastHourly) times(factor float64) pastHourly {
	return func(hour int) float64 { return factor * h(hour) }
}

func (h pastHourly) plus(other pastHourly) pastHourly {
	return func(hour int) float64 { return h(hour) + other(hour) }
}

// rises is by how much the figure rose in each hour.
func (h pastHourly) rises() pastHourly {
	return func(hour int) float64 { return max(h(hour)-h(hour-1), 0) }
}

func (h pastHourly) falls() pastHourly { return h.times(-1).rises() }

func pastWeekday(hour int) bool {
	day := pluginHistoryStart.Add(time.Duration(hour-1) * time.Hour).Weekday()
	return day != time.Saturday && day != time.Sunday
}

// pastCluster writes the series of one cluster in the OpenMetrics format, a sample an hour.
type pastCluster struct {
	out  *strings.Builder
	name string
	// scraped is false for the hours without data.
	scraped func(hour int) bool
	// The provider's counters start over after this hour, under another instance if moves is set.
	restart int
	moves   bool
}

func (c pastCluster) sample(metric, labels string, hour int, value float64) {
	if c.scraped(hour) {
		instance := "10.0.0.1:8440"
		if c.moves && hour > c.restart && strings.HasPrefix(metric, "mapi_cloudscale") {
			instance = "10.0.0.2:8440"
		}
		labels = strings.TrimSuffix(fmt.Sprintf(`cluster=%q,instance=%q,namespace="openshift-machine-api",%s`, c.name, instance, labels), ",")
		fmt.Fprintf(c.out, "%s{%s} %g %d\n", metric, labels, value, pluginHistoryStart.Add(time.Duration(hour)*time.Hour).Unix())
	}
}

func (c pastCluster) gauge(metric, labels string, value pastHourly) {
	for hour := 0; hour <= pluginHistoryHours; hour++ {
		c.sample(metric, labels, hour, value(hour))
	}
}

func (c pastCluster) counter(metric, labels string, before float64, rises pastHourly) {
	for hour, total := 0, before; hour <= pluginHistoryHours; hour++ {
		if c.restart > 0 && hour == c.restart+1 && strings.HasPrefix(metric, "mapi_cloudscale") {
			total = 0
		}
		// Upstream's count of remediations does not exist until it is 1.
		if total += rises(hour); total > 0 || !strings.Contains(metric, "remediation") {
			c.sample(metric, labels, hour, total)
		}
	}
}

func (c pastCluster) provider(machines, vcpus, cloudErrors pastHourly, oldDeletions float64, objects map[string]float64) {
	c.gauge("mapi_cloudscale_build_info", "", pastAlways(1))
	c.gauge("mapi_cloudscale_leader", "", pastAlways(1))
	c.gauge("mapi_cloudscale_inventory_up", "", pastAlways(1))
	c.gauge("mapi_cloudscale_machines_old_deletion_timestamp", "", pastAlways(oldDeletions))
	c.gauge("mapi_cloudscale_objects", `kind="Machine"`, machines)
	for _, kind := range []string{"MachineSet", "MachineHealthCheck", "MachineAutoscaler", "ClusterAutoscaler"} {
		c.gauge("mapi_cloudscale_objects", fmt.Sprintf("kind=%q", kind), pastAlways(objects[kind]))
	}
	c.gauge("mapi_cloudscale_cloud_vcpus", `owner="cluster"`, vcpus)
	c.gauge("mapi_cloudscale_cloud_vcpus", `owner="other"`, pastAlways(999))
	c.gauge("mapi_cloudscale_cloud_memory_bytes", `owner="cluster"`, vcpus.times(4<<30))
	c.counter("mapi_cloudscale_cloud_requests_total", `outcome="ok"`, 5000, pastAlways(120))
	c.counter("mapi_cloudscale_cloud_requests_total", `outcome="server"`, 7, cloudErrors)
}

// set has made and removed 50 servers before the data begins. Each clean-up made and removed one more.
func (c pastCluster) set(name, flavor string, size, cleanups pastHourly) {
	set := fmt.Sprintf("machineset=%q", name)
	c.gauge("mapi_cloudscale_machineset_info", set, pastAlways(1))
	c.gauge("mapi_cloudscale_machines", set+fmt.Sprintf(",flavor=%q", flavor), size)
	c.counter("mapi_cloudscale_scale_events_total", set+`,direction="up"`, 50, size.rises().plus(cleanups))
	c.counter("mapi_cloudscale_scale_events_total", set+`,direction="down"`, 50, size.falls().plus(cleanups))
	c.counter("mapi_cloudscale_failed_machine_cleanups_total", set, 0, cleanups)
}

func (c pastCluster) healthCheck(name string, covered, shortCircuited, remediations pastHourly) {
	check := fmt.Sprintf("name=%q", name)
	c.gauge("mapi_machinehealthcheck_nodes_covered", check, covered)
	c.gauge("mapi_machinehealthcheck_short_circuit", check, shortCircuited)
	c.counter("mapi_machinehealthcheck_remediation_success_total", check, 0, remediations)
}

func (c pastCluster) autoscaler(size, cleanups pastHourly) {
	c.counter("cluster_autoscaler_scaled_up_nodes_total", "", 30, size.rises())
	c.counter("cluster_autoscaler_scaled_down_nodes_total", `reason="underutilized"`, 30, size.falls())
	c.counter("cluster_autoscaler_old_unregistered_nodes_removed_count", "", 0, cleanups)
}

// pluginHistory is September for three clusters, which share a cloud outage.
func pluginHistory(out *strings.Builder) {
	never, throughout := pastAlways(0), func(int) bool { return true }

	// Heron scales from 6 to 14 workers for ten hours of each weekday, and its provider restarts once.
	heron := pastCluster{out: out, name: "heron-prod", scraped: throughout, restart: 300}
	var workers pastHourly = func(hour int) float64 {
		if ofDay := (hour - 1) % 24; pastWeekday(hour) && ofDay >= 8 && ofDay < 18 {
			return 14
		}
		return 6
	}
	heron.provider(workers.plus(pastAlways(3)), workers.times(4).plus(pastAlways(24)), pastAt(map[int]float64{50: 3, 222: 40, pluginOutage: 420, pluginOutage + 1: 80, 610: 6}), 0,
		map[string]float64{"MachineSet": 2, "MachineHealthCheck": 1, "MachineAutoscaler": 1, "ClusterAutoscaler": 1})
	heron.set("shop-workers", "flex-16-4", workers, never)
	heron.set("routers", "plus-32-8", pastAlways(3), never)
	heron.healthCheck("shop-check", workers, pastAt(map[int]float64{pluginOutage: 1, pluginOutage + 1: 1}), pastAt(map[int]float64{100: 1, pluginOutage: 4, 555: 1}))
	heron.autoscaler(workers, never)
	heron.counter("cluster_autoscaler_skipped_scale_events_count", `direction="up",reason="CpuResourceLimit"`, 0, pastAt(map[int]float64{516: 12, 540: 18}))
	heron.counter("cluster_autoscaler_skipped_scale_events_count", `direction="down",reason="CpuResourceLimit"`, 0, pastAlways(1))

	// Ibis is neglected, and its provider moves to another pod while a set keeps failing.
	ibis := pastCluster{out: out, name: "ibis-stage", scraped: throughout, restart: 500, moves: true}
	var failing pastHourly = func(hour int) float64 {
		if hour >= 480 && hour <= 600 && hour%6 == 0 {
			return 1
		}
		return 0
	}
	ibis.provider(pastAlways(5), pastAlways(20), pastAt(map[int]float64{pluginOutage: 150, 680: 4}), 1,
		map[string]float64{"MachineSet": 2, "MachineHealthCheck": 2, "MachineAutoscaler": 1, "ClusterAutoscaler": 1})
	ibis.set("stage-workers", "flex-16-4", pastAlways(4), never)
	ibis.set("gpu-batch", "gpu2-128-16-1-200", never, failing)
	ibis.gauge("mapi_cloudscale_machines", `flavor="flex-16-4"`, pastAlways(1))
	ibis.healthCheck("stage-check", pastAlways(4), never, pastAt(map[int]float64{pluginOutage: 2}))
	ibis.healthCheck("ceph-check", never, never, never)
	ibis.autoscaler(pastAlways(4), never)

	// Wren is scraped from the end of day 10, with a gap of 12 hours, and its health check never. It shrinks on weekends.
	wren := pastCluster{out: out, name: "wren-dev", scraped: func(hour int) bool { return hour >= 240 && (hour < 650 || hour > 661) }}
	var builders pastHourly = func(hour int) float64 { return map[bool]float64{true: 8, false: 2}[pastWeekday(hour)] }
	wren.provider(builders, builders.times(4), pastAt(map[int]float64{pluginOutage + 1: 60}), 0, map[string]float64{"MachineSet": 1, "MachineHealthCheck": 1})
	wren.set("builders", "flex-16-4", builders, never)
	wren.counter("mapi_cloudscale_scale_failures_total", `machineset="builders",direction="up",reason="quota"`, 0, pastAt(map[int]float64{481: 9, 482: 3}))
}

// servePast loads samples into a real Prometheus, and returns its URL.
func (p *plugin) servePast(samples string) string {
	p.Helper()
	promtool, err := cluster.Tool("promtool")
	require.NoError(p, err)
	prometheus, err := cluster.Tool("prometheus")
	require.NoError(p, err)
	data := p.TempDir()
	output, err := exec.Command(promtool, "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=2000h", p.file("samples", samples+"# EOF\n"), data).CombinedOutput()
	require.NoError(p, err, "%s", output)

	address, err := p.s.Cluster.FreeAddress()
	require.NoError(p, err)
	process, err := p.s.Cluster.StartProcess(prometheus, []string{
		"--config.file=" + p.file("prometheus.yaml", ""), "--web.listen-address=" + address, "--storage.tsdb.path=" + data, "--storage.tsdb.retention.time=100y",
	}, nil)
	require.NoError(p, err)
	p.Cleanup(process.Kill)
	require.NoError(p, process.WaitServing(p.Context(), "http://"+address+"/-/ready"))
	return "http://" + address
}
