package scenario

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/workload"
)

// Scenario is one test's world.
type Scenario struct {
	T   testing.TB
	Ctx context.Context

	Cluster *cluster.Cluster
	// Client talks to the API server directly, as administrator.
	Client    client.WithWatch
	Namespace string

	Cloud    *cloudsim.Cloud
	Project  *cloudsim.Project
	Kubelets *cluster.Kubelets

	Provider *cluster.Provider
	// Identity is the shipped ServiceAccount, as which providers run.
	Identity *rest.Config
	// Proxy is nil without WithAPIProxy.
	Proxy *cluster.APIProxy

	// Token is in TokenSecret, UserDataMarker in UserDataSecret, BannerMarker in the Secret "site-banner".
	Token, UserDataMarker, BannerMarker string

	number    int
	settings  settings
	providers []*cluster.Provider
	history   history
	tracker   *workload.Tracker

	mu      sync.Mutex
	markers []string
	seen    []objectRef
}

var (
	scenarios atomic.Int64

	inMain bool
	// Most scenarios need no workloads, and are spared the CPU time and the waits that those bring.
	plainCluster, workloadCluster sharedCluster
)

// sharedCluster starts with its first scenario, so that listing tests or running other ones costs nothing.
type sharedCluster struct {
	once    sync.Once
	cluster *cluster.Cluster
	err     error
}

// Main is the TestMain of a package with scenarios.
func Main(m *testing.M) {
	inMain = true
	code := m.Run()
	for _, shared := range []*sharedCluster{&plainCluster, &workloadCluster} {
		if shared.cluster == nil {
			continue
		}
		if err := shared.cluster.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "stopping the cluster:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// New sets up a scenario and, unless told otherwise, starts its provider.
func New(t testing.TB, options ...Option) *Scenario {
	t.Helper()
	s := &Scenario{T: t, Ctx: context.WithoutCancel(t.Context()), number: int(scenarios.Add(1))}
	s.settings = settings{
		namespace: fmt.Sprintf("scenario-%d", s.number),
		cloud:     cloudsim.Options{BootTime: 100 * time.Millisecond},
		flags: []string{
			"-zap-log-level=10", "-inventory-interval=1s", "-retry-interval=1s", "-server-group-gap=50ms",
		},
	}
	for _, option := range options {
		option(&s.settings)
	}
	s.joinCluster()

	s.Cloud = cloudsim.Start(s.settings.cloud)
	t.Cleanup(s.Cloud.Close)
	s.Project = s.Cloud.AddProject(s.Namespace)
	s.Project.SeedExample(s.number % (cloudsim.MaxCIDRIndex + 1))
	s.Token = s.NewMarker()
	s.Project.AddToken(s.Token)
	s.createSecrets()

	if s.settings.proxy {
		var err error
		s.Proxy, err = s.Cluster.StartAPIProxy(s.Identity)
		require.NoError(t, err)
		t.Cleanup(s.Proxy.Close)
	}
	s.recordHistory()
	s.startKubelets()
	t.Cleanup(s.finish)

	s.Provider = s.NewProvider(cluster.ProviderOptions{})
	if !s.settings.stopped {
		s.StartProvider()
	}
	return s
}

func (s *Scenario) joinCluster() {
	s.T.Helper()
	if options := s.settings.dedicated; options != nil {
		s.settings.workloads = s.settings.workloads || options.Workloads
		options.Workloads = s.settings.workloads
		var err error
		s.Cluster, err = cluster.Start(s.Ctx, *options)
		require.NoError(s.T, err)
		s.T.Cleanup(func() { require.NoError(s.T, s.Cluster.Stop()) })
	} else {
		require.True(s.T, inMain, "this package needs: func TestMain(m *testing.M) { scenario.Main(m) }")
		shared := &plainCluster
		if s.settings.workloads {
			shared = &workloadCluster
		}
		shared.once.Do(func() {
			shared.cluster, shared.err = cluster.Start(s.Ctx, cluster.Options{Workloads: s.settings.workloads})
		})
		require.NoError(s.T, shared.err)
		s.Cluster = shared.cluster
	}
	s.Client, s.Namespace = s.Cluster.Client, s.settings.namespace
	if s.settings.workloads {
		s.prepareForWorkloads()
	}
	require.NoError(s.T, s.Cluster.EnsureNamespace(s.Ctx, s.Namespace))
	var err error
	s.Identity, err = s.Cluster.GrantShippedRights(s.Ctx, s.Namespace)
	require.NoError(s.T, err)
}

// NewProvider prepares a further provider, such as a standby, whose output is checked like the first's.
// It has the scenario's cloud, namespace, identity, flags, variables and proxy unless the options say otherwise.
func (s *Scenario) NewProvider(opts cluster.ProviderOptions) *cluster.Provider {
	s.T.Helper()
	if opts.CloudURL == "" {
		opts.CloudURL = s.Cloud.URL()
	}
	if opts.Namespace == "" {
		opts.Namespace = s.Namespace
	}
	if opts.Config == nil && s.Proxy != nil {
		opts.Config = s.Proxy.Config()
	} else if opts.Config == nil {
		opts.Config = s.Identity
	}
	opts.Race, opts.Scraped = !s.settings.plainBuild, s.settings.monitored
	opts.Args = slices.Concat(s.settings.flags, opts.Args)
	opts.Env = slices.Concat(s.settings.env, opts.Env)
	provider, err := s.Cluster.NewProvider(opts)
	require.NoError(s.T, err)
	s.providers = append(s.providers, provider)
	return provider
}

// Start starts a provider, with extra flags for this run, and waits for its probes.
func (s *Scenario) Start(provider *cluster.Provider, flags ...string) {
	s.T.Helper()
	ctx, cancel := s.deadline()
	defer cancel()
	require.NoError(s.T, provider.Start(ctx, flags...))
}

// StartProvider starts s.Provider.
func (s *Scenario) StartProvider(flags ...string) {
	s.T.Helper()
	s.Start(s.Provider, flags...)
}

// RestartProvider kills s.Provider, if it runs, and starts it again.
func (s *Scenario) RestartProvider(flags ...string) {
	s.T.Helper()
	s.Provider.Kill()
	s.StartProvider(flags...)
}

// StopProvider sends SIGTERM to s.Provider and returns its exit code.
func (s *Scenario) StopProvider() int {
	s.T.Helper()
	ctx, cancel := s.deadline()
	defer cancel()
	code, err := s.Provider.Stop(ctx)
	require.NoError(s.T, err)
	return code
}

// RunProvider runs a further provider that is expected to end by itself, and returns its exit code and output.
func (s *Scenario) RunProvider(flags ...string) (code int, output string) {
	s.T.Helper()
	provider := s.NewProvider(cluster.ProviderOptions{Args: flags})
	_, err := provider.Launch()
	require.NoError(s.T, err)
	return s.WaitExit(provider), provider.Logs()
}

func (s *Scenario) deadline() (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.Ctx, Timeout)
}
