package actuator_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/userdata"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestANewMachineGetsOneTaggedServer(t *testing.T) {
	r := newRig(t)
	server := r.provision("app")

	machine := r.Machine("app")
	wanted := testbed.Tags("app")
	wanted[machines.UIDTag] = string(machine.UID)
	assert.Equal(t, wanted, server.Tags)
	assert.Contains(t, machine.Status.Addresses,
		corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: server.PrivateAddresses()[0]})
	assert.Equal(t, cloudsim.ExampleFlavor, machine.Labels["machine.openshift.io/instance-type"])
	assert.Nil(t, machines.Status(machine).Attempt)
	assert.Equal(t, []string{"Created"}, r.Events.Reasons())
	assert.Len(t, r.Cloud.Writes(), 1)
	assert.EqualValues(t, 1, r.created.Load())
}

func TestTheAttemptIsStoredBeforeTheCreateIsSent(t *testing.T) {
	r := newRig(t)
	var stored atomic.Bool
	r.Cloud.Hook(func(request cloudsim.Request, phase cloudsim.Phase) {
		if request.Route == post && phase == cloudsim.Before {
			stored.Store(machines.Status(r.Machine("app")).Attempt != nil)
		}
	})
	r.provision("app")
	assert.True(t, stored.Load())
}

func TestAMachineThatHasChangedSinceItWasReadSendsNoCreate(t *testing.T) {
	r := newRig(t)
	r.NewMachine("app")
	r.step("app")
	stale := r.Machine("app")
	r.Edit("app", testbed.Label("edited", "yes"))

	assert.Equal(t, fault.Conflict, fault.ClassOf(r.actuator.Create(r.Ctx, stale)))
	assert.Empty(t, r.Cloud.Writes())
}

func TestAnEditDuringTheCreateDoesNotLoseItsResult(t *testing.T) {
	r := newRig(t)
	r.Cloud.Hook(func(request cloudsim.Request, phase cloudsim.Phase) {
		if request.Route == post && phase == cloudsim.After {
			r.Edit("app", testbed.Label("edited", "yes"))
		}
	})
	r.provision("app")
	assert.Equal(t, []string{"Created"}, r.Events.Reasons())
	assert.Equal(t, "yes", r.Machine("app").Labels["edited"])
}

func TestALostReplyLeavesOneServer(t *testing.T) {
	r := newRig(t)
	r.Cloud.Inject(cloudsim.LostReply().On(post).Once())
	r.provision("app")
	assert.Len(t, r.Project.Servers(), 1)
	assert.Equal(t, []string{"CreateOutcomeUnknown", "Adopted"}, r.Events.Reasons())
}

func TestAnOpenAttemptBlocksTheNextForTheSettleWindowAcrossARestart(t *testing.T) {
	r := newRig(t)
	r.Cloud.Inject(cloudsim.Fault{Drop: true}.On(post).Once())
	r.add("app")
	r.restart()
	r.Clock.Step(settleWindow - time.Second)
	r.settle("app")
	r.requireState("app", machinev1.PhaseProvisioning, fault.CreateUnknown)
	require.Equal(t, 1, r.Cloud.Count(post))

	r.later("app")
	require.Equal(t, 1, r.Cloud.Count(post), "one list does not prove that the create left no server")
	r.later("app")
	r.requireState("app", machinev1.PhaseProvisioned, "")
	assert.Len(t, r.Project.Servers(), 1)
}

func TestAMachineThatAnotherProviderLeftProvisioningWaitsForThatCreate(t *testing.T) {
	r := newRig(t)
	machine := r.NewMachine("app")
	machine.Status.Phase = new(machinev1.PhaseProvisioning)
	require.NoError(t, r.Client.Status().Update(r.Ctx, machine))
	r.settle("app")
	assert.Contains(t, r.requireState("app", machinev1.PhaseProvisioning, fault.CreateUnknown), "another provider")

	theirs := r.Project.AddServer(cloudsim.ServerSeed{Name: "app", Tags: testbed.Tags("app")})
	r.later("app")
	assert.Equal(t, theirs.UUID, r.serverOf("app").UUID)
	assert.Empty(t, r.Cloud.Writes())
}

func TestAQuotaRefusalBacksOffAndResumesUnaided(t *testing.T) {
	r := newRig(t)
	r.Project.SetQuota(0, cloudsim.QuotaDetail)
	r.add("app")
	r.step("app")
	r.requireState("app", machinev1.PhaseProvisioning, fault.Quota)
	require.Equal(t, 1, r.Cloud.Count(post))

	r.Project.SetQuota(cloudsim.NoQuota, cloudsim.Refusal{})
	r.later("app")
	r.requireState("app", machinev1.PhaseProvisioned, "")
}

func TestASetCanHaveItsMachinesFailAtOnceForQuota(t *testing.T) {
	t.Parallel()
	for value, phase := range map[string]string{
		"enabled": machinev1.PhaseFailed, " True\n": machinev1.PhaseFailed,
		"disabled": machinev1.PhaseProvisioning, "enbaled": machinev1.PhaseProvisioning,
	} {
		t.Run(value, func(t *testing.T) {
			r := newRig(t)
			require.NoError(t, r.Client.Create(r.Ctx, &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{
				Namespace: testbed.Namespace, Name: "apps",
				Annotations: map[string]string{"machine-api-provider-cloudscale/fail-on-quota": value},
			}}))
			r.Project.SetQuota(0, cloudsim.QuotaDetail)
			r.add("app", testbed.Label(machines.SetLabel, "apps"))
			assert.Contains(t, r.requireState("app", phase, fault.Quota), "quota exceeded")
			assert.Equal(t, value == "enbaled", slices.Contains(r.Events.Reasons(), "InvalidAnnotation"))
		})
	}
}

func TestAMachineWithoutAServerFailsOnceItsNodeCouldNoLongerJoin(t *testing.T) {
	r := newRig(t)
	r.Project.SetQuota(0, cloudsim.QuotaDetail)
	r.add("app")
	r.Clock.Step(giveUpAfter)
	r.later("app")
	assert.Contains(t, r.requireState("app", machinev1.PhaseFailed, fault.TooLate), "Cause (quota)")
}

func TestNoServerIsCreatedFor(t *testing.T) {
	t.Parallel()
	flavor := testbed.Spec(func(spec *providerspec.Spec) { spec.Flavor = "flex-0-0" })
	earlier := testbed.Tags("app")
	earlier[machines.UIDTag] = "an-earlier-machine"
	for name, c := range map[string]struct {
		prepare func(*rig)
		phase   string
		class   fault.Class
	}{
		"an unknown flavor": {func(r *rig) { r.Edit("app", flavor) }, machinev1.PhaseFailed, fault.InvalidSpec},
		"a frozen cloud":    {func(r *rig) { r.Freeze(true) }, machinev1.PhaseProvisioning, fault.Frozen},
		"a revoked token":   {func(r *rig) { r.SetToken("revoked") }, machinev1.PhaseProvisioning, fault.Credentials},
		"a token of another project": {
			func(r *rig) { r.SetToken(testbed.ForeignToken) }, machinev1.PhaseProvisioning, fault.ProjectUnverified,
		},
		"the control plane": {
			func(r *rig) { r.Edit("app", testbed.Label(machines.RoleLabel, "master")) },
			machinev1.PhaseProvisioning, fault.ControlPlane,
		},
		"the name of an untagged server": {
			func(r *rig) { r.Project.AddServer(cloudsim.ServerSeed{Name: "app"}) },
			machinev1.PhaseProvisioning, fault.Ownership,
		},
		"the name of an earlier Machine's server": {
			func(r *rig) { r.Project.AddServer(cloudsim.ServerSeed{Name: "app", Tags: earlier}) },
			machinev1.PhaseProvisioning, fault.Ownership,
		},
		"the name of a Node whose server has a mistyped cluster tag": {
			func(r *rig) {
				r.SetNode("app", corev1.ConditionTrue)
				r.Project.AddServer(cloudsim.ServerSeed{Name: "app", Tags: map[string]string{machines.ClusterTag: "c"}})
			},
			machinev1.PhaseProvisioning, fault.Ownership,
		},
		"the full name of a Node whose server no list shows": {
			func(r *rig) {
				r.Edit("app", testbed.Spec(func(spec *providerspec.Spec) { spec.BaseDomain = "example.net" }))
				r.SetNode("app.example.net", corev1.ConditionTrue)
			},
			machinev1.PhaseProvisioning, fault.Ownership,
		},
		"a Machine without a cluster label": {
			func(r *rig) { r.Edit("app", testbed.Label(machinev1.MachineClusterIDLabel, "")) }, "", fault.InvalidSpec,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.NewMachine("app")
			c.prepare(r)
			r.settle("app")
			r.requireState("app", c.phase, c.class)
			assert.Empty(t, r.Cloud.Writes())
			assert.Equal(t, []string{c.class.EventReason()}, r.Events.Reasons())
		})
	}
}

func TestUserDataWaitsForItsSecretAndIsRenderedForTheMachine(t *testing.T) {
	r := newRig(t)
	r.add("app", testbed.Spec(func(spec *providerspec.Spec) {
		spec.UserDataSecret = &corev1.LocalObjectReference{Name: "ignition"}
	}))
	r.requireState("app", machinev1.PhaseProvisioning, fault.SecretMissing)

	r.SetSecret("ignition", userdata.Key, `{name: std.extVar("context").machine.metadata.name}`)
	r.actuator.SecretChanged(testbed.Key("ignition"))
	assert.Contains(t, r.wakes(), "app")
	r.settle("app")
	assert.JSONEq(t, `{"name": "app"}`, r.serverOf("app").UserData)
}

func TestAnAntiAffinityKeyFillsOneGroupBeforeTheNext(t *testing.T) {
	r := newRig(t)
	for i := range 5 {
		r.provision(fmt.Sprint("app-", i), testbed.Spec(func(spec *providerspec.Spec) { spec.AntiAffinityKey = "app" }))
		r.Outwait()
	}
	var sizes []int
	for _, group := range r.Project.ServerGroups() {
		sizes = append(sizes, len(group.Servers))
	}
	assert.ElementsMatch(t, []int{4, 1}, sizes)
}
