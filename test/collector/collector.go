// Package collector runs the OpenTelemetry collector's real OTLP receiver on loopback, and keeps what it accepts.
package collector

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

const (
	timeout = time.Minute
	poll    = 5 * time.Millisecond
)

// TLS names the receiver's files. With ClientCA, it demands a client certificate.
type TLS struct {
	Certificate string `json:"cert_file"`
	Key         string `json:"key_file"`
	ClientCA    string `json:"client_ca_file,omitempty"`
}

// Collector is a running receiver.
type Collector struct {
	// GRPC and HTTP are "host:port".
	GRPC, HTTP string

	t     testing.TB
	mu    sync.Mutex
	spans []Span
	text  strings.Builder
}

// Start runs a receiver until the test ends. Without TLS it speaks plain text.
func Start(t testing.TB, tls *TLS) *Collector {
	t.Helper()
	program, err := cluster.Tool("otlp-receiver")
	require.NoError(t, err)
	cmd := exec.Command(program, configuration(t, tls))
	cmd.Stderr = os.Stderr
	lifeline, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())

	c, listening, ended := &Collector{t: t}, make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		c.read(output, listening)
	}()
	t.Cleanup(func() {
		assert.NoError(t, lifeline.Close())
		<-ended
		assert.NoError(t, cmd.Wait())
	})
	select {
	case <-listening:
	case <-ended:
		t.Fatal("otlp-receiver ended before it listened")
	}
	return c
}

func configuration(t testing.TB, tls *TLS) string {
	type protocol struct {
		Endpoint        string `json:"endpoint"`
		IncludeMetadata bool   `json:"include_metadata"`
		TLS             *TLS   `json:"tls,omitempty"`
	}
	loopback := protocol{Endpoint: "127.0.0.1:0", IncludeMetadata: true, TLS: tls}
	encoded, err := json.Marshal(map[string]map[string]protocol{"protocols": {"grpc": loopback, "http": loopback}})
	require.NoError(t, err)
	return string(encoded)
}

func (c *Collector) read(output io.Reader, listening chan<- struct{}) {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		var line struct {
			Msg, Endpoint string
			batch
		}
		assert.NoError(c.t, json.Unmarshal(lines.Bytes(), &line))
		c.mu.Lock()
		c.text.Write(lines.Bytes())
		c.spans = append(c.spans, line.spans()...)
		c.mu.Unlock()
		switch line.Msg {
		case "Starting GRPC server":
			c.GRPC = line.Endpoint
		case "Starting HTTP server":
			c.HTTP = line.Endpoint
			close(listening)
		}
	}
	assert.NoError(c.t, lines.Err())
}

// Spans returns the spans that have arrived, in that order.
func (c *Collector) Spans() Spans {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// Text returns all that has arrived, to search for what must not be in it.
func (c *Collector) Text() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}

// Wait returns the first span of the name, once it has arrived.
func (c *Collector) Wait(name string) Span {
	c.t.Helper()
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		assert.Contains(t, c.Spans().Names(), name)
	}, timeout, poll)
	return c.Spans().Named(name)[0]
}
