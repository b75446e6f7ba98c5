package e2e

import (
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestOneFaultOnManyMachinesIsSaidOnceAndShowsOnTheirSet(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithFlags("-zap-log-level=info"))
	p := pluginOf(t, s)
	s.Project.SetQuota(0, cloudsim.QuotaDetail)
	s.NewMachineSet("app", 5)
	scenario.WaitFor(s, "app", "name the fault", func(set *machinev1.MachineSet) bool {
		blocked := conditions.Get(set, "MachinesBlocked")
		return blocked != nil && blocked.Reason == "Quota" && strings.Contains(blocked.Message, "5 of 5")
	})
	assert.Equal(t, corev1.EventTypeWarning, s.WaitEvent("app", "MachinesBlocked").Type)
	t.Log(s.Kubectl("describe", "machinesets.machine.openshift.io", "app"))
	assert.Regexp(t, `\tWARN\t.*"QuotaExceeded"`, s.Provider.Logs())
	assert.NotContains(t, s.Provider.Logs(), "finalizer name")

	status := p.run(1, "status", "--exit-code").stdout
	t.Log(status)
	assert.Equal(t, 1, strings.Count(status, "Server quota exceeded"))
	assert.Contains(t, status, "and 2 more are stuck")
	for _, subject := range []string{
		"app", "machineset.machine.openshift.io/app", `{alertname="CloudscaleQuotaExceeded", machineset="app"}`,
		"alertname=CloudscaleAPIFailing",
	} {
		text := p.run(1, "explain", subject, "--exit-code").stdout
		assert.Equal(t, 1, strings.Count(text, "Next: Ask cloudscale.ch to raise"), text)
	}
	// An alert brings its namespace along.
	t.Log(p.expect(0, p.execute(p.command(p.binary, "explain", "machineset=app", "namespace="+s.Namespace))).stdout)

	s.Project.SetQuota(cloudsim.NoQuota, cloudsim.Refusal{})
	scenario.WaitFor(s, "app", "lose the condition", func(set *machinev1.MachineSet) bool {
		return conditions.Get(set, "MachinesBlocked") == nil
	})
}

func TestPluginExplainsAMachineThatIsGone(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	p := pluginOf(t, s)
	s.NewMachineSet("idle", 0)
	clean, forced := s.NewMachine("clean"), s.NewMachine("forced")
	s.WaitPhase(clean, scenario.Running)
	s.WaitPhase(forced, scenario.Running)
	s.DeleteMachine(clean)
	s.WaitGone(clean)
	text := p.run(0, "explain", clean, "--exit-code").stdout
	assert.Regexp(t, `(?s), gone\n.*Server +none\n.*Events\n.*Nothing is stuck\.\n$`, text)

	s.StopProvider()
	s.DeleteMachine(forced)
	s.RemoveFinalizers(forced)
	text = p.run(1, "explain", forced, "--exit-code").stdout
	t.Log(text)
	assert.Contains(t, text, "still runs its Node")

	s.Cloud.Inject(cloudsim.Unavailable())
	assert.Regexp(t, `Server +unknown`, p.run(2, "explain", clean, "--exit-code").stdout)
}

func TestPluginExplainShowsWhatDependsOnAServer(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	p := pluginOf(t, s)
	pool, name := poolsNew(s, "ingress"), s.NewMachine("storage")
	volume := storageAttach(s, name)
	server := s.Server(name)
	s.Project.AddFloatingIP(server.UUID)
	s.Project.AddMember(pool, cloudsim.MemberSeed{Address: server.PrivateAddresses()[0], ProtocolPort: 443})
	s.EditMachine(name, poolsServe(pool))
	s.WaitEvent(name, "PoolMembershipBlocked")
	assert.Contains(t, p.waitExplained(name, "pools", "already has member").Diagnosis.Next, "Remove that cause")

	s.Project.SetStatus(server.UUID, "error")
	diagnosis := p.waitExplained(name, "cloud", `"error"`).Diagnosis
	assert.Contains(t, diagnosis.Next, "its server has 1 data volume")
	assert.Empty(t, diagnosis.Commands, "no deletion is advised")
	text := p.run(0, "explain", name).stdout
	t.Log(text)
	assert.Regexp(t, `Data volume +`+volume.UUID+`.*\nFloating IP +\S+/32\n.*\nPool member +in ingress .*someone else`,
		text)
}

func TestStatusIsRedForASetInTroubleAlsoOnOpenShift416(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithDedicatedCluster(cluster.Options{OldMachineCRDs: true}))
	p := pluginOf(t, s)
	const annotation = "machine-api-provider-cloudscale/conditions"
	s.NewMachineSet("app", 1)
	s.WaitRunning("app", 1)
	p.run(0, "status", "--exit-code")

	s.NewMachineSet("routers", 0, poolsServe(preflightUnknownUUID))
	assert.Contains(t, p.run(1, "status", "--exit-code").stdout, "MachineSet routers: preflight fails")
	assert.Regexp(t, `FAILED +machineset +routers: .*no pool`, p.run(1, "doctor").stdout)
	s.Kubectl("delete", "machinesets.machine.openshift.io", "routers")

	s.Kubelets.RunOn(rolloutOldFlavorOnly)
	rolloutSet(s, "app", "", "enabled", "-ready-timeout", "1s", "-keep-failed", "1s")
	s.EditMachineSet("app", scenario.Set("flavor", driftNewFlavor))
	set := scenario.WaitFor(s, "app", "report the halt", func(set *machinev1.MachineSet) bool {
		return strings.Contains(set.Annotations[annotation], `"Halted"`)
	})
	require.Empty(t, set.Status.Conditions, "this CRD drops them")
	assert.Contains(t, p.run(1, "status", "--exit-code").stdout, "MachineSet app: rolling replacement Halted")
	assert.Contains(t, p.run(1, "rollout", "status").stdout, "app: Halted")

	// After an upgrade of the cluster, a condition moves into the status with its next change.
	s.Kubectl("patch", "crd", "machinesets.machine.openshift.io", "--type=json", "-p", `[{"op": "add", "value": true,
		"path": "/spec/versions/0/schema/openAPIV3Schema/properties/status/x-kubernetes-preserve-unknown-fields"}]`)
	s.WaitUntil("the new schema to hold", func() bool {
		_, err := s.Cluster.Kubectl(s.Ctx, s.Namespace, "patch", "machinesets.machine.openshift.io", "app",
			"--subresource=status", "--type=merge", "-p", `{"status":{"conditions":[]}}`, "--warnings-as-errors")
		return err == nil
	})
	s.EditMachineSet("app", scenario.Set("flavor", cloudsim.ExampleFlavor))
	// Every watch still follows the old schema, the provider's too, so this asks the API server.
	s.WaitUntil("the conditions to move", func() bool {
		out := s.Kubectl("get", "machinesets.machine.openshift.io", "app", "-o",
			"jsonpath={.status.conditions[*].reason} {.metadata.annotations}")
		return strings.Contains(out, "UpToDate") && strings.Contains(out, "InSync") &&
			!strings.Contains(out, annotation)
	})
}
