package scenario

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/autoscaler"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/workload"
)

// slowKubelets are the kubelets of a scenario with workloads, unless it sets its own.
var slowKubelets = cluster.KubeletOptions{
	StartupTime: 500 * time.Millisecond, PodStartTime: 200 * time.Millisecond, PodStopTime: 200 * time.Millisecond,
}

// ownNodes is the label that tells the Nodes of a scenario with workloads from those of its neighbours.
func (s *Scenario) ownNodes() labels.Set { return labels.Set{"test.example.net/scenario": s.Namespace} }

// prepareForWorkloads keeps the namespace's Pods to the scenario's Nodes, and adds what OpenShift would.
func (s *Scenario) prepareForWorkloads() {
	s.T.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
	namespace.Annotations = map[string]string{"scheduler.alpha.kubernetes.io/node-selector": s.ownNodes().String()}
	require.NoError(s.T, s.Client.Create(s.Ctx, namespace))
	require.NoError(s.T, s.Cluster.AddStockHealthCheck(s.Ctx, s.Namespace))
}

func (s *Scenario) startKubelets() {
	s.T.Helper()
	var options cluster.KubeletOptions
	if s.settings.workloads {
		options = slowKubelets
	}
	if s.settings.kubelets != nil {
		options = *s.settings.kubelets
	}
	if s.settings.withoutKubelets {
		options.RunsOn = cluster.NoServer
	}
	if s.settings.workloads {
		options.NodeLabels = with(options.NodeLabels, s.ownNodes())
	}
	s.Kubelets = s.Cluster.StartKubelets(s.Project, options)

	tracking, stop := context.WithCancel(s.Ctx)
	s.T.Cleanup(stop)
	var err error
	s.tracker, err = workload.Track(tracking, s.Cluster, s.Project, s.Namespace)
	require.NoError(s.T, err)
}

func (s *Scenario) requireWorkloads() {
	s.T.Helper()
	require.True(s.T, s.settings.workloads, "this takes scenario.WithWorkloads()")
}

// NewDeployment creates a Deployment and does not wait.
func (s *Scenario) NewDeployment(name string, replicas int, edits ...workload.Edit) {
	s.T.Helper()
	s.requireWorkloads()
	s.Create(workload.Deployment(s.Meta(name), replicas, edits...))
}

// ScaleDeployment sets a Deployment's replicas.
func (s *Scenario) ScaleDeployment(name string, replicas int) {
	s.T.Helper()
	Update(s, name, func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(replicas)) })
}

// NewBudget puts the Pods of a Deployment, or those whose label app has that value, under a disruption
// budget of the same name. It waits until the budget counts one of them as healthy.
func (s *Scenario) NewBudget(app string, minAvailable int) {
	s.T.Helper()
	s.requireWorkloads()
	s.Create(workload.Budget(s.Meta(app), minAvailable))
	WaitFor(s, app, "count a Pod", func(b *policyv1.PodDisruptionBudget) bool { return b.Status.CurrentHealthy > 0 })
}

// WaitPods waits until a Deployment has exactly that many Pods, all ready, and returns the Node of each, sorted.
func (s *Scenario) WaitPods(deployment string, count int) (nodes []string) {
	s.T.Helper()
	s.assertKnown(deployment, &appsv1.Deployment{})
	s.Eventually(fmt.Sprintf("Deployment %s to have %d Pods, all ready", deployment, count), func() error {
		var pods corev1.PodList
		err := s.Client.List(s.Ctx, &pods, client.InNamespace(s.Namespace),
			client.MatchingLabels{workload.AppLabel: deployment})
		require.NoError(s.T, err)
		nodes = nil
		for _, pod := range pods.Items {
			if cluster.PodReady(&pod) {
				nodes = append(nodes, pod.Spec.NodeName)
			}
		}
		if len(pods.Items) != count || len(nodes) != count {
			return fmt.Errorf("it has %d, with ready ones on %v", len(pods.Items), nodes)
		}
		return nil
	})
	slices.Sort(nodes)
	return nodes
}

// NewMonitoredPool adds a load balancer pool whose members are "up" while a router Pod is ready on their
// server, and returns its UUID.
func (s *Scenario) NewMonitoredPool(name string) string {
	pool := s.Project.AddPool(s.Project.AddLoadBalancer(name).UUID, name).UUID
	s.Project.AddHealthMonitor(pool)
	return pool
}

// WaitMembersUp waits until exactly that many members of a pool are "up".
func (s *Scenario) WaitMembersUp(pool string, count int) {
	s.T.Helper()
	s.Eventually(fmt.Sprint(count, " members to be up"), func() error {
		var statuses []string
		up := 0
		for _, member := range s.Project.Members(pool) {
			statuses = append(statuses, member.MonitorStatus)
			if member.MonitorStatus == cloudsim.MonitorUp {
				up++
			}
		}
		if up != count {
			return fmt.Errorf("the members are %v", statuses)
		}
		return nil
	})
}

// WatchWorst starts to watch the Pods whose label app has that value, as a Deployment's have its name, and
// these pools. The function that it returns tells the fewest ready Pods and members "up" since then.
func (s *Scenario) WatchWorst(app string, pools ...string) func() workload.Worst {
	s.T.Helper()
	ctx, cancel := s.deadline()
	defer cancel()
	watcher, err := s.tracker.Watch(ctx, app, pools...)
	require.NoError(s.T, err)
	return func() workload.Worst {
		s.T.Helper()
		ctx, cancel := s.deadline()
		defer cancel()
		worst, err := watcher.Worst(ctx)
		require.NoError(s.T, err)
		return worst
	}
}

// StartAutoscaler starts the stand-in autoscaler on the scenario's MachineSets, Nodes and Pods.
func (s *Scenario) StartAutoscaler(options autoscaler.Options) *autoscaler.Autoscaler {
	s.T.Helper()
	s.requireWorkloads()
	options.Namespace, options.PodNamespace, options.NodeLabels = s.Namespace, s.Namespace, s.ownNodes()
	scaler := autoscaler.New(s.Client, options)
	s.T.Cleanup(scaler.Start())
	return scaler
}

// Autoscale hands a MachineSet to the autoscaler, as a MachineAutoscaler does.
func (s *Scenario) Autoscale(set string, minSize, maxSize int) {
	s.T.Helper()
	Update(s, set, func(set *machinev1.MachineSet) {
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, autoscaler.MinSize, strconv.Itoa(minSize))
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, autoscaler.MaxSize, strconv.Itoa(maxSize))
	})
}
