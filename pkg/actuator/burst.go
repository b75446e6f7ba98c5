package actuator

import (
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// This file holds what only serves to speed a burst up. Losing any of it costs time and nothing else.

const (
	// Together these bound the memory of user data that is rendered ahead.
	aheadMachines = 128
	aheadBytes    = 32 << 10

	// startingTicks is the longest that the Machine of a starting server rests.
	startingTicks = 10

	longestGiveWay = 250 * time.Millisecond
)

// renderedAhead is user data that holds while neither its Machine nor any Secret changes. An empty text
// stands for a render that failed or was too large.
type renderedAhead struct {
	inputs renderInputs
	text   string
}

type renderInputs struct {
	machineVersion string
	secretChanges  int64
}

func (p *pass) renderInputs() renderInputs {
	return renderInputs{p.machine.ResourceVersion, p.secretChanges.Load()}
}

// renderAhead uses the wait for a slot, so that the slot does not stand idle during the render.
func (p *pass) renderAhead(ctx context.Context) {
	inputs := p.renderInputs()
	if p.memory.ahead.inputs == inputs || p.slots.queued() > aheadMachines {
		return
	}
	p.memory.ahead = renderedAhead{inputs: inputs}
	// A failure shows when the Machine's turn comes.
	if text, err := p.options.Secrets.RenderUserData(ctx, p.options.Renderer, p.machine, p.spec.Spec); err == nil && len(text) <= aheadBytes {
		p.memory.ahead.text = text
	}
}

func (p *pass) userData(ctx context.Context) (string, error) {
	ahead := p.memory.ahead
	if p.memory.ahead = (renderedAhead{}); ahead.text != "" && ahead.inputs == p.renderInputs() {
		return ahead.text, nil
	}
	return p.options.Secrets.RenderUserData(ctx, p.options.Renderer, p.machine, p.spec.Spec)
}

// giveWay lets the Machines that get the freed slots store their attempts before a result is stored: a slot
// stands idle during the one write and not during the other. The open attempt covers a crash meanwhile.
func giveWay(ctx context.Context, refilled <-chan struct{}) {
	if refilled == nil {
		return
	}
	select {
	case <-refilled:
	case <-ctx.Done():
	case <-time.After(longestGiveWay):
	}
}

// restWhileStarting leaves the Machine alone, once its new server is on record, until that server runs.
// Writes to Machines bound a burst, and this spares the two that would only say "starting".
func (p *pass) restWhileStarting() {
	p.memories.edit(func() { p.memory.restsUntil = p.options.Clock.Now().Add(startingTicks * p.tick()) })
}

// restLeft is positive while the Machine rests. A Node that joins is shown at once, unless creates go on.
func (a *Actuator) restLeft(machine *machinev1.Machine) (left time.Duration) {
	known, _ := a.memories.of(machine)
	a.memories.edit(func() { left = known.restsUntil.Sub(a.options.Clock.Now()) })
	if left <= 0 || machines.Deleting(machine) || machine.Status.NodeRef != nil && !a.slots.busy() {
		return 0
	}
	if server := a.knownServer(machine); server == nil || server.Status != cloud.StatusChanging {
		return 0
	}
	return left
}

// Rests reports whether upstream's pass over the Machine should be skipped. It is woken for a later one.
func (a *Actuator) Rests(machine *machinev1.Machine) bool {
	left := a.restLeft(machine)
	if left > 0 {
		a.options.Wake(client.ObjectKeyFromObject(machine), left)
	}
	return left > 0
}
