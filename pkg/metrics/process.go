package metrics

import (
	"context"
	"runtime"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/version"
)

var providerFamily = Family{Gate: "ProviderMetrics", Summary: "The process, its safety stops and the sweep for strays."}

var (
	buildInfo = define(Definition{
		Name: "build_info", Type: Gauge, Family: providerFamily, Stability: Stable, Labels: []string{"version", "go_version"},
		Help: "Always 1. Standbys report it too.",
	})
	leader = define(Definition{
		Name: "leader", Type: Gauge, Family: providerFamily, Stability: Stable,
		Help: "1 on the process that does the work. 0 on a standby, in a dry run, and while Machines cannot be read.",
	})
	dryRun = define(Definition{
		Name: "dry_run", Type: Gauge, Family: providerFamily, Stability: Beta,
		Help: "1 on a process started with -dry-run. Standbys report it too.",
	})
	breakerOpen = define(Definition{
		Name: "breaker_open", Type: Gauge, Family: providerFamily, Stability: Beta, Labels: []string{"namespace"},
		Help: "1 while so many servers have vanished that no Machine is failed until a person confirms it.",
	})
	writesFrozen = define(Definition{
		Name: "cloud_writes_frozen", Type: Gauge, Family: providerFamily, Stability: Beta, Labels: []string{"namespace"},
		Help: "1 while a person has frozen all cloud writes.",
	})
	orphanedResources = define(Definition{
		Name: "orphaned_resources", Type: Gauge, Family: providerFamily, Stability: Stable, Labels: []string{"kind"},
		Help: "This cluster's cloud resources that no Machine accounts for, as of the last sweep: " +
			"server, duplicate_server, server_group, pool_member, and adoptable_server for one whose Node is here.",
	})
	sweepAge = define(Definition{
		Name: "sweep_age_seconds", Type: Gauge, Family: providerFamily, Stability: Beta,
		Help: "Time since the sweep for strays last covered every project, or since the process began to lead.",
	})
)

func describeProcess(s *scrape, working, isDryRun bool) {
	s.add(buildInfo, 1, version.String(), runtime.Version())
	s.add(leader, oneIf(working && !isDryRun))
	s.add(dryRun, oneIf(isDryRun))
}

// WatchSwitches reports the breaker and the freeze.
func (r *Recorder) WatchSwitches(states func(context.Context) ([]safety.State, error)) {
	r.addGauges(func(s *scrape) {
		known, _ := states(s.ctx) // After an error there are none.
		for _, state := range known {
			s.add(breakerOpen, oneIf(state.BreakerOpen), state.Namespace)
			s.add(writesFrozen, oneIf(state.Frozen), state.Namespace)
		}
	})
}

// Sweep is the sweep for strays.
type Sweep interface {
	// Counts returns the strays by kind.
	Counts() map[string]int
	// SweptAt is zero before the first complete sweep.
	SweptAt() time.Time
}

// WatchStrays reports the result and the age of a sweep that began to run at that moment.
func (r *Recorder) WatchStrays(sweep Sweep, began time.Time) {
	r.addGauges(func(s *scrape) {
		for kind, count := range sweep.Counts() {
			s.add(orphanedResources, float64(count), kind)
		}
		s.add(sweepAge, s.age(sweep.SweptAt(), began))
	})
}

// age is the seconds since the moment, or since the fallback if it has not come yet.
func (s *scrape) age(moment, fallback time.Time) float64 {
	if moment.IsZero() {
		moment = fallback
	}
	return max(s.now.Sub(moment).Seconds(), 0)
}
