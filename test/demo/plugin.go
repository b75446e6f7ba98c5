package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

const (
	pluginName = "kubectl-cloudscale"
	reportFile = "bin/demo-report.html"
)

// plugin shows a command of the plugin and its output, which must hold the wanted text.
func (d *demo) plugin(ctx context.Context, wanted string, args ...string) error {
	binary, err := d.cluster.Binary(pluginName)
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, binary, args...)
	command.Env = []string{"HOME=" + d.cluster.Dir, "KUBECONFIG=" + d.kubeconfig, "CLOUDSCALE_API_URL=" + d.cloud.URL()}
	if command.Dir, err = cluster.RepoPath(); err != nil {
		return err
	}
	fmt.Println("  $ kubectl cloudscale", strings.Join(args, " "))
	out, err := command.CombinedOutput()
	printIndented(string(out))
	if err == nil && !strings.Contains(string(out), wanted) {
		err = fmt.Errorf("the output lacks %q", wanted)
	}
	return err
}

func (d *demo) writeReport(ctx context.Context) error {
	// Upstream counts deleting Machines as unhealthy, so the scale-down has short-circuited the health check for a moment.
	if err := d.waitFor(ctx, "Prometheus to see the result", func() (string, bool, error) {
		settled, err := d.prometheus.Query(ctx, "max_over_time(mapi_machinehealthcheck_nodes_covered[3s]) == 2 and max_over_time(mapi_machinehealthcheck_short_circuit[3s]) == 0")
		return "", len(settled) > 0, err
	}); err != nil {
		return err
	}
	since := time.Since(d.started).Round(time.Second)
	report := []string{"report", "--prometheus", "demo=" + d.prometheus.URL, "--since", since.String(), "--step", "2s"}
	if err := d.plugin(ctx, "quota", report...); err != nil {
		return err
	}
	return d.plugin(ctx, "Wrote "+reportFile, append(report, "--file", reportFile)...)
}

func (d *demo) explainStuckMachine(ctx context.Context) error {
	workers, err := d.machines(ctx, "worker")
	if err != nil {
		return err
	}
	name := workers[0].Name
	if err := d.runUnevictablePod(ctx, name); err != nil {
		return err
	}
	if err := d.kubectl(ctx, "delete", "machine", name, "--wait=false"); err != nil {
		return err
	}
	if err := d.waitEvent(ctx, name, "DrainRequeued"); err != nil {
		return err
	}
	return d.plugin(ctx, "Stuck at drain", "explain", name)
}

func (d *demo) runUnevictablePod(ctx context.Context, node string) error {
	meta := metav1.ObjectMeta{Namespace: "shop", Name: "database", Labels: map[string]string{"app": "database"}}
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "database", Image: "database"}}}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: meta.Labels}, MinAvailable: new(intstr.FromInt32(1)),
	}}
	if err := errors.Join(d.cluster.EnsureNamespace(ctx, meta.Namespace), d.cluster.Client.Create(ctx, pod), d.cluster.Client.Create(ctx, budget)); err != nil {
		return err
	}
	return d.waitFor(ctx, "the Pod to run", func() (string, bool, error) {
		if err := d.cluster.Client.Get(ctx, client.ObjectKeyFromObject(budget), budget); err != nil || budget.Status.CurrentHealthy == 0 {
			return "", false, err
		}
		return "the only Pod of a database runs on " + node + ", under a disruption budget", true, nil
	})
}
