package cloud

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// Outcome says how a request ended. Its text is a metric label value.
type Outcome string

// The outcomes.
const (
	OutcomeOK           Outcome = "ok"
	OutcomeNotFound     Outcome = "not_found"
	OutcomeRefused      Outcome = "refused"
	OutcomeUnauthorized Outcome = "unauthorized"
	OutcomeForbidden    Outcome = "forbidden"
	OutcomeThrottled    Outcome = "throttled"
	OutcomeServer       Outcome = "server"
	OutcomeMalformed    Outcome = "malformed"
	OutcomeTimeout      Outcome = "timeout"
	OutcomeNetwork      Outcome = "network"
	OutcomeCanceled     Outcome = "canceled"
)

const (
	maxRetryAfter    = 10 * time.Minute
	maxErrorMessages = 5
	maxErrorDepth    = 8
)

// Error is a call that did not succeed.
type Error struct {
	// Status is the HTTP status, or zero when no answer came.
	Status  int
	Outcome Outcome

	classified *fault.Error
	noEffect   bool
}

func (e *Error) Error() string { return e.classified.Message }
func (e *Error) Unwrap() error { return e.classified }

// HadNoEffect reports whether the failed call certainly changed nothing: it was never sent, or the API
// itself refused it. After any other failure the change may or may not have been made.
func HadNoEffect(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.noEffect
}

// Overloaded reports whether the cloud asked its callers to slow down.
func Overloaded(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.overloaded()
}

func (e *Error) overloaded() bool {
	return e.Status == http.StatusTooManyRequests || e.Status == http.StatusServiceUnavailable
}

func notSent(cause error) *Error {
	return &Error{Outcome: OutcomeCanceled, classified: fault.Of(cause), noEffect: true}
}

// transportError names the kind of failure only: the text of a network error holds ports and addresses
// that differ each time, and changing text in a Machine's status would wake the controller without end.
func transportError(ctx context.Context, route string, err error, sent bool) *Error {
	outcome, what := OutcomeNetwork, "the connection broke"
	_, lookupFailed := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		outcome, what = OutcomeTimeout, "no answer came in time"
	case ctx.Err() != nil:
		outcome, what = OutcomeCanceled, "the call was cancelled"
	case lookupFailed:
		what = "the API's host name could not be resolved"
	case untrusted:
		what = "the API's TLS certificate is not trusted"
	case !sent:
		what = "no connection could be made"
	}
	return &Error{Outcome: outcome, classified: fault.New(fault.CloudUnavailable, "%s: %s", route, what), noEffect: !sent}
}

func malformedError(route string, status int) *Error {
	return &Error{Status: status, Outcome: OutcomeMalformed, classified: fault.New(fault.CloudUnavailable,
		"%s: the HTTP %d answer is not the API's JSON; a proxy may be in the way", route, status)}
}

// quotaWords is a hint only, as the API's wording is unknown. A miss is retried in the same way.
var quotaWords = regexp.MustCompile(`(?i)quota|capacity|insufficient (res|mem|cpu|vcpu|stor)|not enough|no valid host|limit (is |has been )?(reached|exceeded)|out of stock`)

func answerError(route string, response *http.Response, body []byte, now time.Time, secrets secrecy) *Error {
	status := response.StatusCode
	failure := func(outcome Outcome, class fault.Class, text string) *Error {
		classified := fault.New(class, "%s: HTTP %d: %s", route, status, text).After(retryAfter(response.Header, now))
		return &Error{Status: status, Outcome: outcome, classified: classified, noEffect: status < 500}
	}
	messages, isJSON := flatten(body)
	text := strings.Join(messages, "; ")
	switch {
	case status == http.StatusTooManyRequests:
		return failure(OutcomeThrottled, fault.Throttled, "the API is throttling this token")
	case !isJSON || status < 400 || status == http.StatusRequestTimeout:
		malformed := malformedError(route, status)
		malformed.classified.RetryAfter = retryAfter(response.Header, now)
		return malformed
	case status >= 500:
		return failure(OutcomeServer, fault.CloudUnavailable, "the API is failing or under maintenance")
	case status == http.StatusUnauthorized:
		return failure(OutcomeUnauthorized, fault.Credentials, "the API token is revoked, wrong or read-only")
	case status == http.StatusNotFound && !hasDetail(body) && !strings.HasPrefix(route, http.MethodPost):
		// Only the API's own 404 speaks for absence.
		return malformedError(route, status)
	case status == http.StatusNotFound:
		return failure(OutcomeNotFound, fault.NotFound, publicText(messages, secrets))
	case quotaWords.MatchString(text):
		return failure(OutcomeRefused, fault.Quota, publicText(messages, secrets))
	case status == http.StatusForbidden:
		return failure(OutcomeForbidden, fault.Credentials, publicText(messages, secrets)+" (is the API token read-only?)")
	default:
		return failure(OutcomeRefused, fault.Refused, publicText(messages, secrets))
	}
}

func publicText(messages []string, secrets secrecy) string {
	if len(messages) == 0 {
		return "no reason given"
	}
	scrubber := newScrubber(secrets)
	var public []string
	for _, message := range messages[:min(len(messages), maxErrorMessages)] {
		public = append(public, scrubber.scrub(message))
	}
	return strings.Join(public, "; ")
}

func hasDetail(body []byte) bool {
	var answer struct{ Detail string }
	return json.Unmarshal(body, &answer) == nil && answer.Detail != ""
}

// flatten turns an error body of any JSON shape into "field: message" lines in a stable order.
func flatten(body []byte) (messages []string, isJSON bool) {
	var walk func(field string, value json.RawMessage, depth int) bool
	walk = func(field string, value json.RawMessage, depth int) bool {
		var (
			text   string
			items  []json.RawMessage
			fields map[string]json.RawMessage
		)
		switch {
		case depth > maxErrorDepth:
		case json.Unmarshal(value, &fields) == nil && fields != nil:
			for _, key := range slices.Sorted(maps.Keys(fields)) {
				walk(nestedField(field, key), fields[key], depth+1)
			}
			return true
		case json.Unmarshal(value, &items) == nil && items != nil:
			for _, item := range items {
				walk(field, item, depth+1)
			}
			return true
		case depth > 0 && json.Unmarshal(value, &text) == nil && text != "":
			messages = append(messages, strings.TrimPrefix(field+": "+text, ": "))
		}
		return false
	}
	isJSON = walk("", body, 0)
	return messages, isJSON
}

func nestedField(parent, key string) string {
	if key == "detail" || key == "non_field_errors" {
		return parent
	}
	return strings.TrimPrefix(fmt.Sprintf("%s.%s", parent, key), ".")
}

func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	var pause time.Duration
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		pause = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(value); err == nil {
		pause = date.Sub(now)
	}
	return min(max(pause, 0), maxRetryAfter)
}
