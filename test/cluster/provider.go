package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"

	"k8s.io/client-go/rest"
)

// ProviderOptions configure one provider process.
type ProviderOptions struct {
	// CloudURL is the simulator's. Only loopback is accepted, so that nothing can reach the real cloud.
	CloudURL string
	// Namespace is watched, and holds the Lease. Empty watches all and keeps the Lease in "default".
	Namespace string
	// Args follow the flags for namespace and listeners, and so can override them.
	Args []string
	// Env holds further "NAME=value" variables; none is inherited.
	Env []string
	// Config is the identity, from ServiceAccountConfig or APIProxy.Config. Nil is the administrator.
	Config *rest.Config
	// Binary runs in place of the built provider.
	Binary string
	// Race builds the provider with the race detector, which writes its reports to the log.
	Race bool
	// Scraped keeps a race build at full priority, as a scrape must end within Prometheus's interval of a second.
	Scraped bool
}

// Provider is the real provider binary. It keeps its addresses and its log across restarts,
// and its methods may be called from any goroutine.
type Provider struct {
	// MetricsAddress and ProbeAddress are "host:port".
	MetricsAddress, ProbeAddress string
	// Kubeconfig is the path of the file that the process finds through KUBECONFIG.
	Kubeconfig string

	cluster *Cluster
	binary  string
	args    []string
	env     []string
	// yields lowers the priority of a race build. Many at once would starve the caches of upstream's controllers,
	// which then make Machines twice.
	yields bool

	mu   sync.Mutex
	runs []*Process
}

var errNotStarted = errors.New("the provider was never started")

// NewProvider prepares a provider without starting it. A cluster can have any number.
func (c *Cluster) NewProvider(opts ProviderOptions) (*Provider, error) {
	cloud, err := url.Parse(opts.CloudURL)
	if err != nil || !net.ParseIP(cloud.Hostname()).IsLoopback() {
		return nil, fmt.Errorf("CloudURL %q is not a simulator on a loopback address", opts.CloudURL)
	}
	p := &Provider{cluster: c, binary: opts.Binary, yields: opts.Race && !opts.Scraped}
	if p.binary == "" {
		if p.binary, err = c.binary(program{name: ProviderName, race: opts.Race}); err != nil {
			return nil, err
		}
	}
	if opts.Config == nil {
		opts.Config = c.Config
	}
	if p.Kubeconfig, err = c.WriteKubeconfig(opts.Config, opts.Namespace); err != nil {
		return nil, err
	}
	if p.MetricsAddress, err = c.FreeAddress(); err != nil {
		return nil, err
	}
	if p.ProbeAddress, err = c.FreeAddress(); err != nil {
		return nil, err
	}
	p.args = append([]string{
		"-namespace=" + opts.Namespace,
		"-metrics-bind-address=" + p.MetricsAddress,
		"-health-probe-bind-address=" + p.ProbeAddress,
	}, opts.Args...)
	// The race detector would otherwise delay every exit by a second.
	defaults := []string{"KUBECONFIG=" + p.Kubeconfig, "GORACE=atexit_sleep_ms=0"}
	p.env = slices.Concat(defaults, opts.Env, []string{"CLOUDSCALE_API_URL=" + opts.CloudURL})
	return p, nil
}

// Launch starts the process without waiting for it. Extra arguments apply to this run only.
func (p *Provider) Launch(extraArgs ...string) (*Process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.runs) > 0 && p.runs[len(p.runs)-1].Running() {
		return nil, errors.New("the provider is already running")
	}
	process, err := p.cluster.StartProcess(p.binary, slices.Concat(p.args, extraArgs), p.env)
	if err != nil {
		return nil, err
	}
	if p.yields {
		// An error means that it has ended already, which the caller will see.
		_ = syscall.Setpriority(syscall.PRIO_PGRP, process.PID(), 5)
	}
	p.runs = append(p.runs, process)
	return process, nil
}

// Start launches the process and waits for its probes. Where a hook may kill it early, use Launch.
func (p *Provider) Start(ctx context.Context, extraArgs ...string) error {
	process, err := p.Launch(extraArgs...)
	if err != nil {
		return err
	}
	return process.WaitServing(ctx, "http://"+p.ProbeAddress+"/readyz")
}

// Restart kills the process, if it runs, and starts a new one.
func (p *Provider) Restart(ctx context.Context, extraArgs ...string) error {
	p.Kill()
	return p.Start(ctx, extraArgs...)
}

// Process returns the latest run, or nil before the first.
func (p *Provider) Process() *Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.runs) == 0 {
		return nil
	}
	return p.runs[len(p.runs)-1]
}

// Kill ends the process as a crash would, and returns once it is gone.
func (p *Provider) Kill() {
	if process := p.Process(); process != nil {
		process.Kill()
	}
}

// Stop sends SIGTERM and returns the exit code.
func (p *Provider) Stop(ctx context.Context) (int, error) {
	if process := p.Process(); process != nil {
		return process.Stop(ctx)
	}
	return 0, errNotStarted
}

// Wait returns the exit code of the latest run.
func (p *Provider) Wait(ctx context.Context) (int, error) {
	if process := p.Process(); process != nil {
		return process.Wait(ctx)
	}
	return 0, errNotStarted
}

// Running reports whether a process is alive.
func (p *Provider) Running() bool {
	process := p.Process()
	return process != nil && process.Running()
}

// PID returns the ID of the latest run, or 0 before the first.
func (p *Provider) PID() int {
	if process := p.Process(); process != nil {
		return process.PID()
	}
	return 0
}

// Logs returns the output of all runs so far.
func (p *Provider) Logs() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var logs strings.Builder
	for _, run := range p.runs {
		logs.WriteString(run.Logs())
	}
	return logs.String()
}

// Metrics scrapes the provider over plain HTTP.
func (p *Provider) Metrics(ctx context.Context) (*Metrics, error) {
	return Scrape(ctx, "http://"+p.MetricsAddress+"/metrics")
}
