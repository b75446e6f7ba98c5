package audit_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/audit"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	name = "app-1"
	day  = 24 * time.Hour
)

// world has one server, made a day ago, about which it asks.
type world struct {
	*cloudsim.Project
	t       *testing.T
	sim     *cloudsim.Cloud
	clock   *clocktesting.FakeClock
	project *cloud.Project
	server  string
	q       audit.Question
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{t: t, clock: clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))}
	w.sim = cloudsim.Start(cloudsim.Options{Clock: w.clock, LogPageSize: 3})
	t.Cleanup(w.sim.Close)
	w.Project = w.sim.AddProject("heron")
	w.SeedExample(0)
	w.AddToken(cloudsim.ExampleToken)
	var err error
	w.project, err = cloud.NewProject(cloudsim.ExampleToken, cloud.Options{URL: w.sim.URL(), CallsPerSecond: 1e6})
	require.NoError(t, err)
	// An earlier server of the name was stopped and deleted just before.
	earlier := w.add(name)
	w.SetStatus(earlier, cloudsim.StatusStopped)
	w.DeleteServer(earlier)
	w.clock.Step(time.Second)
	w.server, w.q = w.add(name), audit.Question{Server: name, Created: w.clock.Now()}
	w.clock.Step(day)
	return w
}

func (w *world) add(name string) string { return w.AddServer(cloudsim.ServerSeed{Name: name}).UUID }

func (w *world) stop() { w.SetStatus(w.server, cloudsim.StatusStopped) }

func (w *world) noise(records int) {
	for i := range records {
		w.add(fmt.Sprint("other-", i))
	}
}

// logs makes the log hold only these pairs of action and message, all from this moment.
func (w *world) logs(pairs ...string) {
	var records []string
	for i := 0; i < len(pairs); i += 2 {
		records = append(records, fmt.Sprintf(`{"timestamp": %q, "action": %q, "message": %q, "actor": {"robot": {}}}`,
			w.clock.Now().Format(time.RFC3339), pairs[i], pairs[i+1]))
	}
	w.sim.Inject(cloudsim.Fault{Body: `{"next": null, "results": [` + strings.Join(records, ",") + "]}"})
}

func (w *world) ask(change audit.Change) *audit.Finding {
	servers, err := w.project.Servers.Since(w.t.Context(), time.Now())
	if err == nil {
		w.q.Namesakes = servers.Where(func(s *cloud.Server) bool { return s.Name == name && s.UUID != w.server })
	}
	w.q.Change, w.q.Now = change, w.clock.Now()
	return audit.Ask(w.t.Context(), w.project, w.q)
}

func TestEachKindOfActorIsNamed(t *testing.T) {
	for want, remove := range map[string]func(*world){
		`^the user operator@example.net from 192.0.2.1$`: func(w *world) { w.DeleteServer(w.server) },
		`^an automated task of cloudscale.ch$`: func(w *world) {
			w.SetActor(cloudsim.ActorSystem)
			w.DeleteServer(w.server)
		},
		`^cloudscale.ch's staff$`: func(w *world) {
			w.SetActor(cloudsim.ActorAdmin)
			w.DeleteServer(w.server)
		},
		`^the API token .*[0-9a-f-]{36}`: func(w *world) {
			require.NoError(w.t, w.project.DeleteServer(w.t.Context(), &cloud.Server{UUID: w.server}))
		},
		`^an actor that the log does not name$`: func(w *world) { w.logs("server_delete", "Deleted app-1.") },
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t)
			at := w.clock.Now()
			remove(w)
			w.clock.Step(3 * day)
			record := w.ask(audit.Deleted).Record
			require.NotNil(t, record)
			assert.Regexp(t, want, record.Actor.String())
			assert.Equal(t, at, record.At)
		})
	}
}

func TestTheRightRecordIsPicked(t *testing.T) {
	// In each story the cloud's staff did it, and a user did all else.
	staff := func(w *world, act func()) {
		w.SetActor(cloudsim.ActorAdmin)
		act()
		w.SetActor(cloudsim.ActorUser)
		w.clock.Step(time.Minute)
	}
	for story, tell := range map[string]func(*world) audit.Change{
		"the latest of two stops, although it was resized since": func(w *world) audit.Change {
			w.stop()
			w.SetStatus(w.server, cloudsim.StatusRunning)
			staff(w, w.stop)
			w.SetFlavor(w.server, "plus-32-8")
			return audit.Stopped
		},
		"a pause": func(w *world) audit.Change {
			staff(w, func() { w.SetStatus(w.server, cloudsim.StatusPaused) })
			return audit.Paused
		},
		"a later server of the name came and went, and another is there": func(w *world) audit.Change {
			staff(w, func() { w.DeleteServer(w.server) })
			w.DeleteServer(w.add(name))
			w.add(name)
			return audit.Deleted
		},
		"the log is long after it was noticed": func(w *world) audit.Change {
			staff(w, w.stop)
			w.q.Noticed = w.clock.Now()
			w.clock.Step(day)
			w.noise(70)
			return audit.Stopped
		},
		"the log is long before": func(w *world) audit.Change {
			w.noise(70)
			w.clock.Step(day)
			staff(w, func() { w.DeleteServer(w.server) })
			return audit.Deleted
		},
		"the provider was down, but the Node went silent at the time": func(w *world) audit.Change {
			w.q.LastAlive, w.q.Watched = w.clock.Now(), true
			staff(w, w.stop)
			w.clock.Step(day)
			w.q.Noticed = w.clock.Now()
			return audit.Stopped
		},
	} {
		t.Run(story, func(t *testing.T) {
			w := newWorld(t)
			finding := w.ask(tell(w))
			require.NotNil(t, finding.Record, finding.Detail)
			assert.Equal(t, audit.Admin, finding.Record.Actor.Kind)
			assert.LessOrEqual(t, w.sim.Count("GET /v1/project-logs"), 20)
		})
	}
}

func TestItSaysWhyItCannotTell(t *testing.T) {
	for story, c := range map[string]struct {
		tell   func(*world)
		change audit.Change
		doubt  audit.Doubt
		detail string
	}{
		"only an earlier server was deleted": {func(*world) {}, audit.Deleted, audit.NoRecord, "of app-1 since"},
		"only an earlier server was stopped": {func(*world) {}, audit.Stopped, audit.NoRecord, "powers itself off"},
		"only similar names": {func(w *world) {
			for _, similar := range []string{"app-10", "my-app-1", "app-1.example.com", "app-1-b"} {
				w.DeleteServer(w.add(similar))
			}
		}, audit.Deleted, audit.NoRecord, "no such record"},
		"only other things of the name": {func(w *world) {
			w.logs("volume_delete", "Volume 'app-1' has been deleted", "server_group_delete", "Server group 'app-1'")
		}, audit.Deleted, audit.NoRecord, "no such record"},
		"started since": {func(w *world) {
			w.stop()
			w.SetStatus(w.server, cloudsim.StatusRunning)
		}, audit.Stopped, audit.NoRecord, "no such record"},
		"the Node outlived the request": {func(w *world) {
			w.stop()
			w.clock.Step(time.Hour)
			w.q.LastAlive, w.q.Watched = w.clock.Now(), true
		}, audit.Stopped, audit.NoRecord, "no such record"},
		"noticed long after the request": {func(w *world) {
			w.stop()
			w.clock.Step(time.Hour)
			w.q.Noticed = w.clock.Now()
		}, audit.Stopped, audit.OldRecord, "long before"},
		"expired": {func(w *world) {
			w.DeleteServer(w.server)
			w.clock.Step(91 * day)
		}, audit.Deleted, audit.NoRecord, "goes back 90 days"},
		"a namesake exists": {func(w *world) {
			w.add(name)
			w.stop()
		}, audit.Stopped, audit.AmbiguousName, "another server had the name app-1"},
		"a namesake went first": {func(w *world) {
			w.DeleteServer(w.add(name))
			w.DeleteServer(w.server)
		}, audit.Deleted, audit.AmbiguousName, "another server"},
		"a namesake from before the span went later": {func(w *world) {
			namesake := w.add(name)
			w.clock.Step(day)
			w.q.LastAlive = w.clock.Now()
			w.stop()
			w.DeleteServer(namesake)
		}, audit.Stopped, audit.AmbiguousName, "another server"},
		"new wording": {
			func(w *world) { w.logs("vm.destroy", "app-1 was destroyed") },
			audit.Deleted, audit.UnknownWording, "unknown",
		},
		"perhaps started since": {func(w *world) {
			w.logs("server_stop", "Server 'app-1' has been shut down", "server_power_on", "app-1 is on")
		}, audit.Stopped, audit.UnknownWording, "ran again"},
		"too long": {func(w *world) {
			w.noise(70)
			w.stop()
		}, audit.Stopped, audit.TooLong, "20 pages"},
		"no right": {func(w *world) {
			w.sim.Inject(cloudsim.Fault{Status: http.StatusForbidden})
		}, audit.Stopped, audit.Forbidden, "may not read"},
		"a failing API": {func(w *world) {
			w.sim.Inject(cloudsim.HTMLPage(http.StatusBadGateway))
		}, audit.Stopped, audit.Unreadable, "HTTP 502"},
	} {
		t.Run(story, func(t *testing.T) {
			w := newWorld(t)
			c.tell(w)
			finding := w.ask(c.change)
			assert.Nil(t, finding.Record)
			assert.Equal(t, c.doubt, finding.Doubt)
			assert.Contains(t, finding.Detail, c.detail)
			hasLeads := c.doubt == audit.OldRecord || c.doubt == audit.AmbiguousName || c.doubt == audit.UnknownWording
			assert.Equal(t, hasLeads, len(finding.Leads) > 0)
			assert.LessOrEqual(t, w.sim.Count("GET /v1/project-logs"), 20)
		})
	}
}

func TestALogThatDoesNotAnswerEndsWithTheDeadline(t *testing.T) {
	w := newWorld(t)
	w.sim.Inject(cloudsim.Fault{Hang: true})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	w.q.Change, w.q.Now = audit.Deleted, w.clock.Now()
	assert.Equal(t, audit.TooLong, audit.Ask(ctx, w.project, w.q).Doubt)
}

func TestTheCloudsTextIsEscapedAndCut(t *testing.T) {
	w := newWorld(t)
	w.sim.Inject(cloudsim.Fault{Body: fmt.Sprintf(`{"results": [{"timestamp": %q, "action": "server_delete",
		"message": "Server 'app-1' \u001b[2J%s", "ip_address": "\r",
		"actor": {"api_token": {"uuid": "u", "description": "ci\n\u202e"}}}]}`,
		w.clock.Now().Format(time.RFC3339), strings.Repeat("x", 5000))})
	record := w.ask(audit.Deleted).Record
	require.NotNil(t, record)
	assert.Equal(t, `the API token "ci\n\u202e" (u) from \r`, record.Actor.String())
	assert.Contains(t, record.Message, `\x1b[2J`)
	assert.Len(t, record.Message, 400)
}
