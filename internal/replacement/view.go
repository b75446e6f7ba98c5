package replacement

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
)

// Member is a Machine that has to do with a set's rollout.
type Member struct {
	machinesets.Finding
	// Unusable is the gate's answer, and empty for a usable Machine.
	Unusable string
	// ControlPlane is the sign that the Machine is control plane, or nothing.
	ControlPlane string
	// Reasons say why the Machine needs replacing. Differs is set if a difference from the template is one.
	Reasons []string
	Differs bool
	// Resize is what an update in place would change, and Left names the fields that it cannot.
	Resize machines.Size
	Left   []string
}

// Kept reports whether the Machine is exempt.
func (m *Member) Kept() bool { return metav1.HasAnnotation(m.Machine.ObjectMeta, keepAnnotation) }

// Due reports whether the Machine is to be replaced.
func (m *Member) Due() bool { return len(m.Reasons) > 0 && !m.Kept() }

// Usable reports whether the Machine can be relied on for work.
func (m *Member) Usable() bool { return m.Unusable == "" }

// Members are oldest first.
type Members []*Member

// Where returns those that match.
func (all Members) Where(matches func(*Member) bool) Members {
	return slices.DeleteFunc(slices.Clone(all), func(m *Member) bool { return !matches(m) })
}

// First returns the first that matches, or nil.
func (all Members) First(matches func(*Member) bool) *Member {
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i]
	}
	return nil
}

// Named returns the one of that name, or nil.
func (all Members) Named(name string) *Member {
	return all.First(func(m *Member) bool { return m.Machine.Name == name })
}

// View is a MachineSet and its Machines at one moment.
type View struct {
	*disruption.Review
	Now time.Time
	// Set is a blank with the name once the set is gone or going, which Gone tells.
	Set      *machinev1.MachineSet
	Gone     bool
	Settings Settings
	Replicas int
	// All holds Members, which upstream counts, Candidates, TakenOut, and those of each that are being deleted.
	All, Members, Candidates Members
	// TakenOut are the Machines that release 710cad3 left outside the set.
	TakenOut Members

	surveyor *Surveyor
}

// Surveyor makes views.
type Surveyor struct {
	options disruption.Options
	guard   *controlplane.Guard
	gate    *disruption.Gate
}

// NewSurveyor returns a surveyor with a gate of its own.
func NewSurveyor(options disruption.Options, guard *controlplane.Guard) *Surveyor {
	return &Surveyor{options: options, guard: guard, gate: disruption.NewGate(options)}
}

// View reads the set and the Machines from the cache or, if fresh, from the API server.
func (s *Surveyor) View(ctx context.Context, key client.ObjectKey, fresh bool) (*View, error) {
	reader := s.options.Cached
	if fresh {
		reader = s.options.Live
	}
	set, err := machinesets.Get(ctx, reader, key)
	if err != nil {
		return nil, err
	}
	fleet, err := machines.List(ctx, reader, key.Namespace)
	if err != nil {
		return nil, err
	}
	v := &View{Now: s.options.Clock.Now(), Set: set, Gone: set == nil || machines.Deleting(set), surveyor: s}
	if v.Gone {
		v.Set = &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	}
	v.Settings, v.Replicas = SettingsOf(v.Set, v.Now), int(ptr.Deref(v.Set.Spec.Replicas, 1))
	settle := v.Settings.Settle(v.Set, s.options.Durations)
	v.Review, err = s.gate.Review(ctx, disruption.Subject{Set: v.Set, Fleet: fleet, Settle: settle, Fresh: fresh})
	if err != nil {
		return nil, err
	}
	return v, v.sort(ctx, machinesets.Survey(ctx, s.options.Projects, set, machinesets.Among(fleet, key.Name)))
}

func (v *View) sort(ctx context.Context, findings []machinesets.Finding) (err error) {
	inputs := v.readInputs(ctx)
	for _, finding := range findings {
		m, machine := &Member{Finding: finding, Unusable: v.Unusable(ctx, finding.Machine)}, finding.Machine
		if m.ControlPlane, err = v.surveyor.guard.Sign(ctx, machine, finding.Server); err != nil {
			return err
		}
		if v.Settings.InPlace {
			v.findResize(m)
		} else {
			v.findReasons(m, inputs)
		}
		switch v.All = append(v.All, m); {
		case machines.Deleting(machine):
		case machine.Annotations[machines.TakenOutAnnotation] != "":
			v.TakenOut = append(v.TakenOut, m)
		case machines.IsCandidate(machine):
			v.Candidates = append(v.Candidates, m)
		case machinesets.Counts(v.Set, machine):
			v.Members = append(v.Members, m)
		}
	}
	return nil
}

// Due returns the members to replace, in their order: those that do no work anyway, one for whose drain the
// load balancers have been readied, and then the oldest.
func (v *View) Due() Members {
	rank := func(m *Member) int {
		switch node := v.NodeOf(m.Machine); {
		case machines.GoesFirst(m.Machine):
			return 0
		case !m.Usable():
			return 1
		case !HoldOf(node).ExcludedAt.IsZero():
			return 2
		default:
			return 3
		}
	}
	due := v.Members.Where((*Member).Due)
	slices.SortStableFunc(due, func(a, b *Member) int { return rank(a) - rank(b) })
	return due
}

// Budget is one until the template has proved itself, so that a bad one costs a single Machine.
func (v *View) Budget() int {
	switch {
	case v.Settings.InPlace, v.Members.First(func(m *Member) bool { return len(m.Reasons) == 0 && m.Usable() }) == nil:
		return 1
	case v.Settings.DeletesFirst():
		return v.Settings.MaxUnavailable.Of(v.Replicas)
	default:
		return v.Settings.MaxConcurrent.Of(v.Replicas)
	}
}

// Request asks the gate for the member's place. The successor is nil if there is none yet.
func (v *View) Request(target, successor *Member) disruption.Request {
	request := disruption.Request{Target: target.Machine, Server: target.Server, Budget: v.Budget()}
	if v.Settings.InPlace {
		request.InPlace, request.Flavor = true, target.Resize.Flavor
		return request
	}
	if successor != nil {
		request.Successor = successor.Machine
	}
	request.Rehearsal = successor == nil && !v.Settings.DeletesFirst()
	return request
}

// BlockersOf returns all that stands against updating the member now. A volume grows without any disruption.
func (v *View) BlockersOf(ctx context.Context, m *Member, request disruption.Request) iter.Seq[*disruption.Blocker] {
	if v.Settings.InPlace && !m.NeedsStop() {
		return slices.Values(v.Busy(ctx, request))
	}
	return v.Blockers(ctx, request)
}

// Successor returns a candidate that is usable and made from today's template, or nil.
func (v *View) Successor() *Member {
	return v.Candidates.First(func(c *Member) bool { return c.Usable() && v.Obsolete(c) == "" })
}

// Obsolete says why the candidate will never join the set, or nothing.
func (v *View) Obsolete(candidate *Member) string {
	record := machines.CandidacyOf(candidate.Machine)
	switch {
	case v.Gone || record.SetUID != v.Set.UID:
		return "its MachineSet is gone"
	case v.Settings.Mode == Off:
		return "the MachineSet opted out"
	case v.Settings.InPlace:
		return "the MachineSet is updated in place"
	case v.Settings.Mode == Aborted:
		return "the rollout was aborted"
	case !record.FailedAt.IsZero():
		return "it has failed"
	case HaltOf(v.Set) != nil:
		return "the rollout has halted"
	case record.Template != TemplateDigest(v.Set):
		return "the template has changed again"
	case len(candidate.Reasons) > 0 && !candidate.Differs:
		return "it is due itself: " + strings.Join(candidate.Reasons, "; ")
	case v.Known() && slices.Index(v.Candidates, candidate) >= len(v.Members.Where((*Member).Due)):
		return "no Machine is left for it to replace"
	default:
		return ""
	}
}

// Known reports whether the cloud and the Secrets have been read for every member, so that none is due unseen.
func (v *View) Known() bool {
	return v.Members.First(func(m *Member) bool { return !m.Current }) == nil
}
