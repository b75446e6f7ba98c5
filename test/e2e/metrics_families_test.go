package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestMetricsShowTheInventoryUnlessItsGateIsOff(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.Project.AddServer(cloudsim.ServerSeed{Name: "bastion", Status: cloudsim.StatusStopped, RootVolumeSizeGB: 10})
	s.NewMachineSet("gpu", 2, scenario.Set("flavor", "gpu2-128-16-1-200"), scenario.Set("rootVolumeSizeGB", 120))
	ours := cluster.Labels{"owner": "cluster", "zone": "lpg1", "flavor": "gpu2-128-16-1-200", "state": "running"}
	for name, want := range map[string]float64{"servers": 2, "vcpus": 32, "memory_bytes": 256 << 30, "root_disk_bytes": 240 << 30, "gpus": 2} {
		s.WaitMetric("mapi_cloudscale_cloud_"+name, ours, want)
	}
	s.WaitMetric("mapi_cloudscale_cloud_root_disk_bytes", cluster.Labels{"owner": "other", "state": "stopped"}, 10<<30)
	assert.Equal(t, "[beta] Servers.", s.Metrics().Families["mapi_cloudscale_cloud_servers"].GetHelp())

	s.RestartProvider("-feature-gates=InventoryMetrics=false, ScalingMetrics=false,MachineAPIMigration=true,Inventroy=false")
	s.WaitMetricAtLeast("mapi_cloudscale_cloud_requests_total", cluster.Labels{"route": "GET /v1/servers"}, 2)
	s.WaitMetric("mapi_cloudscale_machines", nil, 2)
	assert.NotRegexp(t, "mapi_cloudscale_(cloud_servers|cloud_vcpus|scale_events_total)", s.Metrics().Text)
	assert.Regexp(t, `Ignoring unknown feature gates.*"unknown": ?\["Inventroy"\]`, s.Provider.Logs())
}

func TestMetricsMeasureEachStepAsTheMachineShowsIt(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := s.NewMachine("app", scenario.PreDrainHooks("ceph"), scenario.PreTerminateHooks("backup"))
	s.WaitMetric("mapi_cloudscale_step_duration_seconds_count", nil, 4)
	steps := machines.Steps(s.Machine(name))
	require.Len(t, steps, 4)
	for _, step := range steps {
		s.WaitMetric("mapi_cloudscale_step_duration_seconds_sum", cluster.Labels{"step": string(step.Name)}, step.Duration(time.Time{}).Seconds())
	}

	s.DeleteMachine(name)
	// Conditions are stamped to the second, and a hook that held for less is left out.
	for _, hook := range []struct {
		step   string
		remove scenario.Edit
	}{{"pre_drain_hook", scenario.PreDrainHooks()}, {"pre_terminate_hook", scenario.PreTerminateHooks()}} {
		s.WaitUntil("the hook to hold for two seconds", func() bool {
			since := s.Metrics().Sum("mapi_cloudscale_oldest_step_timestamp_seconds", cluster.Labels{"step": hook.step})
			return since > 0 && time.Since(time.Unix(int64(since), 0)) > 2*time.Second
		})
		s.EditMachine(name, hook.remove)
	}
	s.WaitGone(name)

	for step, seconds := range map[string]float64{"pre_drain_hook": 1, "drain": 0, "pre_terminate_hook": 1, "cloud_delete": 0} {
		s.WaitMetricAtLeast("mapi_cloudscale_step_duration_seconds_count", cluster.Labels{"step": step}, 1)
		s.WaitMetricAtLeast("mapi_cloudscale_step_duration_seconds_sum", cluster.Labels{"step": step}, seconds)
	}
	s.WaitMetricAtLeast("mapi_cloudscale_operation_duration_seconds_count", cluster.Labels{"verb": "delete", "result": "ok"}, 1)
	s.WaitMetric("mapi_cloudscale_cloud_request_duration_seconds_count", cluster.Labels{"route": createServer, "result": "ok"}, 1)
}

func TestMetricsDoNotGrowWithTheFleetAndForgetADeletedSet(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithWorkloads())
	s.NewMachineSet("passing", 0)
	s.WaitMetric("mapi_cloudscale_scale_failures_total", cluster.Labels{"machineset": "passing", "reason": "quota"}, 0)
	seriesAt := func(replicas int) (series []string) {
		s.Scale("passing", replicas)
		s.WaitMetric("mapi_cloudscale_machines", cluster.Labels{"phase": scenario.Running}, float64(replicas))
		s.WaitMetric("mapi_cloudscale_machineset_ready_replicas", nil, float64(replicas))
		s.WaitMetric("mapi_cloudscale_machineset_desired_replicas", nil, float64(replicas))
		for _, sample := range s.Metrics().Select("mapi_cloudscale_machines", nil) {
			series = append(series, fmt.Sprint(sample.Labels))
		}
		return series
	}
	assert.Equal(t, seriesAt(1), seriesAt(6))
	text := s.Metrics().Text
	for _, machine := range s.Machines("passing") {
		assert.NotContains(t, text, machine.Name)
	}
	t.Logf("a scrape has %d lines and %d series", strings.Count(text, "\n"), len(s.Metrics().Samples))
	// That leaves room for 1,000 deleting Machines within 3,000 lines.
	assert.Less(t, strings.Count(text, "\n"), 1800)

	s.DeleteMachineSet("passing")
	s.WaitMetric("mapi_cloudscale_machineset_events_total", cluster.Labels{"event": "created"}, 1)
	s.WaitMetric("mapi_cloudscale_machineset_events_total", cluster.Labels{"event": "deleted"}, 1)
	s.WaitUntil("the set's series to go", func() bool { return !strings.Contains(s.Metrics().Text, "passing") })
}

func TestMetricsScrapeMakesNoCall(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy(), scenario.WithFlags("-inventory-interval=1h", "-retry-interval=1h"))
	s.NewMachineSet("app", 0)
	s.WaitMetric("mapi_cloudscale_inventory_up", nil, 1)
	// The provider may still be starting. A call made by each scrape would spoil every round.
	s.Eventually("scrapes during which nothing is called", func() error {
		api, cloud := len(s.Proxy.Requests()), s.Cloud.Count("")
		for range 5 {
			s.Metrics()
		}
		if calls := s.Proxy.Requests()[api:]; len(calls) > 0 || s.Cloud.Count("") > cloud {
			return fmt.Errorf("the cloud got %d calls, and the API server %v", s.Cloud.Count("")-cloud, calls)
		}
		return nil
	})
}

func TestMetricsCountAutoscalersWhoseKindsAppearLater(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithDedicatedCluster(cluster.Options{}))
	s.NewMachineSet("app", 0)
	s.NewHealthCheck("app", intstr.FromInt32(1))
	counts := func(want map[string]float64) {
		for kind, count := range want {
			s.WaitMetric("mapi_cloudscale_objects", cluster.Labels{"kind": kind}, count)
		}
	}
	counts(map[string]float64{"Machine": 0, "MachineSet": 1, "MachineHealthCheck": 1, "MachineAutoscaler": 0, "ClusterAutoscaler": 0})

	s.Eventually("the autoscalers to be created", func() error {
		_, err := s.Cluster.Kubectl(s.Ctx, s.Namespace, "apply", "-f", "test/testdata/autoscalers.yaml")
		return err
	})
	counts(map[string]float64{"MachineAutoscaler": 1, "ClusterAutoscaler": 1})
}
