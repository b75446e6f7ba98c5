package storage_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/storage"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const timeout = machines.AnnotationPrefix + "volume-detach-timeout"

// rig is a deleting Machine whose server has a data volume.
type rig struct {
	*testbed.Bed
	waiter             *storage.Waiter
	server             cloudsim.Server
	volume             cloudsim.Volume
	timedOut, deadNode int
}

func (r *rig) VolumesTimedOut()   { r.timedOut++ }
func (r *rig) VolumesOnDeadNode() { r.deadNode++ }

func newRig(t *testing.T, edits ...testbed.Edit) *rig {
	r := &rig{Bed: testbed.New(t)}
	_, r.server = r.RunningMachine("db", edits...)
	r.volume = r.Project.AddVolume(cloudsim.VolumeSeed{Name: "data", SizeGB: 10, ServerUUID: r.server.UUID})
	r.Clock.SetTime(r.Delete("db").DeletionTimestamp.Time)
	r.restart()
	return r
}

func (r *rig) restart() {
	r.waiter = storage.NewWaiter(storage.Options{
		Nodes: r.Client, Events: r.Events, Clock: r.Clock, Observer: r, PollInterval: 10 * time.Second,
	})
}

func (r *rig) await() fault.Class {
	machine := r.Machine("db")
	entry, servers := r.Open(machine)
	return fault.ClassOf(r.waiter.AwaitDetach(r.Ctx, machine, entry.Project, servers.Get(r.server.UUID)))
}

func TestADeletionWaitsUntilTheVolumeDetaches(t *testing.T) {
	r := newRig(t)
	assert.Equal(t, fault.VolumesAttached, r.await())
	r.SetNode("db", corev1.ConditionFalse)
	assert.Equal(t, fault.VolumesAttached, r.await(), "a kubelet that reports NotReady can still unmount")
	r.Project.DetachVolume(r.volume.UUID)
	assert.Empty(t, r.await())
	assert.Equal(t, []string{"WaitingForVolumes"}, r.Events.Reasons())
	assert.Empty(t, r.Cloud.Writes())
}

func TestTheDeadlineOutlivesARestartAndIsCountedOnce(t *testing.T) {
	t.Parallel()
	for text, wait := range map[string]time.Duration{
		"": 10 * time.Minute, " 1H 30m\n": 90 * time.Minute, "soon": 10 * time.Minute, "-1m": 10 * time.Minute,
	} {
		t.Run(text, func(t *testing.T) {
			r := newRig(t, testbed.Annotate(timeout, text))
			r.Clock.Step(wait - time.Second)
			require.Equal(t, fault.VolumesAttached, r.await())
			invalid := text == "soon" || text == "-1m"
			assert.Equal(t, invalid, slices.Contains(r.Events.Reasons(), "InvalidVolumeDetachTimeout"))
			r.restart()
			r.Clock.Step(time.Second)
			assert.Empty(t, r.await())
			assert.Empty(t, r.await())
			assert.Equal(t, 1, r.timedOut)
		})
	}
}

func TestNothingIsAwaitedWhereNothingCouldUnmount(t *testing.T) {
	t.Parallel()
	for cause, kill := range map[string]func(*rig){
		"the server's state is stopped":  func(r *rig) { r.Project.SetStatus(r.server.UUID, cloudsim.StatusStopped) },
		"the Node has stopped reporting": func(r *rig) { r.SetNode("db", corev1.ConditionUnknown) },
		"the Node is gone": func(r *rig) {
			require.NoError(r.T, r.Client.Delete(r.Ctx, r.SetNode("db", corev1.ConditionTrue)))
		},
	} {
		t.Run(cause, func(t *testing.T) {
			r := newRig(t)
			kill(r)
			assert.Empty(t, r.await())
			assert.Equal(t, 1, r.deadNode)
			assert.Contains(t, strings.Join(r.Events.Messages("VolumesNotAwaited"), ""), cause)
		})
	}
}

func TestATimeoutOfZeroSkipsTheWaitAndIsNoFault(t *testing.T) {
	r := newRig(t, testbed.Annotate(timeout, "0"))
	assert.Empty(t, r.await())
	assert.Equal(t, []string{"VolumesNotAwaited"}, r.Events.Reasons())
	assert.Zero(t, r.timedOut+r.deadNode)
}
