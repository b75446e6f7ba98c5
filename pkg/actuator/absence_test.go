package actuator_test

import (
	"fmt"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/projects"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestAServerDeletedByHandFailsItsMachineAndIsNotReplaced(t *testing.T) {
	r := newRig(t)
	r.Project.DeleteServer(r.provision("app").UUID)
	r.later("app")
	r.requireState("app", machinev1.PhaseProvisioned, fault.Waiting)
	r.later("app")
	r.requireState("app", machinev1.PhaseFailed, fault.ServerMissing)
	assert.Empty(t, r.Project.Servers())
	assert.Empty(t, r.Machine("app").Status.Addresses, "a Node that gets the address must not be linked to it")

	r.Delete("app")
	r.settle("app")
	assert.False(t, r.Exists("app"), "a loss on record needs no second look")
}

func TestACloudThatDeniesAServerForAMomentFailsNoMachine(t *testing.T) {
	r := newRig(t)
	r.provision("app")
	r.later("app")
	remember := r.forget()
	r.later("app")
	r.Clock.Step(5 * time.Second)
	r.settle("app")
	remember()
	r.later("app")
	r.requireState("app", machinev1.PhaseProvisioned, "")

	r.forget()
	r.later("app")
	r.requireState("app", machinev1.PhaseProvisioned, fault.Waiting)
}

func TestACloudThatDeniesAServerForAMomentLeaksNone(t *testing.T) {
	r := newRig(t)
	r.provision("app")
	r.later("app")
	remember := r.forget()
	r.Delete("app")
	r.settle("app")
	require.True(t, r.Exists("app"))
	remember()
	r.later("app")
	assert.False(t, r.Exists("app"))
	assert.Empty(t, r.Project.Servers())
}

func TestServersThatVanishTogetherTripTheBreaker(t *testing.T) {
	t.Parallel()
	for _, tokens := range []int{1, 3} {
		t.Run(fmt.Sprint(tokens, " tokens"), func(t *testing.T) {
			r := newRig(t)
			names := []string{"a", "b", "c"}
			for i, name := range names {
				token := fmt.Sprint("token-", i%tokens)
				r.Project.AddToken(token)
				r.SetSecret(token, projects.TokenKey, token)
				r.provision(name, testbed.Spec(func(spec *providerspec.Spec) { spec.TokenSecret.Name = token }))
			}
			r.forget()
			for _, name := range names {
				r.lookTwice(name)
				r.requireState(name, machinev1.PhaseProvisioned, fault.Breaker)
			}
		})
	}
}

func TestAMachineThatTheBreakerHoldsGivesUpAnAddressThatIsReused(t *testing.T) {
	r := newRig(t)
	reused := r.provision("a").PrivateAddresses()[0]
	r.provision("b")
	r.provision("c")
	for _, server := range r.Project.Servers() {
		r.Project.DeleteServer(server.UUID)
	}
	r.lookTwice("a")
	address := corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: reused}
	require.Contains(t, r.Machine("a").Status.Addresses, address)

	r.provision("new", testbed.Spec(func(spec *providerspec.Spec) {
		spec.Interfaces[0].Addresses = []providerspec.Address{{SubnetUUID: cloudsim.ExampleSubnetUUID, Address: reused}}
	}))
	r.later("a")
	r.requireState("a", machinev1.PhaseProvisioned, fault.Breaker)
	assert.NotContains(t, r.Machine("a").Status.Addresses, address)
}

func TestAServerThatAppearsAfterItsMachineFailedIsReportedAndDeletedWithIt(t *testing.T) {
	r := newRig(t)
	r.add("app", testbed.Spec(func(spec *providerspec.Spec) { spec.Flavor = "flex-0-0" }))
	late := r.Project.AddServer(cloudsim.ServerSeed{Name: "app", Tags: testbed.Tags("app")})
	r.later("app")
	r.requireState("app", machinev1.PhaseFailed, fault.InvalidSpec)
	require.True(t, machines.FailedWithServer(r.Machine("app")))
	assert.Equal(t, []string{"InvalidSpec", "ServerAfterFailure"}, r.Events.Reasons())

	r.Project.DeleteServer(late.UUID)
	r.later("app")
	require.False(t, machines.FailedWithServer(r.Machine("app")))

	r.Project.AddServer(cloudsim.ServerSeed{Name: "app", Tags: testbed.Tags("app")})
	r.later("app")
	r.Delete("app")
	r.settle("app")
	assert.False(t, r.Exists("app"))
	assert.Empty(t, r.Project.Servers())
}

func TestAMachineThatAnEarlierVersionFailedLosesItsAddresses(t *testing.T) {
	r := newRig(t)
	r.Project.DeleteServer(r.provision("app").UUID)
	machine := r.Machine("app")
	machine.Status.Phase = new(machinev1.PhaseFailed)
	require.NoError(t, r.Client.Status().Update(r.Ctx, machine))
	r.later("app")
	assert.Empty(t, r.Machine("app").Status.Addresses)
}
