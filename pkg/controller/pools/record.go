package pools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

const hookOwner = "machine-api-provider-cloudscale"

func isOurHook(hook machinev1.LifecycleHook) bool { return hook.Name == machines.PoolsHook }

func hooked(machine *machinev1.Machine) bool {
	return slices.ContainsFunc(machine.Spec.LifecycleHooks.PreDrain, isOurHook)
}

// recordOf returns a record whose maps can be written to.
func recordOf(machine *machinev1.Machine) machines.PoolRecord {
	record := machines.PoolRecordOf(machine)
	if record.Health == nil {
		record.Health = map[string]string{}
	}
	if record.Leaving == nil {
		record.Leaving = map[string]machines.LeavingMember{}
	}
	return record
}

// note brings the record in line with what is known of one pool. A pool that is still wanted stays, so that
// the hook does not come and go with each refused request.
func (p *scope) note(view *poolView) {
	p.record.Joined = slices.DeleteFunc(p.record.Joined, func(entry providerspec.LoadBalancerPool) bool {
		return entry.UUID == view.uuid
	})
	delete(p.record.Health, view.uuid)
	for _, member := range view.ours {
		if !member.Enabled {
			continue
		}
		p.record.Joined = append(p.record.Joined, entryOf(member))
		if member.Monitored() && (p.record.Health[view.uuid] == "" || !member.Healthy()) {
			p.record.Health[view.uuid] = cmp.Or(member.MonitorStatus, "unknown")
		}
	}
	maps.DeleteFunc(p.record.Leaving, func(uuid string, leaving machines.LeavingMember) bool {
		return leaving.Pool == view.uuid && !holds(view.ours, uuid)
	})
	if len(view.ours) > 0 {
		p.record.Pools = append(p.record.Pools, view.uuid)
	} else if view.missing || view.dropped && len(view.open) == 0 {
		p.record.Pools = slices.DeleteFunc(p.record.Pools, func(uuid string) bool { return uuid == view.uuid })
	}
}

// saveRecord stores the record if it changed, and with it the hook: a Machine has both or neither.
func (p *scope) saveRecord(ctx context.Context) error {
	slices.Sort(p.record.Pools)
	slices.SortFunc(p.record.Joined, func(a, b providerspec.LoadBalancerPool) int {
		return cmp.Or(cmp.Compare(a.UUID, b.UUID), cmp.Compare(a.Port, b.Port), cmp.Compare(a.MonitorPort, b.MonitorPort))
	})
	p.record.Pools, p.record.Joined = slices.Compact(p.record.Pools), slices.Compact(p.record.Joined)
	p.record.Unanswered = p.unanswered(p.machine, p.record)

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
