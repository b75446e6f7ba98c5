// Package ccm tells which load balancers the cloud controller manager owns. It removes every member
// of those that it did not make.
package ccm

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// How a Service points the cloud controller manager at a load balancer.
const (
	uuidAnnotation = "k8s.cloudscale.ch/loadbalancer-uuid"
	nameAnnotation = "k8s.cloudscale.ch/loadbalancer-name"

	servicesPerPage = 250
	servicesTimeout = 30 * time.Second
)

// Claims reads Services only when asked, by page and without their specs, and keeps only the claims.
type Claims struct {
	live     client.Reader
	clock    clock.PassiveClock
	reuseFor time.Duration

	mu     sync.Mutex
	readAt time.Time
	// byUUID and byName give the Service that claims a load balancer.
	byUUID, byName map[string]client.ObjectKey
}

// NewClaims returns claims that are read again once they are older than reuseFor.
func NewClaims(live client.Reader, clock clock.PassiveClock, reuseFor time.Duration) *Claims {
	return &Claims{live: live, clock: clock, reuseFor: reuseFor}
}

// Evidence returns what shows that the cloud controller manager owns the pool, or nothing.
func (s *Claims) Evidence(ctx context.Context, pool *cloud.Pool) (string, error) {
	if pool.NamedAfterService() {
		return "it is named after a Service", nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byUUID == nil || s.clock.Since(s.readAt) > s.reuseFor {
		if err := s.read(ctx); err != nil {
			return "", fmt.Errorf("it is unknown which load balancers Services own: %w", err)
		}
	}
	if service, ok := s.byUUID[pool.LoadBalancer.UUID]; ok {
		return fmt.Sprintf("Service %s has its UUID in %s", service, uuidAnnotation), nil
	}
	if service, ok := s.byName[pool.LoadBalancer.Name]; ok {
		return fmt.Sprintf("Service %s has its name in %s", service, nameAnnotation), nil
	}
	return "", nil
}

func (s *Claims) read(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, servicesTimeout)
	defer cancel()
	byUUID, byName := map[string]client.ObjectKey{}, map[string]client.ObjectKey{}
	for next, more := "", true; more; more = next != "" {
		var page metav1.PartialObjectMetadataList
		page.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ServiceList"))
		if err := s.live.List(ctx, &page, client.Limit(servicesPerPage), client.Continue(next)); err != nil {
			return err
		}
		for i := range page.Items {
			service := &page.Items[i]
			if uuid := strings.ToLower(strings.TrimSpace(service.Annotations[uuidAnnotation])); uuid != "" {
				byUUID[uuid] = client.ObjectKeyFromObject(service)
			}
			if name := strings.TrimSpace(service.Annotations[nameAnnotation]); name != "" {
				byName[name] = client.ObjectKeyFromObject(service)
			}
		}
		next = page.Continue
	}
	s.byUUID, s.byName, s.readAt = byUUID, byName, s.clock.Now()
	return nil
}
