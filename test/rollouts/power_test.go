package rollouts

import (
	"fmt"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/autoscaler"
)

// running returns a world with one set, the set's Machines, and the name of the first.
func running(t *testing.T, set string, replicas int) (*world, []*machinev1.Machine, string) {
	w := newWorld(t)
	w.addSet(set, replicas)
	return w, w.members(set), w.members(set)[0].Name
}

func TestARebootTakesTheNodeOutOfServiceFirstAndGivesItBack(t *testing.T) {
	w, old, name := running(t, "infra", 2)
	w.watchSet("infra", false)
	w.request(name, machines.Reboot, false)

	w.until("the reboot is sent", func() bool { return len(w.actions()) > 0 })
	assert.Empty(t, appPodsOn(w.pods(), name))
	assert.Equal(t, []string{old[1].Name}, w.serving())
	assert.Len(t, w.Project.Members(w.pool), 1)
	assert.Contains(t, w.healthCheck("infra").Annotations, paused)
	node := w.node(name)
	assert.True(t, node.Spec.Unschedulable)
	assert.Contains(t, node.Labels, corev1.LabelNodeExcludeBalancers)
	assert.Equal(t, "true", node.Annotations[autoscaler.ScaleDownDisabled])

	w.untilOperation(name, "Succeeded: The reboot succeeded")
	w.requireInService(old)
	assert.Equal(t, []string{"reboot"}, w.actions())
	assert.Len(t, w.serving(), 2)
}

func TestARebootLeavesWhatOthersHadSet(t *testing.T) {
	w, _, name := running(t, "app", 1)
	w.watchSet("app", false)
	w.editHealthCheck("app", func(check *machinev1.MachineHealthCheck) {
		setAnnotation(&check.ObjectMeta, paused, "INC-1")
	})
	w.editNode(name, func(node *corev1.Node) {
		node.Spec.Unschedulable, node.Annotations[autoscaler.ScaleDownDisabled] = true, "true"
		node.Spec.Taints = []corev1.Taint{{Key: "example.net/suspect", Effect: corev1.TaintEffectNoSchedule}}
	})
	before := w.node(name)

	w.request(name, machines.Reboot, true)
	w.untilOperation(name, "Succeeded")
	w.round()
	assert.Equal(t, before.Spec, w.node(name).Spec)
	assert.Equal(t, before.Annotations, w.node(name).Annotations)
	assert.Equal(t, map[string]string{paused: "INC-1"}, w.healthCheck("app").Annotations)
	assert.Len(t, appPodsOn(w.pods(), name), 1, "no drain was asked for")
}

func TestAStoppedServerIsShownAsSuchAndIsNotRepaired(t *testing.T) {
	for way, start := range map[string]func(*world, *machinev1.Machine){
		"with the plugin": func(w *world, m *machinev1.Machine) { w.request(m.Name, machines.Start, false) },
		"by hand": func(w *world, m *machinev1.Machine) {
			w.Project.SetStatus(machines.ServerUUID(m), cloudsim.StatusRunning)
		},
	} {
		t.Run("started "+way, func(t *testing.T) {
			w, old, name := running(t, "infra", 2)
			w.watchSet("infra", true)
			w.request(name, machines.Stop, false)
			w.untilOperation(name, "Stopped: An operator stopped the server")
			w.setFlavor("infra", newFlavor)
			w.Edit(old[1].Name, testbed.Annotate(mode+"-keep", "yes"))
			w.passTime(time.Hour)
			w.untilState("infra", "Waiting", name+" was stopped by an operator")
			w.setFlavor("infra", cloudsim.ExampleFlavor)
			assert.Contains(t, w.Machine(name).Annotations, handedOver)
			assert.Equal(t, "StoppedByOperator", conditions.Get(w.Machine(name), machines.ServerRunning).Reason)
			assert.Equal(t, []string{"stop"}, w.actions())
			assert.NotContains(t, w.Events.Reasons(), "ServerNotRunning")

			start(w, old[0])
			w.untilOperation(name, "Succeeded: The start succeeded")
			w.requireInService(old)
			assert.Equal(t, 2, w.server(old[0]).Boots)
		})
	}
}

func TestARequestIsRefusedWithItsCauseAndChangesNothing(t *testing.T) {
	write := func(text string) func(*world, []*machinev1.Machine) {
		return func(w *world, m []*machinev1.Machine) {
			w.Edit(m[0].Name, testbed.Annotate(machines.RequestAnnotation, text))
		}
	}
	for cause, spoil := range map[string]func(*world, []*machinev1.Machine){
		"MachineHealthCheck infra would remove": func(w *world, _ []*machinev1.Machine) { w.watchSet("infra", false) },
		"cloud writes are frozen":               func(w *world, _ []*machinev1.Machine) { w.Freeze(true) },
		"the set's budget of 1 is used up":      func(w *world, m []*machinev1.Machine) { w.hang(m[1].Name) },
		"marked do-not-disrupt": func(w *world, m []*machinev1.Machine) {
			w.protectPods(m[0].Name, "true")
		},
		"is not as oc cloudscale start": write("reboot"),
		"is not as oc cloudscale":       write(`{"kind": "resize"}`),
		"more than an hour from now":    write(`{"kind": " Stop\n", "at": "2020-01-01T00:00:00Z"}`),
		"holds the floating IP": func(w *world, m []*machinev1.Machine) {
			w.Project.AddFloatingIP(machines.ServerUUID(m[0]))
		},
		"no healthy member for Machine": func(w *world, m []*machinev1.Machine) {
			w.Project.SetServing(w.server(m[1]).PrivateAddresses()[0], false)
		},
		`in the state "paused"`: func(w *world, m []*machinev1.Machine) {
			w.Project.SetStatus(machines.ServerUUID(m[0]), cloudsim.StatusPaused)
		},
		"provably the Machine's": func(w *world, m []*machinev1.Machine) {
			w.Project.SetServerTags(machines.ServerUUID(m[0]), testbed.Tags("another"))
		},
		"is control plane": func(w *world, m []*machinev1.Machine) {
			w.editNode(m[0].Name, func(node *corev1.Node) { node.Labels["node-role.kubernetes.io/master"] = "" })
		},
	} {
		t.Run(cause, func(t *testing.T) {
			w, old, name := running(t, "infra", 2)
			w.request(name, machines.Stop, false)
			spoil(w, old)
			node := w.node(name)
			w.runOperation(name)
			w.runOperation(name)
			assert.Regexp(t, "^Refused: .*"+cause, w.operationState(name))
			assert.NotContains(t, w.Machine(name).Annotations, machines.RequestAnnotation)
			assert.Equal(t, node, w.node(name))
			assert.Empty(t, w.actions())
		})
	}
}

func TestASickNodeCanBeRebootedBesideOtherSickOnes(t *testing.T) {
	w, old, name := running(t, "app", 2)
	w.hang(name)
	w.hang(old[1].Name)
	w.request(name, machines.Reboot, false)
	w.untilOperation(name, "Succeeded")
	assert.True(t, w.works(old[0]))
}

func TestAPreDrainHookHoldsOneOperationUntilItIsApproved(t *testing.T) {
	w, old, name := running(t, "app", 1)
	w.Edit(name, func(m *machinev1.Machine) {
		m.Spec.LifecycleHooks.PreDrain = []machinev1.LifecycleHook{{Name: "ceph"}}
	})
	for reboots := range 2 {
		w.request(name, machines.Reboot, false)
		w.untilOperation(name, "AwaitingApproval: The reboot waits. Machine "+name+" has the pre-drain hook ceph")
		w.rounds(3)
		require.True(t, w.works(old[0]))
		require.Len(t, w.actions(), reboots)
		w.Edit(name, testbed.Annotate(approval, "true"))
		w.untilOperation(name, "Succeeded")
	}
	w.requireInService(old)
}

func TestADrainThatABudgetHoldsEndsWithTheNodeGivenBack(t *testing.T) {
	for want, end := range map[string]func(w *world, name string){
		"Failed: The reboot failed: after 30m0s, a disruption budget keeps Pod shop/infra-": func(w *world, _ string) {
			w.passTime(30 * time.Minute)
		},
		"Cancelled: The reboot was cancelled": func(w *world, name string) { w.request(name, machines.Start, false) },
	} {
		t.Run(want, func(t *testing.T) {
			w, old, name := running(t, "infra", 2)
			w.budgetHolds = true
			w.request(name, machines.Reboot, false)
			w.untilOperation(name, "Draining: The reboot is at the step draining: a disruption budget keeps Pod")
			end(w, name)
			w.untilOperation(name, want)
			w.requireInService(old)
			assert.Empty(t, w.actions())
		})
	}
}

func TestAnOperationNeverTakesThePoolsLastHealthyMember(t *testing.T) {
	w, old, name := running(t, "infra", 2)
	w.request(name, machines.Reboot, false)
	w.runOperation(name)
	w.hang(old[1].Name)
	w.runNodes()
	w.untilOperation(name, "last healthy member")
	w.passTime(time.Hour)
	w.runMachines()
	require.Equal(t, []string{name}, w.serving())
	w.untilOperation(name, "Failed")
	assert.Equal(t, []string{name}, w.serving())
	assert.Empty(t, w.actions())
}

func TestAGuestThatIgnoresTheShutdownIsGivenBack(t *testing.T) {
	for _, kind := range []machines.OperationKind{machines.Stop, machines.Reboot} {
		t.Run(string(kind), func(t *testing.T) {
			w, old, name := running(t, "app", 1)
			w.Project.IgnoreShutdown(machines.ServerUUID(old[0]), true)
			w.request(name, kind, false)
			w.untilOperation(name, "Failed")
			assert.Contains(t, w.operationState(name), "A guest that ignores the shutdown cannot be forced")
			w.requireInService(old)
			assert.Equal(t, []string{string(kind)}, w.actions())
		})
	}
}

func TestNothingIsLeftOfAnOperationWhoseRecordOrMachineHasGone(t *testing.T) {
	for way, lose := range map[string]testbed.Edit{
		"removed": func(m *machinev1.Machine) { delete(m.Annotations, operationKey) },
		"damaged": testbed.Annotate(operationKey, "{"),
		"unknown": testbed.Annotate(operationKey, `{"kind": "reboot", "steps": ["migrating"]}`),
		"deleted": nil,
	} {
		t.Run(way, func(t *testing.T) {
			w, old, name := running(t, "app", 2)
			w.watchSet("app", false)
			w.request(name, machines.Reboot, false)
			w.untilOperation(name, "AwaitingNode")
			require.Contains(t, w.healthCheck("app").Annotations, paused)
			if lose != nil {
				w.Edit(name, lose)
			} else {
				w.Delete(name)
				old = old[1:]
			}
			w.restart()
			w.rounds(6)
			w.requireInService(old)
		})
	}
}

func TestAHealthCheckIsNotPausedForMoreThanTwoHours(t *testing.T) {
	w, _, name := running(t, "app", 2)
	w.watchSet("app", false)
	w.Cloud.Inject(cloudsim.Fault{Route: rebootRoute, Status: 503})
	w.request(name, machines.Reboot, false)
	w.untilOperation(name, "the reboot is asked for again after a pause")
	w.passTime(110 * time.Minute)
	w.round()
	assert.Contains(t, w.healthCheck("app").Annotations, paused)
	w.passTime(10 * time.Minute)
	w.round()
	assert.NotContains(t, w.healthCheck("app").Annotations, paused)
}

// crashAtEveryWrite runs a story once for each moment before and after each of its writes.
func crashAtEveryWrite(t *testing.T, writes int, setUp func(*testing.T) *world, story func(*world)) {
	for moment := 1; moment <= 2*writes+1; moment++ {
		t.Run(fmt.Sprint(moment), func(t *testing.T) {
			w := setUp(t)
			first := w.operations
			w.fuse = moment
			story(w)
			assert.Equal(t, moment <= 2*writes, first != w.operations, "the story has another number of writes")
		})
	}
}

func TestACrashAtAnyWriteOfARebootRebootsOnce(t *testing.T) {
	crashAtEveryWrite(t, 15, func(t *testing.T) *world {
		w, _, _ := running(t, "app", 1)
		w.watchSet("app", false)
		return w
	}, func(w *world) {
		old := w.members("app")
		w.request(old[0].Name, machines.Reboot, false)
		w.untilOperation(old[0].Name, "Succeeded")
		w.requireInService(old)
		// The stand-in Node is back at once, so a reboot whose answer was lost shows in the boot ID.
		assert.Equal(w.T, []string{"reboot"}, w.actions())
	})
}

func TestACrashAtAnyWriteOfAStopAndStartSendsEachOnce(t *testing.T) {
	crashAtEveryWrite(t, 17, func(t *testing.T) *world {
		w, _, _ := running(t, "app", 1)
		return w
	}, func(w *world) {
		old := w.members("app")
		w.request(old[0].Name, machines.Stop, false)
		w.untilOperation(old[0].Name, "Stopped")
		w.request(old[0].Name, machines.Start, false)
		w.untilOperation(old[0].Name, "Succeeded")
		w.requireInService(old)
		assert.Equal(w.T, []string{"stop", "start"}, w.actions())
	})
}
