package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/controller/machineset"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// outcome is where a reconcile leaves a rollout.
type outcome struct {
	state   metrics.RolloutState
	message string
}

var (
	// undecided leaves the reconcile to go on.
	undecided = outcome{}
	// stepped ends a reconcile that wrote something. The next one sees the result, and reports it.
	stepped  = outcome{message: "stepped"}
	optedOut = outcome{message: "opted out"}
)

func report(state metrics.RolloutState, format string, args ...any) outcome {
	return outcome{state: state, message: fmt.Sprintf(format, args...)}
}

func (o outcome) needsAttention() bool {
	return o.state == metrics.RolloutHalted || o.state == metrics.RolloutInvalid || o.state == metrics.RolloutBlocked
}

// member is a Machine of the set, or one that was taken out of it.
type member struct {
	machinesets.Finding
	// unready says why the Machine cannot take over work, or nothing.
	unready string
	// controlPlane is the sign that the Machine is control plane, or nothing.
	controlPlane string
	// record is zero unless the Machine was taken out.
	record machines.Retirement
}

func (m *member) outdated() bool { return len(m.Drift.Outdated()) > 0 }

func (m *member) kept() bool {
	_, kept := m.Machine.Annotations[keepAnnotation]
	return kept
}

// due reports whether the Machine is to be replaced.
func (m *member) due() bool { return m.outdated() && !m.kept() }

// newerThan reports whether the Machine was made after the old one was taken out.
func (m *member) newerThan(old *member) bool {
	return !m.Machine.CreationTimestamp.Time.Before(old.record.Newest) && !slices.Contains(old.record.NewestNames, m.Machine.Name)
}

// scope is one reconcile of one set.
type scope struct {
	*Controller
	key   client.ObjectKey
	state *setState
	// began is for ordering reads, and now is from the clock.
	began, now time.Time

	// set is nil once it is gone.
	set      *machinev1.MachineSet
	settings settings
	replicas int
	// members are the Machines that upstream counts, leaving those of the set that are being deleted, and
	// retired those that were taken out, deleting or not. Each is oldest first.
	members, leaving, retired []*member
}

func (p *scope) load(ctx context.Context) (err error) {
	p.set, err = machinesets.Get(ctx, p.options.Client, p.key)
	if err != nil {
		return err
	}
	related, err := machinesets.Machines(ctx, p.options.Client, p.key)
	if err != nil {
		return err
	}
	if p.set != nil {
		p.settings, p.replicas = settingsOf(p.set, p.now), int(ptr.Deref(p.set.Spec.Replicas, 1))
	}
	selector, takenOut := selectorOf(p.set), map[types.UID]bool{}
	for _, finding := range machinesets.Survey(ctx, p.options.Projects, p.set, related) {
		m, machine := &member{Finding: finding}, finding.Machine
		m.unready, err = p.whyUnready(ctx, p.options.Client, machine)
		if err != nil {
			return err
		}
		m.controlPlane, err = p.options.Guard.Sign(ctx, machine, finding.Server)
		if err != nil {
			return err
		}
		var from string
		switch from, m.record = machines.RetirementOf(machine); {
		case from != "":
			p.retired, takenOut[machine.UID] = append(p.retired, m), true
		case p.set == nil || !metav1.IsControlledBy(machine, p.set) || !selector.Matches(labels.Set(machine.Labels)):
		case machines.Deleting(machine):
			p.leaving = append(p.leaving, m)
		default:
			p.members = append(p.members, m)
		}
	}
	maps.DeleteFunc(p.state.patientSince, func(old types.UID, _ time.Time) bool { return !takenOut[old] })
	maps.DeleteFunc(p.state.warned, func(old types.UID, _ bool) bool { return !takenOut[old] })
	return nil
}

// selectorOf selects nothing where upstream would refuse the selector.
func selectorOf(set *machinev1.MachineSet) labels.Selector {
	if set != nil {
		if selector, err := metav1.LabelSelectorAsSelector(&set.Spec.Selector); err == nil && !selector.Empty() {
			return selector
		}
	}
	return labels.Nothing()
}

// whyUnready words its answer to follow the Machine's name.
func (p *scope) whyUnready(ctx context.Context, reader client.Reader, machine *machinev1.Machine) (string, error) {
	blocked := machines.Blocked(machine)
	switch {
	case machines.Deleting(machine):
		return "is being deleted", nil
	case machines.Phase(machine) == machinev1.PhaseFailed:
		return "has failed: " + ptr.Deref(machine.Status.ErrorMessage, "no cause is recorded"), nil
	case !machines.Provisioned(machine) && blocked != nil:
		return "has no server: " + blocked.Message, nil
	case machine.Status.NodeRef == nil:
		return "has no Node", nil
	}
	var node corev1.Node
	if err := reader.Get(ctx, client.ObjectKey{Name: machine.Status.NodeRef.Name}, &node); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("reading Node %s: %w", machine.Status.NodeRef.Name, err)
	}
	switch {
	case !machineset.IsNodeReady(&node):
		return "has a Node that is not Ready", nil
	case node.Spec.Unschedulable:
		return "has a cordoned Node", nil
	case p.set != nil && !machineset.IsNodeAvailable(&node, p.set.Spec.MinReadySeconds, metav1.NewTime(p.now)):
		return "has not been Ready for minReadySeconds", nil
	case machines.ServesItsPools(machine):
		return "", nil
	}
	if joined := conditions.Get(machine, machines.PoolsJoined); joined != nil && joined.Status == corev1.ConditionFalse {
		return "is not in its load balancer pools: " + joined.Message, nil
	}
	return "is not in its load balancer pools", nil
}

func first(among []*member, matches func(*member) bool) *member {
	if i := slices.IndexFunc(among, matches); i >= 0 {
		return among[i]
	}
	return nil
}

func count(among []*member, matches func(*member) bool) int {
	return len(among) - len(slices.DeleteFunc(slices.Clone(among), matches))
}

// replacementOf returns nil unless the replacement is known and the set still counts it.
func (p *scope) replacementOf(old *member) *member {
	return first(p.members, func(m *member) bool { return m.Machine.Name == old.record.Replacement })
}

// replaces reports whether the Machine is the replacement of one that is out of the set.
func (p *scope) replaces(m *member) bool {
	return first(p.retired, func(old *member) bool { return old.record.Replacement == m.Machine.Name }) != nil
}

// waiting returns the old Machines that are out of the set and not yet deleted.
func (p *scope) waiting() []*member {
	return slices.DeleteFunc(slices.Clone(p.retired), func(old *member) bool { return machines.Deleting(old.Machine) })
}
