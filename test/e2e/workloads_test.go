package e2e

import (
	"slices"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/autoscaler"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/workload"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestPodsMoveOffADeletedMachineUnderTheirBudget(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithWorkloads())
	s.NewMachineSet("app", 1)
	old := s.WaitRunning("app", 1)[0]
	s.NewDeployment("web", 2)
	require.Equal(t, []string{old, old}, s.WaitPods("web", 2))
	s.NewBudget("web", 1)
	worst := s.WatchWorst("web")

	// The evicted Pod has nowhere to go until the replacement has started, so the other must stay.
	s.Kubelets.HoldStartupOn(func(cloudsim.Server) bool { return true })
	s.DeleteMachine(old)
	s.WaitEvent("", "FailedScheduling")
	s.WaitUntil("the replacement to be Running", func() bool {
		return slices.ContainsFunc(s.Machines("app"), func(m machinev1.Machine) bool {
			return m.Name != old && scenario.Phase(&m) == scenario.Running
		})
	})
	assert.Len(t, s.ServersOf(old), 1)

	s.Kubelets.HoldStartupOn(cluster.NoServer)
	s.WaitGone(old)
	replacement := s.WaitRunning("app", 1)[0]
	assert.Equal(t, []string{replacement, replacement}, s.WaitPods("web", 2))
	assert.Equal(t, 1, worst().ReadyPods)
	assert.Empty(t, s.ServersOf(old))
}

func TestPendingPodWakesASetFromZeroAndItsEmptyNodeGoesAgain(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithWorkloads())
	s.NewMachineSet("app", 0)
	s.Autoscale("app", 0, 2)
	s.Apply("gpu-machineset-zero.yaml")
	clock := clocktesting.NewFakeClock(time.Now())
	scaler := s.StartAutoscaler(autoscaler.Options{Clock: clock})

	s.NewDeployment("training", 1, workload.Needs("nvidia.com/gpu", "1"), workload.Tolerates("nvidia.com/gpu"))
	node := s.WaitPods("training", 1)[0]
	assert.Equal(t, []string{node}, s.WaitRunning("gpu", 1))

	s.ScaleDeployment("training", 0)
	s.WaitUntil("the autoscaler to remove the empty Node", func() bool {
		clock.Step(5 * time.Minute)
		return len(scaler.Moves()) > 1
	})
	s.WaitGone(node)
	assert.Equal(t, []autoscaler.Move{
		{Set: "gpu", From: 0, To: 1, Reason: autoscaler.PendingPods},
		{Set: "gpu", From: 1, To: 0, Machine: node, Reason: autoscaler.EmptyNode},
	}, scaler.Moves())
	assert.Equal(t, 1, s.Cloud.Count(createServer))
	assert.Empty(t, s.Project.Servers())
}

func TestMembersAreUpWhileARouterRunsOnTheirServer(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithWorkloads())
	s.Get("machine-api-termination-handler", &machinev1.MachineHealthCheck{})
	pool := s.NewMonitoredPool("ingress")
	s.NewMachineSet("infra", 3, poolsServe(pool))
	machines := s.WaitRunning("infra", 3)
	s.NewDeployment("router", 2, workload.Router)
	routers := s.WaitPods("router", 2)
	for _, name := range machines {
		poolsWaitJoined(s, name)
	}
	s.WaitMembersUp(pool, 2)
	for _, name := range machines {
		up := s.MembersOf(pool, name)[0].MonitorStatus == cloudsim.MonitorUp
		assert.Equal(t, slices.Contains(routers, name), up, "the member of %s is up", name)
	}

	// The load balancer sees a dead server at once, Kubernetes when its heartbeats have stayed away.
	dead, alive := routers[0], s.Node(routers[1])
	worst := s.WatchWorst("router", pool)
	s.Project.SetStatus(s.Server(dead).UUID, cloudsim.StatusStopped)
	s.WaitMembersUp(pool, 1)
	scenario.WaitFor(s, dead, "be tainted as unreachable", func(node *corev1.Node) bool {
		return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
			return taint.Key == corev1.TaintNodeUnreachable
		})
	})
	s.WaitUntil("its router to count as lost", func() bool { return worst().ReadyPods < 2 })
	assert.Equal(t, workload.Worst{ReadyPods: 1, MembersUp: 1}, worst())
	assert.Equal(t, alive.Status.Conditions, s.Node(alive.Name).Status.Conditions, "heartbeats keep a Node Ready")

	s.Project.SetStatus(s.Server(dead).UUID, cloudsim.StatusRunning)
	assert.Equal(t, routers, s.WaitPods("router", 2))
	s.WaitMembersUp(pool, 2)
}
