package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

func TestEveryShapeOfARefusalForQuotaWaitsAndResumes(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	shapes := map[string]struct {
		refusal cloudsim.Refusal
		class   fault.Class
		quoted  string
	}{
		"detail":    {cloudsim.QuotaDetail, fault.Quota, "Server quota exceeded"},
		"forbidden": {cloudsim.QuotaForbidden, fault.Quota, "Server quota exceeded"},
		"field":     {cloudsim.QuotaField, fault.Quota, "exceed the project's quota"},
		"list":      {cloudsim.QuotaFieldList, fault.Quota, "Server quota exceeded"},
		"zone":      {cloudsim.Refusal{Status: http.StatusConflict, Body: `{"detail":"The zone has no capacity left."}`}, fault.Quota, "no capacity left"},
		"opaque":    {cloudsim.QuotaOpaque, fault.Refused, "Please contact support"},
	}
	for name, shape := range shapes {
		faultsOnCreateOf(s, name, cloudsim.Fault{Status: shape.refusal.Status, Body: shape.refusal.Body})
		s.NewMachine(name)
	}
	for name, shape := range shapes {
		faultsWaitBlocked(s, s.Name(name), shape.class)
		assert.Contains(t, s.WaitEvent(s.Name(name), shape.class.EventReason()).Message, shape.quoted)
		assert.Equal(t, scenario.Provisioning, scenario.Phase(s.Machine(s.Name(name))))
	}

	s.Cloud.ClearFaults()
	s.WaitMachines("", len(shapes), scenario.Provisioned)
	assert.Len(t, s.Project.Servers(), len(shapes))
}

func TestQueueingForARetryDoesNotHideItsCause(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets(), scenario.WithFlags("-max-concurrent-creates=1"))
	faultsOnCreateOf(s, "refused", cloudsim.Fault{Status: cloudsim.QuotaDetail.Status, Body: cloudsim.QuotaDetail.Body})
	refused := s.NewMachine("refused")
	faultsWaitBlocked(s, refused, fault.Quota)

	faultsHoldCreates(s)
	s.WaitServer(s.NewMachine("slow"), "take the slot", func(cloudsim.Server) bool { return true })
	s.WaitCondition(s.NewMachine("younger"), "CloudReconciled", corev1.ConditionFalse, "Queued")
	s.Reconcile(refused)
	assert.Equal(t, "Quota", scenario.Condition(s.Machine(refused), "CloudReconciled").Reason)
}

func TestMachineThatCouldNoLongerJoinIsFailedWithItsCause(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	running := faultsRunning(s, "running")
	faultsOnCreateOf(s, "open", cloudsim.Fault{Drop: true})
	s.Project.SetQuota(1, cloudsim.QuotaDetail)
	noQuota, open := s.NewMachine("no-quota"), s.NewMachine("open")
	noSecret := s.NewMachine("no-secret", scenario.Set("tokenSecret", scenario.Object{"name": "absent"}))
	master := s.NewMachine("master", scenario.Label(scenario.RoleLabel, "master"))
	for name, class := range map[string]fault.Class{noQuota: fault.Quota, open: fault.CreateUnknown, noSecret: fault.SecretMissing, master: fault.ControlPlane} {
		faultsWaitBlocked(s, name, class)
	}

	require.Zero(t, s.StopProvider())
	s.Project.SetQuota(cloudsim.NoQuota, cloudsim.Refusal{})
	s.StartProvider("-give-up-after=1ms")
	requireGivenUp := func(name, cause string) {
		machine := s.WaitPhase(name, scenario.Failed)
		// The autoscaler takes an errorMessage without a providerID for a failed scale-up.
		assert.Nil(t, machine.Spec.ProviderID)
		assert.Contains(t, ptr.Deref(machine.Status.ErrorMessage, ""), cause)
		assert.Contains(t, s.WaitEvent(name, "TooLate").Message, cause)
	}
	requireGivenUp(noQuota, "Server quota exceeded")
	requireGivenUp(noSecret, "Secret absent")
	s.WaitMetricAtLeast("mapi_cloudscale_scale_failures_total", cluster.Labels{"reason": "too_late"}, 2)

	s.WaitMetricAtLeast(faultsOperations, cluster.Labels{"outcome": "create_unknown"}, 1)
	s.WaitMetricAtLeast(faultsOperations, cluster.Labels{"outcome": "control_plane"}, 1)
	s.Reconcile(open)
	for _, name := range []string{running, open, master} {
		assert.NotEqual(t, scenario.Failed, scenario.Phase(s.Machine(name)), name)
	}
	faultsAgeAttempt(s, open, faultsWindow)
	requireGivenUp(open, "create_unknown")
	assert.Len(t, s.Project.Servers(), 1)
}

func TestFlavorIsCalledWrongOnlyByAFreshList(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithFlags("-inventory-interval=20s"), scenario.WithoutKubelets())
	s.WaitPhase(s.NewMachine("first"), scenario.Provisioned)

	s.Project.AddFlavor("brand-new-8-2", 2, 8)
	s.WaitPhase(s.NewMachine("new", scenario.Set("flavor", "brand-new-8-2")), scenario.Provisioned)

	s.Project.RemoveFlavor("brand-new-8-2")
	withdrawn := s.NewMachine("withdrawn", scenario.Set("flavor", "brand-new-8-2"))
	assert.Contains(t, ptr.Deref(s.WaitPhase(withdrawn, scenario.Failed).Status.ErrorMessage, ""), "no flavor")
	assert.Len(t, s.Project.Servers(), 2)
}

func TestReplacementTreadmillPilesNothingUp(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	start := time.Now()
	s.NewMachineSet("app", 1, scenario.Set("flavor", "flex-16-400"), scenario.Set("antiAffinityKey", "app"))
	s.NewHealthCheck("app", intstr.FromString("100%"))

	s.WaitMetricAtLeast("mapi_cloudscale_failed_machine_cleanups_total", cluster.Labels{"machineset": "app"}, 5)
	s.WaitMetricAtLeast("mapi_cloudscale_scale_failures_total", cluster.Labels{"machineset": "app", "reason": "invalid_spec"}, 5)
	assert.Empty(t, s.CloudWrites())
	calls := map[string]int{}
	for _, request := range s.Cloud.Requests() {
		calls[request.Route]++
	}
	for route, count := range calls {
		// However many Machines ask, lists are a quarter of the inventory interval apart, after a burst of three.
		assert.LessOrEqual(t, count, 3+faultsMostIn(start, 250*time.Millisecond), route)
	}
}
