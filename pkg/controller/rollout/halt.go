package rollout

import (
	"context"
	"fmt"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/disruption"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// trial is the wait for one new Machine.
type trial struct {
	// candidate is its name, if it is one.
	candidate string
	// since is when it was last usable or had an excuse, and unfitSince when the gate first turned it down.
	since, unfitSince time.Time
}

// overdue reports whether a new Machine has had all its time. The clock stands still while it is usable, and while
// something other than a pause stops the rollout. One that is settling is given the time to finish that.
func (p *scope) overdue(key types.UID, unusable string, stop *decision) bool {
	if p.state.trials[key] == nil {
		p.state.trials[key] = &trial{since: p.Now}
	}
	t := p.state.trials[key]
	if unusable == "" || stop != nil && stop.state != metrics.RolloutPaused {
		t.since = p.Now
	}
	return unusable != disruption.Settling && p.Now.Sub(t.since) > p.Settings.ReadyTimeout
}

// failure says why a new Machine has failed, or nothing.
func (p *scope) failure(m *member, stop *decision) string {
	switch name, overdue := m.Machine.Name, p.overdue(m.Machine.UID, m.Unusable, stop); {
	case stop != nil && stop.state != metrics.RolloutPaused:
		return ""
	case machines.Phase(m.Machine) == machinev1.PhaseFailed:
		return fmt.Sprintf("New Machine %s %s", name, m.Unusable)
	case overdue:
		return fmt.Sprintf("After %s, new Machine %s %s", p.Settings.ReadyTimeout, name, m.Unusable)
	case m.Usable() && m.Differs:
		// Going on would replace Machines for ever.
		return fmt.Sprintf("New Machine %s is outdated itself: %s", name, m.Reasons[0])
	default:
		return ""
	}
}

// halt stops the rollout until its inputs change or a person says so. The candidate, if any, is kept for a look.
func (p *scope) halt(cause, candidate string) *decision {
	return step("halting", func(ctx context.Context) error {
		record := replacement.Halt{
			Cause: cause, Candidate: candidate, UserData: p.userDataDigest(ctx),
			Template: replacement.SpecDigest(p.Set), WholeTemplate: replacement.TemplateDigest(p.Set),
		}
		err := edit(ctx, p, p.Set, func(set *machinev1.MachineSet) {
			machines.SetRecord(&set.ObjectMeta, replacement.HaltAnnotation, record)
			delete(set.Annotations, replacement.AwaitedAnnotation)
		})
		if err == nil {
			clear(p.state.trials)
			p.count(metrics.StepHalted)
		}
		return err
	})
}

func (p *scope) userDataDigest(ctx context.Context) string {
	if digest := p.UserData(ctx); digest != nil {
		return digest.For(p.Set.UID)
	}
	return ""
}

func (p *scope) haltIsOver(ctx context.Context) bool {
	halt := replacement.HaltOf(p.Set)
	if halt == nil {
		return false
	}
	changed := func(then, now string) bool { return then != "" && now != "" && then != now }
	nothingDue := p.Known() && len(p.Due())+len(p.TakenOut) == 0 && p.Members.First(failing) == nil
	return p.Settings.Mode == replacement.Off || nothingDue ||
		changed(halt.Template, replacement.SpecDigest(p.Set)) ||
		changed(halt.WholeTemplate, replacement.TemplateDigest(p.Set)) ||
		changed(halt.UserData, p.userDataDigest(ctx))
}

// failing reports whether the Machine is unusable for a better reason than that it has not been watched for long.
func failing(m *member) bool { return !m.Usable() && m.Unusable != disruption.Settling }

func (p *scope) removeAnnotation(key string) *decision {
	return step("removing annotation "+key, func(ctx context.Context) error {
		return edit(ctx, p, p.Set, func(set *machinev1.MachineSet) { delete(set.Annotations, key) })
	})
}
