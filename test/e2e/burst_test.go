package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// onlyEventsWake leaves no timer that would start a pass within a test's time.
var onlyEventsWake = scenario.WithFlags("-retry-interval=10h")

func TestUserDataRenderedInTheQueueFollowsALaterChangeOfItsSecret(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, onlyEventsWake, scenario.WithoutKubelets(), scenario.WithFlags("-max-concurrent-creates=1"))
	s.SetUserData(`{version: "old"}`)
	release := faultsHoldCreates(s)
	s.WaitServer(s.NewMachine("first"), "be made", func(cloudsim.Server) bool { return true })
	queued := cluster.Labels{"verb": "create", "outcome": "queued"}
	second := s.NewMachine("second")
	s.WaitMetricAtLeast(faultsOperations, queued, 1)

	s.SetUserData(`{version: "new"}`)
	// Secrets share one watch, so the pass that this starts comes after the change was seen.
	passes := s.Metrics().Sum(faultsOperations, queued)
	s.SetToken(s.Token + "\n")
	s.WaitMetricAtLeast(faultsOperations, queued, passes+1)
	release()

	s.WaitPhase(second, scenario.Provisioned)
	assert.JSONEq(t, `{"version":"new"}`, s.Server(second).UserData)
}

// burstOfStartingServers returns Machines whose servers were made beside a create that hangs, and never boot.
func burstOfStartingServers(t *testing.T, count int, options ...scenario.Option) (*scenario.Scenario, []string) {
	s := scenario.New(t, append(options, scenario.WithoutKubelets(), scenario.WithCloud(cloudsim.Options{BootTime: time.Hour}))...)
	faultsOnCreateOf(s, "hanging", cloudsim.Fault{Hang: true})
	s.NewMachine("hanging")
	s.WaitUntil("a create to hang", func() bool { return s.Cloud.Count(createServer) == 1 })
	s.NewMachineSet("app", count)
	var names []string
	s.WaitUntil("the servers to be on record", func() bool {
		names = nil
		for _, machine := range s.Machines("app") {
			if len(machine.Status.Addresses) > 0 {
				names = append(names, machine.Name)
			}
		}
		return len(names) == count
	})
	return s, names
}

func TestInABurstAStartingServerIsRecordedAtOnceAndMirroredWhenItRuns(t *testing.T) {
	t.Parallel()
	s, names := burstOfStartingServers(t, 2, onlyEventsWake)
	starts, leaves := names[0], names[1]
	s.WaitInventory()
	require.Nil(t, s.Machine(starts).Spec.ProviderID)

	s.Project.SetStatus(s.Server(starts).UUID, cloudsim.StatusRunning)
	assert.Equal(t, "cloudscale://"+s.Server(starts).UUID, *s.WaitPhase(starts, scenario.Provisioned).Spec.ProviderID)
	for _, version := range s.History(starts) {
		assert.NotEqual(t, cloudsim.StatusChanging, version.Annotations[instanceStateAnnotation])
	}

	s.DeleteMachine(leaves)
	s.WaitCondition(leaves, "CloudReconciled", corev1.ConditionFalse, "Waiting")
	s.Project.SetStatus(s.Server(leaves).UUID, cloudsim.StatusRunning)
	s.WaitGone(leaves)
	assert.Empty(t, s.ServersOf(leaves))
}

func TestInABurstAServerThatNeverStartsIsMirroredAllTheSame(t *testing.T) {
	t.Parallel()
	s, names := burstOfStartingServers(t, 1)
	machine := s.WaitPhase(names[0], scenario.Provisioned)
	assert.Equal(t, "cloudscale://"+s.Server(names[0]).UUID, *machine.Spec.ProviderID)
	assert.Equal(t, cloudsim.StatusChanging, machine.Annotations[instanceStateAnnotation])
}
