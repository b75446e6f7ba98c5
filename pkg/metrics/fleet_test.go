package metrics

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

var fleetBorn = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// fleetCache holds a fleet too large to be worth an API server.
type fleetCache struct {
	client.Reader
	machines []machinev1.Machine
	sets     []machinev1.MachineSet
	nodes    []corev1.Node

	recorder *Recorder
	registry *prometheus.Registry
}

func (c *fleetCache) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	switch list := list.(type) {
	case *machinev1.MachineList:
		list.Items = c.machines
	case *machinev1.MachineSetList:
		list.Items = c.sets
	case *corev1.NodeList:
		list.Items = c.nodes
	}
	return nil
}

// newFleetCache returns a leader that has made that many Machines, spread over the sets.
func newFleetCache(t *testing.T, sets, count int) *fleetCache {
	t.Helper()
	c, elected := &fleetCache{registry: prometheus.NewPedanticRegistry()}, make(chan struct{})
	close(elected)
	c.recorder = NewRecorder(c.registry, nil)
	c.registry.MustRegister(&Fleet{Reader: c, Clock: clock.RealClock{}, Recorder: c.recorder, Elected: elected, OldDeletionThreshold: time.Hour})
	for i := range sets {
		c.sets = append(c.sets, machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: "machines", Name: fmt.Sprint("set-", i)}})
		c.recorder.MachineSetSeen(nil, &c.sets[i], fleetBorn)
	}
	for i := range count {
		stamp := &metav1.MicroTime{Time: fleetBorn.Add(time.Duration(i+1) * time.Second)}
		machine := machines.FromTemplate(&c.sets[i%sets])
		machine.Name, machine.CreationTimestamp = fmt.Sprint("machine-", i), metav1.NewTime(fleetBorn)
		machine.Status.Phase, machine.Status.NodeRef = new(machinev1.PhaseRunning), &corev1.ObjectReference{Name: machine.Name}
		var err error
		machine.Status.ProviderStatus, err = providerspec.Status{
			Timeline: providerspec.Timeline{CreateRequested: stamp, ServerCreated: stamp, ServerRunning: stamp, NodeJoined: stamp},
		}.Encode()
		require.NoError(t, err)
		c.recorder.ServerCreated(machine)
		c.recorder.MachineSeen(nil, machine, fleetBorn)
		c.machines = append(c.machines, *machine)
	}
	return c
}

func (c *fleetCache) scrape(t *testing.T) string {
	t.Helper()
	families, err := c.registry.Gather()
	require.NoError(t, err)
	var text strings.Builder
	for _, family := range families {
		_, err := expfmt.MetricFamilyToText(&text, family)
		require.NoError(t, err)
	}
	return text.String()
}

func TestSeriesBudget(t *testing.T) {
	lines := func(sets, count int) int { return strings.Count(newFleetCache(t, sets, count).scrape(t), "\n") }
	small := lines(5, 5)
	assert.Equal(t, small, lines(5, 500))
	assert.LessOrEqual(t, lines(6, 500)-small, 60, "series for each MachineSet")
}

func TestStepsOfAnEarlierProcessAreNotMeasuredAgain(t *testing.T) {
	c := newFleetCache(t, 1, 1)
	const once = `mapi_cloudscale_step_duration_seconds_count{step="node_join"} 1` + "\n"
	assert.Contains(t, c.scrape(t), once)
	c.recorder.MachineSeen(&c.machines[0], &c.machines[0], fleetBorn)
	c.recorder.MachineSeen(nil, &c.machines[0], fleetBorn.Add(time.Hour))
	assert.Contains(t, c.scrape(t), once)
}

func TestSeriesOfADeletedSetGoAGraceAfterItsLastMachine(t *testing.T) {
	c := newFleetCache(t, 2, 2)
	forget := func(after time.Duration) string {
		require.NoError(t, c.recorder.ForgetDeletedSets(t.Context(), c, fleetBorn.Add(after), 10*time.Minute))
		return c.scrape(t)
	}
	const scaledDown = `mapi_cloudscale_scale_events_total{direction="down",machineset="set-1",namespace="machines",role=""} `
	c.sets = c.sets[:1]
	forget(0)
	assert.Contains(t, forget(time.Hour), scaledDown+"0", "its Machine is still there")

	c.recorder.ServerDeleted(&c.machines[1])
	c.machines = c.machines[:1]
	forget(2 * time.Hour)
	assert.Contains(t, forget(2*time.Hour+9*time.Minute), scaledDown+"1")
	remaining := forget(2*time.Hour + 10*time.Minute)
	assert.NotContains(t, remaining, "set-1")
	assert.Contains(t, remaining, `direction="down",machineset="set-0"`)
}

func TestMachinesStuckWithoutAKnownCauseShow(t *testing.T) {
	c := newFleetCache(t, 3, 3)
	c.machines[0].Status = machinev1.MachineStatus{}
	c.machines[1].Status.Phase = new(machinev1.PhaseFailed)
	deleted := &c.machines[2]
	deleted.DeletionTimestamp = &metav1.Time{Time: fleetBorn}
	deleted.Status.Conditions = []machinev1.Condition{{Type: machinev1.MachineDrained, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(fleetBorn)}}
	var err error
	deleted.Status.ProviderStatus, err = providerspec.Status{Timeline: providerspec.Timeline{Released: &metav1.MicroTime{Time: fleetBorn}}}.Encode()
	require.NoError(t, err)

	text := c.scrape(t)
	assert.Contains(t, text, `oldest_step_timestamp_seconds{machineset="set-0",namespace="machines",step="no_phase"} 1.7672256e+09`)
	assert.Contains(t, text, `blocked{machineset="set-1",namespace="machines",reason="unknown"} 1`)
	assert.Contains(t, text, `oldest_step_timestamp_seconds{machineset="set-2",namespace="machines",step="finalizer"} 1.7672256e+09`)
}
