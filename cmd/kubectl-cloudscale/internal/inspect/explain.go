package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/audit"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

const shownEvents = 8

// Explanation is one Machine in full.
type Explanation struct {
	Machine
	Attachments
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

// Event is a Kubernetes event about a Machine or MachineSet.
type Event struct {
	At      time.Time `json:"at"`
	Type    string    `json:"type"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
}

// Overview is a MachineSet, or a whole namespace, in full.
type Overview struct {
	Status
	// Events are the set's latest, oldest first.
	Events []Event `json:"events"`
}

// Explain returns an Explanation for a Machine, also one that is gone or is named by its Node, and else an Overview.
func Explain(ctx context.Context, session *live.Session, subject Subject) (*Explanation, *Overview, error) {
	o, err := newObserver(ctx, session)
	if err != nil {
		return nil, nil, err
	}
	if subject.Name == "" {
		return nil, &Overview{Status: *o.status(ctx, nil, labels.Everything()), Events: []Event{}}, ctx.Err()
	}
	var explanation *Explanation
	switch machine, set := o.machine(subject.Name), o.set(subject.Name); {
	case machine != nil && subject.kind != setKind:
		explanation = o.explain(ctx, machine)
	case set != nil && subject.kind != machineKind:
		events := o.readEvents(ctx, setKind, set.Name, set.UID)
		return nil, &Overview{*o.status(ctx, []string{set.Name}, labels.Everything()), events}, ctx.Err()
	case subject.kind == setKind:
		return nil, nil, fmt.Errorf("namespace %s has no MachineSet %q", session.Namespace, subject.Name)
	default:
		explanation = o.explainGone(ctx, subject.Name)
	}
	if explanation == nil {
		return nil, nil, fmt.Errorf("namespace %s has no Machine %q, and no trace of one was found; "+
			"`oc cloudscale status` lists Machines and MachineSets", session.Namespace, subject.Name)
	}
	explanation.Gaps = o.gaps
	return explanation, nil, ctx.Err()
}

// machine returns the Machine of that name, else that of the Node with it, else nil.
func (o *observer) machine(name string) *machinev1.Machine {
	i := slices.IndexFunc(o.fleet.Machines, func(m machinev1.Machine) bool { return m.Name == name })
	if i < 0 {
		i = slices.IndexFunc(o.fleet.Machines,
			func(m machinev1.Machine) bool { return m.Status.NodeRef != nil && m.Status.NodeRef.Name == name })
	}
	if i < 0 {
		return nil
	}
	return &o.fleet.Machines[i]
}

func (o *observer) explain(ctx context.Context, machine *machinev1.Machine) *Explanation {
	f := o.observe(ctx, machine)
	explanation := &Explanation{Machine: f.describe(), Disruption: o.askGate(ctx, f), Timeline: []Stretch{}}
	for _, step := range machines.Steps(f.machine) {
		stretch := Stretch{Step: step.Name, Start: step.Start, State: "open"}
		stretch.Seconds = step.Duration(f.now).Round(time.Millisecond).Seconds()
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
	explanation.Attachments = o.readAttachments(ctx, f)
	explanation.Events = o.readEvents(ctx, machineKind, machine.Name, machine.UID)
	return explanation
}

// readEvents covers every object that has had the name, unless it is given a UID.
func (o *observer) readEvents(ctx context.Context, of kind, name string, uid types.UID) []Event {
	about := client.MatchingFields{"involvedObject.kind": string(of), "involvedObject.name": name}
	if uid != "" {
		about["involvedObject.uid"] = string(uid)
	}
	var list corev1.EventList
	events := []Event{}
	if err := o.session.Client.List(ctx, &list, client.InNamespace(o.session.Namespace), about); err != nil {
		o.readable(fmt.Errorf("listing events: %w", err))
	}
	for _, event := range list.Items {
		at := event.LastTimestamp.Time
		if at.IsZero() {
			at = event.CreationTimestamp.Time
		}
		events = append(events, Event{At: at, Type: event.Type, Reason: event.Reason, Message: event.Message})
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.At.Compare(b.At) })
	return events[max(len(events)-shownEvents, 0):]
}
