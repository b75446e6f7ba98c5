package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// A step returns an error unless what its title says has happened. It starts from the state that the
// step before it left.
type step struct {
	title string
	run   func(*demo, context.Context) error
}

var steps = []step{
	{"Start a local cluster, a simulated cloud, the provider and Prometheus", (*demo).start},
	{"Apply a worker and an infra MachineSet", (*demo).applyMachineSets},
	{"Run a Deployment on the workers, under a disruption budget", (*demo).deployWeb},
	{"A Machine is deleted, and its Pods move within their budget", (*demo).movePods},
	{"The workers are rolled to another flavor, under load", (*demo).rollWorkers},
	{"A bad template halts the rollout, with nothing lost", (*demo).haltOnBadTemplate},
	{"A Pending Pod wakes a MachineSet from zero, and the empty Node goes again", (*demo).wakeFromZero},
	{"Scale up", (*demo).scaleUp},
	{"A server dies, and a health check has it replaced", (*demo).replaceDeadServer},
	{"A Node hangs, and a reboot cures it", (*demo).rebootHungNode},
	{"The cloud runs out of quota, and an alert fires and clears", (*demo).runOutOfQuota},
	{"A control-plane Machine is refused", (*demo).refuseControlPlane},
	{"Scale down", (*demo).scaleDown},
	{"The Machines, servers and metrics that resulted", (*demo).showResult},
	{"Write a report from what Prometheus has seen", (*demo).writeReport},
	{"A deletion is stuck, and the plugin explains why", (*demo).explainStuckMachine},
}

const specs = "test/testdata/specs/"

func (d *demo) applyMachineSets(ctx context.Context) error {
	for _, file := range []string{"worker-machineset.yaml", "infra-machineset.yaml"} {
		if err := d.kubectl(ctx, "apply", "-f", specs+file); err != nil {
			return err
		}
	}
	return d.waitRunning(ctx, map[string]int{"worker": 3, "infra": 5})
}

func (d *demo) scaleUp(ctx context.Context) error {
	if err := d.kubectl(ctx, "scale", "machineset", "worker", "--replicas=10"); err != nil {
		return err
	}
	return d.waitRunning(ctx, map[string]int{"worker": 10, "infra": 5})
}

func (d *demo) replaceDeadServer(ctx context.Context) error {
	workers, err := d.machines(ctx, "worker")
	if err != nil {
		return err
	}
	// Two dead Pods would exceed their budget, and hold the drain until Kubernetes evicts them after five minutes.
	busy, err := d.waitPods(ctx, "web", webPods, "")
	if err != nil {
		return err
	}
	victim := slices.MinFunc(workers, func(a, b machinev1.Machine) int { return busy[a.Name] - busy[b.Name] })
	d.project.SetStatus(strings.TrimPrefix(*victim.Spec.ProviderID, "cloudscale://"), cloudsim.StatusStopped)
	d.say("the server of %s has stopped", victim.Name)
	if err := d.waitEvent(ctx, victim.Name, "ServerNotRunning"); err != nil {
		return err
	}

	if err := d.kubectl(ctx, "apply", "-f", "test/demo/healthcheck.yaml"); err != nil {
		return err
	}
	for _, reason := range []string{"MachineDeleted", "ServerDeleted"} {
		if err := d.waitEvent(ctx, victim.Name, reason); err != nil {
			return err
		}
	}
	return d.waitRunning(ctx, map[string]int{"worker": 10, "infra": 5})
}

func (d *demo) refuseControlPlane(ctx context.Context) error {
	const name = "master-02bd"
	writes := len(d.cloud.Writes())
	if err := d.kubectl(ctx, "apply", "-f", specs+"adopted-control-plane-machine.yaml"); err != nil {
		return err
	}
	if err := d.waitEvent(ctx, name, "ControlPlaneRefused"); err != nil {
		return err
	}
	if made := d.cloud.Writes()[writes:]; len(made) > 0 {
		return fmt.Errorf("the provider sent %s for a control-plane Machine", made[0].Route)
	}
	d.say("nothing was written to the cloud")
	return nil
}

func (d *demo) scaleDown(ctx context.Context) error {
	if err := d.kubectl(ctx, "scale", "machineset", "worker", "infra", "--replicas=2"); err != nil {
		return err
	}
	if err := d.waitRunning(ctx, map[string]int{"worker": 2, "infra": 2}); err != nil {
		return err
	}
	_, err := d.waitPods(ctx, "web", webPods, "")
	return err
}
