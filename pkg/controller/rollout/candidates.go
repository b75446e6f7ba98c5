package rollout

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/healthchecks"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

const createStep = "creating a candidate"

// begin makes a further candidate, if the gate would let a Machine go for it.
func (p *scope) begin(ctx context.Context, due replacement.Members) *decision {
	target, blocker := p.pick(ctx, due, nil, len(p.Candidates))
	if target == nil {
		return p.blocked(blocker)
	}
	candidate := p.newCandidate()
	if selector, err := p.selectorFor(ctx, candidate); err != nil {
		return report(metrics.RolloutBlocked, "No candidate is made while selectors cannot be read: %v", err)
	} else if selector != "" {
		return report(metrics.RolloutBlocked, "No candidate can be made, as %s would select it, though it has only "+
			"the cluster's label. Have that select a role or a MachineSet as well", selector)
	}
	return step(createStep, func(ctx context.Context) error {
		if err := p.options.Client.Create(ctx, candidate); err != nil {
			return err
		}
		p.recordStep(ctx, metrics.StepTakenOut, candidate, events.Normal("CandidateCreated",
			"Created Machine %s outside MachineSet %s. It joins the set once it is usable. Machine %s is due: %s",
			candidate.Name, p.key.Name, target.Machine.Name, strings.Join(target.Reasons, "; ")))
		return nil
	})
}

// newCandidate has no owner: the autoscaler counts a Machine into any set that it names as one, controller or not.
func (p *scope) newCandidate() *machinev1.Machine {
	template := p.Set.Spec.Template.DeepCopy()
	candidate := &machinev1.Machine{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: p.key.Namespace, GenerateName: p.key.Name + "-", Annotations: template.Annotations,
		Labels: map[string]string{machinev1.MachineClusterIDLabel: template.Labels[machinev1.MachineClusterIDLabel]},
	}}
	metav1.SetMetaDataAnnotation(&candidate.ObjectMeta, machines.CandidateAnnotation, p.key.Name)
	machines.SetRecord(&candidate.ObjectMeta, machines.CandidacyAnnotation, machines.Candidacy{
		SetUID: p.Set.UID, Template: replacement.TemplateDigest(p.Set), Labels: template.Labels,
	})
	return candidate
}

// selectorFor names a MachineSet or health check that would count the candidate, or nothing.
func (p *scope) selectorFor(ctx context.Context, candidate *machinev1.Machine) (string, error) {
	spec := machines.Spec(candidate).Spec
	withServer := labels.Merge(candidate.Labels, machines.ServerLabels(spec.Flavor, spec.Zone))
	sets, err := machines.ListSets(ctx, p.options.Client, p.key.Namespace)
	for i := range sets {
		if machinesets.Selects(&sets[i], candidate.Labels) || machinesets.Selects(&sets[i], withServer) {
			return "MachineSet " + sets[i].Name, nil
		}
	}
	checks, checksErr := healthchecks.List(ctx, p.options.Live, p.key.Namespace)
	for i := range checks {
		if healthchecks.Selects(&checks[i], candidate.Labels) || healthchecks.Selects(&checks[i], withServer) {
			return "MachineHealthCheck " + checks[i].Name, nil
		}
	}
	return "", cmp.Or(err, checksErr)
}

// tend looks after one candidate.
func (p *scope) tend(ctx context.Context, candidate *member, stop *decision) *decision {
	machine := candidate.Machine
	if machines.CandidacyOf(machine).SetUID == "" {
		return report(metrics.RolloutBlocked, "Machine %s has the annotation %s without the provider's record. "+
			"Remove the annotation, or delete the Machine", machine.Name, machines.CandidateAnnotation)
	}
	if reason := p.Obsolete(candidate); reason != "" {
		delete(p.state.trials, machine.UID)
		return p.tendObsolete(ctx, candidate, reason)
	}
	cause := p.failure(candidate, stop)
	p.state.trials[machine.UID].candidate = machine.Name
	if cause != "" {
		return p.halt(cause, machine.Name)
	}
	p.note("Candidate %s %s", machine.Name, cmp.Or(candidate.Unusable, "is usable"))
	return nil
}

// lostCandidate halts if someone else has deleted a candidate, as making another might go on for ever.
func (p *scope) lostCandidate() *decision {
	for uid, t := range p.state.trials {
		isIt := func(m *member) bool { return m.Machine.UID == uid }
		switch {
		case t.candidate == "" || p.Candidates.First(isIt) != nil:
		case p.Members.First(isIt) != nil, p.Settings.Mode == replacement.Off, replacement.HaltOf(p.Set) != nil:
			delete(p.state.trials, uid)
		default:
			return p.halt("New Machine "+t.candidate+" was deleted before it took over", "")
		}
	}
	return nil
}

func (p *scope) keptForALook(candidate *member) bool {
	halt, record := replacement.HaltOf(p.Set), machines.CandidacyOf(candidate.Machine)
	return halt != nil && halt.Candidate == candidate.Machine.Name && machines.Provisioned(candidate.Machine) &&
		p.Settings.Mode != replacement.Aborted &&
		(record.FailedAt.IsZero() || p.Now.Sub(record.FailedAt) < p.Settings.KeepFailed)
}

func (p *scope) tendObsolete(ctx context.Context, candidate *member, reason string) *decision {
	machine, record := candidate.Machine, machines.CandidacyOf(candidate.Machine)
	if kept := p.keptForALook(candidate); kept && record.FailedAt.IsZero() {
		record.FailedAt = p.Now.UTC().Truncate(time.Second)
		return step("keeping candidate "+machine.Name, func(ctx context.Context) error {
			return edit(ctx, p, machine, func(m *machinev1.Machine) {
				machines.SetRecord(&m.ObjectMeta, machines.CandidacyAnnotation, record)
			})
		})
	} else if kept {
		p.note("Candidate %s is kept for a look until %s",
			machine.Name, record.FailedAt.Add(p.Settings.KeepFailed).Format(time.RFC3339))
		return nil
	}
	if obstacle := p.discardWaitsFor(ctx, candidate); obstacle != "" {
		p.note("Candidate %s is to be deleted, as %s, but %s", machine.Name, reason, obstacle)
		return nil
	}
	return step("deleting candidate "+machine.Name, func(ctx context.Context) error {
		if err := p.deleteMachine(ctx, candidate); err != nil {
			return err
		}
		p.recordStep(ctx, metrics.StepPutBack, machine,
			events.Normal("CandidateDeleted", "Deleting candidate %s, as %s", machine.Name, reason))
		return nil
	})
}

// discardWaitsFor says why a candidate may not be drained yet, or nothing. Pods may have come to it.
func (p *scope) discardWaitsFor(ctx context.Context, candidate *member) string {
	if p.Gone || p.NodeOf(candidate.Machine) == nil {
		return ""
	}
	askedFor := p.Settings.Mode == replacement.Off || p.Settings.Mode == replacement.Aborted
	switch sick := p.Members.First(failing); {
	case p.Settings.Mode == replacement.Paused:
		return "the rollout is paused"
	case p.options.Switches.Held(ctx, p.key.Namespace) != nil:
		return "a safety stop holds"
	case failing(candidate):
	case sick != nil:
		return fmt.Sprintf("it may be standing in for Machine %s, which %s", sick.Machine.Name, sick.Unusable)
	case len(p.Members) < p.Replicas:
		return "the set is short of Machines"
	case !askedFor && !p.Settings.Window.OpenFor(p.Now, 0):
		return "the maintenance window is closed"
	}
	if blocker := p.Protected(ctx, candidate.Machine); blocker != nil {
		return blocker.Message
	}
	return ""
}
