// Package clusternet gives the process OpenShift's cluster-wide proxy, which OpenShift injects only into
// its own operators, and notices when that or the trust bundle changes.
package clusternet

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Settings are those that the process started with.
type Settings struct {
	// cluster is nil if the pod has proxy variables of its own, which win.
	cluster rest.Interface
	adopted state
}

type state struct {
	proxy configv1.ProxyStatus
	trust [sha256.Size]byte
}

// Adopt puts the cluster's proxy into the environment. Go reads that once, so call it before any request.
// It changes the config so that the API server is still reached as before.
func Adopt(ctx context.Context, config *rest.Config) (*Settings, error) {
	s := &Settings{}
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	if !slices.ContainsFunc([]string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"}, isSet) {
		if config.Proxy == nil {
			config.Proxy = http.ProxyURL(nil)
		}
		client, err := discovery.NewDiscoveryClientForConfig(config)
		if err != nil {
			return nil, err
		}
		s.cluster = client.RESTClient()
	}
	var err error
	s.adopted, err = s.read(ctx)
	if err != nil {
		return nil, err
	}
	proxy := s.adopted.proxy
	if proxy.HTTPSProxy == "" && proxy.HTTPProxy == "" {
		return s, nil
	}
	// Its address may hold a password.
	log.FromContext(ctx).Info("Using the cluster's proxy")
	return s, errors.Join(os.Setenv("HTTPS_PROXY", proxy.HTTPSProxy), os.Setenv("HTTP_PROXY", proxy.HTTPProxy), os.Setenv("NO_PROXY", proxy.NoProxy))
}

// WaitForChange reports whether the proxy or the trust bundle changed before the context ended.
// Only a new process can use the new ones.
func (s *Settings) WaitForChange(ctx context.Context, interval time.Duration) bool {
	return wait.PollUntilContextCancel(ctx, interval, false, func(ctx context.Context) (bool, error) {
		current, err := s.read(ctx)
		if err != nil {
			log.FromContext(ctx).V(2).Info("Keeping the proxy settings", "error", err)
		}
		return err == nil && current != s.adopted, nil
	}) == nil
}

func (s *Settings) read(ctx context.Context) (state, error) {
	current := state{trust: trustDigest()}
	if s.cluster == nil {
		return current, nil
	}
	var proxy configv1.Proxy
	body, err := s.cluster.Get().AbsPath("/apis/config.openshift.io/v1/proxies/cluster").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &proxy)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return current, fmt.Errorf("reading the cluster's Proxy: %w", err)
	}
	current.proxy = proxy.Status
	return current, nil
}

// trustDigest covers what Go loads from SSL_CERT_DIR, and like Go passes over what it cannot read.
func trustDigest() [sha256.Size]byte {
	digest := sha256.New()
	for _, dir := range filepath.SplitList(os.Getenv("SSL_CERT_DIR")) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			content, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			digest.Write(content)
		}
	}
	return [sha256.Size]byte(digest.Sum(nil))
}
