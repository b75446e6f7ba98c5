// Package strays reports this cluster's cloud resources that no Machine accounts for. It never deletes
// a server or a pool member. It does remove the empty anti-affinity groups that the provider made.
package strays

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/clusterid"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/events"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/placement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// The kinds of orphan. They are metric label values.
const (
	kindServer    = "server"
	kindDuplicate = "duplicate_server"
	kindAdoptable = "adoptable_server"
	kindGroup     = "server_group"
	kindMember    = "pool_member"
)

// Options are the controller's parts. Only Events and ClusterIDs may be left out.
type Options struct {
	// Reader is the cache of Machines, MachineSets and Nodes.
	Reader client.Reader
	// ClusterIDs says what is this cluster's. Without it, only the Machines with a Node do.
	ClusterIDs *clusterid.Resolver
	Projects   *projects.Registry
	Placement  *placement.Placement
	Clock      clock.PassiveClock
	// Interval is the pause between sweeps, and PoolScan that between those which read every pool.
	Interval, PoolScan time.Duration
	// RetryInterval is the pause after a group could not be removed.
	RetryInterval time.Duration
	Events        record.EventRecorder
}

// Controller looks for orphans in the lists that the provider keeps anyway. Beyond those, it reads every
// load balancer pool once an hour.
type Controller struct {
	options Options
	events  *events.Recorder
	// clusters are this cluster's IDs, and labelled every ID that a Machine or MachineSet here has had.
	clusters, labelled clusterid.IDs
	// recorded holds the servers that Machines here have had. They are ours whatever ID they bear.
	recorded       sets.Set[string]
	removalPausing time.Time
	pools          map[*cloud.Project]*poolWatch

	mu sync.Mutex
	// found holds each orphan by its UUID.
	found   map[string]orphan
	sweptAt time.Time
}

type orphan struct {
	kind string
	// source is the token through which it was seen.
	source projects.Source
}

// sweep is one read of one project.
type sweep struct {
	*Controller
	projects.Entry
	// finds is shared by the projects of one round.
	finds map[string]orphan
}

// NewController returns the controller.
func NewController(options Options) *Controller {
	if options.ClusterIDs == nil {
		options.ClusterIDs = clusterid.NewResolver(options.Reader, nil, options.Clock)
	}
	return &Controller{
		options: options, events: events.NewRecorder(options.Events),
		labelled: clusterid.IDs{}, recorded: sets.New[string](),
	}
}

// AddTo has the manager run the controller.
func (s *Controller) AddTo(mgr manager.Manager) error { return mgr.Add(s) }

// Start sweeps until the context ends.
func (s *Controller) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := s.Sweep(ctx); err != nil {
			log.FromContext(ctx).V(2).Info("The sweep for orphans failed; its last result stands", "error", err)
		}
	}, s.options.Interval)
	return nil
}

// Counts returns the orphans by kind, or nil while nothing is known.
func (s *Controller) Counts() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.found == nil {
		return nil
	}
	counts := map[string]int{kindServer: 0, kindDuplicate: 0, kindAdoptable: 0, kindGroup: 0, kindMember: 0}
	for _, orphan := range s.found {
		counts[orphan.kind]++
	}
	return counts
}

// SweptAt returns when a sweep last covered every project. It is zero before the first.
func (s *Controller) SweptAt() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sweptAt
}

// Sweep looks once. Where a project cannot be read, what was found there before stands.
func (s *Controller) Sweep(ctx context.Context) error {
	if err := s.options.Projects.Sync(ctx, s.options.Reader); err != nil {
		return err
	}
	poolsBySource, err := s.survey(ctx)
	if err != nil {
		return err
	}
	entries, watches := s.options.Projects.Entries(), map[*cloud.Project]*poolWatch{}
	for _, entry := range entries {
		watch := cmp.Or(watches[entry.Project], s.pools[entry.Project], &poolWatch{uuids: map[string]bool{}})
		maps.Copy(watch.uuids, poolsBySource[entry.Source])
		watches[entry.Project] = watch
	}
	s.pools = watches

	// A token whose Secret has gone proves no more than one that fails.
	unread := map[projects.Source]bool{}
	for source := range poolsBySource {
		unread[source] = true
	}
	finds, failures := map[string]orphan{}, map[*cloud.Project]error{}
	for _, entry := range entries {
		if _, swept := failures[entry.Project]; !swept {
			one := sweep{Controller: s, Entry: entry, finds: finds}
			failures[entry.Project] = errors.Join(one.servers(ctx), one.groups(ctx), one.members(ctx))
		}
		unread[entry.Source] = failures[entry.Project] != nil
	}
	err = errors.Join(slices.Collect(maps.Values(failures))...)

	s.mu.Lock()
	defer s.mu.Unlock()
	for uuid, old := range s.found {
		if _, again := finds[uuid]; !again && unread[old.source] {
			finds[uuid] = old
		}
	}
	if err == nil {
		s.sweptAt = s.options.Clock.Now()
	}
	if err == nil || s.found != nil || len(finds) > 0 {
		s.found = finds
	}
	return err
}

// survey learns the cluster IDs in use, and returns every token source in use with the pools that its Machines name.
func (s *Controller) survey(ctx context.Context) (map[projects.Source]map[string]bool, error) {
	actual, templates, err := machines.ListWithTemplates(ctx, s.options.Reader, "")
	if err != nil {
		return nil, err
	}
	if s.clusters, err = s.options.ClusterIDs.Resolve(ctx); err != nil {
		return nil, err
	}
	maps.Copy(s.labelled, s.clusters)
	s.noteRecorded(actual)
	pools := map[projects.Source]map[string]bool{}
	for _, group := range [][]machinev1.Machine{actual, templates} {
		for i := range group {
			s.labelled[machines.ClusterID(&group[i])] = true
			source, err := projects.SourceOf(&group[i])
			if err != nil {
				continue
			}
			if pools[source] == nil {
				pools[source] = map[string]bool{}
			}
			// The record, unlike the spec, names only pools that exist or did.
			for _, uuid := range machines.PoolRecordOf(&group[i]).Pools {
				pools[source][uuid] = true
			}
		}
	}
	delete(s.labelled, "")
	return pools, nil
}

// known reports whether the last sweep found the resource to be that kind of orphan.
func (s *Controller) known(uuid, kind string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.found[uuid].kind == kind
}

func (s sweep) note(uuid, kind string) { s.finds[uuid] = orphan{kind: kind, source: s.Source} }

// emit puts the event on the provider's ConfigMap, as an orphan has no object of its own.
func (s sweep) emit(ctx context.Context, event events.Event) {
	about := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Source.Namespace, Name: safety.ConfigMapName}}
	// Without its UID the event is still listed.
	_ = s.options.Reader.Get(ctx, client.ObjectKeyFromObject(about), about)
	s.events.Emit(ctx, about, event)
}
