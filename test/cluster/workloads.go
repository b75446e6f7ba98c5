package cluster

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NodeGracePeriod is how long the node lifecycle controller waits for a heartbeat. The real 50 seconds would
// slow tests down, and much less would take Nodes for dead on a loaded machine.
const NodeGracePeriod = 20 * time.Second

// The others would cost CPU, or write objects that tests expect only the provider to write.
var workloadControllers = []string{
	"deployment-controller", "replicaset-controller", "daemonset-controller", "statefulset-controller",
	"disruption-controller", "garbage-collector-controller", "pod-garbage-collector-controller",
	"node-lifecycle-controller", "taint-eviction-controller",
}

// startWorkloads runs kube-scheduler and kube-controller-manager. Neither listens on any port.
func (c *Cluster) startWorkloads(ctx context.Context) error {
	kubeconfig, err := c.WriteKubeconfig(c.Config, "")
	if err != nil {
		return err
	}
	common := []string{
		"--kubeconfig=" + kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=500", "--kube-api-burst=500",
	}
	var processes []*Process
	for name, flags := range map[string][]string{
		"kube-scheduler": nil,
		"kube-controller-manager": {
			"--controllers=" + strings.Join(workloadControllers, ","),
			"--node-monitor-period=1s", "--node-monitor-grace-period=" + NodeGracePeriod.String(),
			// Tests share the cluster, and the dead Nodes of one must not slow the evictions of another.
			"--node-eviction-rate=100", "--secondary-node-eviction-rate=100", "--large-cluster-size-threshold=0",
		},
	} {
		path, err := Tool(name)
		if err != nil {
			return err
		}
		process, err := c.StartProcess(path, append(flags, common...), []string{"GOGC=400"})
		if err != nil {
			return err
		}
		processes = append(processes, process)
	}
	return c.waitForWorkloads(ctx, processes)
}

// waitForWorkloads sees a Deployment's Pod made, looked at by the scheduler, and collected as garbage.
func (c *Cluster) waitForWorkloads(ctx context.Context, processes []*Process) error {
	await := func(holds wait.ConditionWithContextFunc) error {
		return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, controlPlaneTimeout, true,
			func(ctx context.Context) (bool, error) {
				for _, p := range processes {
					if !p.Running() {
						return false, fmt.Errorf("%s has ended:\n%s", filepath.Base(p.cmd.Path), Tail(p.Logs(), 20))
					}
				}
				return holds(ctx)
			})
	}

	labels := map[string]string{"app": "probe"}
	probe := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "probe"}}
	probe.Spec.Selector, probe.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
	probe.Spec.Template.Spec.Containers = []corev1.Container{{Name: "probe", Image: "example.net/probe"}}
	if err := c.Client.Create(ctx, probe); err != nil {
		return err
	}
	if err := await(func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		err := c.Client.List(ctx, &pods, client.MatchingLabels(labels))
		return len(pods.Items) > 0 && len(pods.Items[0].Status.Conditions) > 0, err
	}); err != nil {
		return err
	}
	if err := c.Client.Delete(ctx, probe, client.PropagationPolicy(metav1.DeletePropagationForeground)); err != nil {
		return err
	}
	return await(func(ctx context.Context) (bool, error) {
		err := c.Client.Get(ctx, client.ObjectKeyFromObject(probe), probe)
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	})
}

// AddStockHealthCheck creates machine-api-termination-handler, which every OpenShift cluster has
// and which covers no Machine of this provider.
func (c *Cluster) AddStockHealthCheck(ctx context.Context, namespace string) error {
	objects, err := ReadOperatorManifests("0000_30_machine-api-operator_13_machinehealthcheck.yaml")
	if err != nil {
		return err
	}
	objects[0].SetNamespace(namespace)
	return c.Client.Create(ctx, objects[0])
}
