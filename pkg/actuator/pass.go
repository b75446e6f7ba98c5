package actuator

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// conflictRetries bounds how often a result that must not be lost is written to a Machine that keeps changing.
const conflictRetries = 8

// pass is one call of the actuator on one Machine.
type pass struct {
	*Actuator
	machine *machinev1.Machine
	spec    providerspec.Result
	// status is the providerStatus as it should be. save stores it.
	status providerspec.Status
	memory *memory
	// changeSeen is when this process first saw the Machine, or its deletion.
	changeSeen time.Time

	stored       *machinev1.Machine
	storedStatus providerspec.Status
	// announcements are events that go out once the change that they tell of is stored.
	announcements []announcement
	// upstreamSavesConditions spares a write where upstream stores the conditions after the actuator returns.
	upstreamSavesConditions bool
	// postponing leaves the whole status to that write of upstream's. See handOver.
	postponing bool
	// hasServer is set once this pass has seen a server of the Machine.
	hasServer bool
}

func (a *Actuator) begin(machine *machinev1.Machine) (*pass, error) {
	p := &pass{Actuator: a, machine: machine}
	p.memory, p.changeSeen = a.memories.of(machine)
	return p, p.load()
}

// load takes the Machine as it is in memory for what is stored.
func (p *pass) load() error {
	p.stored, p.spec = p.machine.DeepCopy(), machines.Spec(p.machine)
	var err error
	if p.status, err = providerspec.ParseStatus(p.machine.Status.ProviderStatus); err != nil {
		return err
	}
	// The copy may share pointers and slices: those of status are replaced, never changed in place.
	p.storedStatus = p.status
	return nil
}

func (p *pass) identity() machines.Identity { return machines.IdentityOf(p.machine) }

// now is cut to what a Machine can store.
func (p *pass) now() *metav1.MicroTime {
	return new(metav1.NewMicroTime(p.options.Clock.Now().Truncate(time.Microsecond)))
}

// stamp sets a step of the timeline, once.
func (p *pass) stamp(step **metav1.MicroTime) {
	if *step == nil {
		*step = p.now()
	}
}

// save stores the status if it changed. The write fails on a Machine that has changed since it was read,
// which is what keeps a stale cache or a second leader from acting.
func (p *pass) save(ctx context.Context) error {
	conditionsDue := !p.upstreamSavesConditions && !equality.Semantic.DeepEqual(p.machine.Status.Conditions, p.stored.Status.Conditions)
	if !p.postponing && (conditionsDue || p.changed()) {
		return p.store(ctx)
	}
	p.announce(ctx)
	return nil
}

// changed reports whether the providerStatus or the addresses differ from those stored.
func (p *pass) changed() bool {
	return !reflect.DeepEqual(p.status, p.storedStatus) || !slices.Equal(p.machine.Status.Addresses, p.stored.Status.Addresses)
}

func (p *pass) encodeStatus() error {
	if reflect.DeepEqual(p.status, p.storedStatus) {
		return nil
	}
	encoded, err := p.status.Encode()
	if err == nil {
		p.machine.Status.ProviderStatus = encoded
	}
	return err
}

// handOver leaves a postponed change in the Machine, for the status write with which upstream ends its
// pass. Writes are what bounds a burst, and this spares two for each Machine.
func (p *pass) handOver() error {
	if !p.postponing || !p.changed() {
		return nil
	}
	p.unsaved.Store(p.machine, p.lockedPatch())
	return p.encodeStatus()
}

// StatusPatch returns the patch to use in place of upstream's own for the Machine that Update was given:
// upstream's would leave out what Update changed in it.
func (a *Actuator) StatusPatch(machine client.Object, own client.Patch) client.Patch {
	if patch, ok := a.unsaved.LoadAndDelete(machine); ok {
		return patch.(client.Patch)
	}
	return own
}

// store writes the status even if nothing changed, which proves that the Machine is current.
func (p *pass) store(ctx context.Context) error {
	if err := p.encodeStatus(); err != nil {
		return err
	}
	if err := p.options.Client.Status().Patch(ctx, p.machine, p.lockedPatch()); err != nil {
		p.announcements = nil
		p.stored.Status.DeepCopyInto(&p.machine.Status)
		p.status = p.storedStatus
		return kubernetesError("storing the Machine's status", err)
	}
	p.announce(ctx)
	return p.load()
}

func (p *pass) lockedPatch() client.Patch {
	return client.MergeFromWithOptions(p.stored, client.MergeFromWithOptimisticLock{})
}

// insist applies a change and stores it, on the latest Machine if this one is out of date. It is for the
// result of a cloud write, which a later pass could not learn as surely or as cheaply.
func (p *pass) insist(ctx context.Context, change func() error) error {
	err := change()
	for try := 0; fault.Is(err, fault.Conflict) && try < conflictRetries; try++ {
		var latest machinev1.Machine
		if err := p.options.Live.Get(ctx, p.memory.key, &latest); err != nil {
			return kubernetesError("reading the Machine", err)
		}
		if latest.UID != p.machine.UID {
			return fault.New(fault.Conflict, "the Machine was replaced by another of its name")
		}
		*p.machine = latest
		if err = p.load(); err == nil {
			err = change()
		}
	}
	return err
}

func kubernetesError(doing string, err error) error {
	if apierrors.IsNotFound(err) {
		return fault.New(fault.Conflict, "%s: the Machine is gone", doing)
	}
	return fmt.Errorf("%s: %w", doing, err)
}
