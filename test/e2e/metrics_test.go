package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestMetricsFollowAMachineSetUpAndDown(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.NewMachineSet("app", 3, scenario.Label(scenario.RoleLabel, "infra"))
	s.WaitRunning("app", 3)
	s.Scale("app", 1)
	s.WaitRunning("app", 1)

	running := cluster.Labels{
		"namespace": s.Namespace, "machineset": "app", "role": "infra", "phase": "Running", "flavor": "flex-16-4", "zone": "lpg1",
	}
	s.WaitMetric("mapi_cloudscale_machines", running, 1)
	s.WaitMetric("mapi_cloudscale_scale_events_total", cluster.Labels{"direction": "up", "machineset": "app", "role": "infra"}, 3)
	s.WaitMetric("mapi_cloudscale_scale_events_total", cluster.Labels{"direction": "down", "machineset": "app", "role": "infra"}, 2)
	s.WaitMetric("mapi_cloudscale_cloud_requests_total", cluster.Labels{"route": createServer, "status": "201"}, 3)
	s.WaitMetric("mapi_cloudscale_cloud_requests_total", cluster.Labels{"route": deleteServer, "status": "204"}, 2)
	assert.Zero(t, s.Metric("mapi_cloudscale_scale_failures_total", nil))
	assert.Zero(t, s.Metric("mapi_cloudscale_failed_machine_cleanups_total", nil))

	// A gauge comes from the objects, so it survives a restart; taking a server over is no scale event.
	s.RestartProvider()
	s.WaitMetric("mapi_cloudscale_machines", running, 1)
	s.Reconcile(s.Machines("app")[0].Name)
	assert.Zero(t, s.Metric("mapi_cloudscale_scale_events_total", nil))
}

func TestScaleFailuresAreCountedByCause(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.Project.SetQuota(0, cloudsim.QuotaDetail)
	s.NewMachineSet("broken", 1, scenario.Unset("flavor"))
	s.NewMachineSet("waiting", 1)

	failures := func(set, reason string) cluster.Labels {
		return cluster.Labels{"direction": "up", "machineset": set, "reason": reason}
	}
	s.WaitMetricAtLeast("mapi_cloudscale_scale_failures_total", failures("broken", "invalid_spec"), 1)
	s.WaitMetricAtLeast("mapi_cloudscale_scale_failures_total", failures("waiting", "quota"), 1)
	name := s.WaitMachines("waiting", 1, scenario.Provisioning)[0]
	s.WaitCondition(name, "CloudReconciled", corev1.ConditionFalse, "Quota")

	s.Project.SetQuota(cloudsim.NoQuota, cloudsim.Refusal{})
	s.WaitPhase(name, scenario.Running)
	s.WaitMetric("mapi_cloudscale_scale_events_total", cluster.Labels{"direction": "up"}, 1)
}

func TestMachinesDeletedWithoutEverHavingANodeAreCounted(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	s.NewMachineSet("silent", 1)
	s.NewMachineSet("broken", 1, scenario.Unset("flavor"))
	s.WaitMachines("silent", 1, scenario.Provisioned)
	s.WaitMachines("broken", 1, scenario.Failed)

	for _, set := range []string{"silent", "broken"} {
		s.Scale(set, 0)
		s.WaitRunning(set, 0)
		s.WaitMetric("mapi_cloudscale_failed_machine_cleanups_total", cluster.Labels{"machineset": set}, 1)
	}
}

func TestStuckDeletionShowsUntilItEnds(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithFlags("-old-deletion-threshold=1s"))
	name := s.NewMachine("app")
	s.WaitPhase(name, scenario.Running)
	s.WaitMetric("mapi_cloudscale_machines_old_deletion_timestamp", nil, 0)

	endOutage := s.Cloud.Inject(cloudsim.Unavailable().On(deleteServer))
	s.DeleteMachine(name)
	s.WaitMetric("mapi_cloudscale_machine_deletion_timestamp_seconds", cluster.Labels{"machine": name, "blocked_by": "cloud"},
		float64(s.Machine(name).DeletionTimestamp.Unix()))
	s.WaitMetric("mapi_cloudscale_machines_old_deletion_timestamp", nil, 1)
	s.WaitMetricAtLeast("mapi_cloudscale_scale_failures_total", cluster.Labels{"direction": "down", "reason": "cloud_unavailable"}, 1)

	endOutage()
	s.WaitGone(name)
	s.WaitMetric("mapi_cloudscale_machines_old_deletion_timestamp", nil, 0)
	s.WaitUntil("the Machine's series to go", func() bool { return !strings.Contains(s.Metrics().Text, name) })
}
