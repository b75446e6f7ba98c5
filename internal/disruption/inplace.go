package disruption

import (
	"cmp"
	"context"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// inPlaceChecks leaves out what only a successor could lack.
func (r *Review) inPlaceChecks(request Request) []check {
	approval := func(context.Context, Request) []*Blocker { return []*Blocker{Approval(request.Target)} }
	switch own := []check{r.Busy, r.rejoining, r.pods, approval}; {
	case request.Flavor != "":
		return append([]check{
			r.setBudget, r.clusterBudget, r.upgrade, r.template, r.flavor, r.floatingIPs, r.pools,
		}, own...)
	case !machines.NodeReady(r.NodeOf(request.Target)):
		return own // It is no capacity, and other sick Nodes must not keep an operator from curing this one.
	default:
		return append([]check{r.setBudget, r.clusterBudget, r.upgrade, r.floatingIPs, r.pools}, own...)
	}
}

// Busy blocks on a Machine that something else is at work on.
func (r *Review) Busy(_ context.Context, request Request) []*Blocker {
	switch target := request.Target; {
	case machines.OperationOf(target) != nil:
		return []*Blocker{block(Busy, "Machine %s %s", target.Name, machines.OperationOf(target))}
	case request.InPlace && machines.GoesFirst(target):
		return []*Blocker{block(Busy, "Machine %s is marked to be deleted", target.Name)}
	default:
		return nil
	}
}

// Approval returns the blocker for a Machine that may not go down before a person has done what its hooks stand for.
func Approval(machine *machinev1.Machine) *Blocker {
	hooks := machines.ForeignPreDrainHooks(machine.Spec.LifecycleHooks)
	if _, approved := machine.Annotations[machines.ApprovalAnnotation]; approved || len(hooks) == 0 {
		return nil
	}
	return block(NeedsApproval, "Machine %s has the pre-drain hook %s, which only a deletion triggers. "+
		"Once the Node may go down: oc -n %s annotate machine %s %s=true",
		machine.Name, strings.Join(hooks, ", "), machine.Namespace, machine.Name, machines.ApprovalAnnotation)
}

// rejoining blocks if the Machine could not be given back the pool members that it has now.
func (r *Review) rejoining(_ context.Context, request Request) []*Blocker {
	target := request.Target
	if _, sound := machines.WantedPools(target); !sound {
		return []*Blocker{block(NotCarriedOver, "Machine %s could not rejoin its pools: %s",
			target.Name, machines.Spec(target).Errors)}
	}
	if joined := conditions.Get(target, machines.PoolsJoined); joined != nil && joined.Reason == "MemberDisabled" {
		return []*Blocker{block(NotCarriedOver, "Machine %s would come back with an enabled pool member, but %s",
			target.Name, joined.Message)}
	}
	return nil
}

// flavor blocks a change that the cloud cannot make, or after which the Node's Pods would not fit on it.
func (r *Review) flavor(ctx context.Context, request Request) []*Blocker {
	var flavors map[string]*cloud.Flavor
	project, err := r.projectOf(ctx, request.Target)
	if err == nil {
		flavors, err = project.Flavors.All(ctx)
	}
	server, name := request.Server, request.Target.Name
	switch from, to := flavors[server.Flavor.Slug], flavors[request.Flavor]; {
	case err != nil:
		return []*Blocker{unreadable("the flavors", err)}
	case to == nil || !slices.Contains(to.Zones, server.Zone):
		return []*Blocker{block(Impossible, "flavor %s is not offered in zone %s, where Machine %s runs",
			request.Flavor, server.Zone.Slug, name)}
	case from != nil && from.GPU.Name != to.GPU.Name:
		return []*Blocker{block(Impossible, "Machine %s cannot be changed in place from %s to %s, as their GPUs are "+
			"of another kind. Replace it", name, from.Slug, to.Slug)}
	case r.NodeOf(request.Target) == nil:
		return nil
	default:
		return []*Blocker{r.outgrown(ctx, request, to)}
	}
}

func (r *Review) outgrown(ctx context.Context, request Request, to *cloud.Flavor) *Blocker {
	old, err := r.readHost(ctx, request.Target.Status.NodeRef.Name)
	if err != nil {
		return unreadable("the Node and Pods of Machine "+request.Target.Name, err)
	}
	from, resized := request.Server.Flavor, host{node: *old.node.DeepCopy()}
	for name, change := range map[corev1.ResourceName]int64{
		corev1.ResourceCPU: int64(to.VCPUs - from.VCPUs), corev1.ResourceMemory: int64(to.MemoryGB-from.MemoryGB) << 30,
	} {
		if offered, known := resized.node.Status.Allocatable[name]; known {
			offered.Add(*resource.NewQuantity(change, offered.Format))
			resized.node.Status.Allocatable[name] = offered
		}
	}
	needed := corev1.ResourceList{}
	for _, pod := range old.pods {
		addRequests(needed, &pod)
	}
	if reason := resized.tooSmall(needed, old); reason != "" {
		return block(SuccessorUnfit, "as %s, Machine %s %s", to.Slug, request.Target.Name, reason)
	}
	return nil
}

// Recovering says why a Node that was taken down is not yet fit to be given back, or nothing. It overlooks the
// cordon, the pools, and the taints that the Node had before.
func (r *Review) Recovering(
	ctx context.Context, machine *machinev1.Machine, node *corev1.Node, formerTaints []string,
) string {
	node = node.DeepCopy()
	node.Spec.Unschedulable = false
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeUnschedulable || slices.Contains(formerTaints, taint.Key)
	})
	return cmp.Or(unfitNode(machine, node), r.lacksGPUs(ctx, machine, node))
}
