package main

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/workload"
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
	// Upstream does not always recount when a Machine goes, but it does when the health check changes.
	_, err := d.cluster.Kubectl(ctx, namespace, "annotate", "machinehealthcheck", "worker", "recount=1")
	if err != nil {
		return err
	}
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
	database := workload.Deployment(inShop("database"), 1, workload.OnRole("infra"))
	if err := d.cluster.Client.Create(ctx, database); err != nil {
		return err
	}
	nodes, err := d.waitPods(ctx, "database", 1, "")
	if err != nil {
		return err
	}
	if err := d.addBudget(ctx, "database", 1); err != nil {
		return err
	}
	d.say("a disruption budget demands that this only Pod stays")

	name := slices.Collect(maps.Keys(nodes))[0]
	if err := d.kubectl(ctx, "delete", "machine", name, "--wait=false"); err != nil {
		return err
	}
	if err := d.waitEvent(ctx, name, "DrainRequeued"); err != nil {
		return err
	}
	return d.plugin(ctx, "Stuck at drain", "explain", name)
}
