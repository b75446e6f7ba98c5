package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// crashPoint is the nth call of its kind in a create or a delete.
type crashPoint struct {
	call  string
	nth   int
	write bool
	// after: the call takes effect, and the provider never learns of it.
	after bool
}

func (p crashPoint) isEvent() bool { return strings.HasSuffix(p.call, " events") }

// certain reports whether every run gets to the point. How often the provider polls, and which changes
// of a Machine share a write, depends on timing.
func (p crashPoint) certain() bool {
	if p.call == "patch machines/status" {
		return p.nth <= 3
	}
	return p.nth == 1 && slices.Contains([]string{
		faultsCreateGroup, createServer, "PATCH /v1/volumes/{uuid}", "update machines", "patch nodes", "create pods/eviction", deleteServer, "delete nodes",
	}, p.call)
}

func (p crashPoint) String() string {
	return fmt.Sprintf("%s number %d (took effect: %t)", p.call, p.nth, p.after)
}

// crasher counts the provider's calls, and kills it at the point that it is armed with.
type crasher struct {
	s *scenario.Scenario

	mu sync.Mutex
	// calls holds the calls since the last arm. A call's two sides are counted apart.
	calls    []crashPoint
	counts   map[crashPoint]int
	armed    *crashPoint
	killedAt time.Time
}

func newCrasher(s *scenario.Scenario) *crasher {
	c := &crasher{s: s, counts: map[crashPoint]int{}}
	s.Cloud.Inject(cloudsim.Fault{Drop: true, Match: func(r cloudsim.Request) bool { return c.meet(r.Route, r.Method != http.MethodGet, false) }})
	s.Cloud.Hook(func(r cloudsim.Request, phase cloudsim.Phase) {
		// A read has no effect, so the two sides of one are the same crash.
		if phase == cloudsim.After && r.Method != http.MethodGet {
			c.meet(r.Route, true, true)
		}
	})
	hook := func(after bool) cluster.APIHook {
		return func(r cluster.APIRequest) error {
			// The state ConfigMap and the MachineSet are written at the start, and not for a Machine.
			ofMachine := r.IsWrite() && r.Resource != "configmaps" && r.Resource != "machinesets"
			if ofMachine && c.meet(strings.TrimSuffix(r.Verb+" "+r.Resource+"/"+r.Subresource, "/"), true, after) {
				return cluster.ErrHangUp
			}
			return nil
		}
	}
	s.Proxy.Before(hook(false))
	s.Proxy.After(hook(true))
	return c
}

func (c *crasher) meet(call string, write, after bool) (killed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	point := crashPoint{call: call, write: write, after: after}
	c.counts[point]++
	point.nth = c.counts[point]
	c.calls = append(c.calls, point)
	if c.armed == nil || *c.armed != point {
		return false
	}
	c.s.Provider.Kill()
	c.armed, c.killedAt = nil, time.Now()
	return true
}

// arm returns the calls since the last arm, and when the provider was killed, if it was.
func (c *crasher) arm(point *crashPoint) (calls []crashPoint, killedAt time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	calls, killedAt = c.calls, c.killedAt
	c.calls, c.counts, c.armed, c.killedAt = nil, map[crashPoint]int{}, point, time.Time{}
	return calls, killedAt
}

func (c *crasher) killed() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.killedAt
}

// survive runs a step with a crash at the point, if any, restarts the provider and waits for done.
func (c *crasher) survive(point *crashPoint, step func(), done func(killedAt time.Time) bool) []crashPoint {
	c.s.T.Helper()
	c.arm(point)
	step()
	restart := func(killedAt time.Time) {
		if !killedAt.IsZero() && !c.s.Provider.Running() {
			c.s.StartProvider()
		}
	}
	c.s.WaitUntil(fmt.Sprintf("recovery from a crash at %v", point), func() bool {
		killedAt := c.killed()
		restart(killedAt)
		return done(killedAt) && (!killedAt.IsZero() || point == nil || !point.certain())
	})
	calls, killedAt := c.arm(nil)
	restart(killedAt)
	if point != nil && killedAt.IsZero() {
		c.s.T.Logf("this run did without %v", point)
	}
	return calls
}

// live takes a Machine through its create and its delete, with a crash in each, and checks what must hold.
func (c *crasher) live(name string, inCreate, inDelete *crashPoint) (createCalls, deleteCalls []crashPoint) {
	s, t := c.s, c.s.T
	t.Helper()
	name = s.Name(name)
	others := s.Project.Servers()

	createCalls = c.survive(inCreate, func() {
		s.NewMachine(name, scenario.Set("antiAffinityKey", name), scenario.Set("rootVolumeTags", scenario.Object{"backup": "daily"}))
	}, func(killedAt time.Time) bool {
		machine := s.Machine(name)
		faultsEndFutileWait(s, machine, killedAt)
		return faultsHealthy(machine) && machine.Annotations[instanceStateAnnotation] == "running" && len(s.RootVolume(name).Tags) == 1
	})
	server, machine := s.Server(name), s.Machine(name)
	require.Equal(t, ptr.To("cloudscale://"+server.UUID), machine.Spec.ProviderID, inCreate)
	require.Equal(t, server.PrivateAddresses(), addressesOf(machine, corev1.NodeInternalIP), inCreate)
	require.Nil(t, faultsAttempt(s, machine), inCreate)
	require.Len(t, server.Groups, 1, inCreate)

	s.NewPod(name, name, nil)
	deleteCalls = c.survive(inDelete, func() { s.DeleteMachine(name) }, func(time.Time) bool {
		// Each pair is read in the order that makes a violation certain.
		serverGone := len(s.ServersOf(name)) == 0
		require.False(t, serverGone && s.Exists(name, &corev1.Pod{}), "the server went before the drain, after %v", inDelete)
		machineGone := !s.Exists(name, &machinev1.Machine{})
		require.False(t, machineGone && len(s.ServersOf(name)) > 0, "the Machine went before its server, after %v", inDelete)
		return machineGone && len(s.Project.ServerGroups()) == 0
	})
	require.Equal(t, 1, faultsCreates(s, name), inCreate)
	require.NotContains(t, s.Phases(name), scenario.Failed, "after %v and %v", inCreate, inDelete)
	require.False(t, s.Exists(name, &corev1.Node{}), "the Node was left behind, after %v", inDelete)
	require.Equal(t, others, s.Project.Servers())
	return createCalls, deleteCalls
}

func crashScenario(t *testing.T) *crasher {
	// A race build takes seconds to start, and these tests start the provider again at every call.
	s := scenario.New(t, scenario.WithAPIProxy(), scenario.WithoutRaceDetector())
	s.Project.AddServer(cloudsim.ServerSeed{Name: s.Name("bystander"), Status: cloudsim.StatusStopped})
	// With no Machine left, only a MachineSet tells a new process which token and cluster to tidy up for.
	s.NewMachineSet("idle", 0)
	return newCrasher(s)
}

// crashPointsOf leaves out later polls, whose number grows with the time that a run takes, and the second
// side of an event, which the provider never reads back.
func crashPointsOf(calls []crashPoint) []crashPoint {
	return slices.DeleteFunc(calls, func(p crashPoint) bool { return !p.write && p.nth > 2 || p.isEvent() && p.after })
}

func TestCrashAtEveryCallOfACreateAndOfADeleteLosesNothing(t *testing.T) {
	t.Parallel()
	var inCreate, inDelete []crashPoint
	require.True(t, t.Run("clean", func(t *testing.T) {
		createCalls, deleteCalls := crashScenario(t).live("app", nil, nil)
		inCreate, inDelete = crashPointsOf(createCalls), crashPointsOf(deleteCalls)
		require.Subset(t, inCreate, []crashPoint{{createServer, 1, true, true}, {faultsCreateGroup, 1, true, true}, {"patch machines/status", 3, true, false}})
		require.Subset(t, inDelete, []crashPoint{{deleteServer, 1, true, true}, {"create pods/eviction", 1, true, true}, {"delete nodes", 1, true, false}})
		t.Logf("%d points in a create, %d in a delete", len(inCreate), len(inDelete))
	}))

	pointAt := func(points []crashPoint, i int) *crashPoint {
		if i >= len(points) {
			return nil
		}
		return &points[i]
	}
	const lanes = 4
	for lane := range lanes {
		t.Run(fmt.Sprint("lane ", lane), func(t *testing.T) {
			t.Parallel()
			c := crashScenario(t)
			for i := lane; i < max(len(inCreate), len(inDelete)); i += lanes {
				point := pointAt(inCreate, i)
				if point != nil && !point.write {
					c.s.RestartProvider() // Only a new process reads the catalogues.
				}
				c.live(fmt.Sprint("app-", i), point, pointAt(inDelete, i))
			}
		})
	}
}
