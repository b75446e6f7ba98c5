package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const rolloutAnnotation = "machine-api-provider-cloudscale/rolling-replacement"

func (d *demo) setWorkerField(ctx context.Context, field, value string) error {
	patch := fmt.Sprintf(`{"spec":{"template":{"spec":{"providerSpec":{"value":{%q:%q}}}}}}`, field, value)
	return d.kubectl(ctx, "patch", "machineset", "worker", "--type=merge", "-p", patch)
}

func (d *demo) rollWorkers(ctx context.Context) error {
	watcher, err := d.tracker.Watch(ctx, "web")
	if err != nil {
		return err
	}
	if err := errors.Join(
		d.kubectl(ctx, "annotate", "machineset", "worker", rolloutAnnotation+"-settle-time=2s"),
		d.setWorkerField(ctx, "flavor", "plus-32-8"),
		d.plugin(ctx, "3 Machines would be replaced", "rollout", "plan", "worker"),
		d.kubectl(ctx, "annotate", "machineset", "worker", rolloutAnnotation+"=enabled"),
	); err != nil {
		return err
	}
	if err := d.waitRollout(ctx, "UpToDate", ""); err != nil {
		return err
	}
	if _, err := d.waitPods(ctx, "web", webPods, ""); err != nil {
		return err
	}
	worst, err := watcher.Worst(ctx)
	if err != nil {
		return err
	}
	d.say(
		"at the worst moment %d of %d Pods were ready, and the budget demands %d",
		worst.ReadyPods,
		webPods,
		webBudget,
	)
	if worst.ReadyPods < webBudget {
		return errors.New("the disruption budget was broken")
	}
	return errors.Join(d.plugin(ctx, "3 of 3 up to date", "rollout", "status"),
		d.waitRunning(ctx, map[string]int{"worker": 3, "infra": 5}))
}

func (d *demo) haltOnBadTemplate(ctx context.Context) error {
	before, err := d.waitPods(ctx, "web", webPods, "")
	if err != nil {
		return err
	}
	d.project.AddCustomImage("broken")
	d.kubelets.HoldStartupOn(func(server cloudsim.Server) bool { return server.Image == "custom:broken" })
	d.say("Nodes of the image custom:broken turn Ready, but never lose their start-up taint")
	if err := errors.Join(
		d.kubectl(ctx, "annotate", "machineset", "worker", rolloutAnnotation+"-ready-timeout=8s"),
		d.setWorkerField(ctx, "image", "custom:broken"),
	); err != nil {
		return err
	}
	if err := d.waitRollout(ctx, "Halted", "kept for a look"); err != nil {
		return err
	}
	if after, err := d.waitPods(ctx, "web", webPods, ""); err != nil || !maps.Equal(before, after) {
		return errors.Join(err, fmt.Errorf("the Pods were on %v, and are on %v", before, after))
	}
	d.say("no Node was drained, and no Pod has moved")
	if err := d.setWorkerField(ctx, "image", cloudsim.ExampleImage); err != nil {
		return err
	}
	if err := d.waitRollout(ctx, "UpToDate", ""); err != nil {
		return err
	}
	return d.waitRunning(ctx, map[string]int{"worker": 3, "infra": 5})
}

// waitRollout prints each state of the workers' rollout, until it is the wanted one.
func (d *demo) waitRollout(ctx context.Context, state, text string) error {
	return d.waitFor(ctx, "the rollout to be "+state, func() (string, bool, error) {
		var set machinev1.MachineSet
		err := d.cluster.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "worker"}, &set)
		condition := conditions.Get(&set, "RollingReplacement")
		if condition == nil {
			return "", false, err
		}
		done := condition.Reason == state && strings.Contains(condition.Message, text)
		return condition.Reason + ": " + condition.Message, done, err
	})
}
