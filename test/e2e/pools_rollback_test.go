package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestPoolsHookIsRemovedByTheRollbackSteps(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	pool := poolsNew(s, "ingress")
	alone, shared := s.NewMachine("alone", poolsServe(pool)), s.NewMachine("shared", poolsServe(pool), scenario.PreDrainHooks("MoveData"))
	s.NewMachine("plain")
	poolsWaitJoined(s, alone)
	poolsWaitJoined(s, shared)
	s.Provider.Kill()

	s.RunDocumented("start/migrating.md", "hook="+poolsHook)
	assert.Empty(t, s.Machine(alone).Spec.LifecycleHooks.PreDrain)
	kept := s.Machine(shared).Spec.LifecycleHooks.PreDrain
	require.Len(t, kept, 1)
	assert.Equal(t, "MoveData", kept[0].Name)

	// Swapping forward again picks the members up where they were left.
	s.RestartProvider()
	scenario.WaitFor(s, alone, "get its hook back", poolsHooked)
	assert.Len(t, s.Project.Members(pool), 2)
}
