package strays

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/placement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
)

// Sweeper looks for orphans.
//
// Deprecated: use NewController.
type Sweeper struct {
	Reader        client.Reader
	Projects      *projects.Registry
	Placement     *placement.Placement
	Clock         clock.PassiveClock
	Interval      time.Duration
	RetryInterval time.Duration
	Events        record.EventRecorder

	once  sync.Once
	inner *Controller
}

func (s *Sweeper) controller() *Controller {
	const sweepsPerScan = 240
	s.once.Do(func() {
		s.inner = NewController(Options{
			Reader: s.Reader, Projects: s.Projects, Placement: s.Placement, Clock: s.Clock, Events: s.Events,
			Interval: s.Interval, PoolScan: sweepsPerScan * s.Interval, RetryInterval: s.RetryInterval,
		})
	})
	return s.inner
}

// Start is the Controller's.
func (s *Sweeper) Start(ctx context.Context) error { return s.controller().Start(ctx) }

// Sweep is the Controller's.
func (s *Sweeper) Sweep(ctx context.Context) error { return s.controller().Sweep(ctx) }

// Counts is the Controller's.
func (s *Sweeper) Counts() map[string]int { return s.controller().Counts() }

// SweptAt is the Controller's.
func (s *Sweeper) SweptAt() time.Time { return s.controller().SweptAt() }
