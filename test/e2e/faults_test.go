package e2e

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const (
	faultsListServers = "GET /v1/servers"
	faultsCreateGroup = "POST /v1/server-groups"

	faultsRequests   = "mapi_cloudscale_cloud_requests_total"
	faultsOperations = "mapi_cloudscale_operations_total"
	faultsOrphans    = "mapi_cloudscale_orphaned_resources"

	// faultsWindow is the default settle window. Tests date an attempt back rather than shorten the window,
	// so that a slow machine cannot end it early.
	faultsWindow = 5 * time.Minute
)

// faultsWaitBlocked waits for all that an SRE sees of a blocked Machine, and returns the condition's message.
func faultsWaitBlocked(s *scenario.Scenario, name string, class fault.Class) string {
	s.T.Helper()
	condition := s.WaitCondition(name, "CloudReconciled", corev1.ConditionFalse, class.Reason())
	s.WaitEvent(name, class.EventReason())
	s.WaitMetricAtLeast("mapi_cloudscale_blocked", cluster.Labels{"reason": string(class)}, 1)
	return condition.Message
}

func faultsWaitHealthy(s *scenario.Scenario, name string) {
	s.T.Helper()
	scenario.WaitFor(s, name, "be Running and unblocked", faultsHealthy)
}

func faultsHealthy(m *machinev1.Machine) bool {
	return scenario.Phase(m) == scenario.Running && !slices.ContainsFunc([]string{"CloudReconciled", "InstanceExists", "ServerRunning"},
		func(kind string) bool { return scenario.Condition(m, kind).Status != corev1.ConditionTrue })
}

// faultsRunning makes a Machine and waits until nothing about it is left to do.
func faultsRunning(s *scenario.Scenario, name string, edits ...scenario.Edit) string {
	s.T.Helper()
	name = s.NewMachine(name, edits...)
	faultsWaitHealthy(s, name)
	return name
}

// faultsCreates counts the servers that the API ever made for a Machine, and faultsPosts the requests for one.
func faultsCreates(s *scenario.Scenario, name string) int {
	return len(slices.DeleteFunc(s.Project.History(), func(e cloudsim.Event) bool {
		return e.Kind != cloudsim.Created || e.ByHand || e.Tags[scenario.NameTag] != name
	}))
}

func faultsPosts(s *scenario.Scenario, name string) int {
	return len(slices.DeleteFunc(s.Cloud.Writes(), func(r cloudsim.Request) bool { return r.Route != createServer || !faultsIsFor(r, name) }))
}

func faultsIsFor(r cloudsim.Request, name string) bool {
	return bytes.Contains(r.Body, []byte(strconv.Quote(name)))
}

// faultsOnCreateOf lets the fault hit the creates of the Machine s.Name(name).
func faultsOnCreateOf(s *scenario.Scenario, name string, f cloudsim.Fault) (clear func()) {
	f.Match = func(r cloudsim.Request) bool { return faultsIsFor(r, s.Name(name)) }
	return s.Cloud.Inject(f.On(createServer))
}

func faultsAttempt(s *scenario.Scenario, m *machinev1.Machine) *providerspec.Attempt {
	s.T.Helper()
	status, err := providerspec.ParseStatus(m.Status.ProviderStatus)
	require.NoError(s.T, err)
	return status.Attempt
}

func faultsPatchStatus(s *scenario.Scenario, name, status string) {
	s.T.Helper()
	patch := client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))
	require.NoError(s.T, s.Client.Status().Patch(s.Ctx, &machinev1.Machine{ObjectMeta: s.Meta(name)}, patch))
}

// faultsDateAttempt makes this version's attempt that old, unless the Machine has changed since.
func faultsDateAttempt(s *scenario.Scenario, m *machinev1.Machine, age time.Duration) error {
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"status":{"providerStatus":{"attempt":{"startedAt":%q}}}}`,
		m.ResourceVersion, time.Now().Add(-age).UTC().Format(metav1.RFC3339Micro))
	return s.Client.Status().Patch(s.Ctx, m.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
}

func faultsAgeAttempt(s *scenario.Scenario, name string, age time.Duration) {
	s.T.Helper()
	s.Eventually("the attempt of "+name+" to be dated back", func() error {
		machine := s.Machine(name)
		require.NotNil(s.T, faultsAttempt(s, machine), "the attempt was closed early")
		return faultsDateAttempt(s, machine, age)
	})
}

// faultsEndFutileWait ends the window of an attempt from before the moment, if the provider is waiting
// for a server that was never made. Callers poll, so a conflict is tried again.
func faultsEndFutileWait(s *scenario.Scenario, m *machinev1.Machine, moment time.Time) {
	s.T.Helper()
	attempt := faultsAttempt(s, m)
	if attempt != nil && attempt.StartedAt.Time.Before(moment) && time.Since(attempt.StartedAt.Time) < faultsWindow &&
		scenario.Condition(m, "CloudReconciled").Reason == "CreateUnknown" && len(s.ServersOf(m.Name)) == 0 {
		if err := faultsDateAttempt(s, m, faultsWindow); !apierrors.IsConflict(err) {
			require.NoError(s.T, err)
		}
	}
}

// faultsHoldCreates keeps every create's answer back, after its effect, until release is called.
func faultsHoldCreates(s *scenario.Scenario) (release func()) {
	released := make(chan struct{})
	s.Cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
		if r.Route == createServer && phase == cloudsim.After {
			<-released
		}
	})
	release = sync.OnceFunc(func() { close(released) })
	s.T.Cleanup(release)
	return release
}

// faultsBeforeFirstCreate changes the cloud between the provider's last look and the first create that names the text.
func faultsBeforeFirstCreate(s *scenario.Scenario, naming string, change func()) {
	once := sync.OnceFunc(change)
	s.Cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
		if r.Route == createServer && phase == cloudsim.Before && faultsIsFor(r, naming) {
			once()
		}
	})
}

// faultsMostIn is how many of something that comes once a pause fit into the time since start.
// A slow machine only raises it.
func faultsMostIn(start time.Time, pause time.Duration) int { return int(time.Since(start)/pause) + 1 }
