package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const (
	driftOldFlavor = "flex-16-4"
	driftNewFlavor = "plus-32-8"
)

func driftSetCondition(set *machinev1.MachineSet, kind string) machinev1.Condition {
	return scenario.Condition(&machinev1.Machine{Status: machinev1.MachineStatus{Conditions: set.Status.Conditions}}, kind)
}

// driftWaitSet waits until a MachineSet's condition has the reason, and the text in its message.
func driftWaitSet(s *scenario.Scenario, name, kind, reason, text string) {
	s.T.Helper()
	s.Eventually(fmt.Sprintf("MachineSet %s to have %s %s with %q", name, kind, reason, text), func() error {
		var set machinev1.MachineSet
		if err := s.Cluster.Cache.Get(s.Ctx, client.ObjectKey{Namespace: s.Namespace, Name: name}, &set); err != nil {
			return err
		}
		if condition := driftSetCondition(&set, kind); condition.Reason != reason || !strings.Contains(condition.Message, text) {
			return fmt.Errorf("it has %q: %s", condition.Reason, condition.Message)
		}
		return nil
	})
}

// driftWaitPasses waits until a controller has ended that many further passes.
func driftWaitPasses(s *scenario.Scenario, controller string, count float64) {
	s.T.Helper()
	const passes = "controller_runtime_reconcile_total"
	labels := cluster.Labels{"controller": controller}
	s.WaitMetricAtLeast(passes, labels, s.Metrics().Sum(passes, labels)+count)
}

func TestDriftIsShownWhileItLasts(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithAPIProxy())
	s.NewMachineSet("app", 2, scenario.Set("antiAffinityKey", "app"))
	alone := s.NewMachine("alone", scenario.Unset("interfaces"))
	names := s.WaitRunning("app", 2)
	s.WaitPhase(alone, scenario.Running)
	app := cluster.Labels{"machineset": "app"}
	s.WaitMetric("mapi_cloudscale_machineset_outdated_machines", app, 0)
	driftWaitPasses(s, "drift", 4)
	for _, write := range s.Proxy.Writes() {
		require.NotContains(t, string(write.Body), "Drifted", "what was always in sync costs no write")
	}

	s.Project.SetFlavor(s.Server(alone).UUID, driftNewFlavor)
	assert.Equal(t, "Differs in flavor (Machine flex-16-4, server plus-32-8)", s.WaitCondition(alone, "Drifted", corev1.ConditionTrue, "Tolerated").Message)
	s.WaitEvent(alone, "Drifted")
	s.WaitMetric("mapi_cloudscale_machine_drift", cluster.Labels{"machine": alone, "from_template": "", "from_server": "flavor"}, 1)

	s.EditMachineSet("app", scenario.Set("flavor", driftNewFlavor), scenario.Set("rootVolumeSizeGB", 120))
	assert.Equal(t, "Differs in flavor (template plus-32-8, Machine flex-16-4, server flex-16-4); disk (template 120 GiB, Machine 100 GiB, server 100 GiB)",
		s.WaitCondition(names[0], "Drifted", corev1.ConditionTrue, "Outdated").Message)
	driftWaitSet(s, "app", "Drifted", "Outdated", "Machines that differ: 2, in disk (2), flavor (2). In need of replacement: 2")
	s.WaitEvent("app", "Drifted")
	assert.Regexp(t, "(?s)app +Machines that differ.*"+names[0]+" +Differs in flavor",
		s.Kubectl("get", "machinesets,machines", "-o", `custom-columns=NAME:.metadata.name,DRIFT:.status.conditions[?(@.type=="Drifted")].message`))
	s.WaitMetric("mapi_cloudscale_machineset_outdated_machines", app, 2)
	s.WaitMetric("mapi_cloudscale_machineset_drifted_machines", cluster.Labels{"machineset": "app", "field": "disk", "from": "template"}, 2)

	// Upstream replaces the list of conditions without a lock.
	s.Eventually("the condition to be dropped", func() error {
		machine := s.Machine(names[0])
		machine.Status.Conditions = slices.DeleteFunc(machine.Status.Conditions, func(c machinev1.Condition) bool { return c.Type == "Drifted" })
		return s.Client.Status().Update(s.Ctx, machine)
	})
	s.WaitCondition(names[0], "Drifted", corev1.ConditionTrue, "Outdated")

	s.RestartProvider()
	s.WaitMetric("mapi_cloudscale_machine_drift", cluster.Labels{"machine": alone}, 1)
	assert.False(t, slices.ContainsFunc(s.History(alone), func(m *machinev1.Machine) bool {
		return scenario.Condition(m, "Drifted").Status == corev1.ConditionFalse
	}), "a provider that has not yet read the cloud must not clear drift")

	s.EditMachineSet("app", scenario.Set("flavor", driftOldFlavor), scenario.Set("rootVolumeSizeGB", 100))
	s.WaitCondition(names[0], "Drifted", corev1.ConditionFalse, "InSync")
	driftWaitSet(s, "app", "Drifted", "InSync", "")
	s.WaitEvent("app", "DriftEnded")
	s.WaitMetric("mapi_cloudscale_machineset_outdated_machines", app, 0)

	s.EditMachineSet("app", scenario.NodeLabel("example.net/rack", "7"))
	assert.Equal(t, "Differs in labels (template Node label example.net/rack=7, Machine none)",
		s.WaitCondition(names[0], "Drifted", corev1.ConditionTrue, "Tolerated").Message)
	driftWaitSet(s, "app", "Drifted", "Tolerated", "in labels (2). In need of replacement: 0")
	s.WaitMetric("mapi_cloudscale_machineset_drifted_machines",
		cluster.Labels{"machineset": "app", "field": "labels", "from": "template"}, 2)
	assert.Equal(t, names, s.WaitRunning("app", 2), "a set that did not opt in replaces nothing")
}
