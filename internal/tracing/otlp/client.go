package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-logr/logr"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/version"
)

const maxAnswerBytes = 64 << 10

// The answers after which OTLP allows another try.
var (
	retryableHTTP = []int{
		http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
	}
	// CANCELLED, DEADLINE_EXCEEDED, ABORTED, OUT_OF_RANGE, UNAVAILABLE, DATA_LOSS
	retryableGRPC = []string{"1", "4", "10", "11", "14", "15"}
)

// client implements otlptrace.Client. The SDK calls it from one goroutine, which does nothing else.
type client struct {
	settings
	http *http.Client
	log  logr.Logger
	// abort ends running, and with it every upload.
	running context.Context
	abort   context.CancelFunc
	failing bool
}

func newClient(s settings, log logr.Logger) *client {
	transport := &http.Transport{TLSClientConfig: s.tls, IdleConnTimeout: time.Minute, Protocols: &http.Protocols{}}
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 15 * time.Second}
	transport.Protocols.SetHTTP1(!s.grpc)
	transport.Protocols.SetHTTP2(true)
	if s.grpc && s.url.Scheme == "http" {
		transport.Protocols.SetUnencryptedHTTP2(true) // No HTTP proxy forwards this.
	} else {
		transport.Proxy = http.ProxyFromEnvironment
	}
	c := &client{settings: s, log: log, http: &http.Client{
		Transport: transport, Timeout: s.timeout,
		// A redirect would turn the POST into a GET, or take the headers elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	c.running, c.abort = context.WithCancel(context.Background())
	return c
}

func (c *client) Start(context.Context) error { return nil }

func (c *client) Stop(context.Context) error {
	c.http.CloseIdleConnections()
	return nil
}

// UploadTraces tries until the context ends, and then drops the batch. It returns no error, which the SDK would
// print for each batch: an outage is logged when it starts and when it ends.
func (c *client) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.running, cancel)()
	body, err := c.encode(spans)
	if err != nil {
		c.report(err)
		return nil
	}
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		err := c.post(ctx, body)
		c.report(err)
		return struct{}{}, err
	})
	return nil
}

func (c *client) report(err error) {
	switch {
	case c.running.Err() != nil:
	case err != nil && !c.failing:
		c.log.Error(err, "The collector does not take spans, so some may be lost", "collector", c.url.Host)
	case err == nil && c.failing:
		c.log.Info("The collector takes spans again", "collector", c.url.Host)
	}
	c.failing = err != nil
}

func (c *client) encode(spans []*tracepb.ResourceSpans) ([]byte, error) {
	// OTLP keeps TracesData equal on the wire to the export request, whose Go package imports grpc-go.
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil {
		return nil, err
	}
	var compressed byte
	if c.gzip {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, err = writer.Write(body)
		err = errors.Join(err, writer.Close())
		body, compressed = packed.Bytes(), 1
	}
	if c.grpc {
		body = append(binary.BigEndian.AppendUint32([]byte{compressed}, uint32(len(body))), body...)
	}
	return body, err
}

func (c *client) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err != nil {
		return backoff.Permanent(withoutURL(err))
	}
	request.Header = c.requestHeader()
	response, err := c.http.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer func() { _ = response.Body.Close() }()
	// Trailers follow the body.
	if _, err := io.Copy(io.Discard, io.LimitReader(response.Body, maxAnswerBytes)); err != nil {
		return err
	}
	if err := httpFailure(response); err != nil || !c.grpc {
		return err
	}
	return grpcFailure(response)
}

func (c *client) requestHeader() http.Header {
	header, encoding := c.header.Clone(), "Content-Encoding"
	header.Set("User-Agent", serviceName+"/"+version.String())
	header.Set("Content-Type", "application/x-protobuf")
	if c.grpc {
		encoding = "Grpc-Encoding"
		header.Set("Content-Type", "application/grpc")
		header.Set("Te", "trailers")
	}
	if c.gzip {
		header.Set(encoding, "gzip")
	}
	return header
}

// withoutURL keeps a key in the endpoint's query out of the log.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func httpFailure(response *http.Response) error {
	if response.StatusCode >= 200 && response.StatusCode <= 299 {
		return nil
	}
	err := fmt.Errorf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	if !slices.Contains(retryableHTTP, response.StatusCode) {
		return backoff.Permanent(err)
	}
	if seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")); seconds > 0 {
		return fmt.Errorf("%w: %w", err, backoff.RetryAfter(seconds))
	}
	return err
}

func grpcFailure(response *http.Response) error {
	fields := response.Trailer
	if response.Header.Get("Grpc-Status") != "" {
		fields = response.Header // An answer without a message has only headers.
	}
	status := fields.Get("Grpc-Status")
	switch status {
	case "0":
		return nil
	case "":
		return backoff.Permanent(errors.New("the answer is not gRPC; is this the collector's HTTP port?"))
	}
	message, _ := url.PathUnescape(fields.Get("Grpc-Message"))
	err := fmt.Errorf("gRPC status %.3s: %.200q", status, message)
	if !slices.Contains(retryableGRPC, status) {
		return backoff.Permanent(err)
	}
	return err
}
