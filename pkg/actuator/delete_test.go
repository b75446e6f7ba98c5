package actuator_test

import (
	"context"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestADeletionRemovesTheServerAndItsDuplicatesAndNothingElse(t *testing.T) {
	r := newRig(t)
	r.provision("app")
	r.Project.AddServer(cloudsim.ServerSeed{Name: "app", Tags: testbed.Tags("app")})
	sister := r.Project.AddServer(cloudsim.ServerSeed{
		Name: "app", Tags: map[string]string{machines.NameTag: "app", machines.ClusterTag: "c-sister"},
	})
	r.Delete("app")
	r.settle("app")

	assert.False(t, r.Exists("app"))
	require.Len(t, r.Project.Servers(), 1)
	assert.Equal(t, sister.UUID, r.Project.Servers()[0].UUID)
	assert.EqualValues(t, 1, r.deleted.Load())
}

func TestTheFinalizerStaysWhileTheServerLingers(t *testing.T) {
	r := newRig(t)
	r.provision("app")
	r.Cloud.Configure(func(options *cloudsim.Options) { options.DeleteTime = 30 * time.Second })
	r.Delete("app")
	r.settle("app")
	r.requireState("app", machinev1.PhaseDeleting, fault.Waiting)

	r.later("app")
	assert.False(t, r.Exists("app"))
	assert.Equal(t, 1, r.Cloud.Count(remove))
}

func TestTheFinalizerStaysUnderATokenOfAnotherProject(t *testing.T) {
	r := newRig(t)
	r.provision("app")
	r.SetToken(testbed.ForeignToken)
	r.Delete("app")
	r.later("app")
	r.requireState("app", machinev1.PhaseDeleting, fault.ProjectUnverified)

	r.SetToken(testbed.Token)
	r.settle("app")
	assert.False(t, r.Exists("app"))
	assert.Empty(t, r.Project.Servers())
}

func TestADeletionWaitsForAnOpenCreateAndRemovesWhatAppears(t *testing.T) {
	r := newRig(t)
	r.Cloud.Inject(cloudsim.Fault{EffectDelay: time.Minute}.On(post).Once())
	r.add("app")
	r.Delete("app")
	r.settle("app")
	r.requireState("app", machinev1.PhaseDeleting, fault.CreateUnknown)

	r.later("app")
	assert.False(t, r.Exists("app"))
	assert.Equal(t, 1, r.Cloud.Count(remove))
	assert.Empty(t, r.Project.Servers())
}

func TestAMachineThatNeverHadAServerGoesWithoutTheCloud(t *testing.T) {
	r := newRig(t)
	r.SetToken("revoked")
	r.add("app")
	r.Cloud.ResetRequests()
	r.Delete("app")
	r.later("app")
	assert.False(t, r.Exists("app"))
	assert.Empty(t, r.Cloud.Requests())
}

func TestAStepHoldsTheDeletionAndShowsWhy(t *testing.T) {
	attached := true
	r := newRig(t, func(context.Context, *machinev1.Machine, *cloud.Project, *cloud.Server) error {
		if attached {
			return fault.New(fault.VolumesAttached, "a volume is attached")
		}
		return nil
	})
	r.provision("app")
	r.Delete("app")
	r.settle("app")
	assert.Equal(t, "a volume is attached", r.requireState("app", machinev1.PhaseDeleting, fault.VolumesAttached))
	assert.Len(t, r.Project.Servers(), 1)

	attached = false
	r.later("app")
	assert.Empty(t, r.Project.Servers())
}

func TestABrokenProviderStatusHoldsTheDeletionAndSaysHowToGoOn(t *testing.T) {
	r := newRig(t)
	r.provision("app")
	setStatus := func(status *runtime.RawExtension) {
		machine := r.Machine("app")
		machine.Status.ProviderStatus = status
		require.NoError(t, r.Client.Status().Update(r.Ctx, machine))
		r.settle("app")
	}
	r.Delete("app")
	setStatus(&runtime.RawExtension{Raw: []byte(`{"instanceId":7}`)})
	assert.Contains(t, r.requireState("app", machinev1.PhaseProvisioned, fault.InvalidStatus), "patch machine app")
	assert.Equal(t, []string{"Created", "InvalidStatus"}, r.Events.Reasons())
	require.Len(t, r.Project.Servers(), 1)

	setStatus(nil)
	assert.False(t, r.Exists("app"))
	assert.Empty(t, r.Project.Servers())
}
