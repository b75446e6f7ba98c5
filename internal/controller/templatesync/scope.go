package templatesync

import (
	"context"
	"errors"
	"fmt"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/tracing"
)

// mostWrites ends a reconcile, so that a large set neither acts on an old read nor keeps other sets waiting.
const mostWrites = 25

// errNeedsFreshRead ends a look at the cache that has found something to write.
var errNeedsFreshRead = errors.New("a write is decided on a fresh read")

type member = replacement.Member

// scope is one look at one set.
type scope struct {
	*Controller
	*replacement.View
	key   client.ObjectKey
	state *setState
	fresh bool
	// began is for ordering reads.
	began time.Time

	enabled bool
	// problem says why a set that asks for a sync does not get one.
	problem error
	// failure says why the set itself could not be written.
	failure error
	// fleet holds the namespace's Machines by name, with the changes of this reconcile.
	fleet map[string]*machinev1.Machine
	// gated are the Machines that wait for a NoExecute taint, oldest first.
	gated []*member
	// places are read when a Pod first needs one.
	places []*place

	delays                              []delay
	writes, syncedMachines, syncedNodes int
	shown                               sets.Set[string]
}

func (s *scope) read(ctx context.Context) (err error) {
	if s.View, err = s.surveyor.View(ctx, s.key, s.fresh); err != nil {
		return err
	}
	s.enabled, s.problem = syncplan.Enabled(s.Set)
	if s.optedOut() && s.All.First(hasNodeWork) == nil {
		return nil
	}
	var reader client.Reader = s.options.Client
	if s.fresh {
		reader = s.options.Live
	}
	fleet, err := machines.List(ctx, reader, s.key.Namespace)
	s.fleet = make(map[string]*machinev1.Machine, len(fleet))
	for i := range fleet {
		s.fleet[fleet[i].Name] = &fleet[i]
	}
	return err
}

func (s *scope) optedOut() bool { return !s.enabled && s.problem == nil }

// write is one patch on behalf of a Machine.
type write struct {
	of *member
	// changes say what it does. A write without any only keeps the record.
	changes syncplan.Changes
	// event goes out once it is made, if it has changes.
	event events.Event
	send  func() error
}

// perform reports whether the write was made. A failure holds up only its own Machine.
func (s *scope) perform(ctx context.Context, w write) (bool, error) {
	postpone := func(why state, format string, args ...any) (bool, error) {
		if len(w.changes) > 0 || hasNodeWork(w.of) || why == blocked {
			s.delay(w.of, why, format, args...)
		}
		return false, nil
	}
	stop := s.options.Switches.Held(ctx, s.key.Namespace)
	switch {
	case stop != nil:
		return postpone(held, "is not changed because %v", stop)
	case s.options.DryRun:
		s.pretend(ctx, w)
		return postpone(held, "is not changed in a dry run")
	case !s.fresh:
		return false, errNeedsFreshRead
	case s.writes >= mostWrites:
		return postpone(syncing, "is next")
	}
	sign, err := s.options.Guard.Confirm(ctx, s.began, w.of.Machine, w.of.Server)
	if sign != "" {
		return postpone(blocked, "is control plane, which is never changed: %s", sign)
	} else if err == nil {
		err = w.send()
	}
	if status.Overtaken(err) {
		s.delay(w.of, syncing, "is next")
		return false, nil
	} else if err != nil {
		tracing.Logger(ctx, w.of.Machine).Error(err, "A template sync failed")
		return postpone(blocked, "cannot be synced, which is tried again: %v", err)
	}
	if s.writes++; len(w.changes) > 0 {
		s.events.Emit(ctx, w.of.Machine, w.event)
	}
	return true, nil
}

func (s *scope) pretend(ctx context.Context, w write) {
	if len(w.changes) == 0 {
		return
	}
	key := fmt.Sprint(w.of.Machine.UID, w.event)
	if s.shown.Insert(key); !s.state.shown.Has(key) {
		w.event.Message = "Dry run, so this did not happen: " + w.event.Message
		s.events.Emit(ctx, w.of.Machine, w.event)
	}
}

// storeMachine fails if the Machine is no longer as it was read. The member then stands for the stored one.
func (s *scope) storeMachine(ctx context.Context, m *member, changed *machinev1.Machine) error {
	if err := s.options.Client.Patch(ctx, changed, status.Locked(m.Machine)); err != nil {
		return err
	}
	m.Machine, s.fleet[changed.Name] = changed, changed
	return nil
}
