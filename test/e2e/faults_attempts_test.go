package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestCrashBeforeTheCreateIsSentWaitsOutTheWindowAndCreatesOnce(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	kill := sync.OnceFunc(s.Provider.Kill)
	s.Cloud.Inject(cloudsim.Fault{Route: createServer, Drop: true, Times: 1, Match: func(cloudsim.Request) bool { kill(); return true }})
	name := s.NewMachine("app")
	s.WaitExit(s.Provider)
	attempt := faultsAttempt(s, s.Machine(name))
	require.NotNil(t, attempt, "the create was sent without an attempt on record")

	s.StartProvider()
	faultsWaitBlocked(s, name, fault.CreateUnknown)
	s.Reconcile(name)
	assert.Equal(t, 1, faultsPosts(s, name))

	// This is the one test in which a window really passes.
	const window = 8 * time.Second
	s.RestartProvider("-create-timeout=3s", "-create-settle-window="+window.String())
	faultsWaitHealthy(s, name)
	assert.GreaterOrEqual(t, s.Server(name).CreatedAt.Sub(attempt.StartedAt.Time), window)
	assert.Equal(t, 1, faultsCreates(s, name))
	assert.Nil(t, faultsAttempt(s, s.Machine(name)))
}

func faultsRecordsServer(r cluster.APIRequest) bool {
	return r.Subresource == "status" && bytes.Contains(r.Body, []byte("instanceId"))
}

func TestServerWhoseUUIDCouldNotBeStoredIsAdopted(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy())
	s.Proxy.Fail(faultsRecordsServer, 1, apierrors.NewInternalError(errors.New("etcd is down")))

	name := faultsRunning(s, "app")
	assert.Contains(t, s.WaitEvent(name, "Adopted").Message, s.Server(name).UUID)
	assert.Equal(t, 1, faultsPosts(s, name))
	s.WaitMetric("mapi_cloudscale_scale_events_total", cluster.Labels{"direction": "up"}, 1)
}

func TestCrashLoopAfterACreateLeavesOneServer(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy(), scenario.WithProviderStopped())
	mend := s.Proxy.Before(func(r cluster.APIRequest) error {
		if !faultsRecordsServer(r) {
			return nil
		}
		s.Provider.Kill()
		return cluster.ErrHangUp
	})
	name := s.NewMachine("app")
	for range 10 {
		_, err := s.Provider.Launch()
		require.NoError(t, err)
		require.Equal(t, -1, s.WaitExit(s.Provider), "the provider ended by itself")
	}

	mend()
	s.StartProvider()
	faultsWaitHealthy(s, name)
	s.WaitEvent(name, "Adopted")
	assert.Equal(t, 1, faultsPosts(s, name))
}

func TestCreateWithoutAClearAnswerIsNeverResentAndItsLateServerIsAdopted(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	showServers := s.Project.HideServers()
	var names []string
	create := func(name string, answer cloudsim.Fault) {
		answer.AfterEffect = true
		faultsOnCreateOf(s, name, answer)
		names = append(names, s.NewMachine(name))
		faultsWaitBlocked(s, s.Name(name), fault.CreateUnknown)
	}
	for name, answer := range map[string]cloudsim.Fault{
		"error":     {Status: http.StatusInternalServerError},
		"proxy":     cloudsim.HTMLPage(http.StatusForbidden),
		"truncated": {Status: http.StatusCreated, Body: `{"uuid":"47cec963-fcd2-482f-bdb6-24461b2d47b1","na`},
		"empty":     cloudsim.EmptyBody(),
		"null":      cloudsim.NullBody(),
		"no-uuid":   {Status: http.StatusCreated, Body: `{"name":"app"}`},
	} {
		create(name, answer)
	}
	// These may still be at work in the cloud, and so keep the two slots.
	create("cut-off", cloudsim.Fault{Drop: true})
	create("gateway", cloudsim.HTMLPage(http.StatusGatewayTimeout))

	// Neither a crash nor a wait of well over a minute makes the provider forget.
	s.Provider.Kill()
	faultsAgeAttempt(s, names[0], 70*time.Second)
	s.StartProvider()
	s.WaitInventory()
	s.Reconcile(names[0])

	showServers()
	for _, name := range names {
		assert.Equal(t, ptr.To("cloudscale://"+s.Server(name).UUID), s.WaitPhase(name, scenario.Provisioned).Spec.ProviderID)
		s.WaitEvent(name, "Adopted")
		assert.Equal(t, 1, faultsPosts(s, name), name)
	}
}

func TestCreateThatTimesOutIsAdopted(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithFlags("-create-timeout=2s"))
	s.Cloud.Inject(cloudsim.Fault{Route: createServer, AfterEffect: true, Hang: true})
	name := s.NewMachine("app")

	scenario.WaitFor(s, name, "be Running", func(m *machinev1.Machine) bool {
		// On a slow machine the deadline can pass before the request is sent.
		faultsEndFutileWait(s, m, time.Now())
		return faultsHealthy(m)
	})
	s.WaitEvent(name, "Adopted")
	s.WaitMetricAtLeast(faultsRequests, cluster.Labels{"route": createServer, "outcome": "timeout"}, 1)
	assert.Equal(t, 1, faultsCreates(s, name))
}

func TestCreateThatLeftNoServerIsRepeatedOnlyAfterACleanLookup(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.Cloud.Inject(cloudsim.Fault{Route: createServer, Status: http.StatusBadGateway, Times: 1})
	name := s.NewMachine("app")
	faultsWaitBlocked(s, name, fault.CreateUnknown)

	mendLists := s.Cloud.Inject(cloudsim.NullBody().On(faultsListServers))
	faultsAgeAttempt(s, name, faultsWindow)
	faultsWaitBlocked(s, name, fault.CloudUnavailable)
	s.Reconcile(name)
	assert.Equal(t, 1, faultsPosts(s, name))

	mendLists()
	faultsWaitHealthy(s, name)
	s.WaitEvent(name, "Created")
	assert.Equal(t, 2, faultsPosts(s, name))
	assert.Equal(t, 1, faultsCreates(s, name))
}

func TestStaleCacheSendsNoCreate(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy())
	name := s.NewMachine("app", scenario.Set("userDataSecret", scenario.Object{"name": "late"}))
	faultsWaitBlocked(s, name, fault.SecretMissing)
	// A new process has no write of its own to wait for, and so trusts its cache.
	s.RestartProvider()
	s.WaitMetricAtLeast(faultsOperations, cluster.Labels{"verb": "create", "outcome": "secret_missing"}, 1)

	catchUp := s.Proxy.PauseWatches("machines")
	faultsPatchStatus(s, name, fmt.Sprintf(`{"providerStatus":{"attempt":{"startedAt":%q}}}`, time.Now().UTC().Format(metav1.RFC3339Micro)))
	s.SetSecret("late", map[string]string{"userData": "{}"})
	s.WaitMetricAtLeast(faultsOperations, cluster.Labels{"verb": "create", "outcome": "conflict"}, 1)

	catchUp()
	faultsWaitBlocked(s, name, fault.CreateUnknown)
	assert.Empty(t, s.CloudWrites())
}

func TestMachineThatAnotherProviderLeftInProvisioningWaitsForItsServer(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	name := s.NewMachine("app")
	faultsPatchStatus(s, name, `{"phase":"Provisioning"}`)

	s.StartProvider()
	assert.Contains(t, faultsWaitBlocked(s, name, fault.CreateUnknown), "another provider")

	s.SeedServer(name, cloudsim.ServerSeed{})
	faultsWaitHealthy(s, name)
	s.WaitEvent(name, "Adopted")
	assert.Empty(t, s.CloudWrites())
}

func TestWrongSpecDoesNotFailAMachineWhoseCreateIsOpen(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	showServers := s.Project.HideServers()
	s.Cloud.Inject(cloudsim.LostReply().On(createServer))
	name := s.NewMachine("app")
	faultsWaitBlocked(s, name, fault.CreateUnknown)

	s.EditMachine(name, scenario.Set("rootVolumeSizeGB", "large"), scenario.Set("tokenSecret", 7))
	s.WaitCondition(name, "ProviderSpecValid", corev1.ConditionFalse, "InvalidSpec")
	showServers()
	faultsWaitHealthy(s, name)
	assert.Equal(t, 1, faultsPosts(s, name))
}

func TestDeletionDuringAnOpenCreateWaitsAndRemovesWhatAppears(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	showServers := s.Project.HideServers()
	faultsOnCreateOf(s, "appears", cloudsim.LostReply())
	faultsOnCreateOf(s, "never", cloudsim.Fault{Drop: true})
	appears, never := s.NewMachine("appears"), s.NewMachine("never")
	for _, name := range []string{appears, never} {
		faultsWaitBlocked(s, name, fault.CreateUnknown)
		s.DeleteMachine(name)
		s.WaitCondition(name, "Drained", corev1.ConditionTrue, "")
	}
	s.WaitMetricAtLeast(faultsOperations, cluster.Labels{"verb": "delete", "outcome": "create_unknown"}, 4)
	s.WaitMetric("mapi_cloudscale_blocked", cluster.Labels{"reason": "create_unknown"}, 2)

	showServers()
	s.WaitGone(appears)
	assert.Empty(t, s.Project.Servers())
	s.WaitEvent(appears, "Deleting")

	faultsAgeAttempt(s, never, faultsWindow)
	s.WaitGone(never)
	assert.Equal(t, 2, s.Cloud.Count(createServer))
}

func TestHealthCheckThatOutrunsASlowCloudLeavesNoServer(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets(), scenario.WithCloud(cloudsim.Options{BootTime: time.Hour}))
	cutOff := s.Cloud.Inject(cloudsim.Fault{Route: createServer, AfterEffect: true, Hang: true, Drop: true, Times: 1})
	s.NewMachineSet("app", 1)
	name := s.WaitMachines("app", 1, scenario.Provisioning)[0]
	server := s.WaitServer(name, "be accepted", func(cloudsim.Server) bool { return true })
	s.Cloud.Configure(func(o *cloudsim.Options) { o.BootTime = 0 })

	s.NewHealthCheck("app", intstr.FromString("100%"), func(check *machinev1.MachineHealthCheckSpec) {
		check.NodeStartupTimeout = &metav1.Duration{Duration: time.Second}
	})
	machine := scenario.WaitFor(s, name, "be deleted", func(m *machinev1.Machine) bool { return m.DeletionTimestamp != nil })
	require.Nil(t, machine.Spec.ProviderID)
	require.NoError(t, s.Client.Delete(s.Ctx, &machinev1.MachineHealthCheck{ObjectMeta: s.Meta("app")}))

	cutOff()
	assert.Contains(t, s.WaitEvent(name, "Deleting").Message, server.UUID)
	assert.Contains(t, s.WaitCondition(name, "CloudReconciled", corev1.ConditionFalse, "Waiting").Message, "while it is changing")

	s.Project.SetStatus(server.UUID, cloudsim.StatusRunning)
	s.WaitGone(name)
	assert.Empty(t, s.ServersOf(name))
	assert.Equal(t, 1, faultsPosts(s, name))
}

func TestFinalizerOutlastsALostDeleteReplyAndALingeringServer(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithCloud(cloudsim.Options{DeleteTime: time.Hour}))
	name := faultsRunning(s, "app")
	server := s.Server(name)
	s.Cloud.Inject(cloudsim.LostReply().On(deleteServer).Once())

	s.DeleteMachine(name)
	s.WaitEvent(name, "Deleting")
	assert.Contains(t, s.WaitCondition(name, "CloudReconciled", corev1.ConditionFalse, "Waiting").Message, "still removing")
	s.WaitMetricAtLeast("mapi_cloudscale_machine_deletion_timestamp_seconds", cluster.Labels{"machine": name, "blocked_by": "cloud"}, 1)
	s.WaitInventory()
	assert.NotEmpty(t, s.Machine(name).Finalizers)

	s.Project.DeleteServer(server.UUID)
	s.WaitGone(name)
	s.WaitMetric("mapi_cloudscale_scale_events_total", cluster.Labels{"direction": "down"}, 1)
}

func TestTaggingFaultNeverWithholdsAddresses(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	mend := s.Cloud.Inject(cloudsim.Fault{Route: "PATCH /v1/volumes/{uuid}", Status: http.StatusInternalServerError})
	name := s.NewMachine("app", scenario.Set("rootVolumeTags", scenario.Object{"backup": "daily"}))

	assert.Equal(t, s.WaitServer(name, "exist", func(cloudsim.Server) bool { return true }).PrivateAddresses(),
		addressesOf(s.WaitPhase(name, scenario.Running), corev1.NodeInternalIP))
	assert.Contains(t, faultsWaitBlocked(s, name, fault.CloudUnavailable), "root volume")

	mend()
	s.WaitEvent(name, "RootVolumeTagged")
	faultsWaitHealthy(s, name)
	assert.Equal(t, map[string]string{"backup": "daily"}, s.RootVolume(name).Tags)
}
