// Package monitoring finds the Prometheus or Thanos that a command asks, and how to get in.
package monitoring

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bom"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/report"
)

// queryTimeout is a little more than the two minutes after which Prometheus gives up by itself.
const queryTimeout = 150 * time.Second

// ErrNoRoute means that the cluster has no monitoring stack of OpenShift's.
var ErrNoRoute = errors.New("the cluster has no Route thanos-querier in openshift-monitoring")

// Flags name endpoints.
type Flags struct {
	addresses, tokenFiles []string
	caFile                string
}

// Bind adds the flags.
func (f *Flags) Bind(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.addresses, "prometheus", nil, "[NAME=]URL of a Prometheus or Thanos (default: the cluster's own, with your login)")
	flags.StringArrayVar(&f.tokenFiles, "prometheus-token-file", nil, "[NAME=]FILE with a bearer token, for the --prometheus of that name or for all")
	flags.StringVar(&f.caFile, "prometheus-ca-file", "", "Certificate authorities to trust besides the system's")
}

// Given reports whether the flags name an endpoint.
func (f *Flags) Given() bool { return len(f.addresses) > 0 }

// named matches NAME=VALUE. An equals sign in a URL or a path comes after a slash.
var named = regexp.MustCompile(`^([^=/\\]+)=(.*)$`)

func splitName(text string) (name, value string) {
	if match := named.FindStringSubmatch(text); match != nil {
		return match[1], match[2]
	}
	return "", text
}

// Sources returns the endpoints that the flags name. The cluster's login is never sent to them.
func (f *Flags) Sources() ([]report.Source, error) {
	base, err := f.transport(nil)
	if err != nil {
		return nil, err
	}
	tokens, err := f.tokens()
	if err != nil {
		return nil, err
	}
	var sources []report.Source
	has := func(name string) bool {
		return slices.ContainsFunc(sources, func(source report.Source) bool { return source.Name == name })
	}
	for i, flag := range f.addresses {
		name, address := splitName(strings.TrimSpace(flag))
		parsed, err := url.Parse(address)
		if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
			// The value is not repeated: it may hold a password.
			return nil, fmt.Errorf("--prometheus number %d is not of the form [NAME=]https://HOST[:PORT][/PATH]", i+1)
		}
		source := report.Source{Name: cmp.Or(name, parsed.Host+strings.TrimRight(parsed.Path, "/")), Transport: base}
		if has(source.Name) {
			return nil, fmt.Errorf("two --prometheus have the name %s; write NAME=URL", source.Name)
		}
		if token := cmp.Or(tokens[source.Name], tokens[""]); token != "" {
			source.Transport = transport.NewBearerAuthRoundTripper(token, base)
		} else if password, _ := parsed.User.Password(); parsed.User != nil {
			source.Transport = transport.NewBasicAuthRoundTripper(parsed.User.Username(), password, base)
		}
		parsed.User = nil
		source.URL, source.Transport = parsed.String(), guard{parsed.Host, source.Transport}
		sources = append(sources, source)
	}
	for name := range tokens {
		if name != "" && !has(name) {
			return nil, fmt.Errorf("--prometheus-token-file names %s, but no --prometheus does", name)
		}
	}
	return sources, nil
}

func (f *Flags) tokens() (map[string]string, error) {
	tokens := map[string]string{}
	for _, flag := range f.tokenFiles {
		name, file := splitName(flag)
		text, err := os.ReadFile(file)
		if pathError, ok := errors.AsType[*os.PathError](err); ok {
			// The path is not repeated: it may be the token itself.
			return nil, fmt.Errorf("--prometheus-token-file: %w", pathError.Err)
		}
		token := strings.TrimSpace(bom.Trim(string(text)))
		if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, fmt.Errorf("%s must hold one token and nothing else, in UTF-8", file)
		}
		tokens[name] = token
	}
	return tokens, nil
}

// Discover returns OpenShift's own Thanos, which takes the user's login.
func (f *Flags) Discover(ctx context.Context, session *live.Session) (report.Source, error) {
	if len(f.tokenFiles) > 0 {
		return report.Source{}, errors.New("--prometheus-token-file needs --prometheus")
	}
	var route unstructured.Unstructured
	route.SetAPIVersion("route.openshift.io/v1")
	route.SetKind("Route")
	err := session.Client.Get(ctx, client.ObjectKey{Namespace: "openshift-monitoring", Name: "thanos-querier"}, &route)
	if meta.IsNoMatchError(err) || err != nil && client.IgnoreNotFound(err) == nil {
		return report.Source{}, ErrNoRoute
	} else if err != nil {
		return report.Source{}, fmt.Errorf("looking for the cluster's Thanos: %w", err)
	}
	host, _, _ := unstructured.NestedString(route.Object, "spec", "host")

	// OpenShift's kubeconfigs hold the authority of the ingress beside that of the API server.
	config := rest.CopyConfig(session.Config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return report.Source{}, err
	}
	base, err := f.transport(config.CAData)
	if err != nil {
		return report.Source{}, err
	}
	withLogin, err := rest.HTTPWrappersForConfig(config, base)
	name, _, _ := strings.Cut(strings.TrimPrefix(host, "thanos-querier-openshift-monitoring.apps."), ":")
	return report.Source{Name: name, URL: "https://" + host, Transport: guard{host, withLogin}}, err
}

func (f *Flags) transport(authorities []byte) (http.RoundTripper, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	roots.AppendCertsFromPEM(authorities)
	if f.caFile != "" {
		text, err := os.ReadFile(f.caFile)
		if err != nil {
			return nil, err
		} else if !roots.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no PEM certificate", f.caFile)
		}
	}
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.TLSClientConfig, base.ResponseHeaderTimeout = &tls.Config{RootCAs: roots}, queryTimeout
	return base, nil
}

// guard keeps a redirect from taking credentials to another host, and words a refused login.
type guard struct {
	host string
	next http.RoundTripper
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host != g.host {
		return nil, errors.New("it redirects to another host, perhaps to a login page; give --prometheus-token-file")
	}
	response, err := g.next.RoundTrip(request)
	if err == nil && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden) {
		response.Body.Close()
		return nil, fmt.Errorf("access was refused (%d); it takes a bearer token, from oc login or --prometheus-token-file, and on OpenShift the role cluster-monitoring-view", response.StatusCode)
	}
	return response, err
}
