// Package dryrun keeps every write from reaching the Kubernetes API, whichever client makes it.
package dryrun

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/client-go/transport"
)

const success = `{"kind":"Status","apiVersion":"v1","status":"Success"}`

// Transport returns a wrapper that logs each write and answers it itself. The API server's own dry run
// would not do: it needs the right to write, and a DELETE with a body ignores it.
func Transport(log logr.Logger) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper { return roundTripper{next: next, log: log} }
}

type roundTripper struct {
	next http.RoundTripper
	log  logr.Logger
}

// isReview: asking who a caller is and what they may do is a POST that stores nothing.
func isReview(request *http.Request) bool {
	return request.Method == http.MethodPost && (request.URL.Path == "/apis/authentication.k8s.io/v1/tokenreviews" ||
		request.URL.Path == "/apis/authorization.k8s.io/v1/subjectaccessreviews")
}

func (t roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet || isReview(request) {
		return t.next.RoundTrip(request)
	}
	var body []byte
	if request.Body != nil {
		defer func() { _ = request.Body.Close() }()
		var err error
		body, err = io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
	}
	t.describe(request, body)

	switch request.Method {
	case http.MethodPatch:
		read := request.Clone(request.Context())
		read.Method, read.Body, read.GetBody, read.ContentLength, read.URL.RawQuery = http.MethodGet, nil, nil, 0, ""
		// The object itself gives the same answer as its status, which takes a right of its own to read.
		read.URL.Path, read.URL.RawPath = strings.TrimSuffix(read.URL.Path, "/status"), ""
		return t.next.RoundTrip(read)
	case http.MethodDelete:
		return answer(request, "application/json", []byte(success)), nil
	default:
		return answer(request, request.Header.Get("Content-Type"), body), nil
	}
}

func (t roundTripper) describe(request *http.Request, body []byte) {
	log := t.log.WithValues("method", request.Method, "path", request.URL.Path)
	if strings.Contains(request.URL.Path, "/events") {
		log = log.V(2) // The event itself is logged where it is recorded.
	}
	// Only patches are shown: they are short, and the provider never patches a Secret.
	if strings.HasSuffix(request.Header.Get("Content-Type"), "merge-patch+json") {
		log = log.WithValues("patch", string(body))
	}
	log.Info("Dry run: would write to the cluster")
}

func answer(request *http.Request, contentType string, body []byte) *http.Response {
	return &http.Response{
		StatusCode: http.StatusOK, Request: request, Header: http.Header{"Content-Type": {contentType}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}
