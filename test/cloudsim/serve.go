package cloudsim

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/clock"
)

const maxRequestBytes = 16 << 20

// serve takes a request through the log, latency, hooks and faults to its handler.
func (c *Cloud) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		detail(http.StatusRequestEntityTooLarge, "The request body is incomplete or larger than 16 MiB.").write(w, nil)
		return
	}
	matched, ids := matchRoute(r.Method, r.URL.Path)
	request := &Request{Method: r.Method, Path: r.URL.Path, Route: matched.name, Query: r.URL.Query(), Header: r.Header.Clone(), Body: body}
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		request.Token = token
	}
	if len(ids) > 0 {
		request.UUID = ids[len(ids)-1]
	}

	in := &call{
		method: r.Method, path: r.URL.Path, ids: ids, query: request.Query, rawQuery: r.URL.RawQuery, body: body,
	}
	if host, _, err := net.SplitHostPort(r.RemoteAddr); err == nil {
		in.origin.IPAddress = &host
	}
	answer, extraHeader := c.process(request, in, matched.handle, r.Context().Done())
	if answer.status == 0 {
		panic(http.ErrAbortHandler) // net/http's way to cut a connection
	}
	answer.write(w, extraHeader)
}

// process returns the answer to send, whose status is 0 to cut the connection.
func (c *Cloud) process(request *Request, in *call, handle handler, callerLeft <-chan struct{}) (answer reply, extraHeader http.Header) {
	latency := c.begin(request)
	in.arrivedAt = request.Time
	defer func() { c.finish(request, answer.status) }()
	// A request that has arrived takes effect even if its sender gives up.
	if !c.await(latency, nil) {
		return reply{}, nil
	}
	c.runHooks(*request, Before)

	fault := c.claimFault(request)
	spoilt := fault.answer(request)
	replaced := spoilt.status != 0 || fault.Drop || fault.Hang
	genuine, delay := c.takeEffect(fault.Fault, replaced, func() reply { return c.dispatch(request, in, handle) })
	if queued := genuine.queued; queued != nil {
		if !c.awaitTurn(queued, callerLeft) {
			return reply{}, nil
		}
		genuine, delay = queued.answer, queued.delay
	}
	if genuine.status != 0 {
		done := *request
		done.Status = genuine.status
		c.runHooks(done, After)
	}

	if !c.await(delay, callerLeft) {
		return reply{}, nil
	}
	if fault.Hang {
		select {
		case <-fault.cleared:
		case <-callerLeft:
			return reply{}, nil
		case <-c.closed:
			return reply{}, nil
		}
	}
	switch {
	case fault.Drop:
		return reply{}, nil
	case spoilt.status != 0:
		return spoilt, fault.Header
	}
	return genuine, fault.Header
}

func (c *Cloud) begin(request *Request) (latency clock.Timer) {
	defer c.lock()()
	request.Time = c.now
	if granted, ok := c.tokens[request.Token]; ok {
		request.Project = granted.project.name
	}
	c.requests = append(c.requests, request)
	if request.Route == createServerRoute {
		c.creates++
		c.peakCreates = max(c.peakCreates, c.creates)
	}
	return c.timer(c.options.Latency)
}

func (c *Cloud) finish(request *Request, status int) {
	defer c.lock()()
	request.Status = status
	if request.Route == createServerRoute {
		c.creates--
	}
}

// takeEffect runs the request now, later or never, as the fault has it.
func (c *Cloud) takeEffect(fault Fault, replaced bool, effect func() reply) (genuine reply, delay clock.Timer) {
	defer c.lock()()
	switch {
	case fault.EffectDelay > 0:
		c.after(fault.EffectDelay, func() { effect() })
	case fault.AfterEffect || !replaced:
		genuine = effect()
	}
	answerDelay := func(genuine reply) time.Duration {
		if replaced && !fault.Hang {
			return fault.Delay
		}
		return fault.Delay + genuine.delay
	}
	if genuine.queued != nil {
		genuine.queued.answerDelay = answerDelay
		return genuine, nil
	}
	return genuine, c.timer(answerDelay(genuine))
}

func (c *Cloud) dispatch(request *Request, in *call, handle handler) reply {
	granted, known := c.tokens[request.Token]
	switch {
	case request.Token == "":
		return detail(http.StatusUnauthorized, "Authentication credentials were not provided.")
	case !known:
		return detail(http.StatusUnauthorized, "Invalid token.")
	}
	if wait := granted.project.throttle(); wait > 0 {
		throttled := TooManyRequests(wait)
		return reply{status: throttled.Status, body: []byte(throttled.Body), header: throttled.Header}
	}
	if granted.readOnly && request.Method != http.MethodGet {
		return detail(cmp.Or(c.options.Guesses.ReadOnlyStatus, http.StatusForbidden), "You do not have permission to perform this action.")
	}
	in.origin.Actor.APIToken = &granted.identity
	return handle(granted.project, in)
}

// throttle spends one request of the allowance, or says how long until there is one.
func (p *Project) throttle() time.Duration {
	if p.limiter == nil {
		return 0
	}
	now := p.cloud.now
	reservation := p.limiter.ReserveN(now, 1)
	wait := reservation.DelayFrom(now)
	if wait > 0 {
		reservation.CancelAt(now)
	}
	return wait
}

func (r reply) write(w http.ResponseWriter, extraHeader http.Header) {
	if r.status != http.StatusNoContent {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(r.body)))
	}
	for _, header := range []http.Header{r.header, extraHeader} {
		for name, values := range header {
			w.Header()[http.CanonicalHeaderKey(name)] = values
		}
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // the client may have left
}
