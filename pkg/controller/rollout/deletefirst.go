package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// deleteFirst deletes a Machine and leaves it to the set to make the next, for a set without room for a spare.
func (p *scope) deleteFirst(ctx context.Context, due replacement.Members) *decision {
	awaited := replacement.AwaitedOf(p.Set)
	if len(awaited.Machines) >= p.Budget() {
		return p.replacing()
	}
	target, blocker := p.pick(ctx, due, nil, 0)
	if target == nil {
		return p.blocked(blocker)
	}
	p.target = target
	if next := p.leaveLoadBalancers(target); next != nil {
		return next
	}
	name := target.Machine.Name
	awaited.Since = cmp.Or(awaited.Since, p.Now.UTC().Truncate(time.Second))
	awaited.Template, awaited.Machines = replacement.TemplateDigest(p.Set), append(awaited.Machines, name)
	return step("deleting Machine "+name, func(ctx context.Context) error {
		if err := p.storeAwaited(awaited).step(ctx); err != nil {
			return err
		}
		if err := p.deleteMachine(ctx, target); err != nil {
			return err
		}
		p.recordStep(ctx, metrics.StepReplaced, target.Machine, events.Normal("Replaced",
			"Deleting Machine %s (%s) before its replacement is made, as max-unavailable allows: %s",
			name, addressOf(target.Machine), strings.Join(target.Reasons, "; ")))
		return nil
	})
}

func (p *scope) storeAwaited(awaited replacement.Awaited) *decision {
	if len(awaited.Machines) == 0 {
		delete(p.state.trials, p.Set.UID)
		return p.removeAnnotation(replacement.AwaitedAnnotation)
	}
	return step("recording the awaited Machines", func(ctx context.Context) error {
		return edit(ctx, p, p.Set, func(set *machinev1.MachineSet) {
			machines.SetRecord(&set.ObjectMeta, replacement.AwaitedAnnotation, awaited)
		})
	})
}

// tendAwaited waits until each Machine that was deleted first has a usable successor, and halts otherwise.
func (p *scope) tendAwaited(stop *decision) *decision {
	if !metav1.HasAnnotation(p.Set.ObjectMeta, replacement.AwaitedAnnotation) {
		return nil
	}
	awaited := replacement.AwaitedOf(p.Set)
	successors := p.Members.Where(func(m *member) bool {
		return !m.Machine.CreationTimestamp.Time.Before(awaited.Since)
	})
	proven := successors.Where(func(m *member) bool { return m.Usable() && !m.Differs })
	// A crash may have come between the record and the deletion.
	spared := slices.IndexFunc(awaited.Machines, func(name string) bool { return p.Members.Named(name) != nil })
	switch {
	case len(proven) >= len(awaited.Machines), p.Settings.Mode == replacement.Off,
		awaited.Template != replacement.TemplateDigest(p.Set):
		return p.storeAwaited(replacement.Awaited{})
	case spared >= 0:
		awaited.Machines = slices.Delete(awaited.Machines, spared, spared+1)
		return p.storeAwaited(awaited)
	}
	state := "there is no new Machine"
	if m := successors.First(func(m *member) bool { return !slices.Contains(proven, m) }); m != nil {
		state = fmt.Sprintf("new Machine %s %s", m.Machine.Name, cmp.Or(m.Unusable, "is outdated itself"))
	}
	p.note("Waiting, as %s", state)
	// The room for a new server comes only once the old one has gone.
	excused := successors.First(func(m *member) bool { return m.Unusable == disruption.Settling }) != nil ||
		slices.ContainsFunc(awaited.Machines, func(name string) bool { return p.All.Named(name) != nil })
	if excused {
		state = ""
	}
	if p.overdue(p.Set.UID, state, stop) {
		return p.halt(fmt.Sprintf("After %s, %s", p.Settings.ReadyTimeout, state), "")
	}
	return nil
}
