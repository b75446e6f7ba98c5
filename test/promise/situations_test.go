package promise

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const (
	stateConfigMap = "machine-api-provider-cloudscale-state"
	confirmMissing = "machine-api-provider-cloudscale/confirm-missing"
	hostExporter   = "machine-api-provider-cloudscale/host-exporter"
	rolloutMode    = "machine-api-provider-cloudscale/rolling-replacement"
	rolloutHalted  = "machine-api-provider-cloudscale/rolling-replacement-halted"
)

// A situation is a state of a cluster in which the provider may be upgraded. Together they hold every kind of record.
var situations = []struct {
	name string
	// reach has a provider bring the situation about.
	reach func(*world)
	// resume checks what a new provider makes of the situation's records.
	resume func(*world, snapshot)
	// leave takes either provider out of the situation, which it can only do by its records.
	leave func(*world)
}{
	{"serving", reachServing, resumeServing, leaveServing},
	{"creating", reachCreating, resumeCreating, leaveCreating},
	{"replacing", reachReplacing, resumeReplacing, leaveReplacing},
	{"breaker", reachBreaker, resumeBreaker, leaveBreaker},
}

func reachServing(w *world) {
	w.SeedServer("master", cloudsim.ServerSeed{})
	master := w.NewMachine("master", scenario.Label(scenario.RoleLabel, "master"))
	w.NewMachineSet("infra", 1, servesPool(w.pool), scenario.Set("antiAffinityKey", "infra"),
		scenario.Set("tags", scenario.Object{"team": "web"}),
		scenario.Set("rootVolumeTags", scenario.Object{"backup": "daily"}))
	annotateSet(w.Scenario, "infra", map[string]string{hostExporter: "9100"})
	infra := w.WaitRunning("infra", 1)[0]
	w.WaitPhase(master, scenario.Running)
	for _, kind := range []string{"CloudReconciled", "ServerCreated", "ServerRunning", "LoadBalancerPoolsJoined"} {
		w.WaitCondition(infra, kind, corev1.ConditionTrue, "")
	}
	for _, reason := range []string{"ServerGroupCreated", "Created", "RootVolumeTagged", "PoolJoined"} {
		w.WaitEvent(infra, reason)
	}
	w.WaitEvent(master, "Adopted")
	waitSetCondition(w.Scenario, "infra", "HostExporter", "NoServiceMonitorCRD")
	w.WaitEvent("infra", "HostExporterNoServiceMonitorCRD")
	scenario.WaitFor(w.Scenario, infra, "have its Node on record", func(m *machinev1.Machine) bool {
		return strings.Contains(string(m.Status.ProviderStatus.Raw), "nodeJoined")
	})
}

func resumeServing(w *world, stored snapshot) {
	for _, machine := range stored.Machines {
		scenario.WaitFor(w.Scenario, machine.Name, "have its Node", func(m *machinev1.Machine) bool {
			return m.Status.NodeRef != nil
		})
		w.Reconcile(machine.Name)
	}
	const listMembers = "GET /v1/load-balancers/pools/{uuid}/members"
	before := w.Cloud.Count(listMembers)
	w.WaitUntil("the pool to be checked twice", func() bool { return w.Cloud.Count(listMembers) >= before+2 })
	w.requireKept(stored)
	require.Empty(w.T, w.CloudWrites())
}

func leaveServing(w *world) {
	// Only a tag that the status lists is ever removed.
	infra := w.named("infra")[0]
	w.EditMachine(infra, scenario.Unset("tags"), scenario.Unset("rootVolumeTags"))
	w.WaitServer(infra, "lose its tag", func(server cloudsim.Server) bool { return server.Tags["team"] == "" })
	w.WaitUntil("the root volume to lose its tag", func() bool { return w.RootVolume(infra).Tags["backup"] == "" })

	// Only the Machine's record names the pool now. The finalizer keeps the end of the timeline in sight.
	w.Provider.Kill()
	w.EditMachine(infra, scenario.Unset("loadBalancerPools"))
	scenario.Update(w.Scenario, infra, func(m *machinev1.Machine) {
		m.Finalizers = append(m.Finalizers, "test.example.net/keep")
	})
	w.Scale("infra", 0)
	w.StartProvider()
	w.WaitEvent(infra, "PoolLeft")
	w.WaitEvent(infra, "ServerDeleted")
	w.WaitUntil("the group to go", func() bool { return len(w.Project.ServerGroups()) == 0 })
	require.Empty(w.T, w.Project.Members(w.pool))
}

func reachCreating(w *world) {
	w.Cloud.Inject(cloudsim.Fault{Route: "POST /v1/servers", Status: http.StatusGatewayTimeout})
	name := w.NewMachine("unanswered", scenario.Set("antiAffinityKey", "app"), scenario.Unset("zone"),
		scenario.Unset("interfaces"), scenario.Set("image", "debian-13"))
	w.WaitCondition(name, "CloudReconciled", corev1.ConditionFalse, "CreateUnknown")
	w.WaitEvent(name, "CreateOutcomeUnknown")
}

func resumeCreating(w *world, stored snapshot) {
	w.Reconcile(stored.Machines[0].Name)
	w.WaitInventory()
	w.requireKept(stored)
	require.Empty(w.T, w.CloudWrites(), "an open attempt allows no second create")
}

// leaveCreating lets the create take effect at last.
func leaveCreating(w *world) {
	machine := w.Machine(w.named("unanswered")[0])
	tags := scenario.IdentityTags(machine.Name)
	tags[scenario.UIDTag] = string(machine.UID)
	w.Project.AddServer(cloudsim.ServerSeed{Name: machine.Name + "." + scenario.BaseDomain, Tags: tags})
	w.WaitPhase(machine.Name, scenario.Running)
}

// reachReplacing leaves one set halted, and another waiting for a new Machine that never joins.
func reachReplacing(w *world) {
	roll := func(set, timeout string) (old string) {
		w.NewMachineSet(set, 1)
		old = w.WaitRunning(set, 1)[0]
		w.EditMachineSet(set, scenario.Set("flavor", neverJoins))
		annotateSet(w.Scenario, set, map[string]string{rolloutMode: "enabled", rolloutMode + "-ready-timeout": timeout})
		return old
	}
	// One after the other, since a Machine that is waited for uses up the cluster's budget.
	old := roll("halted", "1s")
	w.WaitEvent("halted", "RolloutHalted")
	// A Machine that is kept for a look would go with the time that passes after a snapshot.
	for _, name := range slices.DeleteFunc(w.named("halted"), func(name string) bool { return name == old }) {
		require.NoError(
			w.T,
			client.IgnoreNotFound(w.Client.Delete(w.Ctx, &machinev1.Machine{ObjectMeta: w.Meta(name)})),
		)
	}
	w.WaitUntil("one Machine to remain", func() bool { return len(w.named("halted")) == 1 })
	w.WaitCondition(w.WaitRunning("halted", 1)[0], "Drifted", corev1.ConditionTrue, "Outdated")
	roll("rolling", "876000h")
	w.WaitUntil("the new Machine to be waited for", func() bool {
		return strings.Contains(
			waitSetCondition(w.Scenario, "rolling", "RollingReplacement", "Replacing").Message,
			"no Node",
		)
	})
	w.WaitCondition(w.newIn("rolling"), "ServerRunning", corev1.ConditionTrue, "")
}

// newIn returns the set's Machine that has the flavor which never joins.
func (w *world) newIn(set string) string {
	names := slices.DeleteFunc(w.named(set), func(name string) bool {
		return !strings.Contains(string(w.Machine(name).Spec.ProviderSpec.Value.Raw), neverJoins)
	})
	require.Len(w.T, names, 1)
	return names[0]
}

func resumeReplacing(w *world, stored snapshot) {
	var halt struct {
		Cause string `json:"cause"`
	}
	require.NoError(w.T, json.Unmarshal([]byte(stored.Sets[0].Annotations[rolloutHalted]), &halt))
	require.NotEmpty(w.T, halt.Cause)
	require.Contains(w.T, waitSetCondition(w.Scenario, "halted", "RollingReplacement", "Halted").Message, halt.Cause)
	waitSetCondition(w.Scenario, "rolling", "RollingReplacement", "Replacing")
	w.requireKept(stored)
	require.Empty(w.T, w.CloudWrites())
}

func leaveReplacing(w *world) {
	replacement := w.newIn("rolling")
	w.Kubelets.RunOn(nil)
	w.WaitEvent("rolling", "Replaced")
	waitSetCondition(w.Scenario, "rolling", "RollingReplacement", "UpToDate")
	w.WaitUntil("only the replacement to remain", func() bool {
		return slices.Equal(w.named("rolling"), []string{replacement})
	})
}

// reachBreaker has one loss on record, and two more that trip the breaker.
func reachBreaker(w *world) {
	first, held := w.NewMachine("first"), []string{w.NewMachine("held-a"), w.NewMachine("held-b")}
	for _, name := range append([]string{first, w.NewMachine("kept")}, held...) {
		w.WaitPhase(name, scenario.Running)
	}
	w.Project.DeleteServer(w.Server(first).UUID)
	w.WaitPhase(first, scenario.Failed)
	w.Provider.Kill()
	for _, name := range held {
		w.Project.DeleteServer(w.Server(name).UUID)
	}
	w.StartProvider()
	for _, name := range held {
		w.WaitCondition(name, "CloudReconciled", corev1.ConditionFalse, "Breaker")
	}
}

func resumeBreaker(w *world, stored snapshot) {
	w.WaitMetric("mapi_cloudscale_breaker_open", nil, 1)
	for _, name := range w.named("held") {
		w.Reconcile(name)
		require.Equal(w.T, scenario.Running, scenario.Phase(w.Machine(name)))
	}
	w.requireKept(stored)
}

func leaveBreaker(w *world) {
	scenario.Update(w.Scenario, stateConfigMap, func(state *corev1.ConfigMap) {
		state.Annotations = map[string]string{confirmMissing: "true"}
	})
	for _, name := range w.named("held") {
		w.WaitPhase(name, scenario.Failed)
	}
}
