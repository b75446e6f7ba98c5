package scenario

import (
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
)

// An Option changes how New sets up a scenario.
type Option func(*settings)

type settings struct {
	namespace  string
	flags, env []string
	cloud      cloudsim.Options
	kubelets   *cluster.KubeletOptions
	dedicated  *cluster.Options

	stopped, proxy, plainBuild, monitored, workloads, withoutKubelets bool
}

// WithFlags adds provider flags, which override the scenario's own.
func WithFlags(flags ...string) Option {
	return func(s *settings) { s.flags = append(s.flags, flags...) }
}

// WithEnv adds "NAME=value" variables to the provider's environment.
func WithEnv(variables ...string) Option {
	return func(s *settings) { s.env = append(s.env, variables...) }
}

// WithCloud replaces the simulator's options. By default a server boots in 100 ms and all else is instant.
func WithCloud(options cloudsim.Options) Option {
	return func(s *settings) { s.cloud = options }
}

// WithWorkloads puts the scenario on a cluster with the real kube-scheduler and kube-controller-manager.
// Ask for it where a Deployment, a disruption budget, the autoscaler or garbage collection takes part.
// OpenShift's stock health check is there, and Nodes and Pods take a moment to start and stop.
func WithWorkloads() Option {
	return func(s *settings) { s.workloads = true }
}

// WithKubelets replaces the kubelets' options.
func WithKubelets(options cluster.KubeletOptions) Option {
	return func(s *settings) { s.kubelets = &options }
}

// WithoutKubelets keeps Nodes from joining until s.Kubelets.RunOn(nil).
func WithoutKubelets() Option {
	return func(s *settings) { s.withoutKubelets = true }
}

// WithProviderStopped leaves starting the provider to the test.
func WithProviderStopped() Option {
	return func(s *settings) { s.stopped = true }
}

// WithoutRaceDetector runs the provider's plain build, for a test that measures its memory or CPU time, or
// starts it very often.
func WithoutRaceDetector() Option {
	return func(s *settings) { s.plainBuild = true }
}

// WithMonitoring lets the scenario call Monitor. Its provider then gets the CPU to answer each scrape in time.
func WithMonitoring() Option {
	return func(s *settings) { s.monitored = true }
}

// WithAPIProxy leads the provider's Kubernetes requests through s.Proxy.
func WithAPIProxy() Option {
	return func(s *settings) { s.proxy = true }
}

// WithDedicatedCluster gives the scenario a cluster to itself, and the namespace openshift-machine-api.
// That costs several seconds of CPU: use it only for cluster-wide changes such as CRDs and webhooks.
func WithDedicatedCluster(options cluster.Options) Option {
	return func(s *settings) { s.dedicated, s.namespace = &options, cluster.InstallNamespace }
}
