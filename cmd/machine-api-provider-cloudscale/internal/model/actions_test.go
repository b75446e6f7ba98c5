package model

import (
	"fmt"
	"maps"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/safety"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const (
	mostMachines = 8
	postServer   = "POST /v1/servers"
)

// actions returns the steps of a history. The weights keep the provider at work between the mishaps.
func (w *world) actions() map[string]func(*rapid.T) {
	actions := map[string]func(*rapid.T){"": func(*rapid.T) { w.checkInvariants() }}
	for _, action := range []struct {
		name   string
		weight int
		do     func()
	}{
		{"work", 4, w.runDue}, {"wait", 3, w.wait}, {"one pass", 2, w.onePass},
		{"scale up", 2, func() { w.scaleUp() }}, {"scale down", 2, w.scaleDown}, {"edit spec", 1, w.editSpec}, {"Node joins", 1, w.join},
		{"swap token", 2, w.swapToken}, {"by hand", 2, w.changeByHand}, {"force release", 1, w.forceRelease}, {"freeze", 1, w.toggleFreeze},
		{"API fault", 3, w.injectFault}, {"quota", 1, w.setQuota}, {"mend", 2, w.mendTheCloud},
		{"stale cache", 1, w.toggleStaleCache}, {"crash", 2, func() { w.crash(w.pick(anyMachine)) }}, {"second leader", 1, func() { w.overlapLeaders(w.pick(anyMachine)) }},
		{"troubled create", 4, w.troubledCreate},
		{"serial burst", 1, w.serialBurst}, {"namesake Node", 1, w.namesakeNode}, {"cloud forgets", 1, w.cloudForgets},
	} {
		for i := range action.weight {
			actions[fmt.Sprintf("%s (%d)", action.name, i)] = func(*rapid.T) { action.do() }
		}
	}
	return actions
}

func choose[T any](w *world, what string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(w.t, what)
}

// pick returns an existing Machine that suits, or nil. It prefers the newest, which have the most to do.
func (w *world) pick(suits func(*record) bool) *record {
	var candidates []*record
	for _, r := range slices.Backward(w.records) {
		if w.stored[r.name] != nil && suits(r) {
			candidates = append(candidates, r)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	r := candidates[rapid.IntRange(0, len(candidates)-1).Draw(w.t, "Machine")]
	w.t.Logf("on %s", r.name)
	return r
}

func anyMachine(*record) bool { return true }

func (w *world) wait() {
	w.advance(choose(w, "time", tick, tick, 6*time.Minute, 101*time.Minute))
	w.runDue()
}

func (w *world) onePass() { w.pass(w.pick(anyMachine)) }

// scaleUp takes the new Machine as far as the pass that creates, so that the next mishap meets that one.
func (w *world) scaleUp() *record {
	if len(w.stored) >= mostMachines {
		return nil
	}
	spec, kind := baseSpec(), choose(w, "kind", "plain", "grouped", "grouped", "public", "tagged", "unknown flavor", "control plane")
	switch kind {
	case "grouped":
		spec["antiAffinityKey"] = "app"
	case "public":
		delete(spec, "interfaces")
	case "tagged":
		spec["tags"], spec["rootVolumeTags"] = map[string]string{"a": "1"}, map[string]string{"a": "1"}
	case "unknown flavor":
		spec["flavor"] = "flex-0-0"
	}
	r := w.addMachine("app", spec)
	r.everInvalid = kind == "unknown flavor"
	if r.controlPlane = kind == "control plane"; r.controlPlane {
		w.patchMachine(r, func(machine *machinev1.Machine) { machine.Labels[machines.RoleLabel] = "master" })
	}
	w.pass(r)
	w.pass(r)
	return r
}

// troubledCreate aims a mishap at a create that would go out. Left to chance, an earlier fault mostly stops it.
func (w *world) troubledCreate() {
	w.mendTheCloud()
	w.advance(tick)
	r := w.scaleUp()
	if r == nil {
		return
	}
	switch choose(w, "mishap", "fault", "second leader", "crash") {
	case "fault":
		w.cloud.Inject(faultShapes[choose(w, "fault", "late effect", "lost reply", "truncated after the effect")].On(postServer).Once())
		w.pass(r)
	case "second leader":
		w.overlapLeaders(r)
	default:
		w.crash(r)
	}
	if choose(w, "goes on", true, true, false) {
		w.runDue()
	}
}

func (w *world) scaleDown() {
	r := w.pick(anyMachine)
	r.deleted = true
	require.NoError(w.t, w.client.Delete(w.ctx, w.stored[r.name].DeepCopy()))
	w.observe()
	w.pass(r)
	w.pass(r)
}

func (w *world) editSpec() {
	r := w.pick(anyMachine)
	switch edit := choose(w, "edit", "other tags", "no tags", "wrong type", "misspelt tokenSecret"); edit {
	case "other tags":
		r.spec["tags"], r.spec["rootVolumeTags"] = map[string]string{"b": "2"}, map[string]string{"b": "2"}
	case "no tags":
		r.spec["tags"], r.spec["rootVolumeTags"] = nil, nil
	case "wrong type":
		r.spec["rootVolumeSizeGB"], r.everInvalid = "large", true
	default:
		delete(r.spec, "tokenSecret")
		r.spec["tokenSecrte"], r.everInvalid = map[string]string{"name": "token"}, true
	}
	w.patchMachine(r, func(machine *machinev1.Machine) { machine.Spec.ProviderSpec.Value = w.encode(r.spec) })
}

func (w *world) hasServer(r *record) bool {
	_, ok := w.boundServer(r)
	return ok
}

func (w *world) join() {
	if r := w.pick(func(r *record) bool { return w.hasServer(r) && w.stored[r.name].Status.NodeRef == nil }); r != nil {
		w.addNode(r, nil)
		w.linkNode(r)
	}
}

func (w *world) swapToken() {
	w.setSecret("token", "token", choose(w, "token", foreignToken, rotatedToken, firstToken, readOnlyToken, revokedToken, ""))
	if choose(w, "goes on", true, false) {
		w.runDue()
	}
}

// changeByHand touches only a server that is on record. One that loses its tags or drops out of the
// lists before that cannot be found by anyone, which is a documented limit.
func (w *world) changeByHand() {
	r := w.pick(w.hasServer)
	if r == nil {
		return
	}
	server, _ := w.boundServer(r)
	tags := maps.Clone(server.Tags)
	switch choose(w, "change", "delete", "disown", "strip tags", "add tag", "unlist", "stop", "duplicate", "neighbour", "delete group") {
	case "delete":
		w.project.DeleteServer(server.UUID)
		r.serverDeletedByHand = true
		return
	case "disown":
		tags[machines.NameTag], r.disowned = "somebody-else", true
	case "strip tags":
		tags, r.foreignTag, r.disowned = map[string]string{}, false, false
	case "add tag":
		tags["billing"], r.foreignTag = "theirs", true
	case "unlist":
		w.project.HideServers(server.UUID)
	case "stop":
		w.project.SetStatus(server.UUID, cloudsim.StatusStopped)
	case "duplicate":
		w.seedServer(r)
	case "neighbour":
		w.project.AddServer(cloudsim.ServerSeed{Name: r.name, Tags: map[string]string{machines.NameTag: r.name, machines.ClusterTag: "c-neighbour"}})
	default:
		for _, group := range server.Groups {
			w.project.DeleteServerGroup(group)
		}
	}
	w.project.SetServerTags(server.UUID, tags)
}

func (w *world) forceRelease() {
	if r := w.pick(func(r *record) bool { return r.deleted && r != w.master }); r != nil {
		r.forced = true
		w.removeFinalizers(r)
	}
}

func (w *world) annotateSwitches(annotation, value string) {
	require.NoError(w.t, w.provider.Switches.Ensure(w.ctx, w.namespace))
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: safety.ConfigMapName}}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, annotation, value)
	require.NoError(w.t, w.client.Patch(w.ctx, configMap, client.RawPatch("application/merge-patch+json", patch)))
	require.NoError(w.t, w.provider.Switches.TakeConfirmation(w.ctx, w.namespace))
	w.provider.Actuator.WakeBlocked()
}

func (w *world) toggleFreeze() {
	w.frozen = choose(w, "frozen", false, false, true)
	w.annotateSwitches(safety.FreezeAnnotation, fmt.Sprint(w.frozen))
}

// faultShapes keeps a late create, with the lag of lists, within the settle window: no guarantee reaches beyond.
var faultShapes = map[string]cloudsim.Fault{
	"lost reply": cloudsim.LostReply(), "late effect": {EffectDelay: 3 * time.Minute}, "500 after the effect": {Status: 500, AfterEffect: true},
	"truncated after the effect": {Body: `{"uuid`, AfterEffect: true}, "503": cloudsim.Unavailable(), "429": cloudsim.TooManyRequests(0),
	"proxy 404": cloudsim.HTMLPage(404), "null": cloudsim.NullBody(), "echo": {EchoRequest: true},
}

func (w *world) injectFault() {
	shape := choose(w, "fault", slices.Sorted(maps.Keys(faultShapes))...)
	fault := faultShapes[shape]
	fault.Route = choose(w, "route", postServer, postServer, "", "GET /v1/servers", "GET /v1/servers/{uuid}", "DELETE /v1/servers/{uuid}", "POST /v1/server-groups")
	if shape == "late effect" {
		// A tag change that lands minutes late undoes later ones, which no client can prevent.
		fault.Route = postServer
	}
	fault.Times = choose(w, "times", 1, 3, 0)
	w.cloud.Inject(fault)
}

func (w *world) setQuota() {
	w.project.SetQuota(len(w.project.Servers()), choose(w, "refusal", cloudsim.QuotaDetail, cloudsim.QuotaForbidden, cloudsim.QuotaOpaque))
}

// clearFaults leaves only the one that keeps a crashed process's requests from arriving.
func (w *world) clearFaults() {
	w.cloud.ClearFaults()
	w.cloud.Inject(cloudsim.Fault{Drop: true, Match: func(cloudsim.Request) bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.running != nil && w.running.hasCrashed()
	}})
}

func (w *world) mendTheCloud() {
	w.clearFaults()
	w.project.SetQuota(cloudsim.NoQuota, cloudsim.Refusal{})
	w.setSecret("token", "token", choose(w, "token", firstToken, rotatedToken))
}

func (w *world) toggleStaleCache() {
	w.provider.stale = !w.provider.stale
	w.provider.syncCache()
}

// crash ends the process before or after one of the calls of a pass, or else after the pass.
func (w *world) crash(r *record) {
	w.provider.mu.Lock()
	w.provider.fuse = rapid.IntRange(1, 20).Draw(w.t, "moment")
	w.provider.mu.Unlock()
	w.provider.reconcile(r.name)
	w.observe()
	w.checkEvents(w.provider)
	w.provider = w.startProcess()
}

// overlapLeaders gives a second process a pass on the same Machine, while the first one's create is on
// its way if it sends one. The second's cache is from before that pass, or current.
func (w *world) overlapLeaders(r *record) {
	second, current := w.startProcess(), choose(w, "current cache", false, true)
	interlope := func() {
		if current {
			w.observe()
			second.syncCache()
		}
		second.reconcile(r.name)
	}
	w.mu.Lock()
	w.duringPost = interlope
	w.mu.Unlock()
	w.provider.reconcile(r.name)
	if w.takeDuringPost() != nil {
		interlope()
	}
	w.observe()
	w.checkEvents(second)
}

func (w *world) takeDuringPost() func() {
	w.mu.Lock()
	defer w.mu.Unlock()
	during := w.duringPost
	w.duringPost = nil
	return during
}

func (w *world) onCloudRequest(request cloudsim.Request, phase cloudsim.Phase) {
	w.mu.Lock()
	sender := w.running
	w.mu.Unlock()
	if !sender.moment() || phase != cloudsim.Before {
		return
	}
	w.checkWrite(request)
	if request.Route == postServer {
		if during := w.takeDuringPost(); during != nil {
			during()
		}
	}
}
