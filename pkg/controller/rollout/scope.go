package rollout

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

type member = replacement.Member

// decision is either a step to take, which the message names, or where the rollout stands. Nil decides nothing.
type decision struct {
	step    func(context.Context) error
	state   metrics.RolloutState
	cause   disruption.Cause
	message string
}

var optedOut = &decision{}

func report(state metrics.RolloutState, format string, args ...any) *decision {
	return &decision{state: state, message: fmt.Sprintf(format, args...)}
}

func step(name string, take func(context.Context) error) *decision {
	return &decision{step: take, message: name}
}

func (d *decision) needsAttention() bool {
	return d.state == metrics.RolloutHalted || d.state == metrics.RolloutInvalid || d.state == metrics.RolloutBlocked
}

// scope is one look at one set.
type scope struct {
	*Controller
	*replacement.View
	key   client.ObjectKey
	state *setState
	// began is for ordering reads.
	began time.Time

	// target is the Machine that the gate lets go next, if there is one.
	target *member
	// notes are sentences about single Machines, for the set's condition.
	notes []string
}

func (p *scope) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

func (p *scope) take(ctx context.Context, next *decision) error {
	if p.options.DryRun && p.state.shown == next.message {
		return nil
	}
	p.state.shown = next.message
	return next.step(ctx)
}

// edit changes an object, unless it is no longer as it was read.
func edit[T client.Object](ctx context.Context, p *scope, read T, change func(T)) error {
	changed := read.DeepCopyObject().(T)
	change(changed)
	return p.options.Client.Patch(ctx, changed, status.Locked(read))
}

// confirmWorker is the last check before a Machine is given up.
func (p *scope) confirmWorker(ctx context.Context, m *member) error {
	sign, err := p.options.Guard.Confirm(ctx, p.began, m.Machine, m.Server)
	if sign != "" {
		return fmt.Errorf("Machine %s is control plane, which is never replaced: %s", m.Machine.Name, sign)
	}
	return err
}

func (p *scope) deleteMachine(ctx context.Context, m *member) error {
	if err := p.confirmWorker(ctx, m); err != nil {
		return err
	}
	machine := m.Machine.DeepCopy()
	asRead := client.Preconditions{UID: &machine.UID, ResourceVersion: &machine.ResourceVersion}
	return p.options.Client.Delete(ctx, machine, asRead)
}

func (p *scope) count(step metrics.RolloutStep) {
	if !p.options.DryRun {
		p.options.Metrics.RolloutStepped(p.key, step)
	}
}

// recordStep counts a step, and emits its event on the Machine and on its set.
func (p *scope) recordStep(ctx context.Context, step metrics.RolloutStep, machine client.Object, event events.Event) {
	p.count(step)
	if p.options.DryRun {
		event.Message = "Dry run, so this did not happen: " + event.Message
	}
	p.events.Emit(ctx, machine, event)
	if !p.Gone {
		p.events.Emit(ctx, p.Set, event)
	}
}
