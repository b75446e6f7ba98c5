package rollouts

import (
	"slices"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/autoscaler"
)

const (
	toNewFlavor = `{"flavor":"` + newFlavor + `"}`
	toOldFlavor = `{"flavor":"` + cloudsim.ExampleFlavor + `"}`
)

// resizing returns a world whose one set is updated in place, under a health check that deletes, and has just been
// given another flavor.
func resizing(t *testing.T, set string, replicas int) (*world, []*machinev1.Machine) {
	w, old, _ := running(t, set, replicas)
	w.watchSet(set, false)
	w.annotateSet(set, strategy, "in-place")
	w.setFlavor(set, newFlavor)
	return w, old
}

func (w *world) requireFlavor(fleet []*machinev1.Machine, flavor string) {
	w.T.Helper()
	for _, machine := range fleet {
		now := w.Machine(machine.Name)
		require.Equal(w.T, flavor, w.server(now).Flavor)
		require.Equal(w.T, flavor, machines.Spec(now).Spec.Flavor)
		require.Equal(w.T, flavor, now.Labels["machine.openshift.io/instance-type"])
	}
}

func TestRoutersAreResizedOneAtATimeOnTheServersThatTheyHave(t *testing.T) {
	w, old := resizing(t, "infra", 3)
	w.configure("infra", "-max-concurrent", "3")
	w.setClusterBudget("100%")
	w.editSet("infra", func(set *machinev1.MachineSet) {
		set.Annotations[autoscaler.MinSize], set.Annotations[autoscaler.MaxSize] = "1", "3"
	})
	w.round()
	w.until("all are resized", func() bool {
		require.NoError(t, w.autoscaler.Scan(w.Ctx))
		require.GreaterOrEqual(t, len(w.serving()), 2)
		require.GreaterOrEqual(t, len(w.working("infra")), 2)
		return strings.HasPrefix(w.state("infra"), "UpToDate")
	})
	w.requireInService(old)
	w.requireFlavor(old, newFlavor)
	assert.Equal(t, slices.Repeat([]string{"stop", toNewFlavor, "start"}, 3), w.actions())
	assert.Equal(t, newFlavor, w.node(old[0].Name).Labels[corev1.LabelInstanceTypeStable])
	assert.Len(t, w.Project.History(), 3, "no server was made or deleted")
}

func TestAResizeThatFailsGoesBackAndHalts(t *testing.T) {
	refuse := func(route string) func(*world) {
		return func(w *world) { w.Cloud.Inject(cloudsim.Fault{Route: route, Status: 400, Times: 1}) }
	}
	there := []string{"stop", toNewFlavor, "start"}
	for cause, c := range map[string]struct {
		spoil   func(*world)
		actions []string
	}{
		"refused the stop":                   {refuse(stopRoute), there[:1]},
		"refused the change to " + newFlavor: {refuse(patchRoute), there},
		"refused the start":                  {refuse(startRoute), append(there, toOldFlavor, "start")},
		"has a Node that is not Ready": {
			func(w *world) { w.neverReady[newFlavor] = true }, append(there, "stop", toOldFlavor, "start"),
		},
	} {
		t.Run(cause, func(t *testing.T) {
			w, old := resizing(t, "app", 2)
			c.spoil(w)
			w.untilState("app", "Halted: The resize of Machine "+old[0].Name+" failed", cause)
			w.rounds(4)
			w.requireInService(old)
			w.requireFlavor(old, cloudsim.ExampleFlavor)
			assert.Equal(t, c.actions, w.actions())

			clear(w.neverReady)
			w.configure("app", "-halted", "")
			w.untilState("app", "UpToDate")
			w.requireFlavor(old, newFlavor)
		})
	}
}

func TestAServerThatAResizeStoppedIsStartedHoweverLongTheCloudRefuses(t *testing.T) {
	w, old := resizing(t, "app", 2)
	relent := w.Cloud.Inject(cloudsim.Fault{Route: startRoute, Status: 400})
	w.untilOperation(old[0].Name, "is being undone")
	w.rounds(3)
	w.passTime(time.Hour)
	w.untilOperation(old[0].Name, "the start is asked for again")
	relent()
	w.untilState("app", "Halted")
	w.requireInService(old)
}

func TestARootVolumeGrowsWhileItsServerRunsAndNeverShrinks(t *testing.T) {
	w, old, name := running(t, "app", 2)
	w.annotateSet("app", strategy, "In-Place\n")
	w.editSpec("app", func(spec *providerspec.Spec) { spec.RootVolumeSizeGB = 200 })
	w.untilState("app", "UpToDate")
	assert.Contains(t, w.operationState(name), "its root volume has 200 GiB. The guest must still grow its partition")
	assert.Equal(t, 200, machines.Spec(w.Machine(name)).Spec.RootVolumeSizeGB)

	w.editSpec("app", func(spec *providerspec.Spec) { spec.RootVolumeSizeGB, spec.Image = 150, "custom:"+brokenRouter })
	w.untilState("app", "cannot be changed in place (disk, image), and are left as they are: 2")
	w.requireInService(old)
	for _, machine := range old {
		assert.Equal(t, 200, w.server(machine).RootVolumeSizeGB)
	}
	assert.Empty(t, w.actions())
}

func TestASpecFollowsAServerThatHasTheFlavorAlready(t *testing.T) {
	w, old := resizing(t, "app", 1)
	w.Project.SetFlavor(machines.ServerUUID(old[0]), newFlavor)
	w.untilState("app", "UpToDate")
	w.requireFlavor(old, newFlavor)
	assert.Empty(t, w.actions())
}

func TestAResizeThatIsImpossibleOrNotAllowedChangesNothing(t *testing.T) {
	flavor := func(slug string) func(*world) { return func(w *world) { w.setFlavor("app", slug) } }
	annotated := func(key, value string) func(*world) { return func(w *world) { w.annotateSet("app", key, value) } }
	for state, spoil := range map[string]func(*world){
		"Waiting.*the set cannot make servers":                flavor("plus-3-1"),
		"Blocked.*their GPUs are of another kind":             flavor("gpu2-128-16-1-200"),
		"Waiting.*as flex-8-2, Machine .* offers 2 of cpu":    flavor("flex-8-2"),
		`Invalid.*must be replace or in-place, not "inplace"`: annotated(strategy, "inplace"),
		"Invalid.*max-age is about replacing Machines":        annotated(mode+"-max-age", "720h"),
		"Invalid.*update-stratgy is unknown":                  annotated(prefix+"update-stratgy", "in-place"),
		"Paused":                                              annotated(mode, "paused"),
		"Held because cloud writes are frozen":                func(w *world) { w.Freeze(true) },
		"Blocked.*pre-drain hook ceph.*operation-approved=true": func(w *world) {
			w.Edit(w.members("app")[0].Name, func(m *machinev1.Machine) {
				m.Spec.LifecycleHooks.PreDrain = []machinev1.LifecycleHook{{Name: "ceph"}}
			})
		},
	} {
		t.Run(state, func(t *testing.T) {
			w, old := resizing(t, "app", 1)
			spoil(w)
			w.rounds(4)
			assert.Regexp(t, state, w.state("app"))
			w.requireInService(old)
			assert.Empty(t, w.actions())
			assert.Len(t, w.fleet(), 1)
		})
	}
}

func TestAnAbortCallsOffOnlyAResizeThatHasNotStoppedItsServer(t *testing.T) {
	for step, flavor := range map[string]string{"Draining": cloudsim.ExampleFlavor, "Starting": newFlavor} {
		t.Run(step, func(t *testing.T) {
			w, old := resizing(t, "app", 2)
			w.budgetHolds = step == "Draining"
			w.untilOperation(old[0].Name, step)
			w.configure("app", "-override", "aborted")
			w.until("the resize ends", func() bool { return machines.OperationOf(w.Machine(old[0].Name)) == nil })
			w.requireInService(old)
			w.requireFlavor(old[:1], flavor)
			w.requireFlavor(old[1:], cloudsim.ExampleFlavor)
		})
	}
}

func TestAResizeWaitsForASlowCloudAndSurvivesLostAnswers(t *testing.T) {
	w, old := resizing(t, "app", 1)
	w.Cloud.Configure(func(options *cloudsim.Options) { options.ActionTime = 5 * time.Minute })
	for _, route := range []string{stopRoute, patchRoute, startRoute} {
		w.Cloud.Inject(cloudsim.Fault{Route: route, AfterEffect: true, Status: 504})
	}
	w.Edit(old[0].Name, testbed.Annotate("example.net/theirs", "kept"))
	w.untilState("app", "UpToDate")
	w.requireInService(old)
	assert.Equal(t, []string{"stop", toNewFlavor, "start"}, w.actions())
	assert.Equal(t, "kept", w.Machine(old[0].Name).Annotations["example.net/theirs"])
}

func TestACrashAtAnyWriteOfAResizeSendsEachCallOnce(t *testing.T) {
	crashAtEveryWrite(t, 27, func(t *testing.T) *world {
		w, _ := resizing(t, "app", 1)
		w.editSpec("app", func(spec *providerspec.Spec) { spec.RootVolumeSizeGB = 200 })
		return w
	}, func(w *world) {
		old := w.members("app")
		w.untilOperation(old[0].Name, "Succeeded")
		w.requireInService(old)
		w.requireFlavor(old, newFlavor)
		assert.Equal(w.T, 200, w.server(old[0]).RootVolumeSizeGB)
		assert.Equal(w.T, []string{"stop", toNewFlavor, "start"}, w.actions())
	})
}
