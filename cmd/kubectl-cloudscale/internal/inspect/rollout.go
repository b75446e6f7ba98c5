package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

// The states that only the plugin gives a rollout.
const (
	rolloutDisabled metrics.RolloutState = "Disabled"
	rolloutUnknown  metrics.RolloutState = "Unknown"
)

// Rollout is where the rolling replacement of a MachineSet stands.
type Rollout struct {
	MachineSet string `json:"machineSet"`
	// State is the provider's word, or Disabled, or Unknown while that is missing or behind.
	State   metrics.RolloutState `json:"state"`
	Message string               `json:"message"`
	Desired int                  `json:"desired"`
	// UpToDate, Due and Kept count the set's Machines.
	UpToDate   int      `json:"upToDate"`
	Due        int      `json:"due"`
	Kept       int      `json:"kept"`
	Candidates []string `json:"candidates"`
	// Gaps says what could not be read.
	Gaps []string `json:"gaps,omitempty"`
}

// Stopped reports whether the rollout goes no further without a person.
func (r *Rollout) Stopped() bool {
	return slices.Contains([]metrics.RolloutState{
		metrics.RolloutHalted, metrics.RolloutInvalid, metrics.RolloutBlocked, metrics.RolloutAborted,
	}, r.State)
}

// Over reports whether there is nothing to wait for.
func (r *Rollout) Over() bool {
	return r.Stopped() || r.State == metrics.RolloutUpToDate || r.State == rolloutDisabled
}

// Plan is what a rolling replacement would do now.
type Plan struct {
	Rollout
	// Budget is how many Machines are replaced at a time, for now.
	Budget       int  `json:"budget"`
	DeletesFirst bool `json:"deletesFirst"`
	InPlace      bool `json:"inPlace,omitempty"`
	// Machines are those that are due, in their order.
	Machines []Disruption `json:"machines"`
}

// Disruption is the gate's answer for one Machine.
type Disruption struct {
	Name string `json:"name"`
	// Unusable says why the Machine's Node is not usable, if it is not.
	Unusable string `json:"unusable,omitempty"`
	// Reasons say why it is due.
	Reasons  []string              `json:"reasons,omitempty"`
	Blockers []*disruption.Blocker `json:"blockers,omitempty"`
	// Pods are those that its drain would evict.
	Pods []Eviction `json:"pods,omitempty"`
}

// Eviction is a Pod that a drain would remove.
type Eviction struct {
	Pod string `json:"pod"`
	// Budget is the PodDisruptionBudget that allows no eviction at the moment, if there is one.
	Budget string `json:"budget,omitempty"`
	// Unmanaged is set if nothing would create the Pod anew.
	Unmanaged bool `json:"unmanaged,omitempty"`
}

// rolloutReader looks at sets as the provider does.
type rolloutReader struct {
	*observer
	surveyor *replacement.Surveyor
	renderer *userdata.Renderer
}

func newRolloutReader(o *observer) *rolloutReader {
	s, renderer := o.session, userdata.NewRenderer()
	return &rolloutReader{observer: o, renderer: renderer, surveyor: replacement.NewSurveyor(disruption.Options{
		Cached: s.Client, Live: s.Client, Clock: clock.RealClock{}, Projects: s.Projects, Secrets: s.Secrets,
		Renderer: renderer, Durations: timing.Of(timing.Intervals{}),
	}, s.Guard)}
}

func (r *rolloutReader) view(ctx context.Context, set string) (*replacement.View, error) {
	for _, machine := range machinesets.Among(r.fleet.Machines, set) {
		if source, err := projects.SourceOf(machine); err == nil {
			r.readable(r.list(ctx, source).err)
		}
	}
	view, err := r.surveyor.View(ctx, client.ObjectKey{Namespace: r.session.Namespace, Name: set}, false)
	switch {
	case err != nil:
		return nil, err
	case view.Gone:
		return nil, fmt.Errorf("namespace %s has no MachineSet %q, or it is being deleted", r.session.Namespace, set)
	case !view.Known():
		r.readable(fmt.Errorf("not all Machines of %s could be compared, so more may be due", set))
	}
	return view, nil
}

// ReadRollouts covers the named MachineSets, or all that have opted in.
func ReadRollouts(ctx context.Context, session *live.Session, sets []string) ([]*Rollout, error) {
	fleet, err := session.Fleet(ctx)
	if err != nil {
		return nil, err
	}
	if len(sets) == 0 {
		for _, set := range fleet.Sets {
			if replacement.Feature.Mentioned(&set) {
				sets = append(sets, set.Name)
			}
		}
	}
	r := newRolloutReader(&observer{session: session, fleet: fleet})
	defer r.renderer.Close()
	rollouts := []*Rollout{}
	for _, set := range sets {
		r.gaps = nil
		view, err := r.view(ctx, set)
		if err != nil {
			return nil, err
		}
		rollouts = append(rollouts, new(r.describe(view)))
	}
	return rollouts, nil
}

func (r *rolloutReader) describe(view *replacement.View) Rollout {
	rollout := Rollout{
		MachineSet: view.Set.Name, Desired: view.Replicas, Due: len(view.Due()), Candidates: []string{}, Gaps: r.gaps,
		UpToDate: len(view.Members.Where(func(m *replacement.Member) bool { return m.Current && len(m.Reasons) == 0 })),
		Kept:     len(view.Members.Where(func(m *replacement.Member) bool { return m.Kept() && len(m.Reasons) > 0 })),
	}
	for _, candidate := range view.Candidates {
		rollout.Candidates = append(rollout.Candidates, candidate.Machine.Name)
	}
	switch reported := status.SetConditions(view.Set).Get(rolloutCondition); {
	case view.Settings.Mode == replacement.Off && reported == nil:
		rollout.State = rolloutDisabled
		rollout.Message = "The set has not opted in with the annotation " + replacement.ModeAnnotation + "=enabled"
	case reported == nil || behind(metrics.RolloutState(reported.Reason), view):
		rollout.State, rollout.Message = rolloutUnknown, "The provider has not yet reported on the set as it is now"
	default:
		rollout.State, rollout.Message = metrics.RolloutState(reported.Reason), reported.Message
	}
	return rollout
}

// behind reports whether what can be seen contradicts the state that the provider last reported.
func behind(state metrics.RolloutState, view *replacement.View) bool {
	switch state {
	case metrics.RolloutUpToDate:
		return len(view.Due())+len(view.Candidates) > 0 || view.Settings.Restart.Add(time.Second).After(view.Now) &&
			!view.Settings.Restart.After(view.Now)
	case metrics.RolloutHalted:
		return replacement.HaltOf(view.Set) == nil
	case metrics.RolloutAborted:
		return view.Settings.Mode != replacement.Aborted
	default:
		return false
	}
}

// ReadPlan works for a set that has not opted in, too.
func ReadPlan(ctx context.Context, session *live.Session, set string) (*Plan, error) {
	fleet, err := session.Fleet(ctx)
	if err != nil {
		return nil, err
	}
	r := newRolloutReader(&observer{session: session, fleet: fleet})
	defer r.renderer.Close()
	view, err := r.view(ctx, set)
	if err != nil {
		return nil, err
	}
	r.readable(view.Settings.Problem)
	plan := &Plan{Budget: view.Budget(), DeletesFirst: view.Settings.DeletesFirst(), Machines: []Disruption{}}
	plan.InPlace = view.Settings.InPlace
	for _, m := range view.Due() {
		session.Progress.Step("Looking at Machine %s", m.Machine.Name)
		answer := r.ask(ctx, view, m)
		if view.NodeOf(m.Machine) != nil && (!plan.InPlace || m.NeedsStop()) {
			answer.Pods = r.evictions(ctx, m.Machine.Status.NodeRef.Name)
		}
		plan.Machines = append(plan.Machines, answer)
	}
	plan.Rollout = r.describe(view)
	return plan, ctx.Err()
}

// ask leaves out the budget that candidates take up, as they are there for the Machines that are due.
func (r *rolloutReader) ask(ctx context.Context, view *replacement.View, m *replacement.Member) Disruption {
	answer := Disruption{Name: m.Machine.Name, Unusable: m.Unusable}
	if !m.Due() || view.Members.Named(m.Machine.Name) == nil {
		return answer
	}
	request := view.Request(m, view.Successor())
	request.Rehearsal = request.Rehearsal && len(view.Candidates) == 0
	answer.Reasons, answer.Blockers = m.Reasons, slices.Collect(view.BlockersOf(ctx, m, request))
	if m.ControlPlane != "" {
		answer.Blockers = []*disruption.Blocker{{Cause: "control_plane", Message: m.ControlPlane}}
	}
	for _, blocker := range answer.Blockers {
		if blocker.Cause == disruption.Unknown || blocker.Cause == disruption.NoRights {
			r.readable(errors.New(blocker.Message))
		}
	}
	return answer
}

func (r *rolloutReader) evictions(ctx context.Context, node string) (evictions []Eviction) {
	pods, err := readUndrained(ctx, r.session.Client, node)
	r.readable(err)
	for _, pod := range pods {
		evictions = append(evictions,
			Eviction{Pod: pod.namespace + "/" + pod.name, Budget: pod.budget, Unmanaged: pod.unmanaged})
	}
	return evictions
}

// askGate returns nil for a Machine whose set has nothing to do with rolling replacement.
func (o *observer) askGate(ctx context.Context, f facts) *Disruption {
	if f.set == nil || machines.Deleting(f.set) || !replacement.Feature.Mentioned(f.set) {
		return nil
	}
	r := newRolloutReader(o)
	defer r.renderer.Close()
	view, err := r.view(ctx, f.set.Name)
	if !o.readable(err) || view.All.Named(f.machine.Name) == nil {
		return nil
	}
	return new(r.ask(ctx, view, view.All.Named(f.machine.Name)))
}
