package rollout

import (
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/specdiff"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// midway is a reconcile over a set whose one old Machine is out, and has a replacement. It has no client, so a
// write would panic.
func midway(now time.Time, s settings, unready string) (p *scope, old, replacement *member) {
	old, replacement = &member{}, &member{unready: unready}
	old.Machine, replacement.Machine = &machinev1.Machine{}, &machinev1.Machine{}
	old.Machine.Name, replacement.Machine.Name = "old", "new"
	old.Drift = specdiff.Report{{Field: specdiff.Flavor, TemplateDiffers: true, Outdated: true}}
	old.record.Replacement, old.record.Replicas = "new", 1
	return &scope{
		now: now, set: &machinev1.MachineSet{}, settings: s, replicas: 1, members: []*member{replacement}, retired: []*member{old},
		state: &setState{patientSince: map[types.UID]time.Time{}, warned: map[types.UID]bool{}},
	}, old, replacement
}

func TestNoDrainBeginsOnceTheWindowHasClosed(t *testing.T) {
	p, old, _ := midway(tuesday.Add(4*time.Hour), settingsWith("-window", "0 2 * * *", "-window-duration", "2h"), "")
	result, err := p.tend(t.Context(), old, undecided)
	require.NoError(t, err)
	assert.Equal(t, undecided, result)

	result, err = p.advance(t.Context())
	require.NoError(t, err)
	assert.Equal(t, report(metrics.RolloutOutsideWindow, "Waiting for the maintenance window, which next opens Wed 2026-03-25 02:00 UTC"), result)
}

func TestReadyTimeoutDoesNotRunWhileHeld(t *testing.T) {
	p, old, replacement := midway(tuesday, settingsWith(), "has no Node")
	held := report(metrics.RolloutHeld, "frozen")
	for _, after := range []time.Duration{0, 3 * time.Hour} {
		p.now = tuesday.Add(after)
		result, err := p.tend(t.Context(), old, held)
		require.NoError(t, err)
		require.Equal(t, undecided, result)
	}
	p.now = p.now.Add(15 * time.Minute)
	assert.Empty(t, p.failure(old, replacement))
	p.now = p.now.Add(time.Second)
	assert.Equal(t, "After 15m0s, new Machine new has no Node", p.failure(old, replacement))
}

func TestADeadOldMachineDoesNotDisplaceAReadyOne(t *testing.T) {
	p, old, replacement := midway(tuesday, settingsWith(), "")
	assert.Same(t, replacement, p.surplus(old))
	old.unready = "has a Node that is not Ready"
	assert.Same(t, old, p.surplus(old))
}
