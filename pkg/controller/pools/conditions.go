package pools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// show stores the result as the Machine's conditions, with one event for each new problem.
func (p *scope) show(ctx context.Context, result error) error {
	if fault.Is(result, fault.Conflict, fault.DryRun) || ctx.Err() != nil {
		return nil
	}
	wanted := p.conditionFor(result)
	change, err := p.condition.Store(ctx, p.machine, wanted)
	if !change.Stored && err == nil {
		// A second write would conflict with the first, which starts another reconcile.
		_, err = p.health.Store(ctx, p.machine, healthCondition(machines.PoolRecordOf(p.machine)))
	}
	if change.Stored && wanted != nil && wanted.Severity == machinev1.ConditionSeverityWarning {
		p.events.Emit(ctx, p.machine,
			events.Warning("PoolMembershipBlocked", "Load balancer pools: %s", wanted.Message))
	}
	return status.UnlessOvertaken(err)
}

// conditionFor is nil for a Machine that has nothing to do with pools any more.
func (p *scope) conditionFor(result error) *machinev1.Condition {
	const info, warning = machinev1.ConditionSeverityInfo, machinev1.ConditionSeverityWarning
	serves := !p.leaving && machines.ServesItsPools(p.machine)
	switch class := fault.ClassOf(result); {
	case result == nil && len(machines.Spec(p.machine).Spec.LoadBalancerPools) == 0:
		return nil
	case class == fault.Waiting && !p.record.HeldSince.IsZero():
		return conditions.FalseCondition(machines.PoolsJoined, "LastHealthyMember", warning,
			"%s", fault.Of(result).Message)
	case serves && len(p.wanted) > 0 && (result == nil || class == fault.Waiting):
		return conditions.TrueCondition(machines.PoolsJoined)
	case serves && len(p.wanted) > 0 && len(p.record.Joined) == len(p.wanted) && class != fault.ControlPlane:
		// Members go on serving while the cloud cannot be asked about them, and that has its own alert.
		return conditions.TrueCondition(machines.PoolsJoined)
	case result != nil:
		failing := status.Failing(p.machine, machines.PoolsJoined, fault.Of(result), p.durations.CauseHold)
		if class.Terminal() {
			failing.Severity = warning // No Machine is failed over its pools.
		}
		return failing
	case p.leaving && machines.OperationOf(p.machine) != nil:
		return conditions.FalseCondition(machines.PoolsJoined, "Left", info,
			"the Machine is in no pool, as it %s", machines.OperationOf(p.machine))
	case p.leaving:
		return conditions.FalseCondition(machines.PoolsJoined, "Left", info,
			"the Machine is in no pool, as it is being deleted or has failed")
	case p.disabled != nil:
		return conditions.FalseCondition(machines.PoolsJoined, "MemberDisabled", warning,
			"the member in %s was disabled by hand, and stays so. Enable it, or remove it to have it made anew",
			describe(p.disabled))
	case machines.Deleting(p.machine):
		return conditions.FalseCondition(machines.PoolsJoined, "Deleting", info,
			"a Machine that is being deleted joins no pool")
	default:
		return conditions.FalseCondition(machines.PoolsJoined, "NodeNotReady", info,
			"the Machine joins its pools once its Node is Ready")
	}
}

// healthCondition is nil without a verdict. A member that is down is no warning: not every Node runs a router.
func healthCondition(record machines.PoolRecord) *machinev1.Condition {
	if len(record.Health) == 0 {
		return nil
	}
	reason := "MonitorUndecided"
	var verdicts []string
	for _, pool := range slices.Sorted(maps.Keys(record.Health)) {
		verdict := record.Health[pool]
		if verdict != "up" {
			verdicts = append(verdicts, fmt.Sprintf("%q in pool %s", verdict, pool))
		}
		if verdict == "down" {
			reason = "MemberDown"
		}
	}
	if len(verdicts) == 0 {
		return conditions.TrueCondition(machines.PoolsHealthy)
	}
	return conditions.FalseCondition(machines.PoolsHealthy, reason, machinev1.ConditionSeverityInfo,
		"the health monitor says %s", strings.Join(verdicts, ", "))
}
