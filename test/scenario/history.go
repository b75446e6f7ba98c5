package scenario

import (
	"slices"
	"strings"
	"sync"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	toolscache "k8s.io/client-go/tools/cache"
)

// history keeps every version of the scenario's Machines, so that a passing state can be checked too.
type history struct {
	mu       sync.Mutex
	versions []*machinev1.Machine
}

func (s *Scenario) recordHistory() {
	s.T.Helper()
	record := func(object any) {
		if machine := object.(*machinev1.Machine); machine.Namespace == s.Namespace {
			s.history.mu.Lock()
			defer s.history.mu.Unlock()
			s.history.versions = append(s.history.versions, machine)
		}
	}
	informer, err := s.Cluster.Cache.GetInformer(s.Ctx, &machinev1.Machine{})
	require.NoError(s.T, err)
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    record,
		UpdateFunc: func(_, object any) { record(object) },
	})
	require.NoError(s.T, err)
	s.T.Cleanup(func() { require.NoError(s.T, informer.RemoveEventHandler(registration)) })
}

// History returns the versions of a Machine that the cache has seen, oldest first, also after its deletion.
// They must not be changed.
func (s *Scenario) History(machine string) []*machinev1.Machine {
	s.history.mu.Lock()
	defer s.history.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.history.versions), func(m *machinev1.Machine) bool { return m.Name != machine })
}

// Phases returns the phases that a Machine has been through, in order.
func (s *Scenario) Phases(machine string) []string {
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
