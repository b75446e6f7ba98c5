// Package clusterid decides which cluster IDs are this cluster's. A label alone does not: clusters share
// projects, and a MachineSet that was copied from another brings that cluster's ID along.
package clusterid

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

// askAgainAfter is the pause between reads of an Infrastructure object that gave no name.
const askAgainAfter = 10 * time.Minute

// IDs is a set of cluster IDs.
type IDs map[string]bool

// String lists them in order.
func (own IDs) String() string { return strings.Join(slices.Sorted(maps.Keys(own)), " or ") }

// Warning says that an object's ID is not one of these. It is empty if it is, or if none is known.
func (own IDs) Warning(id string) string {
	if id == "" || len(own) == 0 || own[id] {
		return ""
	}
	return fmt.Sprintf("its label %s is %s, but this cluster's ID is %s, so its servers pass for another cluster's",
		machinev1.MachineClusterIDLabel, id, own)
}

// Resolver finds the IDs, and remembers them beyond the last Machine, whose leftovers matter most.
type Resolver struct {
	cached, live client.Reader
	clock        clock.PassiveClock

	mu             sync.Mutex
	own            IDs
	infrastructure string
	askAgainAt     time.Time
}

// NewResolver returns a resolver. cached may be a cache. live must ask the API server, or be nil to leave
// the Infrastructure object out.
func NewResolver(cached, live client.Reader, clock clock.PassiveClock) *Resolver {
	return &Resolver{cached: cached, live: live, clock: clock, own: IDs{}}
}

// Known returns the IDs found so far, at no call.
func (r *Resolver) Known() IDs {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.own)
}

// Resolve returns the Infrastructure object's name, and the ID of the Machines that have a Node here.
func (r *Resolver) Resolve(ctx context.Context) (IDs, error) {
	infrastructure, err := r.infrastructureName(ctx)
	if err != nil {
		return nil, err
	}
	joined, err := r.joinedID(ctx, infrastructure)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.own[infrastructure], r.own[joined] = true, true
	delete(r.own, "")
	return maps.Clone(r.own), nil
}

// joinedID is one ID even if the Machines with a Node have several, since a copied set may have been scaled
// up: the Infrastructure object's if it is among them, else that of the oldest.
func (r *Resolver) joinedID(ctx context.Context, infrastructure string) (string, error) {
	fleet, err := machines.List(ctx, r.cached, "")
	if err != nil {
		return "", err
	}
	var linked []*machinev1.Machine
	for i := range fleet {
		if fleet[i].Status.NodeRef != nil && machines.ClusterID(&fleet[i]) != "" {
			linked = append(linked, &fleet[i])
		}
	}
	rank := func(machine *machinev1.Machine) int {
		if machines.ClusterID(machine) == infrastructure {
			return 0
		}
		return 1
	}
	slices.SortFunc(linked, func(a, b *machinev1.Machine) int {
		return cmp.Or(
			rank(a)-rank(b), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for _, machine := range linked {
		node := machine.Status.NodeRef.Name
		if err := r.cached.Get(ctx, client.ObjectKey{Name: node}, &corev1.Node{}); err == nil {
			return machines.ClusterID(machine), nil
		} else if !apierrors.IsNotFound(err) {
			return "", fmt.Errorf("reading Node %s: %w", node, err)
		}
	}
	return "", nil
}

func (r *Resolver) infrastructureName(ctx context.Context) (string, error) {
	r.mu.Lock()
	name, due := r.infrastructure, !r.clock.Now().Before(r.askAgainAt)
	r.mu.Unlock()
	if name != "" || !due || r.live == nil {
		return name, nil
	}
	name, err := InfrastructureName(ctx, r.live)
	if err != nil {
		return "", err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.infrastructure, r.askAgainAt = name, r.clock.Now().Add(askAgainAfter)
	return name, nil
}

// InfrastructureName returns the name that OpenShift's installer gave the cluster. It is empty where the
// object is absent or may not be read, as under the rights of APPUiO's provider.
func InfrastructureName(ctx context.Context, live client.Reader) (string, error) {
	var infrastructure unstructured.Unstructured
	infrastructure.SetAPIVersion("config.openshift.io/v1")
	infrastructure.SetKind("Infrastructure")
	err := live.Get(ctx, client.ObjectKey{Name: "cluster"}, &infrastructure)
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) && !meta.IsNoMatchError(err) {
		return "", fmt.Errorf("reading the Infrastructure object: %w", err)
	}
	name, _, _ := unstructured.NestedString(infrastructure.Object, "status", "infrastructureName")
	return name, nil
}
