package metrics

import (
	"context"
	"regexp"
	"strconv"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

func (c *fleetCache) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	for i := range c.nodes {
		if node, ok := into.(*corev1.Node); ok && c.nodes[i].Name == key.Name {
			*node = c.nodes[i]
			return nil
		}
	}
	return apierrors.NewNotFound(corev1.Resource("nodes"), key.Name)
}

// lives moves the Machines of one set through their lives, and shows each version to the metrics.
type lives struct {
	*fleetCache
	t        *testing.T
	outcomes *Outcomes
	now      time.Time
}

func newLives(t *testing.T) *lives {
	l := &lives{fleetCache: newFleetCache(t, 1, 0), t: t, now: fleetBorn}
	l.outcomes = &Outcomes{Reader: l.fleetCache, Recorder: l.recorder, CountFrom: fleetBorn}
	return l
}

func (l *lives) create() int {
	machine := machines.FromTemplate(&l.sets[0])
	machine.Name, machine.CreationTimestamp = "machine-"+strconv.Itoa(len(l.machines)), metav1.NewTime(l.now)
	l.machines = append(l.machines, *machine)
	l.nodes = append(l.nodes, corev1.Node{})
	l.outcomes.MachineSeen(l.t.Context(), nil, machine)
	return len(l.machines) - 1
}

type change func(*machinev1.Machine, *providerspec.Timeline, *corev1.Node, time.Time)

// after lets time pass, and then makes a new version of the Machine for each change.
func (l *lives) after(wait time.Duration, i int, changes ...change) {
	l.now = l.now.Add(wait)
	for _, apply := range changes {
		machine := &l.machines[i]
		old, status := machine.DeepCopy(), machines.Status(machine)
		apply(machine, &status.Timeline, &l.nodes[i], l.now)
		var err error
		machine.Status.ProviderStatus, err = status.Encode()
		require.NoError(l.t, err)
		l.outcomes.MachineSeen(l.t.Context(), old, machine)
	}
}

func (l *lives) createReady() int {
	i := l.create()
	l.after(5*time.Minute, i, serverRuns, nodeJoins, nodeTurnsReady)
	return i
}

// counted returns the metric's series that are not zero, by the labels other than the set's.
func (l *lives) counted(metric string) map[string]float64 {
	values := map[string]float64{}
	lines := regexp.MustCompile(`(?m)^`+prefix+metric+`\{(.*)\} (\S+)$`).FindAllStringSubmatch(l.scrape(l.t), -1)
	for _, line := range lines {
		value, err := strconv.ParseFloat(line[2], 64)
		require.NoError(l.t, err)
		if value != 0 {
			values[regexp.MustCompile(`(namespace|machineset)="[^"]*",?|\w+=|"`).ReplaceAllString(line[1], "")] = value
		}
	}
	return values
}

func serverRuns(m *machinev1.Machine, timeline *providerspec.Timeline, _ *corev1.Node, now time.Time) {
	m.Spec.ProviderID = new("cloudscale://server")
	timeline.ServerCreated, timeline.ServerRunning = &metav1.MicroTime{Time: now}, &metav1.MicroTime{Time: now}
}

func nodeJoins(m *machinev1.Machine, timeline *providerspec.Timeline, node *corev1.Node, now time.Time) {
	node.Name, m.Status.NodeRef = m.Name, &corev1.ObjectReference{Name: m.Name}
	timeline.NodeJoined, timeline.AwaitsNodeReady = &metav1.MicroTime{Time: now}, true
}

func nodeTurnsReady(_ *machinev1.Machine, timeline *providerspec.Timeline, node *corev1.Node, now time.Time) {
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	timeline.NodeReady, timeline.AwaitsNodeReady = &metav1.MicroTime{Time: now}, false
}

func nodeDies(_ *machinev1.Machine, _ *providerspec.Timeline, node *corev1.Node, now time.Time) {
	node.Status.Conditions = []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.NewTime(now)},
	}
}

func joinsUnderFirstRelease(m *machinev1.Machine, timeline *providerspec.Timeline, node *corev1.Node, now time.Time) {
	nodeJoins(m, timeline, node, now)
	timeline.AwaitsNodeReady = false
}

func isDeleted(m *machinev1.Machine, _ *providerspec.Timeline, _ *corev1.Node, now time.Time) {
	m.DeletionTimestamp, m.Status.Phase = new(metav1.NewTime(now)), new(machinev1.PhaseDeleting)
}

func fails(m *machinev1.Machine, _ *providerspec.Timeline, _ *corev1.Node, now time.Time) {
	m.Status.Phase, m.Status.ErrorMessage = new(machinev1.PhaseFailed), new("no such flavor")
	m.Status.LastUpdated = new(metav1.NewTime(now))
}

func blockedBy(class fault.Class) change {
	return func(m *machinev1.Machine, _ *providerspec.Timeline, _ *corev1.Node, _ time.Time) {
		m.Status.Conditions = []machinev1.Condition{
			{Type: machines.CloudReconciled, Status: corev1.ConditionFalse, Reason: class.Reason()},
		}
	}
}

func annotated(key, value string) change {
	return func(m *machinev1.Machine, _ *providerspec.Timeline, _ *corev1.Node, _ time.Time) {
		metav1.SetMetaDataAnnotation(&m.ObjectMeta, key, value)
	}
}

func TestEachMachineHasOneOutcome(t *testing.T) {
	for name, c := range map[string]struct {
		life      []change
		deletedAt time.Duration
		want      string
	}{
		"Ready, and dead later":      {[]change{serverRuns, nodeJoins, nodeTurnsReady, nodeDies}, time.Hour, "ready"},
		"failed, and deleted early":  {[]change{fails}, time.Minute, "refused"},
		"out of quota":               {[]change{blockedBy(fault.Quota)}, time.Minute, "refused"},
		"long in the queue":          {[]change{blockedBy(fault.Queued)}, 20 * time.Minute, "cancelled"},
		"a mistyped count":           {[]change{serverRuns}, 2 * time.Minute, "cancelled"},
		"deleted while Node starts":  {[]change{serverRuns, nodeJoins}, 4 * time.Minute, "cancelled"},
		"no Node in time":            {[]change{serverRuns}, 10 * time.Minute, "never_joined"},
		"server lost before a Node":  {[]change{serverRuns, fails}, time.Minute, "never_joined"},
		"not Ready in time":          {[]change{serverRuns, nodeJoins}, 5 * time.Minute, "never_ready"},
		"joined before this release": {[]change{serverRuns, joinsUnderFirstRelease}, time.Hour, ""},
	} {
		t.Run(name, func(t *testing.T) {
			l, want := newLives(t), map[string]float64{c.want: 1}
			delete(want, "")
			i := l.create()
			l.after(0, i, c.life...)
			l.after(c.deletedAt, i, isDeleted, annotated("later", "version"))
			assert.Equal(t, want, l.counted("machine_outcomes_total"))

			restarted := &Outcomes{Reader: l.fleetCache, Recorder: l.recorder, CountFrom: l.now.Add(time.Minute)}
			restarted.MachineSeen(t.Context(), nil, &l.machines[i])
			assert.Equal(t, want, l.counted("machine_outcomes_total"), "after a restart")
			assert.Len(t, l.counted("machine_removals_total"), 1)
		})
	}
}

func TestTimeToReadyRunsFromTheRequest(t *testing.T) {
	l := newLives(t)
	i := l.create()
	l.after(time.Minute, i, serverRuns)
	l.after(4*time.Minute, i, nodeJoins)
	l.after(90*time.Second, i, nodeTurnsReady)
	assert.Equal(t, map[string]float64{"": 390}, l.counted("time_to_ready_seconds_sum"))
}

func TestAQuantileOfProvisioningTimesIsOffByAFifthAtMost(t *testing.T) {
	for _, buckets := range [][]float64{stepDuration.Buckets, timeToReady.Buckets} {
		for i, lower := range buckets {
			if lower >= 180 && lower < 1800 {
				assert.LessOrEqual(t, buckets[i+1]/lower, 1.2)
			}
		}
	}
}

func TestRemovalsNameTheirReason(t *testing.T) {
	one := func(set *machinev1.MachineSet) { set.Spec.Replicas = new(int32(1)) }
	autoscaled := func(set *machinev1.MachineSet) {
		one(set)
		metav1.SetMetaDataAnnotation(&set.ObjectMeta,
			"machine.openshift.io/cluster-api-autoscaler-node-group-max-size", "5")
	}
	awaiting := func(set *machinev1.MachineSet) {
		record := replacement.Awaited{Machines: []string{"machine-0"}}
		machines.SetRecord(&set.ObjectMeta, replacement.AwaitedAnnotation, record)
	}
	deleted := func(set *machinev1.MachineSet) { set.DeletionTimestamp = new(metav1.NewTime(fleetBorn)) }
	same := func(*machinev1.MachineSet) {}
	replaced := annotated(machines.DeleteMark, machines.MarkedAsReplaced)
	marked := annotated(machines.DeleteMark, "2026-01-01 00:00:00 +0000 UTC")
	for name, c := range map[string]struct {
		set    func(*machinev1.MachineSet)
		before []change
		want   string
	}{
		"fewer replicas":                {one, nil, "scale_down"},
		"fewer replicas, and sick":      {one, []change{nodeDies}, "scale_down"},
		"marked by hand":                {one, []change{marked}, "scale_down"},
		"marked in an autoscaled set":   {autoscaled, []change{marked}, "autoscaler"},
		"sick":                          {same, []change{nodeDies}, "remediation"},
		"replaced":                      {same, []change{replaced}, "rollout"},
		"deleted before its successor":  {awaiting, nil, "rollout"},
		"with its set":                  {deleted, nil, "set_deleted"},
		"healthy, in a set of its size": {same, nil, "other"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLives(t)
			l.sets[0].Spec.Replicas = new(int32(2))
			first, _ := l.createReady(), l.createReady()
			c.set(&l.sets[0])
			l.after(time.Hour, first, c.before...)
			l.create() // The set may be quicker than the cache's reader.
			l.after(0, first, isDeleted)
			assert.Equal(t, map[string]float64{c.want: 1}, l.counted("machine_removals_total"))
		})
	}
}

func TestARemediationHasWorkedOnceItsSuccessorIsReady(t *testing.T) {
	l := newLives(t)
	l.after(time.Hour, l.createReady(), nodeDies, isDeleted)
	second := l.create()
	l.after(time.Minute, second, serverRuns)
	assert.Empty(t, l.counted("remediations_total"))
	l.after(10*time.Minute, second, isDeleted)
	assert.Equal(t, map[string]float64{"replace,failed": 1}, l.counted("remediations_total"))

	l.createReady()
	l.createReady()
	l.recorder.ServerOperationEnded(&l.machines[2], machines.Repair, machines.ResultSucceeded)
	l.recorder.ServerOperationEnded(&l.machines[2], machines.Reboot, machines.ResultFailed)
	assert.Equal(t, map[string]float64{"replace,failed": 1, "replace,recovered": 1, "repair,recovered": 1},
		l.counted("remediations_total"))
}

func TestEachUnreadyMachineIsTimedFromItsOwnStart(t *testing.T) {
	l := newLives(t)
	i := l.create()
	since := func(stage string) {
		t.Helper()
		want := map[string]float64{stage: float64(l.now.Unix())}
		delete(want, "")
		assert.Equal(t, want, l.counted("oldest_unready_timestamp_seconds"))
	}
	since("")
	l.after(time.Minute, i, serverRuns)
	since("joining")
	l.after(time.Minute, i, nodeJoins)
	since("starting")
	l.after(time.Minute, i, nodeTurnsReady)
	since("")
	l.after(time.Minute, i, nodeDies)
	since("down")
	machines.NewOperation(machines.Repair, l.now, machines.Rebooting).Begin(&l.machines[i])
	since("down")
	machines.NewOperation(machines.Stop, l.now, machines.Stopped).Begin(&l.machines[i])
	since("")
}
