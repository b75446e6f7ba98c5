package e2e

import (
	"net/http"
	"regexp"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestStandbyTakesOverFromALeaderKilledMidBurstAndDoublesNothing(t *testing.T) {
	t.Parallel()
	const fleet = 8
	s := scenario.New(t, scenario.WithoutKubelets(), scenario.WithFlags("-leader-elect"))
	s.WaitMetric("leader_election_master_status", nil, 1)
	standby := s.NewProvider(cluster.ProviderOptions{})
	s.Start(standby)
	release := faultsHoldCreates(s)
	s.NewMachineSet("app", fleet, scenario.Set("antiAffinityKey", "app"))
	s.WaitUntil("two creates in flight", func() bool { return len(s.Project.Servers()) >= 2 })

	s.Provider.Kill()
	release()
	s.Provider = standby
	names := s.WaitMachines("app", fleet, scenario.Provisioned)
	s.WaitMetric("leader_election_master_status", nil, 1)
	s.WaitEvent("", "Adopted")
	for _, name := range names {
		assert.Equal(t, 1, faultsPosts(s, name), name)
		assert.Equal(t, ptr.To("cloudscale://"+s.Server(name).UUID), s.Machine(name).Spec.ProviderID)
	}
	assert.Equal(t, []int{4, 4}, faultsGroupSizes(s))
}

func TestSIGTERMLetsCreatesInFlightRecordTheirResult(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets(), scenario.WithFlags("-leader-elect", "-max-concurrent-creates=2"))
	release := faultsHoldCreates(s)
	names := []string{s.NewMachine("a"), s.NewMachine("b"), s.NewMachine("c")}
	s.WaitUntil("two creates in flight", func() bool { return len(s.Project.Servers()) == 2 })

	require.NoError(t, syscall.Kill(s.Provider.PID(), syscall.SIGTERM))
	s.WaitUntil("the machine controller to begin its shutdown", func() bool {
		return regexp.MustCompile(`Shutdown signal received.*"machine-controller"`).MatchString(s.Provider.Logs())
	})
	release()
	assert.Zero(t, s.WaitExit(s.Provider))

	assert.Equal(t, 2, s.Cloud.Count(createServer), "a create was begun during the shutdown")
	for _, name := range names {
		machine := s.Machine(name)
		assert.Nil(t, faultsAttempt(s, machine), name)
		for _, server := range s.ServersOf(name) {
			assert.Equal(t, ptr.To("cloudscale://"+server.UUID), machine.Spec.ProviderID)
			assert.Equal(t, server.PrivateAddresses(), addressesOf(machine, corev1.NodeInternalIP))
		}
	}
}

func TestTwoProvidersThatBothLeadMakeOneServerForEachMachine(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets(), scenario.WithCloud(cloudsim.Options{CreateLatency: 300 * time.Millisecond, ListLag: time.Second}))
	second := s.NewProvider(cluster.ProviderOptions{})
	s.Start(second)
	s.WaitUntil("both to work", func() bool {
		working := regexp.MustCompile(`Starting workers.*"machine-controller"`)
		return working.MatchString(s.Provider.Logs()) && working.MatchString(second.Logs())
	})

	s.NewMachineSet("app", 6)
	for _, name := range s.WaitMachines("app", 6, scenario.Provisioned) {
		assert.Equal(t, 1, faultsPosts(s, name), name)
	}
}

func TestProviderThatLosesItsLeaseExits(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithFlags("-leader-elect"))
	s.WaitMetric("leader_election_master_status", nil, 1)

	scenario.Update(s, leaseName, func(lease *coordinationv1.Lease) {
		lease.Spec.HolderIdentity, lease.Spec.LeaseDurationSeconds = ptr.To("another-pod"), ptr.To[int32](3600)
	})
	assert.Equal(t, 1, s.WaitExit(s.Provider))
	assert.Contains(t, s.Provider.Logs(), "leader election lost")
}

func TestALeaderBearsAMinuteWithoutTheAPIServerAndHandsOverOnACleanStop(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy(),
		scenario.WithFlags("-leader-elect", "-retry-interval=1m", "-inventory-interval=30s"))
	s.WaitMetric("leader_election_master_status", nil, 1)
	leader, began := swapHolder(s, leaseName), time.Now()

	var lasted atomic.Int64
	end := s.Proxy.Fail(func(cluster.APIRequest) bool {
		lasted.Store(int64(time.Since(began)))
		return true
	}, 0, apierrors.NewServiceUnavailable("the API server restarts"))
	s.WaitUntil("a minute of failed requests", func() bool { return time.Duration(lasted.Load()) > time.Minute })
	end()
	scenario.WaitFor(s, leaseName, "to be renewed", func(lease *coordinationv1.Lease) bool {
		return lease.Spec.RenewTime.Sub(began) > time.Minute && *lease.Spec.LeaseDurationSeconds == 137
	})
	assert.Equal(t, leader, swapHolder(s, leaseName))

	assert.Zero(t, s.StopProvider())
	assert.Empty(t, swapHolder(s, leaseName))
}

func TestALeaseIsLeftToRunOutWhileACreateMayBeOnItsWay(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets(), scenario.WithFlags("-leader-elect", "-create-settle-window=1h"))
	s.Cloud.Inject(cloudsim.Fault{Route: createServer, Status: http.StatusGatewayTimeout})
	s.WaitCondition(s.NewMachine("app"), "CloudReconciled", corev1.ConditionFalse, fault.CreateUnknown.Reason())
	assert.Zero(t, s.StopProvider())
	assert.NotEmpty(t, swapHolder(s, leaseName))
}
