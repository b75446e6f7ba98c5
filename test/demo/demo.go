package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/autoscaler"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/workload"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/prometheus"
)

const (
	namespace       = "openshift-machine-api"
	machineSetLabel = "machine.openshift.io/cluster-api-machineset"
	waitTimeout     = 3 * time.Minute
)

// demo is what the steps share. The first step fills it in.
type demo struct {
	started        time.Time
	cluster        *cluster.Cluster
	kubeconfig     string
	cloud          *cloudsim.Cloud
	project        *cloudsim.Project
	kubelets       *cluster.Kubelets
	provider       *cluster.Provider
	prometheus     *prometheus.Server
	tracker        *workload.Tracker
	autoscaler     *autoscaler.Autoscaler
	stopAutoscaler func()
}

func (d *demo) start(ctx context.Context) (err error) {
	d.cloud = cloudsim.Start(cloudsim.Options{
		Latency: 20 * time.Millisecond, CreateLatency: time.Second, BootTime: 1500 * time.Millisecond, DeleteTime: 500 * time.Millisecond,
	})
	d.project = d.cloud.AddProject("heron")
	d.project.SeedExample(0)
	d.project.AddToken(cloudsim.ExampleToken)
	d.say("simulated cloudscale API at %s", d.cloud.URL())

	if err := d.startCluster(ctx); err != nil {
		return err
	}

	d.provider, err = d.cluster.NewProvider(cluster.ProviderOptions{
		CloudURL: d.cloud.URL(), Namespace: namespace,
		Args: []string{"-leader-elect=true", "-inventory-interval=2s", "-retry-interval=2s"},
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	if err := d.provider.Start(ctx); err != nil {
		return err
	}
	d.say("%s, with metrics at http://%s/metrics", cluster.ProviderName, d.provider.MetricsAddress)

	d.prometheus, err = prometheus.Start(ctx, d.cluster, prometheus.Options{
		Namespace: namespace, Providers: []string{d.provider.MetricsAddress}, HealthChecks: true,
	})
	if err != nil {
		return err
	}
	d.say("Prometheus at %s, with the shipped rules; their minutes are shortened to seconds", d.prometheus.URL)
	return nil
}

func (d *demo) startCluster(ctx context.Context) (err error) {
	if d.cluster, err = cluster.Start(ctx, cluster.Options{Workloads: true}); err != nil {
		return err
	}
	if err := errors.Join(
		d.cluster.EnsureNamespace(ctx, namespace), d.cluster.EnsureNamespace(ctx, shopNamespace),
		d.cluster.AddStockHealthCheck(ctx, namespace),
	); err != nil {
		return err
	}
	if d.kubeconfig, err = d.cluster.WriteKubeconfig(d.cluster.Config, namespace); err != nil {
		return err
	}
	d.say("etcd, kube-apiserver, kube-scheduler and kube-controller-manager")
	d.say("OpenShift's MachineSet, nodelink and health-check controllers")

	d.kubelets = d.cluster.StartKubelets(d.project, cluster.KubeletOptions{
		StartupTime: time.Second, PodStartTime: time.Second, PodStopTime: time.Second,
	})
	d.autoscaler = autoscaler.New(d.cluster.Client, autoscaler.Options{
		Namespace: namespace, UnneededTime: 5 * time.Second,
	})
	d.stopAutoscaler = d.autoscaler.Start()
	d.say("stand-ins for the kubelets and the cluster autoscaler")
	d.tracker, err = workload.Track(ctx, d.cluster, d.project, shopNamespace)
	return err
}

func (d *demo) stop() (err error) {
	if d.stopAutoscaler != nil {
		d.stopAutoscaler()
	}
	if d.cluster != nil {
		err = d.cluster.Stop()
	}
	if d.cloud != nil {
		d.cloud.Close()
	}
	return err
}

// say prints a line of progress.
func (d *demo) say(format string, args ...any) {
	fmt.Printf("  %5.1fs  %s\n", time.Since(d.started).Seconds(), fmt.Sprintf(format, args...))
}

func printIndented(text string) {
	for line := range strings.Lines(text) {
		fmt.Println("   ", strings.TrimRight(line, " \n"))
	}
}

// kubectl shows a command and its output.
func (d *demo) kubectl(ctx context.Context, args ...string) error {
	fmt.Println("  $ kubectl", strings.Join(args, " "))
	out, err := d.cluster.Kubectl(ctx, namespace, args...)
	if err == nil {
		printIndented(out)
	}
	return err
}

// waitFor prints each new state that look reports, until it is done.
func (d *demo) waitFor(ctx context.Context, what string, look func() (state string, done bool, err error)) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	for shown := ""; ; {
		state, done, err := look()
		if err != nil {
			return err
		}
		if state != shown && state != "" {
			d.say("%s", state)
			shown = state
		}
		if done {
			return nil
		}
		if !d.provider.Running() {
			return errors.New("the provider has exited")
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		case <-time.After(400 * time.Millisecond):
		}
	}
}

func (d *demo) machines(ctx context.Context, set string) ([]machinev1.Machine, error) {
	var list machinev1.MachineList
	err := d.cluster.Client.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{machineSetLabel: set})
	return list.Items, err
}

// waitRunning waits until each MachineSet has exactly that many Machines, all Running,
// and then checks that the cloud has one server for each and no other.
func (d *demo) waitRunning(ctx context.Context, want map[string]int) error {
	var providerIDs []string
	err := d.waitFor(ctx, fmt.Sprint("Running Machines ", want), func() (string, bool, error) {
		providerIDs = nil
		var states []string
		done := true
		for _, set := range slices.Sorted(maps.Keys(want)) {
			machines, err := d.machines(ctx, set)
			if err != nil {
				return "", false, err
			}
			phases := map[string]int{}
			for _, machine := range machines {
				phases[phaseOf(machine)]++
				providerIDs = append(providerIDs, ptr.Deref(machine.Spec.ProviderID, ""))
			}
			done = done && len(machines) == want[set] && phases[machinev1.PhaseRunning] == want[set]
			states = append(states, set+": "+describePhases(phases))
		}
		return strings.Join(states, "; "), done, nil
	})
	if err != nil {
		return err
	}

	var servers []string
	for _, server := range d.project.Servers() {
		servers = append(servers, "cloudscale://"+server.UUID)
	}
	slices.Sort(servers)
	slices.Sort(providerIDs)
	if !slices.Equal(servers, providerIDs) {
		return fmt.Errorf("the Machines name the servers %v, but the cloud has %v", providerIDs, servers)
	}
	d.say("the cloud has %d servers in %d anti-affinity groups, one server for each Machine", len(servers), len(d.project.ServerGroups()))
	return nil
}

func phaseOf(machine machinev1.Machine) string {
	if machine.DeletionTimestamp != nil {
		return machinev1.PhaseDeleting
	}
	return ptr.Deref(machine.Status.Phase, "new")
}

func describePhases(counts map[string]int) string {
	var parts []string
	for _, phase := range []string{
		machinev1.PhaseRunning, machinev1.PhaseProvisioned, machinev1.PhaseProvisioning, "new", machinev1.PhaseDeleting, machinev1.PhaseFailed,
	} {
		if counts[phase] > 0 {
			parts = append(parts, fmt.Sprint(counts[phase], " ", phase))
		}
	}
	if len(parts) == 0 {
		return "no Machines"
	}
	return strings.Join(parts, ", ")
}

// waitEvent waits for an event about an object, and prints it.
func (d *demo) waitEvent(ctx context.Context, name, reason string) error {
	return d.waitFor(ctx, "event "+reason+" on "+name, func() (string, bool, error) {
		var events corev1.EventList
		err := d.cluster.Client.List(ctx, &events, client.InNamespace(namespace),
			client.MatchingFields{"involvedObject.name": name, "reason": reason})
		if err != nil || len(events.Items) == 0 {
			return "", false, err
		}
		return fmt.Sprintf("event %s: %s", reason, events.Items[0].Message), true, nil
	})
}
