package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// faultsAnswer is a way for the API to fail, with the labels under which it is counted.
type faultsAnswer struct {
	fault           cloudsim.Fault
	status, outcome string
	class           fault.Class
}

// faultsRequireUnknown puts a Running Machine through each answer, on every route, and back to health.
func faultsRequireUnknown(t *testing.T, answers ...faultsAnswer) *scenario.Scenario {
	t.Helper()
	s := scenario.New(t, scenario.WithFlags("-inventory-interval=400ms"))
	name := faultsRunning(s, "app")
	for _, answer := range answers {
		labels := cluster.Labels{"route": faultsListServers, "status": answer.status, "outcome": answer.outcome}
		before := s.Metrics().Sum(faultsRequests, labels)
		end := s.Cloud.Inject(answer.fault)
		s.WaitMetricAtLeast(faultsRequests, labels, before+1)
		s.WaitCondition(name, "InstanceExists", corev1.ConditionUnknown, "")
		assert.NotContains(t, faultsWaitBlocked(s, name, answer.class), "<html>")
		end()
		faultsWaitHealthy(s, name)
	}
	assert.Equal(t, scenario.Running, scenario.Phase(s.Machine(name)))
	assert.Equal(t, []string{createServer}, s.CloudWrites())
	return s
}

func TestOutageLeavesLookupsUnknownAndPhasesAsTheyAre(t *testing.T) {
	t.Parallel()
	faultsRequireUnknown(t,
		faultsAnswer{cloudsim.TooManyRequests(time.Second), "429", "throttled", fault.Throttled},
		faultsAnswer{cloudsim.Fault{Status: http.StatusInternalServerError}, "500", "server", fault.CloudUnavailable},
		faultsAnswer{cloudsim.Unavailable(), "503", "server", fault.CloudUnavailable},
		faultsAnswer{cloudsim.Fault{Drop: true}, "none", "network", fault.CloudUnavailable})
}

func TestProxysPageIsNeverTakenForTheAPIsAnswer(t *testing.T) {
	t.Parallel()
	var answers []faultsAnswer
	for _, status := range []int{200, 403, 404, 502} {
		answers = append(answers, faultsAnswer{cloudsim.HTMLPage(status), strconv.Itoa(status), "malformed", fault.CloudUnavailable})
	}
	s := faultsRequireUnknown(t, answers...)

	// With the server missing from a good list, this 404 alone would fail the Machine.
	name := s.Name("app")
	end := s.Cloud.Inject(cloudsim.HTMLPage(http.StatusNotFound).On("GET /v1/servers/{uuid}"))
	s.Project.HideServers()
	s.WaitMetricAtLeast(faultsRequests, cluster.Labels{"route": "GET /v1/servers/{uuid}", "status": "404", "outcome": "malformed"}, 2)
	end()
	faultsWaitHealthy(s, name)
}

func TestBrokenJSONIsNeverTakenForAnEmptyList(t *testing.T) {
	t.Parallel()
	var answers []faultsAnswer
	for _, broken := range []cloudsim.Fault{cloudsim.TruncatedJSON(), cloudsim.EmptyBody(), cloudsim.NullBody(), {Body: `[{"name":"app"}]`}} {
		answers = append(answers, faultsAnswer{broken, "200", "malformed", fault.CloudUnavailable})
	}
	s := faultsRequireUnknown(t, answers...)

	name := s.Name("app")
	s.Project.SetStatus(s.Server(name).UUID, "hibernating")
	assert.Contains(t, s.WaitCondition(name, "ServerRunning", corev1.ConditionFalse, "ServerNotRunning").Message, "hibernating")
	requireNever(t, s, name, scenario.Failed)
}

func TestThrottlingIsNotMistakenForAbsenceUnderAHealthCheck(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.NewMachineSet("app", 3)
	names := s.WaitRunning("app", 3)
	s.NewHealthCheck("app", intstr.FromString("100%"))

	end := s.Cloud.Inject(cloudsim.TooManyRequests(0))
	// A new process has no list to fall back on.
	s.RestartProvider()
	for _, name := range names {
		faultsWaitBlocked(s, name, fault.Throttled)
	}
	s.WaitInventory()

	end()
	for _, name := range names {
		faultsWaitHealthy(s, name)
	}
	assert.Equal(t, names, s.WaitRunning("app", 3))
	assert.Zero(t, s.Cloud.Count(deleteServer))
}

func TestBacklogSharesOneBudgetAndDrainsUnderARateLimit(t *testing.T) {
	t.Parallel()
	const fleet = 8
	s := scenario.New(t, scenario.WithoutKubelets())
	end := s.Cloud.Inject(cloudsim.TooManyRequests(time.Second).On(createServer))
	start := time.Now()
	s.NewMachineSet("app", fleet)

	s.WaitMetricAtLeast(faultsRequests, cluster.Labels{"route": createServer, "outcome": "throttled"}, fleet+2)
	s.WaitEvent("", "CloudThrottled")
	// The first wave, two more while the creates in flight are halved, and then one for each Retry-After.
	assert.LessOrEqual(t, s.Cloud.Count(createServer), fleet+2+faultsMostIn(start, time.Second))

	s.Project.SetRateLimit(4, 2)
	end()
	for _, name := range s.WaitMachines("app", fleet, scenario.Provisioned) {
		assert.Equal(t, 1, faultsCreates(s, name))
	}
}

func TestSilentAPIRunsIntoDeadlinesAndHoldsUpNeitherProbesNorShutdown(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := faultsRunning(s, "app")
	s.Provider.Kill()
	end := s.Cloud.Inject(cloudsim.Fault{Hang: true})

	// With default deadlines a call outlasts the grace period, whose end would give another exit code.
	lists := s.Cloud.Count(faultsListServers)
	s.StartProvider()
	s.WaitUntil("a list to hang", func() bool { return s.Cloud.Count(faultsListServers) > lists })
	requireProbesPass(t, s)
	assert.Zero(t, s.StopProvider())

	s.StartProvider("-create-timeout=2s")
	s.WaitMetricAtLeast(faultsRequests, cluster.Labels{"outcome": "timeout"}, 1)
	faultsWaitBlocked(s, name, fault.CloudUnavailable)
	end()
	faultsWaitHealthy(s, name)
}

func TestSlowCreatesHoldUpNoDeletion(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	leaving := s.NewMachine("leaving")
	s.WaitPhase(leaving, scenario.Provisioned)
	release := faultsHoldCreates(s)
	s.NewMachineSet("slow", 20)
	s.WaitUntil("every create slot to be taken", func() bool { return s.Cloud.PeakConcurrentCreates() >= 2 })
	s.WaitMetric("mapi_cloudscale_create_limit", nil, 2)
	s.WaitMetric("mapi_cloudscale_creates_in_flight", nil, 2)
	s.WaitMetric("mapi_cloudscale_creates_queued", nil, 18)

	s.DeleteMachine(leaving)
	s.WaitGone(leaving)
	assert.Equal(t, 2, s.Cloud.PeakConcurrentCreates())

	release()
	s.WaitMachines("slow", 20, scenario.Provisioned)
	assert.Len(t, s.Project.Servers(), 20)
}

func TestErrorThatDiffersEachTimeChangesNoStatusAndSkipsNoPause(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	refusal := func(id int) cloudsim.Fault {
		return cloudsim.Fault{Route: createServer, Status: http.StatusBadRequest, Body: fmt.Sprintf(`{"detail":"Try later. Reference req-%dabc."}`, id)}
	}
	for id := range 4 {
		s.Cloud.Inject(refusal(id).Once())
	}
	end := s.Cloud.Inject(refusal(4))
	start := time.Now()
	name := s.NewMachine("app")
	faultsWaitBlocked(s, name, fault.Refused)
	first := s.Machine(name).Status

	// Each touch wakes the controller at once, whatever its backoff.
	touches := 0
	s.WaitUntil("five refusals", func() bool {
		touches++
		s.EditMachine(name, scenario.Annotate("test.example.net/touched", strconv.Itoa(touches)))
		return s.Cloud.Count(createServer) >= 5
	})
	assert.LessOrEqual(t, s.Cloud.Count(createServer), faultsMostIn(start, 600*time.Millisecond))
	latest := s.Machine(name).Status
	assert.Equal(t, first.Conditions, latest.Conditions)
	assert.Equal(t, first.LastUpdated, latest.LastUpdated, "a health check's startup clock was restarted")

	end()
	faultsWaitHealthy(s, name)
	end = s.Cloud.Inject(cloudsim.Fault{Status: http.StatusInternalServerError})
	s.WaitCondition(name, "InstanceExists", corev1.ConditionUnknown, "")
	s.Cloud.Inject(cloudsim.HTMLPage(http.StatusBadGateway))
	end()
	scenario.WaitFor(s, name, "show a new cause that lasts", func(m *machinev1.Machine) bool {
		return strings.Contains(scenario.Condition(m, "InstanceExists").Message, "HTTP 502")
	})
}

func TestNoSecretShowsWhenTheAPIEchoesTheRequest(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	s.SetUserData(`{ password: std.trace(std.extVar('context').data.ignitionCA, std.extVar('context').data.ignitionCA) }`)
	s.StartProvider()
	userData := `{"password":"` + s.UserDataMarker + `"}`
	quoting := func(text string) cloudsim.Fault {
		return cloudsim.Fault{Status: http.StatusBadRequest, Body: fmt.Sprintf(`{"user_data":[%q]}`, "Cannot parse "+text)}
	}
	echoes := map[string]struct {
		answer cloudsim.Fault
		class  fault.Class
	}{
		"whole":     {cloudsim.Fault{EchoRequest: true}, fault.Refused},
		"forbidden": {cloudsim.Fault{EchoRequest: true, Status: http.StatusForbidden}, fault.Credentials},
		"failing":   {cloudsim.Fault{EchoRequest: true, Status: http.StatusInternalServerError}, fault.CreateUnknown},
		"quoted":    {quoting(userData), fault.Refused},
		"encoded":   {quoting(base64.StdEncoding.EncodeToString([]byte(userData))), fault.Refused},
	}
	for name, echo := range echoes {
		faultsOnCreateOf(s, name, echo.answer)
		s.NewMachine(name)
	}
	good := faultsRunning(s, "good")
	require.Equal(t, userData, s.Server(good).UserData)
	for name, echo := range echoes {
		if message := faultsWaitBlocked(s, s.Name(name), echo.class); echo.class != fault.CreateUnknown {
			assert.Contains(t, message, "[withheld]", name)
		}
	}

	s.Cloud.Inject(cloudsim.Fault{Route: deleteServer, EchoRequest: true})
	s.DeleteMachine(good)
	assert.Contains(t, faultsWaitBlocked(s, good, fault.Refused), "[withheld]")
	s.Cloud.Inject(cloudsim.Fault{Route: faultsListServers, EchoRequest: true, Status: http.StatusForbidden})
	assert.Contains(t, faultsWaitBlocked(s, good, fault.Credentials), "[withheld]")
	// The scenario ends by searching logs, events, every version of each Machine and the metrics for the markers.
}
