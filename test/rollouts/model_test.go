package rollouts

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/internal/autoscaler"
)

var (
	histories = flag.Int("histories", 12, "How many histories the model test draws.")
	firstSeed = flag.Int("first-seed", 1, "The seed of the first history.")
)

const stepsInAHistory = 80

// history is a world in which things happen by chance, with what the test knows to be true.
type history struct {
	*world
	random        *rand.Rand
	frozen        bool
	clusterBudget int
	// mishaps counts, by set, what others than the provider have done to take capacity away.
	mishaps map[string]int
	// inGit is each set as a GitOps tool would restore it.
	inGit map[string]*machinev1.MachineSet
}

func TestTheProviderNeverTakesAwayCapacityThatItHasNotReplaced(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &history{
				world: newWorld(t), random: rand.New(rand.NewPCG(uint64(seed), 0)),
				mishaps: map[string]int{}, inGit: map[string]*machinev1.MachineSet{},
			}
			h.begin()
			h.rolloutTurn = h.checkedRollout
			for range stepsInAHistory {
				h.step()
				h.checkCapacity()
			}
			h.mend()
			h.checkConverged()
		})
	}
}

func choose[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func (h *history) begin() {
	h.clusterBudget = choose(h, 1, 2, 2)
	for _, set := range setNames {
		h.addSet(set, 3)
		h.addHealthCheck(set, map[string]string{machines.SetLabel: set})
		h.configure(set, "-ready-timeout", "4m")
		h.configure(set, "-keep-failed", "2m")
		h.configure(set, "-settle-time", "10s")
		h.editSet(
			set,
			func(set *machinev1.MachineSet) { set.Spec.DeletePolicy = choose(h, "Oldest", "Newest", "Random") },
		)
		h.changeTemplate(set)
	}
	h.setClusterBudget(fmt.Sprint(h.clusterBudget))
	h.editSet("app", func(set *machinev1.MachineSet) {
		set.Annotations[autoscaler.MinSize], set.Annotations[autoscaler.MaxSize] = "1", "5"
	})
}

// step is mostly work, so that the mishaps meet rollouts at every stage.
func (h *history) step() {
	if h.random.IntN(10) < 7 {
		h.checkedRound()
		return
	}
	set := choose(h, setNames...)
	machine := choose(h, slices.Concat(h.members(set), h.candidates(set))...)
	actions := map[string]func(){
		"good template": func() { h.useImage(set, goodImage) },
		"recover":       h.recoverNodes,
		"new template":  func() { h.changeTemplate(set) },
		"self-heal":     func() { h.selfHeal(set) },
		"override":      func() { h.configure(set, "-override", choose(h, "paused", "aborted", "", "")) },
		"retry":         func() { h.configure(set, "-halted", "") },
		"restart":       func() { h.configure(set, "-restart", h.Clock.Now().Format(time.RFC3339)) },
		"freeze":        func() { h.frozen = !h.frozen && choose(h, true, false); h.Freeze(h.frozen) },
		"crash":         func() { h.fuse = 1 + h.random.IntN(8) },
		"keep":          func() { h.Edit(machine.Name, testbed.Annotate(mode+"-keep", "yes")) },
		"protect":       func() { h.protectPods(machine.Name, "true") },
		"fail":          func() { h.harm(set, machine, func() { h.setReady(machine.Name, corev1.ConditionFalse) }) },
		"cordon":        func() { h.harm(set, machine, func() { h.cordon(machine.Name, true) }) },
		"delete":        func() { h.harm(set, machine, func() { h.remove(machine) }) },
		"scale":         func() { h.mishaps["app"]++; h.scale("app", 2+h.random.IntN(3)) },
	}
	name := choose(h, slices.Sorted(maps.Keys(actions))...)
	h.T.Log(name, set, machine.Name)
	actions[name]()
	h.reconcile(h.machineSets, set)
}

func (h *history) harm(set string, machine *machinev1.Machine, do func()) {
	if h.node(machine.Name) != nil {
		h.mishaps[set]++
		do()
	}
}

func (h *history) remove(machine *machinev1.Machine) {
	require.NoError(h.T, h.Client.Delete(h.Ctx, machine))
}

func (h *history) changeTemplate(set string) {
	image := choose(h, goodImage, goodImage, goodImage, goodImage, goodImage,
		neverJoins, staysTainted, brokenNetwork, brokenRouter, brokenRouter, "absent")
	h.useImage(set, image)
}

func (h *history) useImage(set, image string) {
	h.T.Log("image", set, image)
	h.setImage(set, image)
	h.editSpec(set, func(spec *providerspec.Spec) { spec.RootVolumeSizeGB = max(spec.RootVolumeSizeGB, 100) + 10 })
	h.inGit[set] = h.set(set)
}

// selfHeal restores what Git owns, which is the opt-in and the template.
func (h *history) selfHeal(name string) {
	h.editSet(name, func(set *machinev1.MachineSet) {
		set.Annotations[mode], set.Spec.Template = "enabled", h.inGit[name].Spec.Template
	})
}

// checkedRound is a round with the health checks and the autoscaler, in which every step of a rollout is judged.
func (h *history) checkedRound() {
	h.passTime(tick)
	h.runMachines()
	h.checkCapacity()
	h.runNodes()
	if choose(h, true, false, false) {
		for _, set := range setNames {
			h.reconcile(h.healthChecks, set)
			h.reconcile(h.machineSets, set)
		}
	}
	require.NoError(h.T, h.autoscaler.Scan(h.Ctx))
	h.reconcile(h.machineSets, "app")
	for _, set := range slices.Concat(setNames, setNames) {
		h.checkedRollout(set)
	}
}

func (h *history) checkedRollout(name string) {
	set, before := h.set(name), h.fleet()
	working := where(before, h.works)
	h.runRollout(name)
	require.Equal(h.T, set.Spec.Replicas, h.set(name).Spec.Replicas)

	after := h.members(name)
	for _, machine := range before {
		if isMember(machine, name) && !slices.Contains(names(after), machine.Name) {
			h.T.Log("replaced", machine.Name)
			h.checkDisruption(set, machine, before)
		}
	}
	workingMembers := where(working, func(m *machinev1.Machine) bool { return isMember(m, name) })
	require.GreaterOrEqual(h.T, len(h.working(name)), len(workingMembers), "a step cost %s a working Node", name)
	require.LessOrEqual(h.T, len(h.candidates(name)), 1)
	for _, candidate := range h.candidates(name) {
		require.Empty(h.T, candidate.OwnerReferences)
	}
}

// checkDisruption goes by what the test did and saw, never by the gate's own rules.
func (h *history) checkDisruption(set *machinev1.MachineSet, gone *machinev1.Machine, before []*machinev1.Machine) {
	require.False(h.T, h.frozen, "%s went during a freeze", gone.Name)
	require.Empty(
		h.T,
		set.Annotations[mode+"-override"]+set.Annotations[mode+"-halted"],
		"%s went despite a stop",
		gone.Name,
	)
	require.NotContains(h.T, gone.Annotations, mode+"-keep", "%s was to be kept", gone.Name)
	for _, pod := range appPodsOn(h.pods(), gone.Name) {
		require.Empty(h.T, pod.Annotations, "%s had a Pod that must not be disrupted", gone.Name)
	}
	if node := h.node(gone.Name); node != nil {
		require.Contains(h.T, node.Labels, corev1.LabelNodeExcludeBalancers)
	}
	unavailable := where(before, func(other *machinev1.Machine) bool {
		return other.Name != gone.Name && len(other.OwnerReferences) > 0 && other.Status.NodeRef != nil &&
			(machines.Deleting(other) || !schedulable(h.node(other.Name)))
	})
	require.Less(h.T, len(unavailable), h.clusterBudget, "%s went beside %v", gone.Name, names(unavailable))
	for _, other := range unavailable {
		require.NotEqual(h.T, set.Name, other.Labels[machines.SetLabel], "%s went beside %s", gone.Name, other.Name)
	}
	if serving := h.serving(); slices.Contains(serving, gone.Name) {
		require.GreaterOrEqual(h.T, len(serving), int(*set.Spec.Replicas), "%s left a pool that was short", gone.Name)
	}
}

// checkCapacity allows for each mishap, and for the one router that moves at a drain.
func (h *history) checkCapacity() {
	require.GreaterOrEqual(h.T, len(h.serving()), 2-h.mishaps["infra"], "healthy pool members")
	for _, set := range setNames {
		if h.mishaps[set] > 0 {
			continue
		}
		require.Len(h.T, h.working(set), 3, "working Nodes of %s", set)
		for _, pod := range appPodsOn(h.pods(), "") {
			require.NotEqual(h.T, set, pod.OwnerReferences[0].Name, "a Pod has no place")
		}
	}
}

// mend does what an operator would: it lifts every stop, fixes the template and the Nodes, and deletes the Machines
// that the sets themselves made from a bad template.
func (h *history) mend() {
	h.frozen, h.fuse = false, 0
	h.Freeze(false)
	for _, set := range setNames {
		h.setImage(set, goodImage)
		h.setFlavor(set, newFlavor)
		h.configure(set, "-override", "")
	}
	for _, machine := range h.fleet() {
		h.Edit(machine.Name, func(m *machinev1.Machine) { delete(m.Annotations, mode+"-keep") })
		h.protectPods(machine.Name, "")
		if len(machine.OwnerReferences) > 0 && imageOf(machine) != goodImage {
			h.mishaps[machine.Labels[machines.SetLabel]]++
			h.remove(machine)
		}
	}
	h.recoverNodes()
}

func (h *history) recoverNodes() {
	for _, machine := range h.fleet() {
		if node := h.node(machine.Name); node != nil && !schedulable(node) && !machines.Deleting(machine) {
			h.cordon(machine.Name, false)
			h.setReady(machine.Name, corev1.ConditionTrue)
		}
	}
}

func (h *history) checkConverged() {
	old := where(h.fleet(), func(m *machinev1.Machine) bool { return machines.Spec(m).Spec.Flavor != newFlavor })
	h.until("both sets are up to date", func() bool {
		h.checkCapacity()
		return !slices.ContainsFunc(names(old), h.Exists) &&
			strings.Count(h.state("app")+h.state("infra"), "UpToDate") == 2
	})
	h.rounds(3)
	h.requireTidy()
	require.Len(h.T, h.serving(), 3)
	require.Len(h.T, h.Project.Members(h.pool), 3)
}
