// Package cloud talks to the cloudscale.ch API and remembers what it saw. It knows nothing of Kubernetes.
//
// Every call has a deadline and draws on one rate limit per token. No call is ever repeated here: only
// the caller knows whether that is safe. Every error has a class and a text that is free of secrets.
package cloud

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	// DefaultURL is the address of the real API.
	DefaultURL = "https://api.cloudscale.ch/"

	maxAnswerBytes = 64 << 20
	maxErrorBytes  = 1 << 20
)

// Request describes a finished call to an observer. Status is zero when no answer came.
type Request struct {
	// Route is the method and the path's template, such as "DELETE /v1/servers/{uuid}".
	Route    string
	Status   int
	Outcome  Outcome
	Duration time.Duration
	// Delayed is how long the call waited for the token's rate limit.
	Delayed time.Duration
}

// Write describes a change before it is sent. It holds no secret.
type Write struct {
	Route   string
	Summary string
}

// CheckURL returns an error for an address that cannot be that of the API.
func CheckURL(raw string) error {
	_, err := baseURL(raw)
	return err
}

// baseURL accepts both conventions for the API's address, with and without /v1.
func baseURL(raw string) (string, error) {
	parsed, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return "", errors.New("the cloud API's address must be an http or https URL, such as " + DefaultURL)
	}
	parsed.Path = strings.TrimSuffix(strings.TrimRight(parsed.Path, "/"), "/v1")
	parsed.RawPath, parsed.RawQuery, parsed.Fragment = "", "", ""
	return parsed.String(), nil
}

func newHTTPClient(keepAlive bool) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DisableKeepAlives:   !keepAlive,
			MaxIdleConnsPerHost: 16,
			IdleConnTimeout:     45 * time.Second,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
		},
		// Following a redirect would repeat a POST, or turn it into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// call is one request. path is a template whose {uuid} parts are filled from ids.
type call struct {
	method, path string
	ids          []string
	body         any
	// query is already encoded.
	query string
	// summary says what a write does, for the write guard.
	summary string
	// secret is text of the body that an error must not echo.
	secret string
	// irreversible marks a call whose repetition would cost a second server.
	irreversible bool
	decode       func(*json.Decoder) error
}

func (c call) route() string { return c.method + " " + c.path }

func (c call) url(base string) string {
	path := c.path
	for _, id := range c.ids {
		path = strings.Replace(path, "{uuid}", url.PathEscape(id), 1)
	}
	if c.query != "" {
		path += "?" + c.query
	}
	return base + path
}

func (p *Project) do(ctx context.Context, c call) error {
	if err := p.admit(ctx, c); err != nil {
		return notSent(err)
	}
	delayed, err := p.rateLimit.spend(ctx, c.method)
	if err != nil {
		return notSent(err)
	}
	started := time.Now()
	status, failure := p.exchange(ctx, c)
	outcome := OutcomeOK
	if failure != nil {
		outcome = failure.Outcome
	}
	done := Request{Route: c.route(), Status: status, Outcome: outcome, Duration: time.Since(started), Delayed: delayed}
	p.options.Observe(done)
	p.options.Trace(ctx, done)
	p.rateLimit.learn(c.method, failure)
	p.learnAccess(c.method, failure)
	if failure != nil {
		return failure
	}
	return nil
}

func (p *Project) admit(ctx context.Context, c call) error {
	for _, id := range c.ids {
		if id == "" {
			// The path would name the whole collection.
			return fault.New(fault.Refused, "%s needs a UUID", c.route())
		}
	}
	if c.method == http.MethodGet {
		return nil
	}
	return p.options.AllowWrite(ctx, Write{Route: c.route(), Summary: c.summary})
}

func (p *Project) exchange(ctx context.Context, c call) (int, *Error) {
	client, timeout := p.http, p.options.WriteTimeout
	if c.method == http.MethodGet {
		timeout = p.options.CallTimeout
	}
	if c.irreversible {
		// A pooled connection may be dead, which would look like a lost answer and cost a settle window.
		client, timeout = p.singleUseHTTP, p.options.CreateTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})

	request, err := p.newRequest(ctx, c)
	if err != nil {
		return 0, notSent(fault.New(fault.Refused, "%s could not be encoded", c.route()))
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, transportError(ctx, c.route(), err, connected.Load())
	}
	defer func() { _ = response.Body.Close() }()

	if response.StatusCode < 200 || response.StatusCode > 299 {
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // A cut body is classified as not JSON.
		secrets := secrecy{token: p.token, userData: c.secret, body: c.body}
		return response.StatusCode, answerError(c.route(), response, body, p.options.Clock.Now(), secrets)
	}
	body := io.LimitReader(response.Body, maxAnswerBytes)
	if c.decode != nil {
		err = c.decode(json.NewDecoder(body))
	} else if strings.Contains(response.Header.Get("Content-Type"), "html") {
		err = errMalformed
	}
	switch {
	case err == nil:
		_, _ = io.Copy(io.Discard, body) // Lets the connection be reused.
		return response.StatusCode, nil
	case ctx.Err() != nil:
		return response.StatusCode, transportError(ctx, c.route(), err, true)
	default:
		failure := malformedError(c.route(), response.StatusCode)
		if fault.Is(err, fault.CloudUnavailable) {
			failure.classified.Message = c.route() + ": " + err.Error()
		}
		return response.StatusCode, failure
	}
}

func (p *Project) newRequest(ctx context.Context, c call) (*http.Request, error) {
	var body io.Reader
	if c.body != nil {
		encoded, err := json.Marshal(c.body)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(ctx, c.method, c.url(p.options.URL), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+p.token)
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", p.options.UserAgent)
	return request, nil
}
