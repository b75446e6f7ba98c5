package rollouts

import (
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
)

// The names that users and health checks rely on.
const (
	strategy       = prefix + "update-strategy"
	operationKey   = prefix + "operation"
	approval       = prefix + "operation-approved"
	handedOver     = "host.metal3.io/external-remediation"
	paused         = "cluster.x-k8s.io/paused"
	startRoute     = "POST /v1/servers/{uuid}/start"
	stopRoute      = "POST /v1/servers/{uuid}/stop"
	rebootRoute    = "POST /v1/servers/{uuid}/reboot"
	patchRoute     = "PATCH /v1/servers/{uuid}"
	repairStrategy = "machine.openshift.io/remediation-strategy"
)

func (w *world) annotateSet(name, key, value string) {
	w.editSet(name, func(set *machinev1.MachineSet) { setAnnotation(&set.ObjectMeta, key, value) })
}

func (w *world) healthCheck(name string) *machinev1.MachineHealthCheck {
	check := &machinev1.MachineHealthCheck{}
	require.NoError(w.T, w.Client.Get(w.Ctx, testbed.Key(name), check))
	return check
}

func (w *world) editHealthCheck(name string, change func(*machinev1.MachineHealthCheck)) {
	check := w.healthCheck(name)
	change(check)
	require.NoError(w.T, w.Client.Update(w.Ctx, check))
}

// watchSet adds the set's health check, which runs before every step of an operation from now on.
func (w *world) watchSet(set string, handsOver bool) {
	w.addHealthCheck(set, map[string]string{machines.SetLabel: set})
	if handsOver {
		w.editHealthCheck(set, func(check *machinev1.MachineHealthCheck) {
			setAnnotation(&check.ObjectMeta, repairStrategy, "external-baremetal")
		})
	}
	turn := w.operationTurn
	w.operationTurn = func(machine string) {
		w.reconcile(w.healthChecks, set)
		turn(machine)
	}
}

// request does what the plugin does.
func (w *world) request(machine string, kind machines.OperationKind, noDrain bool) {
	w.Edit(machine, func(m *machinev1.Machine) {
		machines.SetRecord(&m.ObjectMeta, machines.RequestAnnotation,
			machines.PowerRequest{Kind: kind, At: w.Clock.Now(), NoDrain: noDrain})
	})
}

// operationState is the Machine's condition, as "Reason: message".
func (w *world) operationState(machine string) string {
	if condition := conditions.Get(w.Machine(machine), "ServerOperation"); condition != nil {
		return condition.Reason + ": " + condition.Message
	}
	return ""
}

// untilOperation waits for "Reason: message" to contain the text.
func (w *world) untilOperation(machine, text string) {
	w.T.Helper()
	w.round()
	w.until(machine+" shows "+text, func() bool { return strings.Contains(w.operationState(machine), text) })
}

// actions returns the calls that have changed the state or flavor of a server.
func (w *world) actions() (all []string) {
	for _, write := range w.Cloud.Writes() {
		if action, found := strings.CutPrefix(write.Route, "POST /v1/servers/{uuid}/"); found {
			all = append(all, action)
		} else if write.Route == patchRoute {
			all = append(all, strings.TrimSpace(string(write.Body)))
		}
	}
	return all
}

// requireInService fails unless the same Machines run on the same servers, and nothing is left of any operation.
func (w *world) requireInService(old []*machinev1.Machine) {
	w.T.Helper()
	w.rounds(2)
	for _, machine := range old {
		now := w.Machine(machine.Name)
		require.True(w.T, w.works(now), machine.Name)
		require.Equal(w.T, machine.Spec.ProviderID, now.Spec.ProviderID)
		require.Equal(w.T, machine.Status.Addresses, now.Status.Addresses)
		require.True(w.T, machines.ServesItsPools(now), machine.Name)
		for _, key := range []string{operationKey, machines.RequestAnnotation, approval, handedOver} {
			require.NotContains(w.T, now.Annotations, key, machine.Name)
		}
	}
	w.requireTidy()
	var checks machinev1.MachineHealthCheckList
	require.NoError(w.T, w.Client.List(w.Ctx, &checks))
	for _, check := range checks.Items {
		require.NotContains(w.T, check.Annotations, paused)
		require.NotContains(w.T, check.Annotations, prefix+"paused-for")
	}
}

func (w *world) hang(machine string) { w.setReady(machine, corev1.ConditionFalse) }
