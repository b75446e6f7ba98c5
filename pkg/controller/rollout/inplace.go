package rollout

import (
	"context"
	"fmt"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// resize records the operation on the next Machine that the gate lets go down. Another controller carries it out.
func (p *scope) resize(ctx context.Context, due replacement.Members) *decision {
	target, blocker := p.pick(ctx, due, nil, 0)
	if target == nil {
		return p.blocked(blocker)
	}
	steps := []machines.OperationStep{machines.GrowingVolume, machines.Rejoining}
	if target.NeedsStop() {
		// A volume cannot shrink again, so it grows only once the flavor has proved itself.
		steps = append([]machines.OperationStep{
			machines.LeavingPools, machines.Draining, machines.Stopping, machines.ChangingFlavor, machines.Starting,
			machines.AwaitingNode,
		}, steps...)
	}
	operation := machines.NewOperation(machines.Resize, p.Now, steps...)
	operation.Size, operation.FormerFlavor = target.Resize, target.Server.Flavor.Slug
	return step("resizing Machine "+target.Machine.Name, func(ctx context.Context) error {
		if err := p.confirmWorker(ctx, target); err != nil {
			return err
		}
		if err := edit(ctx, p, target.Machine, operation.Begin); err != nil {
			return err
		}
		p.recordStep(ctx, metrics.StepResized, target.Machine, events.Normal("Resizing",
			"Resizing Machine %s in place: %s", target.Machine.Name, strings.Join(target.Reasons, "; ")))
		return nil
	})
}

// haltOnFailedResize moves the cause from the Machine to the set, where resuming removes it.
func (p *scope) haltOnFailedResize() *decision {
	failed := p.All.First(func(m *member) bool { return m.Machine.Annotations[machines.ResizeFailedAnnotation] != "" })
	switch {
	case failed == nil:
		return nil
	case replacement.HaltOf(p.Set) == nil && p.Settings.Mode != replacement.Off && (len(p.Due()) > 0 || !p.Known()):
		return p.halt(fmt.Sprintf("The resize of Machine %s failed: %s",
			failed.Machine.Name, failed.Machine.Annotations[machines.ResizeFailedAnnotation]), "")
	default:
		return step("noting the failed resize of "+failed.Machine.Name, func(ctx context.Context) error {
			return edit(ctx, p, failed.Machine, func(m *machinev1.Machine) {
				delete(m.Annotations, machines.ResizeFailedAnnotation)
			})
		})
	}
}

// leftAsTheyAre tells of the differences that an update in place cannot remove, if there are any.
func (p *scope) leftAsTheyAre() string {
	fields, left := sets.New[string](), p.Members.Where(func(m *member) bool { return len(m.Left) > 0 })
	if len(left) == 0 {
		return ""
	}
	for _, m := range left {
		fields.Insert(m.Left...)
	}
	return fmt.Sprintf("Machines that differ in what cannot be changed in place (%s), and are left as they are: %d",
		strings.Join(sets.List(fields), ", "), len(left))
}
