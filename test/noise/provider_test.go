package noise

import (
	"context"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	upstream "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/metrics"
)

// provider is one pod, with the real metrics code and the real client of the cloud.
type provider struct {
	w       *world
	pod     string
	running bool

	registry, companions *prometheus.Registry
	recorder             *metrics.Recorder
	elected              chan struct{}
	// outcomes and project are nil on a standby.
	outcomes *metrics.Outcomes
	project  *cloud.Project
}

func (w *world) addProvider() *provider {
	p := &provider{w: w, pod: w.nextName("provider")}
	w.providers = append(w.providers, p)
	p.start()
	return p
}

func (w *world) leaders() []*provider {
	return slices.DeleteFunc(slices.Clone(w.providers), func(p *provider) bool { return !p.leads() })
}

func (p *provider) leads() bool { return p.running && p.outcomes != nil }

// start begins a new process in the pod, which knows nothing of the last.
func (p *provider) start() {
	w := p.w
	*p = provider{
		w: w, pod: p.pod, running: true,
		registry: prometheus.NewRegistry(), companions: prometheus.NewRegistry(), elected: make(chan struct{}),
	}
	p.recorder = metrics.NewRecorder(p.registry, w.scrapes.gates)
	// The Go client's own collector would report this test's process.
	started := prometheus.NewGauge(prometheus.GaugeOpts{Name: "process_start_time_seconds"})
	started.Set(float64(w.now().Unix()))
	p.registry.MustRegister(started, &metrics.Fleet{
		Reader: w, Clock: w.clock, Recorder: p.recorder, Elected: p.elected, OldDeletionThreshold: 6 * time.Hour,
	})
	health := func(context.Context) (metrics.CompanionHealth, bool) {
		return metrics.CompanionHealth{Applied: true, Available: !w.companionsDown}, p.leads()
	}
	p.companions.MustRegister(metrics.NewCompanions(nil, namespace, health))
}

func (p *provider) lead() {
	w, recorder := p.w, p.recorder
	var err error
	p.project, err = cloud.NewProject(token, cloud.Options{
		URL: w.cloud.URL(), Clock: w.clock, Observe: recorder.CloudRequest,
		ListSpacing: time.Nanosecond, CallsPerSecond: 1e9,
	})
	require.NoError(w.t, err)
	p.outcomes = &metrics.Outcomes{Reader: w, Recorder: recorder, CountFrom: w.now().Add(time.Second)}
	close(p.elected)

	entries := []projects.Entry{{Source: projects.Source{Namespace: namespace, Secret: "token"}, Project: p.project}}
	recorder.WatchProjects(func() []projects.Entry { return entries }, w.now())
	recorder.WatchStrays(p, w.now())
	recorder.WatchServerOperations()
	recorder.WatchRollouts(w.rollouts)
	recorder.WatchSwitches(func(context.Context) ([]safety.State, error) {
		return []safety.State{{Namespace: namespace, Frozen: w.frozen}}, nil
	})
	for _, set := range w.sets {
		recorder.MachineSetSeen(nil, &set.MachineSet, p.outcomes.CountFrom)
		recorder.RolloutEnabled(client.ObjectKeyFromObject(set))
	}
	for _, m := range w.machines {
		p.see(nil, m.object)
	}
}

func (w *world) rollouts() (all []metrics.Rollout) {
	for _, set := range w.sets {
		if set.rollout.State != "" {
			all = append(all, set.rollout)
		}
	}
	return all
}

func (p *provider) see(old, latest *machinev1.Machine) {
	p.recorder.MachineSeen(old, latest, p.outcomes.CountFrom)
	p.outcomes.MachineSeen(p.w.t.Context(), old, latest)
}

func (p *provider) listServers() {
	_, _ = p.project.Servers.Since(p.w.t.Context(), time.Now()) // The inventory keeps a failure.
}

// Counts and SweptAt are a sweep that finds no strays, and needs a list to do so.
func (p *provider) Counts() map[string]int { return nil }

func (p *provider) SweptAt() time.Time {
	_, readAt, _ := p.project.Servers.Cached()
	return readAt
}

// obstacle is what keeps the provider from writing to the cloud, if anything.
func (p *provider) obstacle() fault.Class {
	if p.w.frozen {
		return fault.Frozen
	}
	return fault.ClassOf(p.project.Servers.Failure())
}

// refusal is an actuator whose creates fail with that class, if it has one.
type refusal struct {
	upstream.Actuator
	class fault.Class
}

func (r refusal) Create(context.Context, *machinev1.Machine) error {
	if r.class == "" {
		return nil
	}
	return fault.New(r.class, "the story refuses this create")
}

func (p *provider) tryCreate(machine *machinev1.Machine, class fault.Class) {
	_ = p.recorder.Measure(refusal{class: class}).Create(p.w.t.Context(), machine) // It is the class' error.
}

func (w *world) scrape() {
	if w.silent {
		return
	}
	for _, p := range w.providers {
		w.scrapes.scrape(w, p.pod, "metrics", p.registry, p.running)
		w.scrapes.scrape(w, p.pod, "mac-metrics", p.companions, !w.companionsMute)
	}
}
