package tracing

import (
	"context"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// resendWindow covers a crash, the longest pause before a container restarts, and the wait for the Lease.
const resendWindow = 15 * time.Minute

// MachineSeen is told of each version of a Machine; old is nil for the first. It sends the steps and phases that
// have ended since, with the times that the Machine records.
//
// Nothing records what an earlier process sent. So the first version sends a phase's spans again, under the same
// IDs, unless the phase ended long ago.
func MachineSeen(ctx context.Context, old, latest *machinev1.Machine, now time.Time) {
	if !Enabled(ctx) {
		return
	}
	before, after := []phase(nil), phasesOf(latest)
	if old != nil {
		before = phasesOf(old)
	} else {
		after = slices.DeleteFunc(after, func(p phase) bool { return p.result != "" && now.Sub(p.end) > resendWindow })
	}
	sendNew(ctx, latest, before, after, now)
}

// MachineGone ends what was still open on a Machine that no longer exists, as when a person removed its finalizer.
func MachineGone(ctx context.Context, machine *machinev1.Machine, now time.Time) {
	if !Enabled(ctx) {
		return
	}
	after := phasesOf(machine)
	for i := range after {
		after[i].cutShort(abandoned, now)
	}
	sendNew(ctx, machine, phasesOf(machine), after, now)
}

func sendNew(ctx context.Context, machine *machinev1.Machine, before, after []phase, now time.Time) {
	sent := map[string]bool{}
	for _, p := range before {
		for _, s := range p.ended(now) {
			sent[s.name] = true
		}
	}
	for _, p := range after {
		for _, s := range p.ended(now) {
			if !sent[s.name] {
				send(ctx, machine, s)
			}
		}
	}
}

func send(ctx context.Context, machine *machinev1.Machine, s stretch) {
	ctx = withSpanID(under(ctx, machine.UID, s.parent), spanID(machine.UID, s.name))
	_, span := tracerOf(ctx).Start(ctx, s.name,
		trace.WithTimestamp(s.start), trace.WithAttributes(identityOf(machine)...))
	span.SetAttributes(attribute.String("result", s.result))
	if s.parent == "" {
		span.SetAttributes(serverOf(machine)...)
	}
	if s.name == provisionPhase {
		addOutcome(span, machine)
	}
	if blocked := machines.Blocked(machine); s.result == failed && blocked != nil {
		fail(span, string(blocked.Class))
	}
	span.End(trace.WithTimestamp(s.end))
}

func serverOf(machine *machinev1.Machine) []attribute.KeyValue {
	spec, node := machines.Spec(machine).Spec, ""
	if machine.Status.NodeRef != nil {
		node = machine.Status.NodeRef.Name
	}
	return present(
		attribute.String("host.id", machines.ServerUUID(machine)),
		attribute.String("host.type", spec.Flavor),
		attribute.String("cloud.availability_zone", spec.Zone),
		attribute.String("k8s.node.name", node),
	)
}

// addOutcome judges the provisioning as the metrics do.
func addOutcome(span trace.Span, machine *machinev1.Machine) {
	outcome, _ := machines.ProvisioningOutcomeOf(machine)
	span.SetAttributes(present(attribute.String("machine.outcome", string(outcome)))...)
	if outcome != "" && outcome != machines.BecameReady && outcome != machines.Cancelled {
		fail(span, string(outcome))
	}
}
