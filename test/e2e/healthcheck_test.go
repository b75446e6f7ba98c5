package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestHealthCheckReplacesOnlyTheUnhealthyMachine(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.NewMachineSet("app", 3)
	before := s.WaitRunning("app", 3)
	s.NewHealthCheck("app", intstr.FromInt32(1))

	s.Project.SetStatus(s.Server(before[0]).UUID, cloudsim.StatusStopped)
	s.WaitEvent(before[0], "MachineDeleted")
	s.WaitGone(before[0])

	assert.Subset(t, s.WaitRunning("app", 3), before[1:])
	assert.Empty(t, s.ServersOf(before[0]))
	assert.Len(t, s.Project.Servers(), 3)
}

func TestHealthCheckDeletesNothingAboveMaxUnhealthy(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.NewMachineSet("app", 3)
	before := s.WaitRunning("app", 3)
	for _, name := range before[:2] {
		s.Project.SetStatus(s.Server(name).UUID, cloudsim.StatusStopped)
		scenario.WaitFor(s, name, "stop being Ready", func(node *corev1.Node) bool { return !cluster.NodeReady(node) })
	}

	s.NewHealthCheck("app", intstr.FromInt32(1))
	s.WaitEvent("app", "RemediationRestricted")
	s.WaitUntil("the short circuit to show in the health check's metrics", func() bool {
		metrics, err := cluster.Scrape(s.Ctx, "http://"+s.Cluster.HealthCheckMetricsAddress+"/metrics")
		require.NoError(t, err)
		return metrics.Sum("mapi_machinehealthcheck_short_circuit", cluster.Labels{"namespace": s.Namespace}) == 1
	})
	assert.Equal(t, before, s.WaitRunning("app", 3))
	assert.Zero(t, s.Cloud.Count(deleteServer))
}
