package cloudsim

import (
	"bytes"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// Request is one request as the simulator received it.
type Request struct {
	Time   time.Time
	Method string
	Path   string
	// Route is spelt like "DELETE /v1/servers/{uuid}". An unknown route keeps its path.
	Route string
	// UUID is the last ID in the path, if there is one.
	UUID   string
	Query  url.Values
	Header http.Header
	Body   []byte
	Token  string
	// Project is the name of the token's project, or empty for an unknown token.
	Project string
	// Status is the status sent: 0 while the request is open, and if it was cut.
	// An After hook sees the status that the API itself gave.
	Status int
	// Faulted tells that an injected fault met the request.
	Faulted bool
}

func (r *Request) clone() Request {
	copied := *r
	copied.Query = url.Values(http.Header(r.Query).Clone())
	copied.Header = r.Header.Clone()
	copied.Body = bytes.Clone(r.Body)
	return copied
}

// Requests returns every request since the last reset, in order of arrival.
func (c *Cloud) Requests() []Request {
	defer c.lock()()
	return convert(c.requests, (*Request).clone)
}

// Writes returns the requests other than GET, refused ones included.
func (c *Cloud) Writes() []Request {
	defer c.lock()()
	var writes []Request
	for _, r := range c.requests {
		if r.Method != http.MethodGet {
			writes = append(writes, r.clone())
		}
	}
	return writes
}

// Count returns how many requests arrived for a route, or for all if it is empty.
// It panics on a route that does not exist, which would otherwise count 0 forever.
func (c *Cloud) Count(route string) int {
	route = canonicalRoute(route)
	defer c.lock()()
	count := 0
	for _, r := range c.requests {
		if route == "" || r.Route == route {
			count++
		}
	}
	return count
}

// PeakConcurrentCreates is the most server POSTs open at once since the last reset.
func (c *Cloud) PeakConcurrentCreates() int {
	defer c.lock()()
	return c.peakCreates
}

// ResetRequests forgets the requests so far, and the peaks of concurrent and queued creates.
func (c *Cloud) ResetRequests() {
	defer c.lock()()
	c.requests = nil
	c.peakCreates, c.peakQueuedCreates = c.creates, c.queuedCreates
}

// Phase tells a hook where a request stands.
type Phase int

const (
	// Before is ahead of any effect, and of the choice of a fault.
	Before Phase = iota
	// After follows the effect and precedes the answer. It is left out when a
	// fault prevents or postpones the effect.
	After
)

type hook struct{ call func(Request, Phase) }

// Hook calls a function around every request, outside the simulator's lock, so
// it may block or call the simulator. A request goes on if its sender has died.
func (c *Cloud) Hook(call func(Request, Phase)) (remove func()) {
	defer c.lock()()
	added := &hook{call}
	c.hooks = append(c.hooks, added)
	return func() {
		defer c.lock()()
		c.hooks = slices.DeleteFunc(c.hooks, func(h *hook) bool { return h == added })
	}
}

func (c *Cloud) runHooks(request Request, phase Phase) {
	unlock := c.lock()
	hooks := slices.Clone(c.hooks)
	unlock()
	for _, h := range hooks {
		h.call(request.clone(), phase)
	}
}
