// Package actuator makes, mirrors and deletes the server of a Machine for upstream's machine controller.
//
// It keeps three rules. A create is recorded on the Machine before it is sent, and blocks the next. Only
// a server that is provably the Machine's is changed. A lookup ends as present, proven absent or
// unknown, and unknown is an error.
package actuator

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/placement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
)

// Limits bound the actuator's work.
type Limits struct {
	MaxConcurrentCreates int
	// RetryInterval is the longest pause before a Machine is tried again.
	RetryInterval time.Duration
	// CreateTimeout bounds a create, counted from before its attempt is written.
	CreateTimeout time.Duration
	// SettleWindow is how long an attempt without a result blocks the next. It exceeds CreateTimeout.
	SettleWindow time.Duration
	// GiveUpAfter is the age at which a Machine without a server is failed, since its Node could not join.
	GiveUpAfter time.Duration
}

// Observer is told of each server that was really made or removed, once.
type Observer interface {
	ServerCreated(*machinev1.Machine)
	ServerDeleted(*machinev1.Machine)
}

// DeleteStep runs on each pass of a deletion, before the server is deleted and before the Machine is
// released. The server is nil when it is gone. An error holds the deletion, and is shown on the Machine.
// A step must not change or write the Machine.
type DeleteStep func(ctx context.Context, machine *machinev1.Machine, project *cloud.Project, server *cloud.Server) error

// Options are the actuator's parts. Only BeforeDelete may be left out.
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
}

// Actuator implements upstream's actuator with classified errors. Hand it over through ForUpstream.
type Actuator struct {
	options  Options
	prover   *projects.Prover
	slots    *slots
	memories memories
	// unsaved maps the Machine of a pass under way to the patch that stores its postponed status.
	unsaved       sync.Map
	secretChanges atomic.Int64

	restoring sync.Mutex
	restored  bool
}

// New returns an actuator.
func New(options Options) *Actuator {
	a := &Actuator{options: options, memories: memories{byUID: map[types.UID]*memory{}}}
	a.prover = projects.NewProver(options.Client, options.Clock, a.tick())
	a.slots = newSlots(options.MaxConcurrentCreates, func(machine types.NamespacedName) { options.Wake(machine, 0) })
	return a
}

// tick is the shortest pause worth taking: a second by default.
func (a *Actuator) tick() time.Duration { return a.options.RetryInterval / 60 }

// pollPause grows with the time already waited, so that short waits end promptly and long ones are cheap.
func (a *Actuator) pollPause(waited time.Duration) time.Duration {
	return min(max(waited/4, a.tick()/2, 100*time.Millisecond), a.options.RetryInterval/2)
}

// Exists reports whether the Machine has a server. For a Machine that has had one, false is final: it
// is given only for a server proven absent.
func (a *Actuator) Exists(ctx context.Context, machine *machinev1.Machine) (exists bool, err error) {
	p, err := a.begin(machine)
	if err != nil {
		return false, err
	}
	return p.exists(ctx)
}

// Create binds the Machine to its server, and makes one if none exists and no create may be under way.
func (a *Actuator) Create(ctx context.Context, machine *machinev1.Machine) error {
	p, err := a.begin(machine)
	if err != nil {
		return err
	}
	return p.conclude(ctx, p.judgeCreate(ctx, p.create(ctx)))
}

// Update mirrors the server that Exists has just found onto the Machine, and keeps its tags. The caller
// must then write the status with StatusPatch.
func (a *Actuator) Update(ctx context.Context, machine *machinev1.Machine) error {
	p, err := a.begin(machine)
	if err != nil {
		return err
	}
	p.upstreamSavesConditions = true
	err = p.conclude(ctx, p.update(ctx))
	return cmp.Or(p.handOver(), err)
}

// Delete removes the Machine's servers. It returns nil only once they are proven absent and no create is open.
func (a *Actuator) Delete(ctx context.Context, machine *machinev1.Machine) error {
	p, err := a.begin(machine)
	if err != nil {
		return err
	}
	return p.conclude(ctx, p.delete(ctx))
}
