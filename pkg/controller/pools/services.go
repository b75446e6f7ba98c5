package pools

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
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// How a Service points the cloud controller manager at a load balancer.
const (
	uuidAnnotation = "k8s.cloudscale.ch/loadbalancer-uuid"
	nameAnnotation = "k8s.cloudscale.ch/loadbalancer-name"

	servicesPerPage = 250
	servicesTimeout = 30 * time.Second
)

// serviceClaims knows which load balancers the cloud controller manager owns. It reads Services only
// when a Machine is about to join, by page and without their specs, and keeps only the claims.
type serviceClaims struct {
	live     client.Reader
	clock    clock.PassiveClock
	reuseFor time.Duration

	mu     sync.Mutex
	readAt time.Time
	// byUUID and byName give the Service that claims a load balancer.
	byUUID, byName map[string]client.ObjectKey
}

// refuse returns an error for a pool from which the cloud controller manager would remove our members.
func (s *serviceClaims) refuse(ctx context.Context, pool *cloud.Pool) error {
	refusal := func(evidence string) error {
		return fault.New(fault.LoadBalancer, "pool %s is of load balancer %s, which the cloud controller manager owns (%s) and "+
			"clears of other members. Use a load balancer that no Service points to", pool.UUID, pool.LoadBalancer.Name, evidence)
	}
	if pool.NamedAfterService() {
		return refusal("it is named after a Service")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byUUID == nil || s.clock.Since(s.readAt) > s.reuseFor {
		if err := s.read(ctx); err != nil {
			return fmt.Errorf("no pool is joined while it is unknown which load balancers Services own: %w", err)
		}
	}
	if service, ok := s.byUUID[pool.LoadBalancer.UUID]; ok {
		return refusal(fmt.Sprintf("Service %s has its UUID in %s", service, uuidAnnotation))
	}
	if service, ok := s.byName[pool.LoadBalancer.Name]; ok {
		return refusal(fmt.Sprintf("Service %s has its name in %s", service, nameAnnotation))
	}
	return nil
}

func (s *serviceClaims) read(ctx context.Context) error {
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
