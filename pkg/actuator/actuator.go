// Package actuator creates, mirrors and deletes the server of a Machine for upstream's machine controller.
//
// It keeps three rules. A create is recorded on the Machine before it is sent, and blocks the next. Only
// a server that is provably the Machine's is changed. A lookup ends as present, proven absent or
// unknown, and unknown is an error.
package actuator

import (
	"cmp"
	"context"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/pacing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/placement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/retry"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/timing"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/upstream"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

// Limits bound the actuator's work.
type Limits struct {
	// MaxConcurrentCreates is the most creates in flight, which a cloud that runs them in parallel is sent.
	MaxConcurrentCreates int
	// GroupGap is the least time between the starts of two creates into one server group. Zero is 5 seconds.
	GroupGap time.Duration
	// RetryInterval is the longest pause before a Machine is tried again.
	RetryInterval time.Duration
	// CreateTimeout bounds a create, counted from before its attempt is written.
	CreateTimeout time.Duration
	// SettleWindow is how long an attempt without a result blocks the next. It exceeds CreateTimeout.
	SettleWindow time.Duration
	// GiveUpAfter is the age at which a Machine without a server is failed, since its Node could not join.
	GiveUpAfter time.Duration
}

// Observer is told of each server that was really created or removed, once.
type Observer interface {
	ServerCreated(*machinev1.Machine)
	ServerDeleted(*machinev1.Machine)
}

// DeleteStep runs on each reconcile of a deletion, before the server is deleted and before the finalizer is
// removed. The server is nil when it is gone. An error holds the deletion, and is shown on the Machine.
// A step must not change or write the Machine.
type DeleteStep func(
	ctx context.Context, machine *machinev1.Machine, project *cloud.Project, server *cloud.Server,
) error

// Options are the actuator's parts. Only BeforeDelete and DryRun may be left out.
type Options struct {
	Limits
	// Client may read from a cache. Live must ask the API server.
	Client   client.Client
	Live     client.Reader
	Recorder record.EventRecorder
	Clock    clock.PassiveClock

	Secrets   *secrets.Store
	Projects  *projects.Registry
	Guard     *controlplane.Guard
	Switches  *safety.Switches
	Placement *placement.Placement
	Renderer  *userdata.Renderer

	Observer     Observer
	BeforeDelete []DeleteStep
	// Wake has the controller look at a Machine after the delay at the latest.
	Wake func(machine types.NamespacedName, after time.Duration)
	// DryRun says that no write takes effect, so that no Machine will get a server.
	DryRun bool
}

// Actuator implements upstream's actuator with classified errors. Hand it over through ForUpstream.
type Actuator struct {
	options   Options
	durations timing.Durations
	events    *events.Recorder
	prover    *projects.Prover
	pacer     *pacing.Pacer
	backoff   *retry.Backoff[retryInputs]
	states    machineStates

	restoring sync.Mutex
	restored  bool
}

// New returns an actuator.
func New(options Options) *Actuator {
	durations := timing.Of(timing.Intervals{Retry: options.RetryInterval})
	return &Actuator{
		options: options, durations: durations, events: events.NewRecorder(options.Recorder),
		prover: projects.NewProver(options.Client, options.Clock, durations.EvidenceMaxAge),
		pacer: pacing.New(pacing.Options{
			Most: options.MaxConcurrentCreates, Timeout: options.CreateTimeout, Durations: durations,
			GroupGap: cmp.Or(options.GroupGap, pacing.DefaultGroupGap), Clock: options.Clock, Wake: options.Wake,
		}),
		backoff: retry.NewBackoff[retryInputs](options.Clock, durations),
		states:  machineStates{byUID: map[types.UID]*machineState{}, clusters: sets.New[string]()},
	}
}

// ForUpstream turns the classified errors of inner, which is this actuator or wraps it, into the ones
// that upstream's controller acts on.
func (a *Actuator) ForUpstream(inner machinecontroller.Actuator) machinecontroller.Actuator {
	return upstream.Actuator(inner, a.durations, a.options.Wake)
}

// Exists reports whether the Machine has a server. For a Machine that has had one, false is final: it
// is given only for a server proven absent.
func (a *Actuator) Exists(ctx context.Context, machine *machinev1.Machine) (exists bool, err error) {
	s, err := a.newScope(ctx, machine)
	if err != nil {
		return false, err
	}
	return s.exists(ctx)
}

// Create binds the Machine to its server, and creates one if none exists and no create may be under way.
func (a *Actuator) Create(ctx context.Context, machine *machinev1.Machine) error {
	s, err := a.newScope(ctx, machine)
	if err != nil {
		return err
	}
	err = s.finish(ctx, creation{s}.run(ctx))
	// A Failed Machine goes first without a mark.
	if err != nil && !fault.Of(err).Terminal() && !fault.Is(err, fault.Conflict) {
		s.markWithoutServer(ctx)
	}
	return err
}

// Update mirrors the server onto the Machine, and keeps its tags.
func (a *Actuator) Update(ctx context.Context, machine *machinev1.Machine) error {
	s, err := a.newScope(ctx, machine)
	if err != nil {
		return err
	}
	return s.finish(ctx, s.update(ctx))
}

// Delete removes the Machine's servers. It returns nil only once they are proven absent and no create is open.
func (a *Actuator) Delete(ctx context.Context, machine *machinev1.Machine) error {
	s, err := a.newScope(ctx, machine)
	if err != nil {
		return err
	}
	return s.finish(ctx, deletion{s}.run(ctx))
}
