package inspect

import (
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

const namedPods = 5

func (f facts) diagnoseDeletion() *Diagnosis {
	machine := f.machine
	if machines.ClusterID(machine) == "" {
		return f.diagnoseProvider()
	}
	switch machines.DeletionStepOf(machine) {
	case machines.StepControlPlane:
		return &Diagnosis{
			Step: ControlPlane, Stuck: true, Since: machine.DeletionTimestamp.Time,
			Cause:    "the provider never drains or deletes the control plane, and " + machines.ControlPlaneSign(machine),
			Next:     "Remove the finalizer. Only the Machine goes; its Node and server stay.",
			Commands: []string{f.oc("patch", f.ref(), "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)},
		}
	case machines.StepPreDrainHook:
		return f.diagnoseHooks("preDrain", machine.Spec.LifecycleHooks.PreDrain)
	case machines.StepDrain:
		return f.diagnoseDrain()
	case machines.StepPreTerminateHook:
		return f.diagnoseHooks("preTerminate", machine.Spec.LifecycleHooks.PreTerminate)
	case machines.StepFinalizer:
		return &Diagnosis{
			Step: Finalizer, Since: machines.Status(machine).Timeline.Released.Time,
			Cause: "the server is gone, but these finalizers are left: " + strings.Join(machine.Finalizers, ", "),
			Next:  "Check the controllers that own them.", Commands: []string{f.oc("describe", f.ref())},
		}
	}
	if blocked := machines.Blocked(machine); blocked != nil {
		return f.diagnoseFault(blocked)
	}
	return &Diagnosis{Step: Cloud, Cause: "the server is being deleted", Next: "Wait. If this lasts for minutes, check that the provider runs.", Commands: f.doctor()}
}

func (f facts) diagnoseHooks(kind string, hooks []machinev1.LifecycleHook) *Diagnosis {
	// Our own hook goes last, so it is the cause only when it is alone.
	first := slices.IndexFunc(hooks, func(hook machinev1.LifecycleHook) bool { return hook.Name != machines.PoolsHook })
	if first < 0 {
		d := &Diagnosis{Step: Pools, Cause: "it is leaving its load balancer pools", Next: "Wait. If this lasts for minutes, check the provider and the cloud.", Commands: f.doctor()}
		if condition := conditions.Get(f.machine, machines.PoolsJoined); condition != nil && condition.Message != "" {
			d.Cause += ": " + condition.Message
		}
		return d
	}
	var held []string
	for _, hook := range hooks {
		if hook.Name != machines.PoolsHook {
			held = append(held, fmt.Sprintf("%s of %s", hook.Name, hook.Owner))
		}
	}
	// The test keeps the patch from removing another hook if the list has changed meanwhile.
	path := fmt.Sprintf("/spec/lifecycleHooks/%s/%d", kind, first)
	patch := fmt.Sprintf(`[{"op":"test","path":"%[1]s/name","value":%[2]q},{"op":"remove","path":"%[1]s"}]`, path, hooks[first].Name)
	return &Diagnosis{
		Step: Hook, Cause: fmt.Sprintf("held by the %s hook %s", kind, strings.Join(held, ", and ")),
		Next:     fmt.Sprintf("Ask %s why it still holds the Machine. Remove the hook yourself only if its work is done or no longer matters.", hooks[first].Owner),
		Commands: []string{f.oc("patch", f.ref(), "--type=json", "-p", patch)},
	}
}

func (f facts) diagnoseDrain() *Diagnosis {
	d := &Diagnosis{Step: Drain, Cause: "the drain has not finished", Next: "Wait. If this lasts for minutes, check that the provider runs.", Commands: f.doctor()}
	if len(f.undrained) == 0 {
		return d
	}
	// Pods that a budget holds come first.
	pods := slices.SortedStableFunc(slices.Values(f.undrained), func(a, b undrainedPod) int { return strings.Compare(b.budget, a.budget) })
	var names []string
	for _, pod := range pods[:min(len(pods), namedPods)] {
		name := pod.namespace + "/" + pod.name
		if pod.budget != "" {
			name += " (PodDisruptionBudget " + pod.budget + " allows no eviction)"
		} else if pod.terminating {
			name += " (terminating)"
		}
		names = append(names, name)
	}
	if len(pods) > namedPods {
		names = append(names, "...")
	}
	d.Cause = fmt.Sprintf("%s left on Node %s: %s", console.Count(len(pods), "pod"), f.nodeName(), strings.Join(names, ", "))
	if first := pods[0]; first.budget != "" {
		d.Stuck, d.Next = true, "Bring up another healthy replica, or relax the budget. The drain has no deadline, and goes on by itself."
		d.Commands = []string{ocIn(first.namespace, "describe", "poddisruptionbudget", first.budget)}
	} else {
		d.Next, d.Commands = "Wait for the pods to end. If one does not, look at its finalizers and grace period.", []string{ocIn(first.namespace, "describe", "pod", first.name)}
	}
	return d
}
