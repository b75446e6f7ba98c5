package rollouts

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/autoscaler"
)

// care is a history in which servers are resized, rebooted, stopped and repaired. The set app is autoscaled, and its
// health check deletes. That of infra hands over. The test gives neither a reason to lose a Machine.
type care struct {
	*history
	old []*machinev1.Machine
	// harmed holds the Machines that the test has made sick, until they work again.
	harmed map[string]bool
}

func TestWorkOnRunningServersLosesNoMachineAndTakesOneNodeDownAtATime(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := &care{harmed: map[string]bool{}, history: &history{
				world: newWorld(t), random: rand.New(rand.NewPCG(uint64(seed), 1)),
			}}
			c.begin()
			for range stepsInAHistory {
				c.step()
				c.checkNothingIsLost()
			}
			c.converge()
		})
	}
}

func (c *care) begin() {
	for _, set := range setNames {
		c.addSet(set, 3)
		c.annotateSet(set, strategy, "in-place")
		c.annotateSet(set, prefix+"repair-limit", "24")
		c.configure(set, "-ready-timeout", "4m")
		c.configure(set, "-settle-time", "10s")
	}
	c.clusterBudget = choose(c.history, 1, 2, 2)
	c.setClusterBudget(fmt.Sprint(c.clusterBudget))
	c.annotateSet("app", autoscaler.MinSize, "1")
	c.annotateSet("app", autoscaler.MaxSize, "3")
	c.old, c.operationTurn = c.fleet(), c.checkedOperation
	c.watchSet("app", false)
	c.watchSet("infra", true)
	c.setFlavor(choose(c.history, setNames...), newFlavor)
}

func (c *care) step() {
	if c.random.IntN(10) < 6 {
		c.round()
		require.NoError(c.T, c.autoscaler.Scan(c.Ctx))
		return
	}
	h, set := c.history, choose(c.history, setNames...)
	name, router := choose(h, c.members(set)...).Name, choose(h, c.members("infra")...)
	route := choose(h, stopRoute, patchRoute, startRoute, rebootRoute)
	actions := map[string]func(){
		"flavor":   func() { c.setFlavor(set, choose(h, newFlavor, cloudsim.ExampleFlavor)) },
		"reboot":   func() { c.request(name, machines.Reboot, false) },
		"stop":     func() { c.request(name, machines.Stop, false) },
		"start":    c.startAll,
		"override": func() { c.configure(set, "-override", choose(h, "paused", "aborted", "", "")) },
		"retry":    func() { c.configure(set, "-halted", "") },
		"freeze":   func() { c.frozen = !c.frozen && choose(h, true, false); c.Freeze(c.frozen) },
		"crash":    func() { c.fuse = 1 + c.random.IntN(12) },
		"budget":   func() { c.budgetHolds = choose(h, true, false, false) },
		"refusal":  func() { c.Cloud.Inject(cloudsim.Fault{Route: route, Status: 400, Times: 1}) },
		"outage":   func() { c.Cloud.Inject(cloudsim.Fault{Route: route, Status: 503, Times: 1}) },
		"no answer": func() {
			c.Cloud.Inject(cloudsim.Fault{Route: route, Status: 504, AfterEffect: true, Times: 1})
		},
		"hang": func() { c.sicken(router, func() { c.hang(router.Name) }) },
		"power off": func() {
			c.sicken(router, func() { c.Project.SetStatus(machines.ServerUUID(router), cloudsim.StatusStopped) })
		},
	}
	action := choose(h, slices.Sorted(maps.Keys(actions))...)
	c.T.Log(action, name, router.Name, route)
	actions[action]()
}

// sicken harms one router at a time, as a health check gives up on more.
func (c *care) sicken(router *machinev1.Machine, do func()) {
	if len(c.working("infra")) == 3 && len(c.harmed) == 0 && machines.OperationOf(router) == nil {
		c.harmed[router.Name] = true
		do()
		c.runNodes()
	}
}

func (c *care) startAll() {
	for _, machine := range c.fleet() {
		if machines.OperationOf(machine).Step() == machines.Stopped {
			c.request(machine.Name, machines.Start, false)
		}
	}
}

// checkedOperation judges each call to the cloud by what the test can see, never by the provider's own rules.
func (c *care) checkedOperation(name string) {
	sent := len(c.actions())
	c.runOperation(name)
	for _, action := range c.actions()[sent:] {
		c.T.Log("sent", action, name)
		require.False(c.T, c.frozen, "%s was sent during a freeze", action)
		require.Contains(c.T, c.Machine(name).Annotations, operationKey, "%s was sent without a record", action)
		if action == "start" || c.harmed[name] {
			continue
		}
		require.Empty(c.T, appPodsOn(c.pods(), name), "%s met Pods on %s", action, name)
		require.True(c.T, c.node(name).Spec.Unschedulable, "%s met a Node that takes Pods", action)
		for _, member := range c.Project.Members(c.pool) {
			require.NotEqual(c.T, name, member.Tags[machines.NameTag], "%s met a pool member", action)
		}
	}
}

func (c *care) checkNothingIsLost() {
	require.Equal(c.T, names(c.old), names(where(c.fleet(), func(m *machinev1.Machine) bool {
		return !machines.Deleting(m) && !machines.GoesFirst(m)
	})))
	maps.DeleteFunc(c.harmed, func(name string, _ bool) bool {
		return c.works(c.Machine(name)) && machines.OperationOf(c.Machine(name)) == nil
	})
	down := where(c.fleet(), func(m *machinev1.Machine) bool { return !c.works(m) && !c.harmed[m.Name] })
	require.LessOrEqual(c.T, len(down), c.clusterBudget, "down: %v", names(down))
	for _, set := range setNames {
		ofSet := where(down, func(m *machinev1.Machine) bool { return isMember(m, set) })
		require.LessOrEqual(c.T, len(ofSet), 1, "down: %v", names(ofSet))
	}
	require.GreaterOrEqual(c.T, len(c.serving()), 2-len(c.harmed), "healthy pool members")
}

// converge lifts every stop, as an operator would.
func (c *care) converge() {
	c.frozen, c.fuse, c.budgetHolds = false, 0, false
	c.Freeze(false)
	c.Cloud.ClearFaults()
	for _, set := range setNames {
		c.setFlavor(set, newFlavor)
		c.configure(set, "-override", "")
	}
	c.round()
	c.until("both sets are up to date", func() bool {
		c.checkNothingIsLost()
		c.startAll()
		for _, set := range setNames {
			c.configure(set, "-halted", "")
		}
		busy := slices.ContainsFunc(c.fleet(), func(m *machinev1.Machine) bool {
			return machines.OperationOf(m) != nil || m.Annotations[machines.RequestAnnotation] != "" || !c.works(m)
		})
		return !busy && strings.Count(c.state("app")+c.state("infra"), "UpToDate") == 2
	})
	c.requireInService(c.old)
	c.requireFlavor(c.old, newFlavor)
	require.Len(c.T, c.serving(), 3)
}
