// Package selftest checks on a real project what the provider can only assume about the cloud. It creates
// a few small servers under its own tag, watches what the API does, and removes them again.
package selftest

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/clock"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/version"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

const (
	// RunTag marks all that a self-test creates. Its value is the run's ID.
	RunTag = "machine-api-provider-cloudscale_selftest"

	// CreateTimeout and CallTimeout are for the self-test's client. They are longer than the provider's
	// defaults, so that a cloud which is too slow for those can still be measured.
	CreateTimeout, CallTimeout = 10 * time.Minute, 5 * time.Minute

	shortestPause, longestPause = time.Second, 5 * time.Second
)

// Options configure a self-test. Clock and Progress are required.
type Options struct {
	// Size overrides what is otherwise chosen from the catalogues.
	Size Size
	// CleanupOnly removes what earlier runs left, and creates nothing.
	CleanupOnly bool
	Clock       clock.WithTicker
	Progress    *console.Progress
}

// SelfTest is one run. Only server creates and the heartbeat happen beside the goroutine that calls its methods.
type SelfTest struct {
	Plan Plan

	options Options
	project *cloud.Project

	// mu guards the answers of creates, which their own goroutines record.
	mu      sync.Mutex
	creates []*create

	// earlierRuns holds the last heartbeat of each dead run in the plan. Nothing of any other run is removed.
	earlierRuns map[string]string
	// existing holds what this run and those have in the cloud, by UUID, until it is known to be gone.
	existing map[string]*Resource
	removed  map[string]bool

	sshKey, networkUUID, groupUUID string
	stopHeartbeat                  func()
	slowestRead, slowestWrite      slowest
	// disturbance is set once someone else has spoilt the measurements.
	disturbance error
}

// Prepare reads the project and draws up the plan. It changes nothing.
func Prepare(ctx context.Context, project *cloud.Project, options Options) (*SelfTest, error) {
	run := options.Clock.Now().UTC().Format("20060102-1504-") + rand.String(5)
	t := &SelfTest{
		Plan: Plan{Run: run}, options: options, project: project, stopHeartbeat: func() {},
		earlierRuns: map[string]string{}, existing: map[string]*Resource{}, removed: map[string]bool{},
	}
	if err := t.readProject(ctx); err != nil {
		return nil, err
	}
	if err := t.findLeftovers(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

// Run carries out the plan. When the context ends it stops measuring, but still removes what it created.
// With an error it has changed nothing.
func (t *SelfTest) Run(ctx context.Context) (*Result, error) {
	// The question may have been open for hours.
	if err := t.survey(ctx, t.requireDead); err != nil {
		return nil, err
	}
	result := &Result{
		Run: t.Plan.Run, Version: version.String(), StartedAt: t.now().UTC(), Size: t.Plan.Size,
		Checks: []Check{}, Flags: []Flag{}, Creates: []CreateRecord{},
	}
	defer context.AfterFunc(ctx, func() {
		t.options.Progress.Done("Interrupted. Removing what was created; another Ctrl-C would leave it behind.")
	})()
	uninterrupted := context.WithoutCancel(ctx)
	var stopped, unconfirmed error
	if len(t.existing) > 0 {
		unconfirmed = t.removeAll(uninterrupted)
	}
	switch {
	case t.options.CleanupOnly:
	case unconfirmed != nil:
		stopped = fmt.Errorf("what an earlier run left could not be removed: %w", unconfirmed)
	default:
		stopped = t.measure(ctx)
		unconfirmed = t.removeAll(uninterrupted)
		t.stopHeartbeat()
	}

	result.Stopped, result.CleanupError = textOf(stopped), textOf(unconfirmed)
	result.Removed, result.Remaining = len(t.removed), []Resource{}
	if unconfirmed != nil {
		result.Remaining = t.remaining()
	}
	if !t.options.CleanupOnly {
		observed := observations{t.snapshot(), t.slowestRead, t.slowestWrite}
		result.Checks, result.Flags, result.Creates = observed.checks(), observed.flags(), observed.records()
	}
	return result, nil
}

func (t *SelfTest) now() time.Time { return t.options.Clock.Now() }

// pause grows with the time already waited, so that short waits are measured finely and long ones are cheap.
func (t *SelfTest) pause(ctx context.Context, waitingSince time.Time) error {
	return t.sleep(ctx, min(max(t.now().Sub(waitingSince)/10, shortestPause), longestPause).Truncate(time.Second))
}

func (t *SelfTest) sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-t.options.Clock.After(duration):
	case <-ctx.Done():
	}
	return interruption(ctx)
}

func interruption(ctx context.Context) error {
	if ctx.Err() != nil {
		return errInterrupted
	}
	return nil
}

// slowest is the longest call of one kind.
type slowest struct {
	calls int
	took  time.Duration
}

// timed makes a call. A failure counts only if it is a timeout, as others say nothing about the API's speed.
func (t *SelfTest) timed(record *slowest, call func() error) error {
	began := t.now()
	err := call()
	if err == nil || timedOut(err) {
		record.calls++
		record.took = max(record.took, t.now().Sub(began))
	}
	return err
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
