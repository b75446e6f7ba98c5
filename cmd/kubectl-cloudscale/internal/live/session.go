// Package live connects a command to a cluster and, through the cluster's tokens, to the cloud.
package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/clusterid"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/controlplane"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/secrets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/version"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const (
	urlVariable = "CLOUDSCALE_API_URL"
	// requestTimeout holds unless --request-timeout sets another.
	requestTimeout = 2 * time.Minute
)

// Session holds the provider's own parts, reading from the API server in place of a cache.
type Session struct {
	Config    *rest.Config
	Client    client.Client
	Namespace string
	Progress  *console.Progress

	Secrets  *secrets.Store
	Guard    *controlplane.Guard
	Switches *safety.Switches
	Prover   *projects.Prover
	Projects *projects.Registry

	ClusterIDs *clusterid.Resolver

	cloudURL string
	opened   map[projects.Source]opened
}

type opened struct {
	project *cloud.Project
	err     error
}

// Connect makes no call yet.
func Connect(config *rest.Config, namespace string, progress *console.Progress) (*Session, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), machinev1.Install(scheme)); err != nil {
		return nil, err
	}
	agent := "kubectl-cloudscale/" + version.String()
	config = rest.CopyConfig(config)
	config.UserAgent, config.QPS, config.Burst, config.Timeout = agent, 50, 300, cmp.Or(config.Timeout, requestTimeout)
	kube, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	url := cmp.Or(os.Getenv(urlVariable), cloud.DefaultURL)
	if err := cloud.CheckURL(url); err != nil {
		return nil, fmt.Errorf("%s: %w", urlVariable, err)
	}

	s := &Session{
		Config: config, Client: kube, Namespace: namespace, Progress: progress, opened: map[projects.Source]opened{},
		Secrets:  secrets.NewStore(kube, kube),
		Guard:    controlplane.NewGuard(kube, kube),
		Switches: safety.New(client.NewNamespacedClient(kube, namespace), kube, clock.RealClock{}),
		Prover:   projects.NewProver(kube, clock.RealClock{}, time.Minute),
	}
	s.ClusterIDs = clusterid.NewResolver(client.NewNamespacedClient(kube, namespace), kube, clock.RealClock{})
	s.cloudURL = url
	s.Projects = s.NewRegistry(func(ctx context.Context, _ cloud.Write) error { return s.Switches.Frozen(ctx) })
	return s, nil
}

// NewRegistry returns an access to the cloud of its own, which asks before each write.
func (s *Session) NewRegistry(allowWrite func(context.Context, cloud.Write) error) *projects.Registry {
	return projects.NewRegistry(s.Secrets, os.Getenv(projects.TokenVariable),
		cloud.Options{URL: s.cloudURL, UserAgent: s.Config.UserAgent, AllowWrite: allowWrite})
}

// Open returns the project of a token. Its Secret is read once.
func (s *Session) Open(ctx context.Context, source projects.Source) (projects.Entry, error) {
	known, ok := s.opened[source]
	if !ok {
		known.project, known.err = s.Projects.For(ctx, source)
		if source.Secret == "" && fault.Is(known.err, fault.SecretMissing) {
			known.err = fault.New(fault.SecretMissing, "tokenSecret is not set, so the provider uses its %[1]s; set %[1]s here too", projects.TokenVariable)
		}
		s.opened[source] = known
	}
	return projects.Entry{Source: source, Project: known.project}, known.err
}

// Servers returns the project of a token and its servers, from a list that began after the moment.
func (s *Session) Servers(ctx context.Context, source projects.Source, moment time.Time) (projects.Entry, cloud.Snapshot, error) {
	entry, err := s.Open(ctx, source)
	if err != nil {
		return entry, cloud.Snapshot{}, err
	}
	s.Progress.Step("Listing the servers of the token in %s", source)
	servers, err := entry.Project.Servers.Since(ctx, moment)
	if err != nil {
		err = fmt.Errorf("listing servers with the token in %s: %w", source, err)
	}
	return entry, servers, err
}

// Fleet is the Machines and MachineSets of a namespace, by name.
type Fleet struct {
	Machines []machinev1.Machine
	Sets     []machinev1.MachineSet
}

// Fleet reads the session's namespace.
func (s *Session) Fleet(ctx context.Context) (fleet Fleet, err error) {
	s.Progress.Step("Reading Machines and MachineSets")
	if fleet.Machines, err = machines.List(ctx, s.Client, s.Namespace); meta.IsNoMatchError(err) {
		return fleet, errors.New("this cluster has no Machine API: the kind Machine of machine.openshift.io is unknown")
	} else if err != nil {
		return fleet, err
	}
	fleet.Sets, err = machines.ListSets(ctx, s.Client, s.Namespace)
	return fleet, err
}

// WithTemplates returns the Machines, and for each set one like those that it would make.
func (f Fleet) WithTemplates() []*machinev1.Machine {
	all := make([]*machinev1.Machine, 0, len(f.Machines)+len(f.Sets))
	for i := range f.Machines {
		all = append(all, &f.Machines[i])
	}
	for i := range f.Sets {
		all = append(all, machines.FromTemplate(&f.Sets[i]))
	}
	return all
}

// Sources returns where the fleet's tokens come from.
func (f Fleet) Sources() []projects.Source {
	var sources []projects.Source
	for _, machine := range f.WithTemplates() {
		if source, err := projects.SourceOf(machine); err == nil && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	slices.SortFunc(sources, func(a, b projects.Source) int { return cmp.Compare(a.Secret, b.Secret) })
	return sources
}

// Clusters returns the cluster IDs that the fleet's labels name. They need not be this cluster's.
func (f Fleet) Clusters() map[string]bool {
	clusters := map[string]bool{}
	for _, machine := range f.WithTemplates() {
		clusters[machines.ClusterID(machine)] = true
	}
	delete(clusters, "")
	return clusters
}

// Nodes reads every Node afresh.
func (s *Session) Nodes(ctx context.Context) (Nodes, error) {
	s.Progress.Step("Reading Nodes")
	var list corev1.NodeList
	if err := s.Client.List(ctx, &list); err != nil {
		return nil, fmt.Errorf("listing Nodes: %w", err)
	}
	return list.Items, nil
}
