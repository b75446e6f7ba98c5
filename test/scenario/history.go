package scenario

import (
	"slices"
	"strings"
	"sync"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
)

// history keeps every version of the scenario's Machines, so that a passing state can be checked too.
type history struct {
	mu       sync.Mutex
	versions []*machinev1.Machine
	gone     sets.Set[types.UID]
}

func (s *Scenario) recordHistory() {
	s.T.Helper()
	s.history.gone = sets.New[types.UID]()
	record := func(object any, gone bool) {
		if last, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
			object = last.Obj
		}
		if machine := object.(*machinev1.Machine); machine.Namespace == s.Namespace {
			s.history.add(machine, gone)
		}
	}
	informer, err := s.Cluster.Cache.GetInformer(s.Ctx, &machinev1.Machine{})
	require.NoError(s.T, err)
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { record(object, false) },
		UpdateFunc: func(_, object any) { record(object, false) },
		DeleteFunc: func(object any) { record(object, true) },
	})
	require.NoError(s.T, err)
	s.T.Cleanup(func() { require.NoError(s.T, informer.RemoveEventHandler(registration)) })
}

func (h *history) add(machine *machinev1.Machine, gone bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if gone {
		h.gone.Insert(machine.UID)
	} else {
		h.versions = append(h.versions, machine)
	}
}

// of returns the versions of a Machine, and whether its deletion has been seen.
func (h *history) of(name string) (versions []*machinev1.Machine, gone bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, version := range h.versions {
		if version.Name == name {
			versions, gone = append(versions, version), h.gone.Has(version.UID)
		}
	}
	return versions, gone
}

// History returns every version that a Machine has had until now, oldest first, also after its deletion.
// They must not be changed.
func (s *Scenario) History(machine string) []*machinev1.Machine {
	s.T.Helper()
	var current machinev1.Machine
	if !s.assertKnown(machine, &current) {
		s.T.FailNow()
	}
	exists := s.Exists(machine, &current)
	isCurrent := func(m *machinev1.Machine) bool { return m.ResourceVersion == current.ResourceVersion }

	var versions []*machinev1.Machine
	s.WaitUntil("the history of "+machine+" to catch up", func() bool {
		var gone bool
		versions, gone = s.history.of(machine)
		return exists && slices.ContainsFunc(versions, isCurrent) || !exists && gone
	})
	return versions
}

// Phases returns the phases that a Machine has been through, in order.
func (s *Scenario) Phases(machine string) []string {
	s.T.Helper()
	var phases []string
	for _, version := range s.History(machine) {
		if phase := Phase(version); phase != "" {
			phases = append(phases, phase)
		}
	}
	return slices.Compact(phases)
}

// text holds the parts that the provider writes.
func (h *history) text() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var text strings.Builder
	for _, machine := range h.versions {
		text.WriteString(toJSON([]any{machine.Labels, machine.Annotations, machine.Status}))
	}
	return text.String()
}
