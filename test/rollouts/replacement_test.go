package rollouts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/autoscaler"
)

// rolling returns a world whose one set has just been given another flavor, and the set's Machines.
func rolling(t *testing.T, set string, replicas int) (*world, []*machinev1.Machine) {
	w := newWorld(t)
	w.addSet(set, replicas)
	w.setFlavor(set, newFlavor)
	return w, w.members(set)
}

// untilCandidate returns the set's candidate once it has a Node.
func (w *world) untilCandidate(set string) *machinev1.Machine {
	w.T.Helper()
	w.until("a candidate has a Node", func() bool {
		return len(w.candidates(set)) > 0 && w.candidates(set)[0].Status.NodeRef != nil
	})
	return w.candidates(set)[0]
}

func TestACandidateIsProvenOutsideTheSetAndTakesTheOldMachinesPlaceUnderEveryDeletePolicy(t *testing.T) {
	for _, policy := range []string{"Oldest", "Newest", "Random"} {
		t.Run(policy, func(t *testing.T) {
			w, old := rolling(t, "app", 2)
			w.editSet("app", func(set *machinev1.MachineSet) { set.Spec.DeletePolicy = policy })
			w.Edit(old[0].Name, testbed.Annotate(mode+"-keep", ""))

			candidate := w.untilCandidate("app")
			assert.Empty(t, candidate.OwnerReferences)
			assert.NotContains(t, candidate.Labels, machines.SetLabel)
			server, _ := w.Project.Server(machines.ServerUUID(candidate))
			assert.JSONEq(t, `{"set": "app"}`, server.UserData, "rendered with the template's labels")

			w.until("the old Machine is deleted", func() bool { return machines.Deleting(w.Machine(old[1].Name)) })
			assert.Equal(t, []string{old[0].Name, candidate.Name}, names(w.members("app")))
			assert.Contains(t, w.node(old[1].Name).Labels, corev1.LabelNodeExcludeBalancers)
			assert.Equal(t, "true", w.node(candidate.Name).Annotations[autoscaler.ScaleDownDisabled])
			w.requireRolled("app", old[1:])
			assert.Contains(t, w.state("app"), "marked to be kept: 1")
			assert.Len(t, w.Project.History(), 4, "three servers were made, and one was deleted")
		})
	}
}

func TestACrashAtAnyWriteCostsNoExtraServer(t *testing.T) {
	// A replacement is six writes, and the process may end before or after each.
	for moment := 1; moment <= 12; moment++ {
		t.Run(fmt.Sprint(moment), func(t *testing.T) {
			w, old := rolling(t, "app", 1)
			first := w.rollouts
			w.fuse = moment
			w.requireRolled("app", old)
			assert.NotSame(t, first, w.rollouts, "the crash never came")
			assert.Len(t, w.Project.History(), 3)
		})
	}
}

func TestABadTemplateHaltsAndCostsNoNode(t *testing.T) {
	image := func(slug string) func(*world) { return func(w *world) { w.setImage("app", slug) } }
	template := func(change func(*machinev1.MachineSpec)) func(*world) {
		return func(w *world) {
			w.editSet("app", func(set *machinev1.MachineSet) { change(&set.Spec.Template.Spec) })
		}
	}
	for cause, spoil := range map[string]func(*world){
		"has no Node":                            image(neverJoins),
		"with the taint " + cluster.StartupTaint: image(staysTainted),
		"no ready Pod of DaemonSet shop/network": image(brokenNetwork),
		"offers 0 of its 1 GPUs":                 func(w *world) { w.setFlavor("app", "gpu2-128-16-1-200") },
		"offers 2 of cpu":                        func(w *world) { w.setFlavor("app", "flex-8-2") },
		"lacks the Node labels":                  template(func(spec *machinev1.MachineSpec) { spec.Labels = nil }),
		"does not tolerate": template(func(spec *machinev1.MachineSpec) {
			spec.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
		}),
	} {
		t.Run(cause, func(t *testing.T) {
			w, old := rolling(t, "app", 2)
			w.configure("app", "-ready-timeout", "3m")
			w.configure("app", "-max-concurrent", "100%")
			spoil(w)
			w.untilState("app", "Halted", cause, "is kept for a look until")
			w.requireUntouched(old)
			assert.Len(t, w.candidates("app"), 1)

			w.passTime(2 * time.Hour)
			w.until("the candidate has gone", func() bool { return len(w.candidates("app")) == 0 })
			w.requireUntouched(old)
			w.requireTidy()
			assert.Contains(t, w.state("app"), "Halted")
		})
	}
}

func TestAHaltEndsWhenAnythingThatAMachineIsMadeFromChanges(t *testing.T) {
	for name, mend := range map[string]func(*world){
		"the halt is removed": func(w *world) { w.configure("app", "-halted", "") },
		"user data":           func(w *world) { w.SetSecret("user-data", "userData", "{}") },
		"a Node label": func(w *world) {
			w.editSet("app", func(set *machinev1.MachineSet) { set.Spec.Template.Spec.Labels["rack"] = "1" })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, old := rolling(t, "app", 1)
			w.configure("app", "-ready-timeout", "3m")
			failed := w.untilCandidate("app")
			w.cordon(failed.Name, true)
			w.untilState("app", "Halted", "cordoned", "kept for a look")
			mend(w)
			w.requireRolled("app", append(old, failed))
		})
	}
}

func TestTheAutoscalerNeitherGivesUpOnACandidateNorRemovesAnEmptyOne(t *testing.T) {
	for image, state := range map[string]string{neverJoins: "Halted", goodImage: "Paused"} {
		t.Run(image, func(t *testing.T) {
			w, old := rolling(t, "app", 2)
			w.editSet("app", func(set *machinev1.MachineSet) {
				set.Annotations[autoscaler.MinSize], set.Annotations[autoscaler.MaxSize] = "0", "5"
			})
			w.setImage("app", image)
			w.configure("app", "-ready-timeout", "5m")
			w.rounds(2)
			w.configure("app", "-override", "paused")
			for range 14 {
				w.round()
				require.NoError(t, w.autoscaler.Scan(w.Ctx))
			}
			assert.Empty(t, w.autoscaler.Moves())
			assert.Contains(t, w.state("app"), state)
			assert.Len(t, w.candidates("app"), 1)
			w.requireUntouched(old)
		})
	}
}

func TestACandidateGoesWhenItsPurposeDoesAndTheOldMachineStays(t *testing.T) {
	for name, end := range map[string]func(*world, string){
		"abort":       func(w *world, _ string) { w.configure("app", "-override", "aborted") },
		"opt out":     func(w *world, _ string) { w.configure("app", "", "") },
		"revert":      func(w *world, _ string) { w.setFlavor("app", cloudsim.ExampleFlavor) },
		"ignore":      func(w *world, _ string) { w.configure("app", "-ignore", "flavor") },
		"keep":        func(w *world, old string) { w.Edit(old, testbed.Annotate(mode+"-keep", "")) },
		"set is gone": func(w *world, _ string) { require.NoError(w.T, w.Client.Delete(w.Ctx, w.set("app"))) },
	} {
		t.Run(name, func(t *testing.T) {
			w, old := rolling(t, "app", 1)
			w.until("the old Node is about to be drained", func() bool {
				return metav1.HasLabel(w.node(old[0].Name).ObjectMeta, corev1.LabelNodeExcludeBalancers)
			})
			end(w, old[0].Name)
			w.requireUntouched(old)
			assert.Equal(t, names(old), names(w.fleet()))
			w.requireTidy()
		})
	}
}

func TestACandidateThatDoesWorkIsNotDrainedInAHurry(t *testing.T) {
	w, old := rolling(t, "app", 1)
	candidate := w.untilCandidate("app")
	w.cordon(old[0].Name, true)
	w.configure("app", "-override", "aborted")
	w.untilState("app", "Aborted", "may be standing in for Machine "+old[0].Name)

	w.addPod("app", "ReplicaSet", candidate.Name)
	w.protectPods(candidate.Name, "true")
	w.cordon(old[0].Name, false)
	w.untilState("app", "Aborted", "is marked do-not-disrupt")
	assert.NotEmpty(t, w.rollouts.Sets()[0].TakenOut, "the alert on a stalled rollout covers it")

	w.protectPods(candidate.Name, "false")
	w.until("the candidate has gone", func() bool { return !w.Exists(candidate.Name) })
	w.requireUntouched(old)
}

func TestACandidateThatSomeoneDeletesHaltsTheRollout(t *testing.T) {
	w, old := rolling(t, "app", 1)
	w.Delete(w.untilCandidate("app").Name)
	w.untilState("app", "Halted", "was deleted before it took over")
	w.requireUntouched(old)
	w.requireTidy()
}

func TestTheReadyTimeoutStandsStillDuringAFreeze(t *testing.T) {
	w, old := rolling(t, "app", 1)
	w.round()
	require.Len(t, w.candidates("app"), 1)
	w.Freeze(true)
	w.passTime(time.Hour)
	w.untilState("app", "Held")
	w.Freeze(false)
	w.requireRolled("app", old)
}

func TestNoDrainBeginsOnceTheWindowHasClosed(t *testing.T) {
	w, old := rolling(t, "app", 1)
	w.untilCandidate("app")
	w.configure("app", "-window", fmt.Sprintf("0 %d * * *", (w.Clock.Now().UTC().Hour()+12)%24))
	w.configure("app", "-window-duration", "3h")
	w.untilState("app", "OutsideWindow", "is usable")
	w.requireUntouched(old)
	w.passTime(12 * time.Hour)
	w.requireRolled("app", old)
}

func TestAScaleUpThatSavesTheOldMachineMerelyPutsItNextInLine(t *testing.T) {
	w, old := rolling(t, "app", 1)
	w.until("the old Node is about to be drained", func() bool {
		return metav1.HasLabel(w.node(old[0].Name).ObjectMeta, corev1.LabelNodeExcludeBalancers)
	})
	w.passTime(tick)
	w.reconcile(w.rollouts, "app")
	require.True(t, machines.GoesFirst(w.Machine(old[0].Name)))
	w.scale("app", 2)
	w.runRollout("app")
	assert.False(t, machines.GoesFirst(w.Machine(old[0].Name)))
	w.requireRolled("app", old)
}

func TestMachinesAreRolledOnlyForWhatTheSetAsksFor(t *testing.T) {
	userData := func(w *world) { w.SetSecret("user-data", "userData", "{}") }
	image := func(w *world) { w.Project.AddCustomImage(goodImage) }
	for name, c := range map[string]struct {
		change         func(*world)
		setting, value string
	}{
		"user data has changed": {userData, "-on-change", "user-data"},
		"newer than its server": {image, "-on-change", "image"},
		"older than 24h":        {func(w *world) { w.passTime(25 * time.Hour) }, "-max-age", "24h"},
		"a restart was asked":   {func(*world) {}, "-restart", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addSet("app", 1)
			old := w.members("app")
			c.change(w)
			w.passTime(11 * time.Minute)
			w.requireUntouched(old)
			require.Empty(t, w.candidates("app"))

			w.configure("app", c.setting, cmp.Or(c.value, w.Clock.Now().Format(time.RFC3339)))
			w.requireRolled("app", old)
			assert.Contains(t, w.Events.Messages("CandidateCreated")[0], name)
			w.requireUntouched(w.members("app"))
			assert.Len(t, w.Project.History(), 3)
		})
	}
}

func TestASetWithoutRoomDeletesFirstWithinItsBudget(t *testing.T) {
	w, old := rolling(t, "app", 3)
	w.Project.SetQuota(3, cloudsim.QuotaDetail)
	w.configure("app", "-max-unavailable", "34%")
	w.until("the old Machines are gone", func() bool {
		require.GreaterOrEqual(t, len(w.working("app")), 2)
		require.Empty(t, w.candidates("app"))
		return !slices.ContainsFunc(names(old), w.Exists)
	})
	w.requireRolled("app", old)
}

func TestDeletingFirstCostsOneNodeThoughTheAutoscalerShrinksTheSet(t *testing.T) {
	w, old := rolling(t, "app", 3)
	w.setImage("app", neverJoins)
	w.configure("app", "-max-unavailable", "2")
	w.configure("app", "-ready-timeout", "6m")
	w.editSet("app", func(set *machinev1.MachineSet) {
		set.Annotations[autoscaler.MinSize], set.Annotations[autoscaler.MaxSize] = "0", "3"
	})
	w.until("the rollout halts", func() bool {
		require.NoError(t, w.autoscaler.Scan(w.Ctx))
		return strings.HasPrefix(w.state("app"), "Halted")
	})
	require.Equal(t, autoscaler.NeverJoined, w.autoscaler.Moves()[0].Reason)
	w.requireUntouched(old[1:])
}

func TestOnceTheTemplateIsProvenSeveralAreReplacedWithinBothBudgets(t *testing.T) {
	w, old := rolling(t, "app", 6)
	w.configure("app", "-max-concurrent", "50%")
	w.setClusterBudget("2")
	most := 0
	w.until("the old Machines are gone", func() bool {
		most = max(most, len(w.candidates("app")))
		require.Len(t, w.working("app"), 6)
		return !slices.ContainsFunc(names(old), w.Exists)
	})
	assert.Equal(t, 2, most)
	w.requireRolled("app", old)
}
