package templatesync_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "the first history of the model test")
	seeds     = flag.Uint64("seeds", 12, "how many histories it runs")
)

// field is one kind of entry as a map. It is written apart from the product, so that it can judge that.
type field struct {
	name   string
	onNode bool
	get    func(*machinev1.Machine) values
	put    func(*machinev1.Machine, values)
}

func mapField(name string, onNode bool, of func(*machinev1.Machine) *values) field {
	return field{
		name: name, onNode: onNode,
		get: func(m *machinev1.Machine) values { return *of(m) },
		put: func(m *machinev1.Machine, v values) { *of(m) = v },
	}
}

func tagField(name string, of func(*providerspec.Spec) *values) field {
	return field{
		name: name, get: func(m *machinev1.Machine) values { return *of(new(machines.Spec(m).Spec)) },
		put: func(m *machinev1.Machine, v values) { testbed.Spec(func(s *providerspec.Spec) { *of(s) = v })(m) },
	}
}

func taintField(effect corev1.TaintEffect) field {
	get := func(m *machinev1.Machine) values {
		found := values{}
		for _, taint := range m.Spec.Taints {
			if taint.Effect == effect {
				found[taint.Key] = taint.Value
			}
		}
		return found
	}
	return field{name: string(effect), onNode: true, get: get, put: func(m *machinev1.Machine, v values) {
		m.Spec.Taints = slices.DeleteFunc(m.Spec.Taints, func(taint corev1.Taint) bool {
			return taint.Effect == effect
		})
		for _, key := range slices.Sorted(maps.Keys(v)) {
			m.Spec.Taints = append(m.Spec.Taints, corev1.Taint{Key: key, Value: v[key], Effect: effect})
		}
	}}
}

func hookField(name string, of func(*machinev1.LifecycleHooks) *[]machinev1.LifecycleHook) field {
	get := func(m *machinev1.Machine) values {
		found := values{}
		for _, hook := range *of(&m.Spec.LifecycleHooks) {
			found[hook.Name] = hook.Owner
		}
		return found
	}
	return field{name: name, get: get, put: func(m *machinev1.Machine, v values) {
		hooks := of(&m.Spec.LifecycleHooks)
		*hooks = nil
		for _, key := range slices.Sorted(maps.Keys(v)) {
			*hooks = append(*hooks, machinev1.LifecycleHook{Name: key, Owner: v[key]})
		}
	}}
}

var (
	evicting = taintField(corev1.TaintEffectNoExecute)
	fields   = []field{
		mapField("labels", false, func(m *machinev1.Machine) *values { return &m.Labels }),
		mapField("annotations", false, func(m *machinev1.Machine) *values { return &m.Annotations }),
		mapField("Node labels", true, func(m *machinev1.Machine) *values { return &m.Spec.Labels }),
		mapField("Node annotations", true, func(m *machinev1.Machine) *values { return &m.Spec.Annotations }),
		taintField(corev1.TaintEffectPreferNoSchedule), evicting,
		hookField("preDrain", func(h *machinev1.LifecycleHooks) *[]machinev1.LifecycleHook { return &h.PreDrain }),
		hookField("preTerminate", func(h *machinev1.LifecycleHooks) *[]machinev1.LifecycleHook {
			return &h.PreTerminate
		}),
		tagField("tags", func(s *providerspec.Spec) *values { return &s.Tags }),
		tagField("rootVolumeTags", func(s *providerspec.Spec) *values { return &s.RootVolumeTags }),
	}
	templateKeys = []string{"a", "b"}
)

// set removes the key for an empty value.
func (f field) set(key, value string) testbed.Edit {
	return func(m *machinev1.Machine) {
		changed := values{key: value}
		for other, value := range f.get(m) {
			if other != key {
				changed[other] = value
			}
		}
		if value == "" {
			delete(changed, key)
		}
		f.put(m, changed)
	}
}

func asMachine(node *corev1.Node) *machinev1.Machine {
	m := &machinev1.Machine{}
	m.Spec.Labels, m.Spec.Annotations, m.Spec.Taints = node.Labels, node.Annotations, node.Spec.Taints
	return m
}

// history is a random run, with what a correct provider may and must do in it.
type history struct {
	*rig
	random *rand.Rand
	frozen bool
	// foreign holds a check for each entry that someone else has set.
	foreign []func() bool
	// stale holds the copies that nodelink has yet to act on, none older than the settle time.
	stale []*machinev1.Machine

	evictions   map[string]values
	lastTainted string
	taintedAt   time.Time
}

func pick[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func TestMachinesFollowTheTemplateThroughAnyHistory(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &history{rig: newRig(t, 2), random: rand.New(rand.NewPCG(seed, 0)), evictions: map[string]values{}}
			h.run(2)
			h.afterWrite = h.checkWrite
			for range 120 {
				pick(h, h.editTheTemplate, h.editTheTemplate, h.addForeignEntry, h.tamper, h.step, h.step, h.step,
					h.crash, h.pass, h.pass, h.linkLate, h.grow, h.toggleFreeze)()
			}
			h.killAt, h.frozen = 0, false
			h.Freeze(false)
			h.requireInSync()
			h.checkConverged()
			writes := h.writes
			h.run(3)
			require.Equal(t, writes, h.writes, "a set at rest is not written")
		})
	}
}

func (h *history) editTheTemplate() {
	f, key, value := pick(h, append(fields, evicting)...), pick(h, templateKeys...), pick(h, "", "", "one", "two")
	h.T.Logf("template: %s %s=%s", f.name, key, value)
	h.editTemplate(f.set(key, value))
}

func (h *history) addForeignEntry() {
	f, name, key := pick(h, fields...), pick(h, h.names...), fmt.Sprint("foreign-", len(h.foreign))
	switch {
	case f.name == evicting.name:
	case f.onNode && pick(h, true, false):
		h.editNode(name, func(node *corev1.Node) {
			m := asMachine(node)
			f.set(key, "theirs")(m)
			node.Labels, node.Annotations, node.Spec.Taints = m.Spec.Labels, m.Spec.Annotations, m.Spec.Taints
		})
		h.foreign = append(h.foreign, func() bool { return f.get(asMachine(h.node(name)))[key] == "theirs" })
	default:
		h.Edit(name, f.set(key, "theirs"))
		h.foreign = append(h.foreign, func() bool { return f.get(h.Machine(name))[key] == "theirs" })
	}
}

// tamper changes or removes one of the template's keys on a Machine. The value may stay only while the template
// lacks the key.
func (h *history) tamper() {
	f, name, key, value := pick(h, fields...), pick(h, h.names...), pick(h, templateKeys...), pick(h, "", "tampered")
	if f.onNode {
		value = "" // What others once gave a Node is not the template's to remove.
	}
	if _, recorded := syncplan.RecordOf(h.Machine(name)); recorded {
		h.T.Logf("%s: %s %s=%s", name, f.name, key, value)
		h.evictions[name] = evicting.get(h.Edit(name, f.set(key, value)))
	}
}

func (h *history) step() {
	for _, name := range h.names {
		h.stale = append(h.stale, h.Machine(name))
	}
	before := h.versions()
	h.T.Log("reconcile:", h.reconcile())
	require.True(h.T, !h.frozen || slices.Equal(before, h.versions()), "a write under the freeze")
}

func (h *history) crash() {
	h.killAt = h.writes + 1 + h.random.IntN(4)
	h.step()
}

func (h *history) pass() {
	h.stale = nil
	h.Clock.Step(pick(h, settle/3, settle))
}

func (h *history) linkLate() {
	if len(h.stale) > 0 {
		h.link(pick(h, h.stale...))
	}
}

// grow lets the provider see the template first: it cannot know of one that came and went unseen.
func (h *history) grow() {
	if len(h.names) < 4 {
		h.step()
		name := h.scaleUp(app)
		h.evictions[name] = evicting.get(h.Machine(name))
	}
}

func (h *history) toggleFreeze() {
	h.frozen = !h.frozen && pick(h, true, false, false)
	h.Freeze(h.frozen)
}

func (h *history) checkWrite() {
	for i, kept := range h.foreign {
		require.True(h.T, kept(), "foreign-%d was changed", i)
	}
	set := h.set(app)
	for _, name := range h.names {
		machine := h.Machine(name)
		require.True(h.T, machinesets.Counts(set, machine), "%s has left its set", name)
		require.Equal(h.T, testbed.ClusterID, machines.ClusterID(machine))
		for key, value := range evicting.get(machine) {
			if h.evictions[name][key] != value {
				require.True(h.T, h.lastTainted == name || h.Clock.Since(h.taintedAt) >= settle,
					"%s was tainted too soon after %s", name, h.lastTainted)
				h.lastTainted, h.taintedAt = name, h.Clock.Now()
			}
		}
		h.evictions[name] = evicting.get(machine)
	}
}

func (h *history) checkConverged() {
	template := machines.FromTemplate(h.set(app))
	for _, name := range h.names {
		machine, node := h.Machine(name), asMachine(h.node(name))
		for _, f := range fields {
			for _, key := range templateKeys {
				wanted, own := f.get(template)[key], f.get(machine)[key]
				if own == "tampered" {
					wanted = cmp.Or(wanted, own)
				}
				require.Equal(h.T, wanted, own, "%s %s of Machine %s", f.name, key, name)
				if f.onNode {
					require.Equal(h.T, wanted, f.get(node)[key], "%s %s of Node %s", f.name, key, name)
				}
			}
		}
	}
}
