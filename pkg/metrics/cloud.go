package metrics

import (
	"strconv"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

var cloudFamily = Family{Gate: "CloudAPIMetrics", Summary: "Requests to cloudscale.ch, and the health of each API token."}

// usualRequests are those of a healthy fleet, of which some happen only in a burst.
var usualRequests = [][]string{
	{"GET /v1/servers", "200", "ok"}, {"POST /v1/servers", "201", "ok"},
	{"GET /v1/servers/{uuid}", "200", "ok"}, {"GET /v1/servers/{uuid}", "404", "not_found"},
	{"PATCH /v1/servers/{uuid}", "204", "ok"}, {"DELETE /v1/servers/{uuid}", "204", "ok"},
	{"GET /v1/server-groups", "200", "ok"}, {"POST /v1/server-groups", "201", "ok"},
	{"GET /v1/flavors", "200", "ok"}, {"GET /v1/volumes", "200", "ok"},
}

var (
	cloudRequests = define(Definition{
		Name: "cloud_requests_total", Type: Counter, Family: cloudFamily, Stability: Stable, Labels: []string{"route", "status", "outcome"},
		Help: "Requests to the cloud. The status is none when no answer came. The outcome is ok, not_found, refused, unauthorized, forbidden, throttled, server, malformed, timeout, network or canceled.",
		zero: usualRequests,
	})
	cloudRequestDuration = define(Definition{
		Name: "cloud_request_duration_seconds", Type: Histogram, Family: cloudFamily, Stability: Beta, Labels: []string{"route", "result"},
		Help:    "Duration of the requests to the cloud. The result is ok (a 404 of the API included), error or no_answer.",
		Buckets: []float64{0.1, 0.25, 0.5, 1, 3, 10, 30, 120},
		zero:    combinations(routesOf(usualRequests), []string{"ok"}),
	})
	throttleWait = define(Definition{
		Name: "cloud_throttle_wait_seconds_total", Type: Counter, Family: cloudFamily, Stability: Beta,
		Help: "Time that requests waited for their token's rate budget.",
	})
	throttled = define(Definition{
		Name: "cloud_throttled", Type: Gauge, Family: cloudFamily, Stability: Beta, Labels: []string{"namespace", "secret"},
		Help: "1 while the token sits out a pause after HTTP 429 or 503. The secret is the name of its Secret, and empty for CLOUDSCALE_API_TOKEN.",
	})
	tokenHealthy = define(Definition{
		Name: "token_healthy", Type: Gauge, Family: cloudFamily, Stability: Beta, Labels: []string{"namespace", "secret", "access"},
		Help: "0 if the cloud last refused the token for this access, read or write. Only a write that succeeds, or a new token, clears write.",
	})
	inventoryUp = define(Definition{
		Name: "inventory_up", Type: Gauge, Family: cloudFamily, Stability: Beta, Labels: []string{"namespace", "secret"},
		Help: "0 if the token's latest server list failed.",
	})
	inventoryAge = define(Definition{
		Name: "inventory_age_seconds", Type: Gauge, Family: cloudFamily, Stability: Beta, Labels: []string{"namespace", "secret"},
		Help: "Age of the token's last good server list, or the time since the process began to lead.",
	})
)

func routesOf(requests [][]string) []string {
	routes := make([]string, len(requests))
	for i, request := range requests {
		routes[i] = request[0]
	}
	return routes
}

// CloudRequest measures a request to the cloud.
func (r *Recorder) CloudRequest(request cloud.Request) {
	status, result := strconv.Itoa(request.Status), "error"
	if request.Status == 0 {
		status, result = "none", "no_answer"
	} else if request.Outcome == cloud.OutcomeOK || request.Outcome == cloud.OutcomeNotFound {
		result = "ok"
	}
	r.counter(cloudRequests, request.Route, status, string(request.Outcome)).Inc()
	r.histogram(cloudRequestDuration, request.Route, result).Observe(request.Duration.Seconds())
	r.counter(throttleWait).Add(request.Delayed.Seconds())
}

// WatchProjects reports the tokens in use since that moment, and the servers that they see.
func (r *Recorder) WatchProjects(entries func() []projects.Entry, began time.Time) {
	r.addGauges(func(s *scrape) {
		inUse := entries()
		for _, entry := range inUse {
			project, namespace, secret := entry.Project, entry.Source.Namespace, entry.Source.Secret
			_, readAt, _ := project.Servers.Cached()
			s.add(tokenHealthy, oneIf(!project.Access().ReadsRefused), namespace, secret, "read")
			s.add(tokenHealthy, oneIf(!project.Access().WritesRefused), namespace, secret, "write")
			s.add(throttled, oneIf(project.Paused() != nil), namespace, secret)
			s.add(inventoryUp, oneIf(project.Servers.Failure() == nil), namespace, secret)
			s.add(inventoryAge, s.age(readAt, began), namespace, secret)
		}
		measureInventory(s, inUse)
	})
}
