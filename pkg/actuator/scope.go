package actuator

import (
	"context"
	"reflect"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// conflictRetries bounds how often a result that must not be lost is written to a Machine that keeps changing.
const conflictRetries = 8

// scope is one call of the actuator on one Machine.
//
// Status is written by one rule: steps change it in memory, and save writes it whenever it differs from what
// is stored. Nothing is left for a later call, or for upstream, to write.
type scope struct {
	*Actuator
	machine *machinev1.Machine
	spec    providerspec.Result
	// providerStatus is the decoded form of the Machine's. save encodes it.
	providerStatus providerspec.Status
	state          *machineState
	// changeSeen is when this process first saw the Machine, or its deletion.
	changeSeen time.Time

	stored               *machinev1.Machine
	storedProviderStatus providerspec.Status
	// queued are events that go out once the change that they describe is stored.
	queued []events.Event
	// hasServer is set once this call has seen a server of the Machine.
	hasServer bool
}

// newScope fails for a providerStatus that cannot be read, and shows that on the Machine. Without the record of
// its server, its open create and its role, nothing is safe to do.
func (a *Actuator) newScope(ctx context.Context, machine *machinev1.Machine) (*scope, error) {
	s := &scope{Actuator: a, machine: machine}
	s.state, s.changeSeen = a.states.of(machine)
	unreadable := s.load()
	if unreadable == nil {
		return s, nil
	}
	failure := fault.New(fault.InvalidStatus, "%v. Until it is corrected or removed, the Machine is neither created, "+
		"updated nor deleted. To remove it: oc -n %s patch machine %s --subresource=status --type=merge "+
		`-p '{"status":{"providerStatus":null}}'`, unreadable, machine.Namespace, machine.Name)
	s.showFailure(failure)
	if len(s.queued) > 0 && status.Save(ctx, a.options.Client, s.stored, machine) == nil {
		s.events.Emit(ctx, machine, s.queued...)
	}
	return nil, failure
}

// load takes the Machine as it is in memory for what is stored.
func (s *scope) load() error {
	s.stored, s.spec = s.machine.DeepCopy(), machines.Spec(s.machine)
	var err error
	s.providerStatus, err = providerspec.ParseStatus(s.machine.Status.ProviderStatus)
	if err != nil {
		return err
	}
	// The copy may share pointers and slices: those of providerStatus are replaced, never changed in place.
	s.storedProviderStatus = s.providerStatus
	return nil
}

func (s *scope) identity() machines.Identity { return machines.IdentityOf(s.machine) }

// now is cut to what a Machine can store.
func (s *scope) now() *metav1.MicroTime {
	return new(metav1.NewMicroTime(s.options.Clock.Now().Truncate(time.Microsecond)))
}

// stamp sets a step of the timeline, once.
func (s *scope) stamp(step **metav1.MicroTime) {
	if *step == nil {
		*step = s.now()
	}
}

// setCondition reports whether the condition changed.
func (s *scope) setCondition(condition *machinev1.Condition) bool {
	return status.SetCondition(s.machine, condition)
}

// queueEvent holds an event for the next save, so that a reconcile which loses a conflict emits nothing.
func (s *scope) queueEvent(event events.Event) { s.queued = append(s.queued, event) }

// emit is for what has happened whether or not the Machine can be written.
func (s *scope) emit(ctx context.Context, event events.Event) { s.events.Emit(ctx, s.machine, event) }

// save writes the status if it changed. The write fails on a Machine that has changed since it was read,
// which is what keeps a stale cache or a second leader from acting.
func (s *scope) save(ctx context.Context) error {
	queued := s.queued
	s.queued = nil
	if err := s.writeStatus(ctx); err != nil {
		s.stored.Status.DeepCopyInto(&s.machine.Status)
		s.providerStatus = s.storedProviderStatus
		return err
	}
	s.events.Emit(ctx, s.machine, queued...)
	return nil
}

func (s *scope) writeStatus(ctx context.Context) error {
	if !reflect.DeepEqual(s.providerStatus, s.storedProviderStatus) {
		encoded, err := s.providerStatus.Encode()
		if err != nil {
			return err
		}
		s.machine.Status.ProviderStatus = encoded
	}
	if equality.Semantic.DeepEqual(s.machine.Status, s.stored.Status) {
		return nil
	}
	if err := status.Save(ctx, s.options.Client, s.stored, s.machine); err != nil {
		return status.MachineError("storing the Machine's status", err)
	}
	return s.load()
}

// retryOnConflict applies a change and stores it, on the latest Machine if this one is out of date. It is for the
// result of a cloud write, which a later reconcile could not learn as surely or as cheaply.
func (s *scope) retryOnConflict(ctx context.Context, change func() error) error {
	err := change()
	for try := 0; fault.Is(err, fault.Conflict) && try < conflictRetries; try++ {
		var latest machinev1.Machine
		if err := s.options.Live.Get(ctx, s.state.key, &latest); err != nil {
			return status.MachineError("reading the Machine", err)
		}
		if latest.UID != s.machine.UID {
			return fault.New(fault.Conflict, "the Machine was replaced by another of its name")
		}
		*s.machine = latest
		if err := s.load(); err != nil {
			return err
		}
		err = change()
	}
	return err
}
