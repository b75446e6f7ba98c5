package pools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

const hookOwner = "machine-api-provider-cloudscale"

func isOurHook(hook machinev1.LifecycleHook) bool { return hook.Name == machines.PoolsHook }

// note brings the record in line with what is known of one pool. A pool that is still wanted stays, so that
// the hook does not come and go with each refused request.
func (p *scope) note(view *poolView, dropped bool) {
	p.record.Joined = slices.DeleteFunc(p.record.Joined, func(entry providerspec.LoadBalancerPool) bool { return entry.UUID == view.uuid })
	for _, member := range view.ours {
		if member.Enabled {
			p.record.Joined = append(p.record.Joined, entryOf(member))
		} else {
			p.disabled = member
		}
	}
	if len(view.ours) > 0 {
		p.record.Pools = append(p.record.Pools, view.uuid)
	} else if view.missing || dropped && len(view.open) == 0 {
		p.record.Pools = slices.DeleteFunc(p.record.Pools, func(uuid string) bool { return uuid == view.uuid })
	}
}

// saveRecord stores the record if it changed, and with it the hook: a Machine has both or neither.
func (p *scope) saveRecord(ctx context.Context) error {
	slices.Sort(p.record.Pools)
	slices.SortFunc(p.record.Joined, func(a, b providerspec.LoadBalancerPool) int {
		return cmp.Or(cmp.Compare(a.UUID, b.UUID), cmp.Compare(a.Port, b.Port), cmp.Compare(a.MonitorPort, b.MonitorPort))
	})
	p.record = machines.PoolRecord{Pools: slices.Compact(p.record.Pools), Joined: slices.Compact(p.record.Joined), Unanswered: p.unanswered(p.machine, p.record)}

	changed := p.machine.DeepCopy()
	hooks := &changed.Spec.LifecycleHooks.PreDrain
	if len(p.record.Pools) == 0 {
		delete(changed.Annotations, machines.PoolsAnnotation)
		*hooks = slices.DeleteFunc(*hooks, isOurHook)
	} else {
		encoded, err := json.Marshal(p.record)
		if err != nil {
			return fmt.Errorf("encoding the record of pools: %w", err)
		}
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, machines.PoolsAnnotation, string(encoded))
		if !slices.ContainsFunc(*hooks, isOurHook) && !machines.Deleting(changed) {
			*hooks = append(*hooks, machinev1.LifecycleHook{Name: machines.PoolsHook, Owner: hookOwner})
		}
	}
	if equality.Semantic.DeepEqual(changed.Annotations, p.machine.Annotations) && len(*hooks) == len(p.machine.Spec.LifecycleHooks.PreDrain) {
		return nil
	}
	if err := p.confirm(ctx); err != nil {
		return err
	}
	if err := p.options.Client.Patch(ctx, changed, status.Locked(p.machine)); err != nil {
		return status.MachineError("recording the Machine's pools", err)
	}
	p.machine = changed
	return nil
}

// show stores the result as the Machine's condition, with one event for each new problem.
func (p *scope) show(ctx context.Context, result error) error {
	if fault.Is(result, fault.Conflict, fault.DryRun) || ctx.Err() != nil {
		return nil
	}
	wanted := p.conditionFor(result)
	stored, err := p.condition.Store(ctx, p.machine, wanted)
	if status.Overtaken(err) {
		return nil // The change that overtook the write starts another reconcile.
	}
	if stored && wanted != nil && wanted.Severity == machinev1.ConditionSeverityWarning {
		p.events.Emit(ctx, p.machine,
			events.Warning("PoolMembershipBlocked", "Load balancer pools: %s", wanted.Message))
	}
	return err
}

// conditionFor is nil for a Machine that has nothing to do with pools any more.
func (p *scope) conditionFor(result error) *machinev1.Condition {
	const info, warning = machinev1.ConditionSeverityInfo, machinev1.ConditionSeverityWarning
	serves := !p.leaving && machines.ServesItsPools(p.machine)
	switch class := fault.ClassOf(result); {
	case result == nil && len(machines.Spec(p.machine).Spec.LoadBalancerPools) == 0:
		return nil
	case serves && len(p.wanted) > 0 && (result == nil || len(p.record.Joined) == len(p.wanted) && class != fault.ControlPlane):
		// Members go on serving while the cloud cannot be asked about them, and that has its own alert.
		return conditions.TrueCondition(machines.PoolsJoined)
	case result != nil:
		failing := status.Failing(p.machine, machines.PoolsJoined, fault.Of(result), p.durations.CauseHold)
		if class.Terminal() {
			failing.Severity = warning // No Machine is failed over its pools.
		}
		return failing
	case p.leaving:
		return conditions.FalseCondition(machines.PoolsJoined, "Left", info, "the Machine is in no pool, as it is being deleted or has failed")
	case p.disabled != nil:
		return conditions.FalseCondition(machines.PoolsJoined, "MemberDisabled", warning,
			"the member in %s was disabled by hand, and stays so. Enable it, or remove it to have it made anew", describe(p.disabled))
	case machines.Deleting(p.machine):
		return conditions.FalseCondition(machines.PoolsJoined, "Deleting", info, "a Machine that is being deleted joins no pool")
	default:
		return conditions.FalseCondition(machines.PoolsJoined, "NodeNotReady", info, "the Machine joins its pools once its Node is Ready")
	}
}
