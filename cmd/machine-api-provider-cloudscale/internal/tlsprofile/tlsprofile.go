// Package tlsprofile has a listener follow the TLS security profile of OpenShift's API server.
package tlsprofile

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"sync"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/openshift/library-go/pkg/crypto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	recheck = time.Minute
	// readTimeout leaves an admission request most of its five seconds.
	readTimeout = 2 * time.Second
)

// Follower reads the profile at a handshake, once a minute at most. It keeps the last one while it cannot.
type Follower struct {
	cluster rest.Interface
	clock   clock.PassiveClock

	mu      sync.Mutex
	readAt  time.Time
	profile *configv1.TLSProfileSpec
}

// New returns a follower that starts from OpenShift's default profile.
func New(cluster rest.Interface, clock clock.PassiveClock) *Follower {
	return &Follower{cluster: cluster, clock: clock, profile: specOf(nil)}
}

// Config returns the listener's config with the profile's versions and ciphers.
func (f *Follower) Config(listener *tls.Config) *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		profile, config := f.current(), listener.Clone()
		version, _ := crypto.TLSVersion(string(profile.MinTLSVersion)) // The CRD allows only known ones.
		config.MinVersion = cmp.Or(version, tls.VersionTLS12)
		// Go would take nil for its own defaults.
		config.CipherSuites = []uint16{}
		for _, name := range crypto.OpenSSLToIANACipherSuites(profile.Ciphers) {
			if suite, err := crypto.CipherSuite(name); err == nil {
				config.CipherSuites = append(config.CipherSuites, suite)
			}
		}
		return config, nil
	}}
}

func (f *Follower) current() *configv1.TLSProfileSpec {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.clock.Since(f.readAt) < recheck {
		return f.profile
	}
	f.readAt = f.clock.Now()
	// Not the handshake's context: a caller that hangs up must not cancel the read for everyone.
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	var server configv1.APIServer
	body, err := f.cluster.Get().AbsPath("/apis/config.openshift.io/v1/apiservers/cluster").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &server)
	}
	if err == nil || apierrors.IsNotFound(err) {
		f.profile = specOf(server.Spec.TLSSecurityProfile)
	} else {
		log.Log.Info("Keeping the TLS profile, as the cluster's cannot be read", "error", err)
	}
	return f.profile
}

func specOf(profile *configv1.TLSSecurityProfile) *configv1.TLSProfileSpec {
	switch {
	case profile == nil:
	case profile.Type == configv1.TLSProfileCustomType && profile.Custom != nil:
		return &profile.Custom.TLSProfileSpec
	case configv1.TLSProfiles[profile.Type] != nil:
		return configv1.TLSProfiles[profile.Type]
	}
	return configv1.TLSProfiles[configv1.TLSProfileIntermediateType]
}
