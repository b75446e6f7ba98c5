package rollouts

import (
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

// repairing returns a world whose set of two has a health check that hands over, its Machines, and the first's name.
func repairing(t *testing.T) (*world, []*machinev1.Machine, string) {
	w, old, name := running(t, "app", 2)
	w.watchSet("app", true)
	return w, old, name
}

func (w *world) untilDeleted(name string) {
	w.T.Helper()
	w.until(name+" is deleted", func() bool { return !w.Exists(name) || machines.Deleting(w.Machine(name)) })
}

func TestARepairStartsAStoppedServerAndRebootsAHungOne(t *testing.T) {
	w, old, name := repairing(t)
	w.hang(name)
	w.untilOperation(name, "Succeeded: The repair succeeded: the Node is usable, with a new boot ID")
	w.requireInService(old)

	w.Project.SetStatus(machines.ServerUUID(old[1]), cloudsim.StatusStopped)
	w.untilOperation(old[1].Name, "Succeeded")
	w.requireInService(old)
	assert.Equal(t, []string{"reboot", "start"}, w.actions())
}

func TestAMachineThatIsBeyondRepairIsReplacedAfterItsTime(t *testing.T) {
	for cause, spoil := range map[string]func(*world, *machinev1.Machine){
		"has a Node that is not Ready": func(w *world, m *machinev1.Machine) { w.neverReady[m.Name] = true },
		"cannot be forced": func(w *world, m *machinev1.Machine) {
			w.Project.IgnoreShutdown(machines.ServerUUID(m), true)
		},
		"the server is error": func(w *world, m *machinev1.Machine) {
			w.Project.SetStatus(machines.ServerUUID(m), cloudsim.StatusError)
		},
		"the cloud refused the reboot": func(w *world, _ *machinev1.Machine) {
			w.Cloud.Inject(cloudsim.Fault{Route: rebootRoute, Status: 400})
		},
	} {
		t.Run(cause, func(t *testing.T) {
			w, old, name := repairing(t)
			spoil(w, old[0])
			w.hang(name)
			began := w.Clock.Now()
			w.untilDeleted(name)
			assert.InDelta(t, 11, w.Clock.Since(began).Minutes(), 1.5)
			assert.Regexp(t, "^The Machine is replaced, as its repair failed: .*"+cause,
				w.Events.Messages("ServerOperationReplaced")[0])
			w.requireRolled("app", old[:1])
		})
	}
}

func TestASetThatSaysNeverKeepsAMachineThatIsBeyondRepair(t *testing.T) {
	w, old, name := repairing(t)
	w.annotateSet("app", prefix+"repair-fallback", " Never\n")
	w.neverReady[name] = true
	w.hang(name)
	w.untilOperation(name, "BeyondRepair: The Machine is left as it is")
	w.passTime(48 * time.Hour)
	w.rounds(3)
	require.Equal(t, []string{"reboot"}, w.actions())

	w.neverReady[name] = false
	w.request(name, machines.Reboot, true)
	w.untilOperation(name, "Succeeded")
	w.requireInService(old)
}

func TestAMachineThatKeepsNeedingRepairIsReplaced(t *testing.T) {
	w, _, name := repairing(t)
	w.annotateSet("app", prefix+"repair-limit", "2")
	for _, pause := range []time.Duration{25 * time.Hour, time.Hour, time.Hour} {
		w.hang(name)
		w.untilOperation(name, "Succeeded")
		w.passTime(pause)
	}
	w.hang(name)
	w.untilDeleted(name)
	assert.Len(t, w.actions(), 3)
	assert.Contains(t, w.Events.Messages("ServerOperationReplaced")[0], "used up its repairs for a day (2)")
}

func TestAHandOverOfAHealthyNodeIsOnlyReportedBack(t *testing.T) {
	w, old, name := repairing(t)
	w.Edit(name, testbed.Annotate(handedOver, ""))
	w.requireInService(old)
	assert.Empty(t, w.actions())
}

func TestNoRepairIsMadeAndNoMachineIsLostWhileSomethingSpeaksAgainstIt(t *testing.T) {
	type spoiler func(w *world, machines []*machinev1.Machine)
	annotated := func(key, value string) spoiler {
		return func(w *world, _ []*machinev1.Machine) { w.annotateSet("app", prefix+key, value) }
	}
	for cause, spoil := range map[string]spoiler{
		"cloud writes are frozen":            func(w *world, _ []*machinev1.Machine) { w.Freeze(true) },
		"than its maxUnhealthy allows":       func(w *world, m []*machinev1.Machine) { w.hang(m[1].Name) },
		`must be replace or never, not "no"`: annotated("repair-fallback", "no"),
		"repair-falback is unknown":          annotated("repair-falback", "never"),
		"must be a whole number from 1":      annotated("repair-limit", "0"),
		"rescue mode": func(w *world, m []*machinev1.Machine) {
			w.Project.SetStatus(machines.ServerUUID(m[0]), cloudsim.StatusRescueRunning)
		},
		"waits for the timeout of MachineHealthCheck app": func(w *world, _ []*machinev1.Machine) {
			w.editHealthCheck("app", func(check *machinev1.MachineHealthCheck) {
				check.Spec.UnhealthyConditions[0].Timeout = metav1.Duration{Duration: 5 * time.Hour}
			})
		},
		"The control plane is never repaired": func(w *world, m []*machinev1.Machine) {
			w.editNode(m[0].Name, func(node *corev1.Node) { node.Labels["node-role.kubernetes.io/master"] = "" })
		},
		"read-only": func(w *world, _ []*machinev1.Machine) {
			w.Cloud.Inject(cloudsim.Fault{Route: rebootRoute, Status: 403})
		},
		"under maintenance": func(w *world, _ []*machinev1.Machine) {
			w.Cloud.Inject(cloudsim.Fault{Route: rebootRoute, Status: 503})
		},
	} {
		t.Run(cause, func(t *testing.T) {
			w, old, name := repairing(t)
			w.hang(name)
			w.reconcile(w.healthChecks, "app")
			spoil(w, old)
			for range 2 {
				w.passTime(time.Hour)
				w.untilOperation(name, cause)
			}
			assert.False(t, machines.Deleting(w.Machine(name)))
			assert.Equal(t, 1, w.server(old[0]).Boots)
		})
	}
}

func TestANodeThatRecoversWhileItsRepairIsHeldUpIsNotRebooted(t *testing.T) {
	w, old, name := repairing(t)
	w.hang(name)
	w.operationTurn(name)
	w.Freeze(true)
	w.untilOperation(name, "frozen")
	w.setReady(name, corev1.ConditionTrue)
	w.Freeze(false)
	w.untilOperation(name, "Cancelled: The repair was cancelled: the Node has recovered by itself")
	w.requireInService(old)
	assert.Empty(t, w.actions())
}

func TestOnlyThreeRepairsRunAtOnce(t *testing.T) {
	w, old, _ := running(t, "app", 4)
	w.watchSet("app", true)
	w.editHealthCheck("app", func(check *machinev1.MachineHealthCheck) { check.Spec.MaxUnhealthy = nil })
	for _, machine := range old {
		w.hang(machine.Name)
	}
	w.untilOperation(old[3].Name, "waits its turn")
	assert.Len(t, w.actions(), 3)
	w.untilOperation(old[3].Name, "Succeeded")
	w.requireInService(old)
}

func TestADryRunOnlySaysWhatItWouldRepairOrReboot(t *testing.T) {
	w, old, name := repairing(t)
	w.hang(name)
	w.reconcile(w.healthChecks, "app")
	w.request(old[1].Name, machines.Start, false)
	before := w.fleet()
	w.dryRun = true
	w.restart()
	w.runOperations()
	assert.Equal(t, before, w.fleet())
	assert.Empty(t, w.actions())
	assert.Contains(t, w.Events.Messages("DryRun"),
		"Dry run: would repair the server, as a health check handed the Machine over")
}

func TestACrashAtAnyWriteOfARepairCostsNoMachine(t *testing.T) {
	crashAtEveryWrite(t, 8, func(t *testing.T) *world {
		w, _, _ := repairing(t)
		return w
	}, func(w *world) {
		old := w.members("app")
		w.hang(old[0].Name)
		w.untilOperation(old[0].Name, "Succeeded")
		w.requireInService(old)
		assert.Equal(w.T, []string{"reboot"}, w.actions())
	})
}
