package selftest

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/console"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	token        = "tok3nQzv81LmXw0pRr"
	postServer   = "POST /v1/servers"
	listServers  = "GET /v1/servers"
	deleteServer = "DELETE /v1/servers/{uuid}"
	patchNetwork = "PATCH /v1/networks/{uuid}"
	// bystander is somebody's server, in a group and on a network of theirs.
	bystander = "payroll-db"
)

type world struct {
	*testing.T
	clock   *clocktesting.FakeClock
	sim     *cloudsim.Cloud
	project *cloudsim.Project
	latency time.Duration
}

// newWorld returns a cloud whose creates take 20 seconds, and whose servers refuse deletion for a minute more.
func newWorld(t *testing.T, edits ...func(*cloudsim.Options)) *world {
	t.Parallel()
	w := &world{T: t, clock: clocktesting.NewFakeClock(time.Now())}
	options := cloudsim.Options{
		Clock: w.clock, CreateLatency: 20 * time.Second, BootTime: time.Minute, DeleteTime: 5 * time.Second,
		Guesses: cloudsim.Guesses{RefuseLongServerNames: true},
	}
	for _, edit := range edits {
		edit(&options)
	}
	w.sim, w.latency = cloudsim.Start(options), options.CreateLatency
	t.Cleanup(w.sim.Close)
	w.project = w.sim.AddProject("heron")
	w.project.AddToken(token)
	w.project.SeedExample(0)
	theirs := w.project.AddServerGroup(cloudsim.ServerGroupSeed{Name: bystander})
	w.project.AddServer(cloudsim.ServerSeed{
		Name: bystander, Groups: []string{theirs.UUID}, CreatedAt: w.clock.Now().Add(-time.Hour),
	})
	return w
}

// pausingClock lets each pause of a run pass at once, in steps of a second.
type pausingClock struct {
	*clocktesting.FakeClock
	// settle waits for what has to happen before time goes on.
	settle func()
}

func (c *pausingClock) After(pause time.Duration) <-chan time.Time {
	passed := c.FakeClock.After(pause)
	for c.settle(); pause > 0; pause -= time.Second {
		c.Step(time.Second)
		c.settle()
	}
	return passed
}

func (w *world) waitFor(what string, condition func() bool) {
	if !condition() && !assert.Eventually(w, condition, time.Minute, time.Millisecond, what) {
		panic("time cannot go on")
	}
}

func (w *world) open() *cloud.Project {
	project, err := cloud.NewProject(token,
		cloud.Options{URL: w.sim.URL(), Clock: w.clock, ListSpacing: time.Nanosecond, CallsPerSecond: 1e9})
	require.NoError(w, err)
	return project
}

// prepare returns a run whose time stands still until each of its creates is either answered or in the cloud.
func (w *world) prepare(options Options) (*SelfTest, error) {
	pausing := &pausingClock{FakeClock: w.clock, settle: func() {}}
	if options.Clock == nil {
		options.Clock = pausing
	}
	options.Progress = console.NewProgress(io.Discard)
	test, err := Prepare(w.Context(), w.open(), options)
	pausing.settle = func() {
		w.waitFor("creates to arrive, and answers to be read", func() bool {
			working := slices.DeleteFunc(w.project.Servers(), func(server cloudsim.Server) bool {
				return w.clock.Since(server.CreatedAt) >= w.latency || server.CreateRequest == nil
			})
			return test.inFlight() <= len(working)+w.sim.QueuedCreates()
		})
	}
	return test, err
}

func (w *world) runWith(ctx context.Context, options Options) *Result {
	test, err := w.prepare(options)
	require.NoError(w, err)
	result, err := test.Run(ctx)
	require.NoError(w, err)
	return result
}

// run also requires that the run leaves the project as it found it.
func (w *world) run(ctx context.Context) *Result {
	w.Helper()
	before := w.contents()
	result := w.runWith(ctx, Options{})
	require.Empty(w, result.CleanupError)
	require.Empty(w, result.Remaining)
	// Whatever the cloud has yet to do gets its time.
	w.clock.Step(time.Hour)
	require.Equal(w, before, w.contents())
	return result
}

// contents names every server, volume, group and network.
func (w *world) contents() (names []string) {
	for _, server := range w.project.Servers() {
		names = append(names, server.Name)
	}
	for _, volume := range w.project.Volumes() {
		names = append(names, volume.Name)
	}
	for _, group := range w.project.ServerGroups() {
		names = append(names, group.Name)
	}
	networks, err := w.open().ListTagged(w.Context(), "networks")
	require.NoError(w, err)
	for _, network := range networks {
		names = append(names, network.Name)
	}
	return names
}

func creating(suffix string) func(cloudsim.Request) bool {
	return func(request cloudsim.Request) bool {
		return request.Route == postServer && strings.Contains(string(request.Body), "-"+suffix+`","flavor"`)
	}
}

// once calls the function before the first request that matches takes effect.
func (w *world) once(matches func(cloudsim.Request) bool, call func()) {
	call = sync.OnceFunc(call)
	w.sim.Hook(func(request cloudsim.Request, phase cloudsim.Phase) {
		if phase == cloudsim.Before && matches(request) {
			call()
		}
	})
}

// requireVerdicts requires that every assumption held but those named, whose lines must start as given.
func (w *world) requireVerdicts(result *Result, exceptions map[string]string) {
	w.Helper()
	require.Len(w, result.Checks, 10)
	for _, check := range result.Checks {
		want, excepted := exceptions[check.ID]
		if !excepted {
			want = string(Held)
		}
		assert.Regexp(w, "^"+want, string(check.Verdict)+": "+check.Detail, check.ID)
	}
}

func flagsOf(result *Result) (flags []string) {
	for _, flag := range result.Flags {
		flags = append(flags, flag.Name+"="+flag.Value)
	}
	return flags
}
