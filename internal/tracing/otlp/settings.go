package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	prefix       = "OTEL_EXPORTER_OTLP_"
	tracesPrefix = prefix + "TRACES_"

	protocolHTTP = "http/protobuf"
	protocolGRPC = "grpc"

	httpPath = "/v1/traces"
	grpcPath = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"

	defaultTimeout = 10 * time.Second
)

// settings say where and how spans are sent.
type settings struct {
	url        *url.URL
	grpc, gzip bool
	header     http.Header
	timeout    time.Duration
	tls        *tls.Config
}

// Environment looks up a variable, as os.Getenv does.
type Environment func(name string) string

// variable is one setting. Errors quote only those that cannot hold a password.
type variable struct{ name, value string }

func (env Environment) read(name string) variable {
	return variable{name, strings.TrimSpace(env(name))}
}

// option prefers the variable for traces to the one for all signals.
func (env Environment) option(suffix string) variable {
	if specific := env.read(tracesPrefix + suffix); specific.value != "" {
		return specific
	}
	return env.read(prefix + suffix)
}

func (v variable) is(word string) bool { return strings.EqualFold(v.value, word) }

// choice reports whether the variable is the other word, and not empty or the usual one.
func (v variable) choice(usual, other string) (bool, error) {
	if v.value != "" && !v.is(usual) && !v.is(other) {
		return false, fmt.Errorf("%s must be %s or %s, not %.40q", v.name, usual, other, v.value)
	}
	return v.is(other), nil
}

func (env Environment) wantsTraces() bool {
	return env.option("ENDPOINT").value != "" &&
		!env.read("OTEL_SDK_DISABLED").is("true") && !env.read("OTEL_TRACES_EXPORTER").is("none")
}

func (env Environment) settings() (s settings, err error) {
	var problems [6]error
	s.grpc, problems[0] = env.option("PROTOCOL").choice(protocolHTTP, protocolGRPC)
	s.gzip, problems[1] = env.option("COMPRESSION").choice("none", "gzip")
	s.url, problems[2] = env.endpoint(s.grpc)
	s.header, problems[3] = parseHeaders(env.option("HEADERS"))
	s.timeout, problems[4] = parseTimeout(env.option("TIMEOUT"))
	s.tls, problems[5] = env.tlsConfig()
	return s, errors.Join(problems[:]...)
}

func (env Environment) endpoint(grpc bool) (*url.URL, error) {
	endpoint := env.option("ENDPOINT")
	if grpc && !strings.Contains(endpoint.value, "://") {
		insecure, err := env.option("INSECURE").choice("false", "true")
		if err != nil {
			return nil, err
		}
		scheme := "https://"
		if insecure {
			scheme = "http://"
		}
		endpoint.value = scheme + endpoint.value
	}
	parsed, err := url.Parse(endpoint.value)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("%s must be an http or https URL, such as http://collector.tracing.svc:4318",
			endpoint.name)
	}
	switch {
	case grpc:
		parsed.Path, parsed.RawQuery = grpcPath, ""
	case !strings.HasPrefix(endpoint.name, tracesPrefix):
		parsed.Path = strings.TrimRight(parsed.Path, "/") + httpPath
	}
	return parsed, nil
}

func parseHeaders(headers variable) (http.Header, error) {
	header := http.Header{}
	for i, entry := range strings.Split(headers.value, ",") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		name, encoded, paired := strings.Cut(entry, "=")
		name = strings.TrimSpace(name)
		value, err := url.PathUnescape(strings.TrimSpace(encoded))
		if !paired || err != nil || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("entry %d of %s is not name=value with a percent-encoded value", i+1, headers.name)
		}
		header.Add(name, value)
	}
	return header, nil
}

func parseTimeout(timeout variable) (time.Duration, error) {
	milliseconds, err := strconv.ParseUint(cmp.Or(timeout.value, "0"), 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%s must be a number of milliseconds, not %.40q", timeout.name, timeout.value)
	}
	return cmp.Or(time.Duration(milliseconds)*time.Millisecond, defaultTimeout), nil
}

func (env Environment) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if roots := env.option("CERTIFICATE"); roots.value != "" {
		content, err := os.ReadFile(roots.value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", roots.name, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(content) {
			return nil, fmt.Errorf("%s: %s holds no PEM certificate", roots.name, roots.value)
		}
	}
	certificate, key := env.option("CLIENT_CERTIFICATE"), env.option("CLIENT_KEY")
	if certificate.value == "" && key.value == "" {
		return config, nil
	}
	// The pair is read for each connection, so that it can be rotated.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(certificate.value, key.value)
		if err != nil {
			return nil, fmt.Errorf("%s and %s must name a certificate and its key: %w", certificate.name, key.name, err)
		}
		return &pair, nil
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}
