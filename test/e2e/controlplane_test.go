package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// signsOnTheMachine each mark the control plane on their own.
var signsOnTheMachine = map[string]scenario.Edit{
	"role master":              scenario.Label(scenario.RoleLabel, "master"),
	"role control-plane":       scenario.Label(scenario.RoleLabel, "control-plane"),
	"machineset master":        scenario.Label(scenario.MachineSetLabel, "master"),
	"node label master":        scenario.NodeLabel("node-role.kubernetes.io/master", ""),
	"node label control-plane": scenario.NodeLabel("node-role.kubernetes.io/control-plane", ""),
}

func withoutRole(m *scenario.Template) { delete(m.Labels, scenario.RoleLabel) }

// requireMirroredButNeverDeleted follows a control-plane Machine from its adoption to its release by hand.
func requireMirroredButNeverDeleted(t *testing.T, s *scenario.Scenario, name string, server cloudsim.Server) {
	t.Helper()
	machine := s.WaitPhase(name, scenario.Running)
	assert.Equal(t, ptr.To("cloudscale://"+server.UUID), machine.Spec.ProviderID)
	assert.Equal(t, server.PrivateAddresses(), addressesOf(machine, corev1.NodeInternalIP))
	s.NewPod("etcd-"+name, name, nil)

	s.DeleteMachine(name)
	s.WaitEvent(name, "ControlPlaneRefused")
	s.WaitMetricAtLeast("mapi_cloudscale_machine_deletion_timestamp_seconds", cluster.Labels{"machine": name, "blocked_by": "control_plane"}, 1)
	s.Reconcile(name)
	assert.NotEmpty(t, s.Machine(name).Finalizers)

	s.RemoveFinalizers(name)
	s.WaitGone(name)
	assert.False(t, s.Node(name).Spec.Unschedulable, "the Node was cordoned")
	assert.True(t, s.Exists("etcd-"+name, &corev1.Pod{}), "the Pod was evicted")
	assert.Empty(t, s.CloudWrites())
	requireNever(t, s, name, scenario.Failed)
}

func TestNoServerIsMadeForTheControlPlane(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	var names []string
	for sign, edit := range signsOnTheMachine {
		names = append(names, s.NewMachine(strings.ReplaceAll(sign, " ", "-"), withoutRole, edit))
	}

	for _, name := range names {
		s.WaitEvent(name, "ControlPlaneRefused")
		s.WaitCondition(name, "CloudReconciled", corev1.ConditionFalse, "ControlPlane")
		requireNever(t, s, name, scenario.Failed)
	}
	assert.Empty(t, s.CloudWrites())
}

func TestAnyOneSignProtectsAnAdoptedControlPlaneMachine(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	// A worker with these in its spec would be retagged.
	tags, volumeTags := scenario.Set("tags", scenario.Object{"a": "b"}), scenario.Set("rootVolumeTags", scenario.Object{"a": "b"})

	servers := map[string]cloudsim.Server{}
	for sign, edit := range signsOnTheMachine {
		name := s.Name(strings.ReplaceAll(sign, " ", "-"))
		servers[name] = s.SeedServer(name, cloudsim.ServerSeed{})
		s.NewMachine(name, withoutRole, edit, tags, volumeTags)
	}
	for name, server := range servers {
		requireMirroredButNeverDeleted(t, s, name, server)
	}
}

func TestALabelOnTheNodeAloneProtectsTheControlPlane(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	servers := map[string]cloudsim.Server{}
	for _, role := range []string{"master", "control-plane"} {
		name := s.Name("only-node-" + role)
		servers[name] = s.SeedServer(name, cloudsim.ServerSeed{})
		scenario.WaitFor(s, name, "join", cluster.NodeReady)
		scenario.Update(s, name, func(node *corev1.Node) { node.Labels["node-role.kubernetes.io/"+role] = "" })
		s.NewMachine(name, scenario.Set("tags", scenario.Object{"a": "b"}))
	}

	s.StartProvider()
	for name, server := range servers {
		requireMirroredButNeverDeleted(t, s, name, server)
	}
}

func TestEveryOtherRoleIsManaged(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	for _, name := range []string{
		s.NewMachine("no-role", withoutRole),
		s.NewMachine("free-form", scenario.Label(scenario.RoleLabel, "build-master")),
	} {
		s.WaitPhase(name, scenario.Running)
		s.DeleteMachine(name)
		s.WaitGone(name)
	}
	assert.Empty(t, s.Project.Servers())
}
