package e2e

import (
	"fmt"
	"maps"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

// leaveAsAPPUiODoes makes a Running Machine and its server, as APPUiO's provider leaves them.
func leaveAsAPPUiODoes(t *testing.T, s *scenario.Scenario, name, providerIDPrefix string, tags map[string]string) (string, cloudsim.Server) {
	t.Helper()
	server := s.SeedServer(name, cloudsim.ServerSeed{Tags: tags})
	name = s.NewMachine(name, scenario.Set("tags", tags), func(m *scenario.Template) {
		m.Spec.ProviderID = ptr.To(providerIDPrefix + server.UUID)
	})
	scenario.Update(s, name, func(m *machinev1.Machine) { m.Finalizers = []string{machinev1.MachineFinalizer} })
	status := fmt.Sprintf(`{"status": {
		"phase": "Running",
		"addresses": [{"type": "InternalIP", "address": %q}],
		"providerStatus": {"apiVersion": "machine.appuio.io/v1beta1", "instanceId": %q, "status": "running"}
	}}`, server.PrivateAddresses()[0], server.UUID)
	require.NoError(t, s.Client.Status().Patch(s.Ctx, s.Machine(name), client.RawPatch(types.MergePatchType, []byte(status))))
	scenario.WaitFor(s, name, "be linked to its Node", func(m *machinev1.Machine) bool { return m.Status.NodeRef != nil })
	return name, server
}

func TestServersOfAPPUiOsProviderAreTakenOverUntouched(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithProviderStopped())
	current, server := leaveAsAPPUiODoes(t, s, "current", "cloudscale://", map[string]string{"team": "web"})
	old, _ := leaveAsAPPUiODoes(t, s, "three-slashes", "cloudscale:///", nil)

	s.StartProvider()
	for _, name := range []string{current, old} {
		s.WaitCondition(name, "ServerRunning", corev1.ConditionTrue, "")
		s.Reconcile(name)
		assert.Equal(t, []string{scenario.Running}, s.Phases(name))
	}
	assert.Equal(t, ptr.To("cloudscale://"+server.UUID), s.Machine(current).Spec.ProviderID)
	assert.Empty(t, s.CloudWrites())

	// From here on they are ours: what the spec had at the takeover can be dropped, and the server deleted.
	s.EditMachine(current, scenario.Unset("tags"))
	s.WaitServer(current, "lose the dropped tag", func(server cloudsim.Server) bool {
		return maps.Equal(server.Tags, scenario.IdentityTags(current))
	})
	s.DeleteMachine(old)
	s.WaitGone(old)
	assert.Empty(t, s.ServersOf(old))
	assert.Zero(t, s.Cloud.Count(createServer))
}

func TestSameMachineNameInAnotherClusterIsNotOurs(t *testing.T) {
	t.Parallel()
	s := scenario.New(t, scenario.WithoutKubelets())
	neighbour := s.Project.AddServer(cloudsim.ServerSeed{
		Name: s.Name("app") + ".other.example.net",
		Tags: map[string]string{scenario.NameTag: s.Name("app"), scenario.ClusterTag: "c-other"},
	})

	name := s.NewMachine("app")
	machine := s.WaitPhase(name, scenario.Provisioned)
	assert.Equal(t, ptr.To("cloudscale://"+s.Server(name).UUID), machine.Spec.ProviderID)
	s.DeleteMachine(name)
	s.WaitGone(name)
	assert.Equal(t, []cloudsim.Server{neighbour}, s.Project.Servers())
}

func TestRestartChangesNothing(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	name := s.NewMachine("app")
	s.WaitPhase(name, scenario.Running)

	s.RestartProvider()
	s.Reconcile(name)
	s.WaitInventory()
	assert.Equal(t, scenario.Running, scenario.Phase(s.Machine(name)))
	assert.Equal(t, []string{createServer}, s.CloudWrites())
}
