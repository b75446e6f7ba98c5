package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/audit"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

const shownEvents = 8

// Explanation is one Machine in full.
type Explanation struct {
	Machine
	// Disruption is the gate's answer, for a Machine whose set is rolled.
	Disruption *Disruption `json:"disruption,omitempty"`
	Timeline   []Stretch   `json:"timeline"`
	// Events are the latest, oldest first.
	Events []Event `json:"events"`
	Guest  *Guest  `json:"guest,omitempty"`
	// ImageImportedAt is that of the image which the set's next server would boot.
	ImageImportedAt time.Time `json:"imageImportedAt,omitzero"`
	// Audit says who deleted or stopped the server, if that has happened.
	Audit *audit.Finding `json:"audit,omitempty"`
	// Gaps says what could not be read.
	Gaps []string `json:"gaps,omitempty"`
}

// Stretch is one step of the timeline.
type Stretch struct {
	Step    machines.StepName `json:"step"`
	Start   time.Time         `json:"start"`
	Seconds float64           `json:"seconds"`
	// State is done, open or abandoned.
	State string `json:"state"`
}

// Event is a Kubernetes event about the Machine.
type Event struct {
	At      time.Time `json:"at"`
	Type    string    `json:"type"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
}

// Explain looks at the Machine of that name, or at that of the Node with it.
func Explain(ctx context.Context, session *live.Session, name string) (*Explanation, error) {
	o, err := newObserver(ctx, session)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(o.fleet.Machines, func(m machinev1.Machine) bool { return m.Name == name })
	if i < 0 {
		i = slices.IndexFunc(o.fleet.Machines, func(m machinev1.Machine) bool { return m.Status.NodeRef != nil && m.Status.NodeRef.Name == name })
	}
	if i < 0 {
		return nil, fmt.Errorf("namespace %s has no Machine %q; `oc cloudscale status` lists them", session.Namespace, name)
	}
	f := o.observe(ctx, &o.fleet.Machines[i])
	explanation := &Explanation{Machine: f.describe(), Disruption: o.askGate(ctx, f), Timeline: []Stretch{}}
	for _, step := range machines.Steps(f.machine) {
		stretch := Stretch{Step: step.Name, Start: step.Start, Seconds: step.Duration(f.now).Round(time.Millisecond).Seconds(), State: "open"}
		if step.Done() {
			stretch.State = "done"
		} else if step.Abandoned {
			stretch.State = "abandoned"
		}
		explanation.Timeline = append(explanation.Timeline, stretch)
	}
	explanation.Guest, explanation.Audit = f.guest(), o.askAuditLog(ctx, f)
	if f.set != nil {
		explanation.ImageImportedAt = o.imageImportedAt(ctx, f.set)
	}
	explanation.Events, err = readEvents(ctx, session.Client, f.machine)
	o.readable(err)
	explanation.Gaps = o.gaps
	return explanation, ctx.Err()
}

func readEvents(ctx context.Context, reader client.Reader, machine *machinev1.Machine) ([]Event, error) {
	var list corev1.EventList
	events := []Event{}
	if err := reader.List(ctx, &list, client.InNamespace(machine.Namespace), client.MatchingFields{"involvedObject.uid": string(machine.UID)}); err != nil {
		return events, fmt.Errorf("listing events: %w", err)
	}
	for _, event := range list.Items {
		at := event.LastTimestamp.Time
		if at.IsZero() {
			at = event.CreationTimestamp.Time
		}
		events = append(events, Event{At: at, Type: event.Type, Reason: event.Reason, Message: event.Message})
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.At.Compare(b.At) })
	return events[max(len(events)-shownEvents, 0):], nil
}
