package scenario

import (
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type objectRef struct{ kind, name string }

func (s *Scenario) ref(name string, kind client.Object) objectRef {
	gvk, err := s.Client.GroupVersionKindFor(kind)
	assert.NoError(s.T, err)
	return objectRef{gvk.Kind, name}
}

func (s *Scenario) noteSeen(object client.Object) {
	ref := s.ref(object.GetName(), object)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.seen, ref) {
		s.seen = append(s.seen, ref)
	}
}

func (s *Scenario) hasSeen(name string, kind client.Object) bool {
	if _, isMachine := kind.(*machinev1.Machine); isMachine {
		if versions, _ := s.history.of(name); len(versions) > 0 {
			return true
		}
	}
	ref := s.ref(name, kind)
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.seen, ref)
}

// assertKnown fails the test unless an object of one of the kinds has or had the name. Without it,
// a mistyped name would satisfy any check for an absence. It may be called from any goroutine.
func (s *Scenario) assertKnown(name string, kinds ...client.Object) bool {
	s.T.Helper()
	if slices.ContainsFunc(kinds, func(kind client.Object) bool { return s.hasSeen(name, kind) }) {
		return true
	}
	var names []string
	for _, kind := range kinds {
		if s.Client.Get(s.Ctx, s.key(name), kind) == nil {
			s.noteSeen(kind)
			return true
		}
		names = append(names, s.ref(name, kind).kind)
	}
	s.T.Errorf("this scenario has never seen any of %v named %q", names, name)
	return false
}
