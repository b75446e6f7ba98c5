package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
)

// APIRequest is one call to the Kubernetes API.
type APIRequest struct {
	// Verb is as in RBAC: get, list, watch, create, update, patch, delete, deletecollection.
	Verb string
	// Resource is the plural, such as "machines", and empty for discovery.
	Resource, Subresource string
	Namespace, Name       string
	URL                   string
	Body                  []byte
	// Status is the API server's answer, and 0 if the request did not get that far.
	Status int
}

// IsWrite reports whether the request may change something.
func (r APIRequest) IsWrite() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

// An APIHook may block, or kill the provider. It returns nil to let the exchange go on, an error from
// k8s.io/apimachinery/pkg/api/errors to answer with it, or ErrHangUp.
type APIHook func(APIRequest) error

// ErrHangUp makes the proxy close the connection without an answer.
var ErrHangUp = errors.New("hang up")

// APIProxy stands between a provider and the API server, to record and disturb what passes.
type APIProxy struct {
	server    *httptest.Server
	target    *url.URL
	transport http.RoundTripper

	mu            sync.Mutex
	requests      []*APIRequest
	before, after []*APIHook
	pauses        []*watchPause
}

type watchPause struct {
	resources []string
	resumed   chan struct{}
}

var requestParser = request.RequestInfoFactory{
	APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api"),
}

// StartAPIProxy forwards requests under the given identity; nil is the administrator.
func (c *Cluster) StartAPIProxy(identity *rest.Config) (*APIProxy, error) {
	if identity == nil {
		identity = c.Config
	}
	target, err := url.Parse(identity.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(identity)
	if err != nil {
		return nil, err
	}
	p := &APIProxy{target: target, transport: transport}
	p.server = httptest.NewServer(http.HandlerFunc(p.serve))
	c.onStop(func() error { p.Close(); return nil })
	return p, nil
}

// Config leads a client through the proxy.
func (p *APIProxy) Config() *rest.Config { return &rest.Config{Host: p.server.URL, QPS: -1} }

// Close cuts all connections, without waiting for hooks that still block.
func (p *APIProxy) Close() { p.server.Config.Close() }

// Requests returns every request so far, in order of arrival.
func (p *APIProxy) Requests() []APIRequest {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := make([]APIRequest, len(p.requests))
	for i, recorded := range p.requests {
		requests[i] = *recorded
	}
	return requests
}

// Writes returns the requests so far that may have changed something.
func (p *APIProxy) Writes() []APIRequest {
	return slices.DeleteFunc(p.Requests(), func(r APIRequest) bool { return !r.IsWrite() })
}

// Before calls the hook before each request is forwarded. After an error, the request has no effect.
func (p *APIProxy) Before(hook APIHook) (remove func()) { return addTo(&p.mu, &p.before, &hook) }

// After calls the hook once a request has taken effect and before the client learns of it.
func (p *APIProxy) After(hook APIHook) (remove func()) { return addTo(&p.mu, &p.after, &hook) }

// Fail answers the next matching requests with err in place of forwarding them; times 0 means all.
func (p *APIProxy) Fail(match func(APIRequest) bool, times int, err error) (remove func()) {
	var matched atomic.Int64
	return p.Before(func(r APIRequest) error {
		if match(r) && (times == 0 || matched.Add(1) <= int64(times)) {
			return err
		}
		return nil
	})
}

// PauseWatches holds back the watch events of these resources, or of all, so that the client's cache
// goes stale. Resuming delivers them in order.
func (p *APIProxy) PauseWatches(resources ...string) (resume func()) {
	pause := &watchPause{resources: resources, resumed: make(chan struct{})}
	remove := addTo(&p.mu, &p.pauses, pause)
	return sync.OnceFunc(func() { remove(); close(pause.resumed) })
}

func addTo[T any](mu *sync.Mutex, list *[]*T, item *T) (remove func()) {
	mu.Lock()
	defer mu.Unlock()
	*list = append(*list, item)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		*list = slices.DeleteFunc(*list, func(other *T) bool { return other == item })
	}
}

func (p *APIProxy) serve(w http.ResponseWriter, r *http.Request) {
	call, err := p.record(r)
	if err == nil {
		err = p.runHooks(&p.before, call)
	}
	if err != nil {
		answerWith(w, r, err)
		return
	}
	forwarder := httputil.ReverseProxy{
		Rewrite:       func(out *httputil.ProxyRequest) { out.SetURL(p.target) },
		Transport:     p.transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ErrorHandler:  answerWith,
		ModifyResponse: func(response *http.Response) error {
			p.mu.Lock()
			call.Status = response.StatusCode
			p.mu.Unlock()
			if call.Verb == "watch" {
				response.Body = pausableBody{response.Body, func() { p.waitWhilePaused(r.Context(), call.Resource) }}
			}
			return p.runHooks(&p.after, call)
		},
	}
	forwarder.ServeHTTP(w, r)
}

func (p *APIProxy) record(r *http.Request) (*APIRequest, error) {
	info, err := requestParser.NewRequestInfo(r)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	call := &APIRequest{
		Verb: info.Verb, Resource: info.Resource, Subresource: info.Subresource,
		Namespace: info.Namespace, Name: info.Name, URL: r.URL.String(), Body: body,
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, call)
	return call, nil
}

func (p *APIProxy) runHooks(list *[]*APIHook, call *APIRequest) error {
	p.mu.Lock()
	hooks := slices.Clone(*list)
	p.mu.Unlock()
	for _, hook := range hooks {
		if err := (*hook)(*call); err != nil {
			return err
		}
	}
	return nil
}

func (p *APIProxy) waitWhilePaused(ctx context.Context, resource string) {
	for ctx.Err() == nil {
		var resumed chan struct{}
		p.mu.Lock()
		for _, pause := range p.pauses {
			if len(pause.resources) == 0 || slices.Contains(pause.resources, resource) {
				resumed = pause.resumed
			}
		}
		p.mu.Unlock()
		if resumed == nil {
			return
		}
		select {
		case <-resumed:
		case <-ctx.Done():
		}
	}
}

// pausableBody waits after reading, because a read already blocks when a pause begins.
type pausableBody struct {
	io.ReadCloser
	wait func()
}

func (b pausableBody) Read(buffer []byte) (int, error) {
	defer b.wait()
	return b.ReadCloser.Read(buffer)
}

func answerWith(w http.ResponseWriter, _ *http.Request, err error) {
	var apiError apierrors.APIStatus
	if !errors.As(err, &apiError) {
		panic(http.ErrAbortHandler)
	}
	status := apiError.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // The client may be gone.
}
