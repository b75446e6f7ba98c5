package actuator_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	printsKeys   = `{unit: 'echo -----BEGIN SSH HOST KEY KEYS-----'}`
	printsNoKeys = `{}`
)

// startServer takes a new Machine to a running server whose guest is in its first boot.
func (r *rig) startServer(name, userData string, edits ...testbed.Edit) (finishBoot func()) {
	r.Cloud.Configure(func(o *cloudsim.Options) { o.BootTime = time.Second })
	r.SetSecret("ignition", "userData", userData)
	edits = append([]testbed.Edit{userDataFrom("ignition")}, edits...)
	release := r.Project.HoldFirstBoot(r.provision(name, edits...).UUID)
	r.later(name)
	return func() {
		release()
		r.later(name)
	}
}

func userDataFrom(secret string) testbed.Edit {
	return testbed.Spec(func(s *providerspec.Spec) { s.UserDataSecret = &corev1.LocalObjectReference{Name: secret} })
}

func (r *rig) linkNode(name string) {
	machine := r.Machine(name)
	machine.Status.NodeRef = &corev1.ObjectReference{Name: r.SetNode(name, corev1.ConditionTrue).Name}
	require.NoError(r.T, r.Client.Status().Update(r.Ctx, machine))
}

func (r *rig) guestCondition(name string) string {
	condition := conditions.Get(r.Machine(name), machines.GuestBooted)
	if condition == nil {
		return "none"
	}
	return string(condition.Status) + " " + condition.Reason
}

// writesTo counts the work's writes to the Machine, even those that a real API server would not store.
func (r *rig) writesTo(name string, work func()) int {
	version := func() int {
		number, err := strconv.Atoi(r.Machine(name).ResourceVersion)
		require.NoError(r.T, err)
		return number
	}
	before := version()
	work()
	return version() - before
}

func TestHostKeysEndTheGuestsBootWithOneWriteAndNoCallOfTheirOwn(t *testing.T) {
	r := newRig(t)
	finishBoot := r.startServer("app", printsKeys)
	assert.Equal(t, "Unknown HostKeysNotExpected", r.guestCondition("app"))

	r.Cloud.ResetRequests()
	assert.Equal(t, 2, r.writesTo("app", finishBoot), "ours, and upstream's repetition of a changed condition")
	assert.Equal(t, r.Cloud.Count("GET /v1/servers"), r.Cloud.Count(""))
	assert.Equal(t, "True HostKeysSeen", r.guestCondition("app"))

	r.linkNode("app")
	r.later("app")
	assert.Equal(t, "True HostKeysSeen", r.guestCondition("app"))
	assert.Len(t, r.Events.Messages("GuestBooted"), 1)
	steps := machines.Steps(r.Machine("app"))
	boot, join := steps[3], steps[4]
	assert.Equal(t, machines.GuestBoot, boot.Name)
	assert.Equal(t, machines.NodeJoin, join.Name)
	assert.Equal(t, boot.Start, join.Start)
	assert.Equal(t, []time.Duration{61 * time.Second, 122 * time.Second},
		[]time.Duration{boot.End.Sub(boot.Start), join.End.Sub(join.Start)})
}

func TestMissingHostKeysCountOnlyWhereALikeMachinePrintsThem(t *testing.T) {
	stock := testbed.Spec(func(s *providerspec.Spec) { s.Image = "debian-13" })
	same := func(*providerspec.Spec) {}
	for name, c := range map[string]struct {
		first, second string
		both          []testbed.Edit
		differs       func(*providerspec.Spec)
		expected      bool
	}{
		"the same user data":       {printsKeys, printsKeys, nil, same, true},
		"an edit that keeps them":  {printsKeys, printsKeys + "+{host: 'wrong'}", nil, same, true},
		"an image that prints":     {printsNoKeys, printsNoKeys, []testbed.Edit{stock}, same, true},
		"nobody prints them":       {printsNoKeys, printsNoKeys, nil, same, false},
		"an edit that drops them":  {printsKeys, printsNoKeys, nil, same, false},
		"the first to be promised": {printsNoKeys, printsKeys, nil, same, false},
		"another image": {
			printsKeys, printsKeys, nil, func(s *providerspec.Spec) { s.Image = "debian-13" }, false,
		},
		"another Secret": {
			printsKeys, printsKeys, nil, func(s *providerspec.Spec) { s.UserDataSecret.Name = "other" }, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.SetSecret("other", "userData", c.second)
			r.startServer("first", c.first, c.both...)()
			r.startServer("second", c.second, append(c.both, testbed.Spec(c.differs))...)
			assert.Empty(t, r.Events.Messages("GuestNotBooted"), "a boot takes a while")

			r.Clock.Step(10 * time.Minute)
			assert.Zero(t, r.writesTo("second", func() { r.lookTwice("second") }))
			if c.expected {
				assert.Equal(t, "False AwaitingHostKeys", r.guestCondition("second"))
				require.Len(t, r.Events.Messages("GuestNotBooted"), 1)
				assert.Contains(t, r.Events.Messages("GuestNotBooted")[0], "although that of first has")
			} else {
				assert.Equal(t, "Unknown HostKeysNotExpected", r.guestCondition("second"))
				assert.Empty(t, r.Events.Messages("GuestNotBooted"))
			}
		})
	}
}

func TestAGuestThatItsOwnBurstLeavesBehindIsReported(t *testing.T) {
	r := newRig(t)
	finishBoot := r.startServer("quick", printsKeys)
	r.startServer("stuck", printsKeys)
	finishBoot()
	r.Clock.Step(10 * time.Minute)
	r.later("stuck")
	assert.Len(t, r.Events.Messages("GuestNotBooted"), 1)
}

func TestAGuestWithoutHostKeysHasBootedOnceItsNodeJoins(t *testing.T) {
	r := newRig(t)
	assert.Zero(t, r.writesTo("app", r.startServer("app", printsNoKeys)))
	r.linkNode("app")
	r.later("app")
	assert.Equal(t, "True NodeJoined", r.guestCondition("app"))
	assert.Nil(t, machines.Status(r.Machine("app")).Timeline.GuestBooted)
	assert.Empty(t, r.Events.Messages("GuestBooted"))
}

func TestHostKeysChangeNothingOnAMachineThatHasItsNode(t *testing.T) {
	r := newRig(t)
	finishBoot := r.startServer("app", printsKeys)
	r.linkNode("app")
	r.later("app")
	// As the first release leaves it.
	machine := r.Machine("app")
	machine.Status.Conditions = slices.DeleteFunc(machine.Status.Conditions, func(c machinev1.Condition) bool {
		return c.Type == machines.GuestBooted
	})
	require.NoError(t, r.Client.Status().Update(r.Ctx, machine))
	r.restart()

	assert.Zero(t, r.writesTo("app", finishBoot))
	assert.Equal(t, "none", r.guestCondition("app"))
}

func TestAWaitThatAnOlderReleaseSawEndIsNotLeftOnShow(t *testing.T) {
	r := newRig(t)
	r.startServer("app", printsKeys)
	r.linkNode("app")
	r.EditStatus("app", func(s *providerspec.Status) { s.Timeline.NodeJoined = s.Timeline.ServerRunning })
	r.later("app")
	assert.Equal(t, "True NodeJoined", r.guestCondition("app"))
}
