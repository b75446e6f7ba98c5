package status_test

import (
	"testing"

	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/status"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
)

func TestATagsControlCharactersAreEscapedInAConditionAndItsEvent(t *testing.T) {
	const tag, escaped = "key\x1b\n", `key\x1b\n`
	bed := testbed.New(t)
	machine, condition := bed.NewMachine("app"), conditions.TrueConditionWithReason("Drifted", "Group", "%s", tag)
	assert.True(t, status.SetCondition(machine, condition))
	assert.False(t, status.SetCondition(machine, condition), "the same again is no news")
	assert.Equal(t, escaped, conditions.Get(machine, "Drifted").Message)

	events.NewRecorder(bed.Events).Emit(bed.Ctx, machine, events.Warning("Drifted", "%s", tag))
	assert.Equal(t, []string{escaped}, bed.Events.Messages("Drifted"))
}
