package actuator

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// queuePatience is how many retry intervals a Machine may queue before its status says so. Every
// Machine of a burst queues, and a write for each would slow the burst down.
const queuePatience = 5

type announcement struct{ kind, reason, message string }

// event queues an event for the next save, so that a pass which loses a conflict announces nothing.
func (p *pass) event(kind, reason, format string, args ...any) {
	p.announcements = append(p.announcements, announcement{kind, reason, fmt.Sprintf(format, args...)})
}

// sentence capitalises an error's text, unless that starts with the name of a field.
func sentence(text string) string {
	if word, _, _ := strings.Cut(text, " "); word == "" || strings.ContainsAny(word, ":.[") || word != strings.ToLower(word) {
		return text
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

func (p *pass) announce(ctx context.Context) {
	for _, a := range p.announcements {
		p.options.Recorder.Event(p.machine, a.kind, a.reason, a.message)
		log.FromContext(ctx).Info(a.message, "event", a.reason)
	}
	p.announcements = nil
}

// volatile matches the words of a message that may differ each time, such as a request ID.
var volatile = regexp.MustCompile(`[\w-]*\d[\w-]{3,}|[\w-]{3,}\d[\w-]*`)

// setCondition reports whether the condition changed.
func (p *pass) setCondition(condition *machinev1.Condition) bool {
	if conditions.IsEquivalentTo(conditions.Get(p.machine, condition.Type), condition) {
		return false
	}
	conditions.Set(p.machine, condition)
	return true
}

// conclude shows the pass's result on the Machine, and returns it.
func (p *pass) conclude(ctx context.Context, result error) error {
	class := fault.ClassOf(result)
	p.memories.edit(func() { p.memory.blocked = result != nil && !class.Routine() })
	switch {
	case result == nil:
		p.setCondition(conditions.TrueCondition(machines.CloudReconciled))
	case class == fault.Conflict, ctx.Err() != nil:
		return result
	case class == fault.Queued && (p.age() < queuePatience*p.options.RetryInterval || machines.Blocked(p.machine) != nil):
		// A wait for its turn must not hide the fault that the Machine is about to retry.
	default:
		p.block(fault.Of(result))
	}
	err := p.save(ctx)
	if err == nil && class.Terminal() && !p.upstreamSavesConditions {
		// Upstream fails the Machine without asking whether it has changed meanwhile.
		err = p.store(ctx)
	}
	if err != nil && (result == nil || class.Terminal()) {
		return err
	}
	return result
}

// block keeps the text of a failure that goes on: each new text would wake the controller, and restart
// the startup clock of a MachineHealthCheck.
func (p *pass) block(failure *fault.Error) {
	if old := machines.Blocked(p.machine); old != nil && old.Class == failure.Class {
		fromCloud := fault.Is(failure, fault.Quota, fault.Refused, fault.NotFound, fault.Credentials, fault.Kubernetes)
		if fault.Is(failure, fault.CloudUnavailable, fault.Throttled) || failure.Class == fault.CreateUnknown && failure.Repeated ||
			fromCloud && volatile.ReplaceAllString(old.Message, "") == volatile.ReplaceAllString(failure.Message, "") {
			return
		}
	}
	severity := machinev1.ConditionSeverityWarning
	if failure.Class.Routine() {
		severity = machinev1.ConditionSeverityInfo
	} else if failure.Class.Terminal() {
		severity = machinev1.ConditionSeverityError
	}
	changed := p.setCondition(conditions.FalseCondition(machines.CloudReconciled, failure.Class.Reason(), severity, "%s", failure.Message))
	if changed && !failure.Class.Routine() {
		p.event(corev1.EventTypeWarning, failure.Class.EventReason(), "%s", sentence(failure.Message))
	}
}

// ExplainRejection shows on a Machine why upstream will not pass it to the actuator, if that is so.
// Upstream itself leaves such a Machine without a condition, so nothing would count it as stuck.
func (a *Actuator) ExplainRejection(ctx context.Context, machine *machinev1.Machine) error {
	var lacking string
	switch {
	case machines.ClusterID(machine) == "":
		lacking = "the label " + machinev1.MachineClusterIDLabel
	case machine.Spec.ProviderSpec.Value == nil:
		lacking = "spec.providerSpec.value"
	default:
		return nil
	}
	p, err := a.begin(machine.DeepCopy())
	if err != nil {
		return err
	}
	p.block(fault.New(fault.InvalidSpec, "%s is missing or empty. Until it is set, the Machine is neither created, updated nor deleted", lacking))
	if err := p.save(ctx); !fault.Is(err, fault.Conflict) {
		return err
	}
	return nil
}

// reviewSpec shows the spec's errors and warnings, each with one event.
func (p *pass) reviewSpec() {
	switch {
	case len(p.spec.Errors) > 0:
		changed := p.setCondition(conditions.FalseCondition(machines.ProviderSpecValid, fault.InvalidSpec.Reason(),
			machinev1.ConditionSeverityError, "%s", p.spec.Errors))
		// A new Machine gets its event when it is failed.
		if changed && machines.Provisioned(p.machine) {
			p.event(corev1.EventTypeWarning, fault.InvalidSpec.EventReason(), "%s. The server is left as it is", p.spec.Errors)
		}
	case len(p.spec.Warnings) > 0:
		if p.setCondition(conditions.TrueConditionWithReason(machines.ProviderSpecValid, "Warnings", "%s", p.spec.Warnings)) {
			p.event(corev1.EventTypeWarning, "SpecWarning", "%s", p.spec.Warnings)
		}
	default:
		p.setCondition(conditions.TrueCondition(machines.ProviderSpecValid))
	}
}
