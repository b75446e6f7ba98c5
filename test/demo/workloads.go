package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/workload"
)

const (
	shopNamespace = "shop"

	webPods, webBudget = 6, 5
	gpuResource        = "nvidia.com/gpu"
)

func inShop(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: shopNamespace, Name: name}
}

func (d *demo) deployWeb(ctx context.Context) error {
	// A Node takes Pods a little after its Machine is Running.
	if err := d.waitFor(ctx, "the Nodes to finish starting", func() (string, bool, error) {
		var nodes corev1.NodeList
		err := d.cluster.Client.List(ctx, &nodes)
		return "", !slices.ContainsFunc(nodes.Items, func(n corev1.Node) bool { return len(n.Spec.Taints) > 0 }), err
	}); err != nil {
		return err
	}
	web := workload.Deployment(
		inShop("web"),
		webPods,
		workload.OnRole("app"),
		workload.Needs(corev1.ResourceCPU, "500m"),
	)
	if err := d.cluster.Client.Create(ctx, web); err != nil {
		return err
	}
	if _, err := d.waitPods(ctx, "web", webPods, ""); err != nil {
		return err
	}
	if err := d.addBudget(ctx, "web", webBudget); err != nil {
		return err
	}
	return d.kubectl(ctx, "get", "deployments,poddisruptionbudgets", "-n", shopNamespace)
}

func (d *demo) addBudget(ctx context.Context, app string, minAvailable int) error {
	budget := workload.Budget(inShop(app), minAvailable)
	if err := d.cluster.Client.Create(ctx, budget); err != nil {
		return err
	}
	return d.waitFor(ctx, "the budget to count its Pods", func() (string, bool, error) {
		var current policyv1.PodDisruptionBudget
		err := d.cluster.Client.Get(ctx, client.ObjectKeyFromObject(budget), &current)
		return "", int(current.Status.CurrentHealthy) >= minAvailable, err
	})
}

func (d *demo) movePods(ctx context.Context) error {
	nodes, err := d.waitPods(ctx, "web", webPods, "")
	if err != nil {
		return err
	}
	victim := slices.MaxFunc(slices.Sorted(maps.Keys(nodes)), func(a, b string) int { return nodes[a] - nodes[b] })
	watcher, err := d.tracker.Watch(ctx, "web")
	if err != nil {
		return err
	}
	if err := d.kubectl(ctx, "delete", "machine", victim, "--wait=false"); err != nil {
		return err
	}
	if _, err := d.waitPods(ctx, "web", webPods, victim); err != nil {
		return err
	}
	if err := d.waitRunning(ctx, map[string]int{"worker": 3, "infra": 5}); err != nil {
		return err
	}
	worst, err := watcher.Worst(ctx)
	if err != nil {
		return err
	}
	d.say("%d Pods moved; at the worst moment %d of %d were ready, and the budget demands %d",
		nodes[victim], worst.ReadyPods, webPods, webBudget)
	if worst.ReadyPods < webBudget {
		return errors.New("the disruption budget was broken")
	}
	return nil
}

func (d *demo) wakeFromZero(ctx context.Context) error {
	if err := d.kubectl(ctx, "apply", "-f", specs+"gpu-machineset-zero.yaml"); err != nil {
		return err
	}
	training := workload.Deployment(inShop("training"), 1,
		workload.Needs(gpuResource, "1"), workload.Tolerates(gpuResource))
	if err := d.cluster.Client.Create(ctx, training); err != nil {
		return err
	}
	d.say("the Deployment training asks for a GPU, which no Node has")
	if err := d.waitMove(ctx, 1); err != nil {
		return err
	}
	if err := d.waitRunning(ctx, map[string]int{"worker": 3, "infra": 5, "gpu": 1}); err != nil {
		return err
	}
	if _, err := d.waitPods(ctx, "training", 1, ""); err != nil {
		return err
	}

	if err := d.kubectl(ctx, "delete", "deployment", "training", "-n", shopNamespace); err != nil {
		return err
	}
	if err := d.waitMove(ctx, 2); err != nil {
		return err
	}
	return d.waitRunning(ctx, map[string]int{"worker": 3, "infra": 5, "gpu": 0})
}

// waitMove waits for the autoscaler's nth move, and prints it.
func (d *demo) waitMove(ctx context.Context, nth int) error {
	return d.waitFor(ctx, "the autoscaler", func() (string, bool, error) {
		moves := d.autoscaler.Moves()
		if len(moves) < nth {
			return "", false, nil
		}
		return fmt.Sprint("the autoscaler ", moves[nth-1]), true, nil
	})
}

// waitPods waits until an app has exactly that many Pods, all ready and none on the Node to avoid.
// It returns how many each Node has.
func (d *demo) waitPods(ctx context.Context, app string, want int, avoid string) (nodes map[string]int, err error) {
	err = d.waitFor(ctx, "the Pods of "+app, func() (string, bool, error) {
		var pods corev1.PodList
		err := d.cluster.Client.List(ctx, &pods, client.InNamespace(shopNamespace),
			client.MatchingLabels{workload.AppLabel: app})
		nodes = map[string]int{}
		ready := 0
		for _, pod := range pods.Items {
			if cluster.PodReady(&pod) {
				nodes[pod.Spec.NodeName]++
				ready++
			}
		}
		state := fmt.Sprintf("%s: %d of %d Pods ready%s", app, ready, want, describeNodes(nodes))
		return state, ready == want && len(pods.Items) == want && nodes[avoid] == 0, err
	})
	return nodes, err
}

func describeNodes(pods map[string]int) string {
	var parts []string
	for _, node := range slices.Sorted(maps.Keys(pods)) {
		parts = append(parts, fmt.Sprint(pods[node], " on ", node))
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
