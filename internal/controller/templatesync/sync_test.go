package templatesync_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/replacement"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/syncplan"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

type values = map[string]string

var (
	noSchedule = corev1.Taint{Key: "dedicated", Value: "a", Effect: corev1.TaintEffectNoSchedule}
	noExecute  = corev1.Taint{Key: "storage", Value: "a", Effect: corev1.TaintEffectNoExecute}
)

// everything sets an entry of each kind that needs nothing else.
func everything(key, value string) testbed.Edit {
	return func(m *machinev1.Machine) {
		metav1.SetMetaDataLabel(&m.ObjectMeta, key, value)
		metav1.SetMetaDataAnnotation(&m.ObjectMeta, key, strings.Repeat(value, 100))
		m.Spec.Labels, m.Spec.Annotations = values{key: value}, values{key: value}
		m.Spec.Taints = []corev1.Taint{{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule}}
		hooks := []machinev1.LifecycleHook{{Name: key, Owner: value}}
		m.Spec.LifecycleHooks = machinev1.LifecycleHooks{PreDrain: hooks, PreTerminate: hooks}
		testbed.Spec(func(spec *providerspec.Spec) {
			spec.Tags, spec.RootVolumeTags = values{key: value}, values{key: value}
		})(m)
	}
}

func without(key string) testbed.Edit {
	return func(m *machinev1.Machine) {
		delete(m.Labels, key)
		delete(m.Annotations, key)
		m.Spec = machinev1.MachineSpec{ProviderSpec: m.Spec.ProviderSpec}
		testbed.Spec(func(spec *providerspec.Spec) { spec.Tags, spec.RootVolumeTags = nil, nil })(m)
	}
}

func (r *rig) assertLikeTemplate() {
	r.T.Helper()
	template := machines.FromTemplate(r.set(app))
	for _, name := range r.names {
		machine, node := r.Machine(name), r.node(name)
		assert.Equal(r.T, machines.Spec(template).Spec, machines.Spec(machine).Spec)
		delete(machine.Annotations, syncplan.RecordAnnotation)
		machine.Spec.ProviderID, machine.Spec.ProviderSpec = nil, template.Spec.ProviderSpec
		assert.Equal(r.T, fmt.Sprint(template.Labels, template.Annotations),
			fmt.Sprint(machine.Labels, machine.Annotations))
		assert.Equal(r.T, template.Spec, machine.Spec)
		assert.Equal(r.T, fmt.Sprint(template.Spec.Labels, template.Spec.Annotations, template.Spec.Taints),
			fmt.Sprint(node.Labels, node.Annotations, node.Spec.Taints))
		assert.Empty(r.T, r.pending(name))
	}
}

func TestEntriesComeChangeAndGoWithTheTemplate(t *testing.T) {
	r := newRig(t, 2)
	for _, edit := range []testbed.Edit{everything("team", "a"), everything("team", "b"), without("team")} {
		r.editTemplate(edit)
		assert.Contains(t, r.pending("app-1"), `annotation "team"`)
		assert.Equal(t, "Syncing", r.reconcile())
		assert.Equal(t, 2, r.controller.Sets()[0].Pending)
		r.requireInSync()
		r.assertLikeTemplate()
	}
	assert.Len(t, r.Events.Messages("TemplateSynced"), 6)
	assert.Len(t, r.Events.Messages("TemplateSyncInSync"), 3)
	assert.Empty(t, r.Cloud.Writes())
}

func TestASetAtRestCostsNoWriteAndNoCloudCall(t *testing.T) {
	r := newRig(t, 2, everything("team", "a"))
	r.requireInSync()
	r.restart()
	r.reconcile()
	writes, calls := r.writes, r.Cloud.Count("")-r.Cloud.Count("GET /v1/servers")
	assert.Equal(t, "InSync", r.run(15))
	assert.Equal(t, []int{writes, calls}, []int{r.writes, r.Cloud.Count("") - r.Cloud.Count("GET /v1/servers")})
}

func TestAKillAfterAnyWriteChangesNothingInTheEnd(t *testing.T) {
	const writes = 14
	for killAt := 1; killAt <= writes; killAt++ {
		t.Run(fmt.Sprint(killAt), func(t *testing.T) {
			r := newRig(t, 2, everything("old", "a"))
			r.requireInSync()
			r.killAt = r.writes + killAt
			r.editTemplate(without("old"), everything("new", "b"), taints(noExecute))
			r.afterWrite = func() {
				assert.False(t, syncplan.Disrupting(r.Machine("app-1")) && syncplan.Disrupting(r.Machine("app-2")))
			}
			r.requireInSync()
			require.Zero(t, r.killAt, "the provider was not killed")
			r.assertLikeTemplate()
		})
	}
}

func TestAtFirstOptInOnlyWhatTheTemplateNamesBecomesItsOwn(t *testing.T) {
	r := newRig(t, 1, nodeLabels(values{"named": "a", "dropped-before": "a", "edited": "a"}))
	r.editTemplate(nodeLabels(values{"named": "a", "edited": "b"}))
	r.requireInSync()
	assert.Equal(t, values{"named": "a", "dropped-before": "a", "edited": "b"}, r.node("app-1").Labels)
	r.editTemplate(nodeLabels(nil))
	r.requireInSync()
	assert.Equal(t, values{"dropped-before": "a"}, r.node("app-1").Labels)
}

func TestAMachineThatWasMadeJustBeforeAnEditLosesWhatThatDrops(t *testing.T) {
	r := newRig(t, 0, everything("team", "a"))
	r.requireInSync()
	name := r.scaleUp(app)
	server := r.Machine(name).Spec.ProviderID
	r.Edit(name, func(m *machinev1.Machine) { m.Spec.ProviderID = nil })
	r.editTemplate(without("team"))
	assert.Equal(t, "Waiting", r.run(2))
	assert.Contains(t, r.pending(name), "while it has no server yet")
	r.restart()

	r.Edit(name, func(m *machinev1.Machine) { m.Spec.ProviderID = server })
	r.requireInSync()
	r.assertLikeTemplate()
	assert.NotContains(t, r.set(app).Annotations[syncplan.SeenAnnotation], "team")
}

func TestWhatStaleNodelinkPutsBackIsRemovedAgain(t *testing.T) {
	r := newRig(t, 1, everything("team", "a"))
	r.requireInSync()
	stale := r.Machine("app-1")
	r.editTemplate(without("team"))
	r.reconcile()
	r.reconcile()
	r.link(stale)
	assert.Equal(t, "Syncing", r.wait(settle))
	r.assertNodeIsBare("app-1")
	r.link(stale)
	r.restart()
	r.requireInSync()
	r.assertNodeIsBare("app-1")
}

func (r *rig) assertNodeIsBare(name string) {
	node := r.node(name)
	assert.Zero(r.T, len(node.Labels)+len(node.Annotations)+len(node.Spec.Taints), node)
}

func TestANodeKeepsWhatTheKubeletAndARolloutNeed(t *testing.T) {
	kept := values{corev1.LabelTopologyZone: "lpg1", corev1.LabelNodeExcludeBalancers: "true"}
	r := newRig(t, 1, nodeLabels(kept))
	r.requireInSync()
	r.editNode("app-1", func(node *corev1.Node) {
		node.Annotations = values{replacement.HoldAnnotation: `{"excludedAt": "2026-01-01T00:00:00Z"}`}
	})
	r.editTemplate(nodeLabels(nil))
	r.requireInSync()
	assert.Empty(t, r.Machine("app-1").Spec.Labels)
	assert.Equal(t, kept, r.node("app-1").Labels)
}

func TestOnlyTheChangedKeysOfAProviderSpecAreTouched(t *testing.T) {
	const pool = "618a6cc8-d757-4fab-aa10-d49dc47e667b"
	r := newRig(t, 1)
	r.SetSecret("next", "token", testbed.Token)
	r.Edit("app-1", func(m *machinev1.Machine) {
		m.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: []byte(`{"Flavor": "f", "image": "i", "ticket": [7],
			"TAGS": {"theirs": 1.5}, "TokenSecret": {"NAME": "token", "note": "x"},
			"LoadBalancerPools": [null, {"UUID": "` + strings.ToUpper(pool) + `", "Port": 80, "why": "y"}]}`)}
	})
	r.editTemplate(tokenSecret("next"), testbed.Spec(func(spec *providerspec.Spec) {
		spec.Tags = values{"a=b": "<c>"}
		spec.LoadBalancerPools = []providerspec.LoadBalancerPool{{UUID: pool, Port: 80, MonitorPort: 1},
			{UUID: pool, Port: 2}}
	}))
	r.requireInSync()
	assert.JSONEq(t, `{"Flavor": "f", "image": "i", "ticket": [7],
		"TAGS": {"theirs": 1.5, "a=b": "<c>"}, "TokenSecret": {"name": "next", "note": "x"}, "LoadBalancerPools": [
			{"UUID": "`+strings.ToUpper(pool)+`", "Port": 80, "monitorPort": 1, "why": "y"},
			{"uuid": "`+pool+`", "port": 2}]}`,
		string(r.Machine("app-1").Spec.ProviderSpec.Value.Raw))
}

func TestAFieldThatTheMachineGetsWrongWaitsAndIsNotForgotten(t *testing.T) {
	r := newRig(t, 1, everything("team", "a"))
	r.requireInSync()
	setTags := func(raw string) {
		r.Edit("app-1", func(m *machinev1.Machine) {
			require.NoError(t, machines.SetSpecField(m, "tags", []byte(raw)))
		})
	}
	setTags(`["team"]`)
	assert.Equal(t, "Blocked", r.run(1))
	assert.Contains(t, r.message(), "its own tags cannot be read")
	r.editTemplate(without("team"))
	r.run(2)
	setTags(`{"team": "a"}`)
	r.requireInSync()
	r.assertLikeTemplate()
}

func TestWhatBelongsToOneMachineOrToTheProviderNeverFlows(t *testing.T) {
	const zone, timeout = "machine.openshift.io/zone", machines.AnnotationPrefix + "volume-detach-timeout"
	r := newRig(t, 1, preDrain(machines.PoolsHook), testbed.Label(zone, "lpg1"))
	r.requireInSync()
	r.editTemplate(without(zone), testbed.Annotate(machines.DeleteMark, "yes"), testbed.Annotate(timeout, "1h"),
		testbed.Annotate("host.metal3.io/external-remediation", ""),
		testbed.Annotate(machines.CandidateAnnotation, "x"),
		testbed.Annotate(machines.AnnotationPrefix+"operation", "x"),
		testbed.Spec(func(spec *providerspec.Spec) { spec.Tags = values{machines.NameTag: "other"} }))
	r.requireInSync()
	machine := r.Machine("app-1")
	delete(machine.Annotations, syncplan.RecordAnnotation)
	assert.Equal(t, values{timeout: "1h"}, machine.Annotations)
	assert.Equal(t, "lpg1", machine.Labels[zone])
	assert.Len(t, machine.Spec.LifecycleHooks.PreDrain, 1)
	assert.Empty(t, r.spec("app-1").Tags)
}

func TestTheClusterIDStaysAndTheRestFlows(t *testing.T) {
	r := newRig(t, 1)
	r.requireInSync()
	for _, edit := range []testbed.Edit{
		testbed.Label(machinev1.MachineClusterIDLabel, "other"), without(machinev1.MachineClusterIDLabel),
	} {
		r.editTemplate(edit, testbed.Label("team", "a"))
		assert.Equal(t, "Blocked", r.run(1))
		assert.Contains(t, r.message(), "its cluster ID")
		assert.Equal(t, testbed.ClusterID, machines.ClusterID(r.Machine("app-1")))
		assert.Equal(t, "a", r.Machine("app-1").Labels["team"])
	}
}

func TestABadAnnotationOrTemplateIsNamedAndChangesNothing(t *testing.T) {
	annotate := func(key, value string) func(*rig) { return func(r *rig) { r.annotateSet(key, value) } }
	edit := func(edit testbed.Edit) func(*rig) { return func(r *rig) { r.editTemplate(edit) } }
	for message, spoil := range map[string]func(*rig){
		`must be enabled or disabled, not "on"`: annotate(syncplan.ModeAnnotation, "on"),
		"is empty":                              annotate(syncplan.ModeAnnotation, " "),
		"template-sync-taints is unknown":       annotate(syncplan.ModeAnnotation+"-taints", "no"),
		"flavor: is required":                   edit(testbed.Spec(func(spec *providerspec.Spec) { spec.Flavor = "" })),
		"control plane, as its label":           edit(testbed.Label(machines.RoleLabel, "master")),
		"control plane, as it gives":            edit(nodeLabels(values{machines.NodeRolePrefix + "master": ""})),
		"does not match its template's labels":  edit(testbed.Label(machines.SetLabel, "other")),
		`Node label "rack" is not valid`:        edit(nodeLabels(values{"rack": "7\n"})),
		"its effect must be":                    edit(taints(corev1.Taint{Key: "a", Effect: "noexecute"})),
	} {
		t.Run(message, func(t *testing.T) {
			r := newRig(t, 1)
			r.requireInSync()
			before := r.versions()
			r.editTemplate(testbed.Label("team", "a"))
			spoil(r)
			assert.Equal(t, "Invalid", r.run(2))
			assert.Equal(t, corev1.ConditionFalse, r.condition(app).Status)
			assert.Contains(t, r.message(), message)
			assert.Len(t, r.Events.Messages("TemplateSyncInvalid"), 1)
			assert.Equal(t, before, r.versions())
		})
	}
}

func TestOptingOutStopsTheFlowAndFinishesWhatHasBegun(t *testing.T) {
	r := newRig(t, 1, everything("team", "a"))
	r.annotateSet(syncplan.ModeAnnotation, " Enabled\n")
	r.requireInSync()
	r.editTemplate(without("team"))
	r.killAt = r.writes + 2 // The set, and then the Machine.
	r.reconcile()
	require.NotEmpty(t, r.node("app-1").Labels)

	r.annotateSet(syncplan.ModeAnnotation, "disabled")
	r.editTemplate(testbed.Label("later", "a"))
	assert.Empty(t, r.run(3))
	r.assertNodeIsBare("app-1")
	assert.NotContains(t, r.Machine("app-1").Labels, "later")
	assert.NotContains(t, r.set(app).Annotations, syncplan.SeenAnnotation)
	assert.Empty(t, r.controller.Sets())
}

func TestSomeMachinesAreLeftAlone(t *testing.T) {
	edit := func(edit testbed.Edit) func(*rig) { return func(r *rig) { r.Edit("app-1", edit) } }
	for name, exempt := range map[string]func(*rig){
		"control plane": edit(testbed.Label(machines.RoleLabel, "master")),
		"on a control Node": func(r *rig) {
			r.SetNode("app-1", corev1.ConditionTrue, machines.NodeRolePrefix+"master")
		},
		"in an operation":       edit(testbed.Annotate(machines.AnnotationPrefix+"operation", "{}")),
		"outside the selector":  edit(testbed.Label(machines.SetLabel, "quarantine")),
		"that is being deleted": func(r *rig) { r.Delete("app-1") },
		"a candidate": edit(func(m *machinev1.Machine) {
			m.OwnerReferences, m.Annotations = nil, values{machines.CandidateAnnotation: app}
		}),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 2)
			exempt(r)
			before := r.versions()
			r.editTemplate(everything("team", "a"))
			r.run(3)
			assert.Equal(t, before[:2], r.versions()[:2])
			assert.Equal(t, "a", r.node("app-2").Labels["team"])
		})
	}
}

func TestNothingChangesUnderASafetyStop(t *testing.T) {
	breaker := func(r *rig, open bool) {
		state := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: testbed.Namespace, Name: safety.ConfigMapName},
			Data:       values{"breaker": `{"trippedAt": "2026-01-01T00:00:00Z"}`},
		}
		if open {
			require.NoError(r.T, r.Client.Create(r.Ctx, state))
		} else {
			require.NoError(r.T, r.Client.Delete(r.Ctx, state))
		}
	}
	for message, stop := range map[string]func(*rig, bool){
		"frozen": (*rig).Freeze, "have vanished": breaker,
		"dry run": func(r *rig, on bool) { r.dryRun = on; r.restart() },
	} {
		t.Run(message, func(t *testing.T) {
			r := newRig(t, 2, everything("old", "a"))
			r.requireInSync()
			stop(r, true)
			before := r.versions()
			r.editTemplate(without("old"), everything("new", "b"), taints(noExecute))
			assert.Equal(t, "Held", r.run(4))
			assert.Contains(t, r.message(), message)
			assert.Equal(t, before, r.versions())
			if r.dryRun {
				require.Len(t, r.Events.Messages("TemplateSynced"), 2, "once for each Machine")
				assert.Contains(t, r.Events.Messages("TemplateSynced")[0], "Dry run, so this did not happen")
			}
			stop(r, false)
			r.requireInSync()
			r.assertLikeTemplate()
		})
	}
}

func TestARefusedWriteIsShownAndHoldsUpNoOtherMachine(t *testing.T) {
	r := newRig(t, 2)
	r.editTemplate(testbed.Label("team", "a"))
	for _, refused := range []string{"app-1", app} {
		r.beforeWrite = func(object client.Object) error {
			set, isSet := object.(*machinev1.MachineSet)
			if object.GetName() == refused &&
				(!isSet || fmt.Sprint(set.Annotations) != fmt.Sprint(r.set(app).Annotations)) {
				return errors.New("denied by a policy")
			}
			return nil
		}
		r.editTemplate(testbed.Label("team", refused))
		assert.Equal(t, "Blocked", r.run(1))
		assert.Contains(t, r.message(), "denied by a policy")
		assert.Equal(t, refused, r.Machine("app-2").Labels["team"])
	}
}

func TestAnEditBetweenReadAndWriteIsKept(t *testing.T) {
	r := newRig(t, 1)
	r.requireInSync()
	r.editTemplate(preDrain("ours"))
	r.beforeWrite = func(object client.Object) error {
		if object.GetName() == "app-1" {
			r.Edit("app-1", preDrain("theirs"))
			r.beforeWrite = nil
		}
		return nil
	}
	r.requireInSync()
	assert.Len(t, r.Machine("app-1").Spec.LifecycleHooks.PreDrain, 2)
}

func TestALargeSetIsSyncedInPortions(t *testing.T) {
	r := newRig(t, 30)
	r.editTemplate(testbed.Label("team", "a"))
	assert.Equal(t, "Syncing", r.reconcile())
	assert.Equal(t, 5, r.controller.Sets()[0].Pending)
	assert.Equal(t, "InSync", r.reconcile())
}
