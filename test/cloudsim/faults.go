package cloudsim

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Fault replaces or spoils the answer to matching requests. Unless AfterEffect
// or EffectDelay is set, a request whose answer is replaced changes nothing.
type Fault struct {
	// Route is spelt like "POST /v1/servers". Empty means every route.
	Route string
	// Match narrows the fault further, for example to one token or UUID.
	Match func(Request) bool
	// Times is how many requests are hit. 0 means until the fault is cleared.
	Times int

	// AfterEffect lets the request take effect first.
	AfterEffect bool
	// EffectDelay makes the request take effect only this much later. The answer
	// is a 504 unless the fault gives another.
	EffectDelay time.Duration

	// Status and Body are the answer. A body alone comes with 200, and an error
	// status alone with a JSON detail.
	Status int
	Body   string
	// Header is added to the answer.
	Header http.Header
	// EchoRequest answers with an error (400 by default) that quotes the token and the body.
	EchoRequest bool
	// Delay holds the answer back.
	Delay time.Duration
	// Drop cuts the connection with no answer.
	Drop bool
	// Hang stays silent until the client leaves or the fault is cleared. Clearing
	// sends the answer, if there is one, and otherwise cuts the connection.
	Hang bool
}

// On returns the fault limited to a route.
func (f Fault) On(route string) Fault {
	f.Route = route
	return f
}

// Once returns the fault limited to one request.
func (f Fault) Once() Fault {
	f.Times = 1
	return f
}

// HTMLPage is a proxy answering in the API's place.
func HTMLPage(status int) Fault {
	return Fault{
		Status: status,
		Header: http.Header{"Content-Type": {"text/html"}},
		Body:   fmt.Sprintf("<!DOCTYPE html>\n<html><body><h1>%d %s</h1><hr>proxy</body></html>\n", status, http.StatusText(status)),
	}
}

// TruncatedJSON is a 200 whose body ends halfway.
func TruncatedJSON() Fault { return Fault{Body: `[{"uuid":"47cec963-fcd2-482f-bdb6-24461b2d47b1","na`} }

// NullBody is a 200 whose body is null.
func NullBody() Fault { return Fault{Body: "null"} }

// EmptyBody is a 200 with no body.
func EmptyBody() Fault { return Fault{Status: http.StatusOK} }

// TooManyRequests is a 429, with Retry-After unless that is zero.
func TooManyRequests(retryAfter time.Duration) Fault {
	f := Fault{Status: http.StatusTooManyRequests, Body: `{"detail":"Request was throttled."}`}
	if retryAfter > 0 {
		f.Header = http.Header{"Retry-After": {strconv.Itoa(int(math.Ceil(retryAfter.Seconds())))}}
	}
	return f
}

// Unavailable is the 503 of a maintenance window.
func Unavailable() Fault {
	return Fault{Status: http.StatusServiceUnavailable, Body: `{"detail":"The API is down for maintenance."}`}
}

// LostReply lets a request take effect and then cuts the connection.
func LostReply() Fault { return Fault{AfterEffect: true, Drop: true} }

type activeFault struct {
	Fault
	hits    int
	cleared chan struct{}
}

// Inject adds a fault. Of several that match a request, the oldest applies.
// It panics on a route that does not exist.
func (c *Cloud) Inject(fault Fault) (clear func()) {
	fault.Route = canonicalRoute(fault.Route)
	fault.Header = fault.Header.Clone()
	added := &activeFault{Fault: fault, cleared: make(chan struct{})}
	defer c.lock()()
	c.faults = append(c.faults, added)
	return func() {
		defer c.lock()()
		if i := slices.Index(c.faults, added); i >= 0 {
			c.faults = slices.Delete(c.faults, i, i+1)
			close(added.cleared)
		}
	}
}

// ClearFaults clears every fault.
func (c *Cloud) ClearFaults() {
	defer c.lock()()
	for _, f := range c.faults {
		close(f.cleared)
	}
	c.faults = nil
}

// claimFault returns the fault that hits a request, or one that does nothing.
func (c *Cloud) claimFault(request *Request) *activeFault {
	unlock := c.lock()
	candidates := slices.Clone(c.faults)
	unlock()
	// Match is the test's code and may call the simulator, so it runs unlocked.
	candidates = slices.DeleteFunc(candidates, func(f *activeFault) bool {
		return f.Route != "" && f.Route != request.Route || f.Match != nil && !f.Match(request.clone())
	})
	defer c.lock()()
	for _, f := range candidates {
		if slices.Contains(c.faults, f) && (f.Times == 0 || f.hits < f.Times) {
			f.hits++
			request.Faulted = true
			return f
		}
	}
	return &activeFault{}
}

// answer is the fault's own answer. Its status is 0 if it has none.
func (f Fault) answer(request *Request) reply {
	switch {
	case f.EchoRequest:
		return detail(cmp.Or(f.Status, http.StatusBadRequest),
			fmt.Sprintf("Cannot process %s %s with Authorization: Bearer %s and body %s", request.Method, request.Path, request.Token, request.Body))
	case f.Body == "" && f.Status >= http.StatusBadRequest:
		return detail(f.Status, http.StatusText(f.Status)+".")
	case f.Body != "" || f.Status != 0:
		return reply{status: cmp.Or(f.Status, http.StatusOK), body: []byte(f.Body)}
	case f.EffectDelay > 0:
		return detail(http.StatusGatewayTimeout, "Gateway Timeout.")
	}
	return reply{}
}
