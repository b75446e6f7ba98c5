package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/workload"
)

const (
	podStopTime = 5 * time.Second
	// drainedBesideStuck Nodes are deleted while stuckDrains cannot finish.
	drainedBesideStuck, stuckDrains = 20, 3
)

func (b *bench) drains(ctx context.Context, t *table) error {
	beside, err := b.timeDrains(ctx, setup{}, drainedBesideStuck, stuckDrains)
	if err != nil {
		return err
	}
	t.note("20 Nodes whose Pods stop in 5 s, deleted beside 3 stuck drains", "%.1f s", beside)
	t.atMost("… against one Pod's stop", beside/podStopTime.Seconds(), 4, "×")
	t.fasterThanBaseline(b.baseline.besideStuck, beside, 9)

	all, err := b.timeDrains(ctx, setup{}, setSize, 0)
	t.note("100 such Nodes, scaled to zero", "%.1f s", all)
	t.fasterThanBaseline(b.baseline.hundredDrains, all, 15)
	return err
}

// timeDrains returns the seconds in which a set whose Nodes each have a Pod is scaled to zero, while a disruption
// budget holds up the drains of another set.
func (b *bench) timeDrains(ctx context.Context, setup setup, size, stuck int) (seconds float64, err error) {
	err = b.withRig(ctx, setup, func(r *rig) error {
		held, err := r.addSetWithPods(ctx, "held", stuck, stuck)
		if err != nil {
			return err
		}
		leaving, err := r.addSetWithPods(ctx, "leaving", size, size+stuck)
		if err != nil {
			return err
		}
		budget := workload.Budget(metav1.ObjectMeta{Namespace: r.namespace, Name: "held"}, stuck)
		if err := errors.Join(r.cluster.Client.Create(ctx, budget), r.scale(ctx, 0, held)); err != nil {
			return err
		}
		if err := r.awaitCordon(ctx, held); err != nil {
			return err
		}
		started := time.Now()
		if err := r.scale(ctx, 0, leaving); err != nil {
			return err
		}
		err = r.await(ctx, func(existing int, _ []time.Time) bool { return existing <= stuck })
		seconds = time.Since(started).Seconds()
		if left := len(r.project.Servers()); err == nil && left != stuck {
			return fmt.Errorf("%d servers are left beside %d stuck drains", left, stuck)
		}
		return err
	})
	return seconds, err
}

// addSetWithPods adds a set with a ready Pod of the app on each Node. The rig then has total Machines.
func (r *rig) addSetWithPods(ctx context.Context, app string, size, total int) (*machinev1.MachineSet, error) {
	set, err := r.addSet(ctx, "")
	if err := errors.Join(err, r.scale(ctx, size, set)); err != nil {
		return nil, err
	}
	if err := r.await(ctx, func(_ int, running []time.Time) bool { return len(running) == total }); err != nil {
		return nil, err
	}
	nodes, err := r.nodesOf(ctx, set)
	errs := []error{err}
	for _, node := range nodes {
		errs = append(errs, r.cluster.Client.Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: r.namespace, Name: node, Labels: map[string]string{workload.AppLabel: app},
			},
			Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: app, Image: "example.net/app"}}},
		}))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return set, poll(ctx, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		err := r.cluster.Client.List(ctx, &pods, client.InNamespace(r.namespace))
		return !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return !cluster.PodReady(&pod) }), err
	})
}

func (r *rig) nodesOf(ctx context.Context, set *machinev1.MachineSet) (nodes []string, err error) {
	var list machinev1.MachineList
	err = r.cluster.Client.List(ctx, &list, client.InNamespace(r.namespace),
		client.MatchingLabels(set.Spec.Selector.MatchLabels))
	for _, machine := range list.Items {
		if machine.Status.NodeRef != nil {
			nodes = append(nodes, machine.Status.NodeRef.Name)
		}
	}
	return nodes, err
}

// awaitCordon returns once the first of the set's drains has begun.
func (r *rig) awaitCordon(ctx context.Context, set *machinev1.MachineSet) error {
	nodes, err := r.nodesOf(ctx, set)
	if err != nil || len(nodes) == 0 {
		return err
	}
	return poll(ctx, func(ctx context.Context) (bool, error) {
		for _, name := range nodes {
			var node corev1.Node
			err := r.cluster.Client.Get(ctx, client.ObjectKey{Name: name}, &node)
			if err != nil || node.Spec.Unschedulable {
				return true, err
			}
		}
		return false, nil
	})
}
