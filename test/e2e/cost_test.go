package e2e

import (
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// costOf runs the work and returns its cloud calls by route, without the ones that all Machines share.
// Those it checks: each catalogue once, and server lists no faster than one a second after the first few.
func costOf(s *scenario.Scenario, work func()) map[string]int {
	s.T.Helper()
	s.Cloud.ResetRequests()
	started := time.Now()
	work()
	calls := map[string]int{}
	for _, request := range s.Cloud.Requests() {
		calls[request.Route]++
	}
	for route, count := range calls {
		switch {
		case route == "GET /v1/servers":
			assert.LessOrEqual(s.T, float64(count), 10+time.Since(started).Seconds(), route)
		case strings.HasPrefix(route, "GET ") && !strings.Contains(route, "{uuid}"):
			assert.Equal(s.T, 1, count, route)
		default:
			continue
		}
		delete(calls, route)
	}
	return calls
}

func TestAMachineCostsOneCallToCreateTwoToDeleteAndNoneInBetween(t *testing.T) {
	t.Parallel()
	const fleet = 12
	s := scenario.New(t, scenario.WithAPIProxy(), scenario.WithFlags("-inventory-interval=1h"), scenario.WithCloud(cloudsim.Options{}))
	var names []string
	assert.Equal(t, map[string]int{createServer: fleet}, costOf(s, func() {
		s.NewMachineSet("app", fleet)
		names = s.WaitRunning("app", fleet)
		for _, name := range names {
			scenario.WaitFor(s, name, "show its server running", func(m *machinev1.Machine) bool {
				return scenario.Condition(m, "ServerRunning").Status == "True" && m.Annotations[instanceStateAnnotation] == "running"
			})
		}
	}))

	s.Provider.Kill()
	writes := len(s.Proxy.Writes())
	assert.Empty(t, costOf(s, func() {
		s.StartProvider()
		s.WaitMetricAtLeast("mapi_cloudscale_operations_total", cluster.Labels{"verb": "update", "outcome": "ok"}, fleet)
		for range 30 {
			s.Metrics()
		}
		s.Reconcile(names[0])
	}), "a restart, a resync and scrapes")
	assert.Equal(t, 1, s.Cloud.Count("GET /v1/servers"))
	assert.LessOrEqual(t, s.Cloud.Count(""), 10)
	assert.Empty(t, s.Proxy.Writes()[writes:], "nothing has changed, so nothing is written")

	assert.Equal(t, map[string]int{"DELETE /v1/servers/{uuid}": fleet, "GET /v1/servers/{uuid}": fleet}, costOf(s, func() {
		s.Scale("app", 0)
		s.WaitRunning("app", 0)
	}))
}
