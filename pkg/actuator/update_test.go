package actuator_test

import (
	"net/http"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestAMachineAtRestCostsNoCallAndNoWrite(t *testing.T) {
	r := newRig(t)
	r.provision("app")
	version := r.Machine("app").ResourceVersion
	r.Cloud.ResetRequests()
	r.step("app")
	assert.Empty(t, r.Cloud.Requests())
	assert.Equal(t, version, r.Machine("app").ResourceVersion)
}

func TestUpdateStoresAllThatItChangesAndNeedsNoEarlierCall(t *testing.T) {
	r := newRig(t)
	server := r.provision("app")
	r.Project.SetStatus(server.UUID, cloudsim.StatusStopped)
	r.restart()

	given := r.Machine("app")
	require.NoError(t, r.actuator.Update(r.Ctx, given))
	stored := r.Machine("app")
	assert.Equal(t, cloudsim.StatusStopped, machines.Status(stored).Status)
	assert.Equal(t, "ServerNotRunning", conditions.Get(stored, machines.ServerRunning).Reason)
	assert.Equal(t, stored.Status, given.Status)
}

func TestAFaultNeverFailsAHealthyMachine(t *testing.T) {
	t.Parallel()
	inject := func(shape cloudsim.Fault) func(*rig) { return func(r *rig) { r.Cloud.Inject(shape) } }
	for name, c := range map[string]struct {
		cause func(*rig)
		class fault.Class
	}{
		"maintenance":     {inject(cloudsim.Unavailable()), fault.CloudUnavailable},
		"throttling":      {inject(cloudsim.TooManyRequests(0)), fault.Throttled},
		"a proxy's 404":   {inject(cloudsim.HTMLPage(404)), fault.CloudUnavailable},
		"null for a list": {inject(cloudsim.NullBody()), fault.CloudUnavailable},
		"a revoked token": {func(r *rig) { r.SetToken("revoked") }, fault.Credentials},
		"another project": {func(r *rig) { r.SetToken(testbed.ForeignToken) }, fault.ProjectUnverified},
		"a lagging list":  {func(r *rig) { r.Project.HideServers(r.serverOf("app").UUID) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.provision("app")
			c.cause(r)
			r.later("app")
			r.requireState("app", machinev1.PhaseProvisioned, c.class)
			version := r.Machine("app").ResourceVersion
			r.later("app")
			assert.Equal(t, version, r.Machine("app").ResourceVersion, "a lasting fault is written once")

			r.Cloud.ClearFaults()
			r.SetToken(testbed.Token)
			r.later("app")
			r.requireState("app", machinev1.PhaseProvisioned, "")
		})
	}
}

func TestOnlyTagsThatCameFromTheSpecAreRemoved(t *testing.T) {
	r := newRig(t)
	tags := func(tags map[string]string) testbed.Edit {
		return testbed.Spec(func(spec *providerspec.Spec) { spec.Tags, spec.RootVolumeTags = tags, tags })
	}
	server := r.provision("app", tags(map[string]string{"old": "1"}))
	r.Project.SetServerTags(server.UUID, map[string]string{"old": "1", "billing": "theirs"})
	r.Edit("app", tags(map[string]string{"new": "2"}))
	r.later("app")

	wanted := testbed.Tags("app")
	wanted["billing"], wanted["new"] = "theirs", "2"
	assert.Equal(t, wanted, r.serverOf("app").Tags)
	volume, _ := r.Project.Volume(server.RootVolumeUUID)
	assert.Equal(t, map[string]string{"new": "2"}, volume.Tags)
}

func TestARefusedTagDoesNotHoldThePhaseBack(t *testing.T) {
	r := newRig(t)
	r.Cloud.Inject(cloudsim.Fault{Status: 400}.On("PATCH /v1/volumes/{uuid}"))
	r.NewMachine("app", testbed.Spec(func(spec *providerspec.Spec) {
		spec.RootVolumeTags = map[string]string{"a": "1"}
	}))
	r.step("app")
	r.step("app")
	r.requireState("app", machinev1.PhaseProvisioning, "")
	r.later("app")
	r.requireState("app", machinev1.PhaseProvisioned, fault.Refused)
}

func TestAServerWhoseTagsNameAnotherOwnerIsLeftAlone(t *testing.T) {
	r := newRig(t)
	r.Project.SetServerTags(r.provision("app").UUID, testbed.Tags("somebody-else"))
	r.Cloud.ResetRequests()
	r.later("app")
	r.requireState("app", machinev1.PhaseProvisioned, fault.Ownership)

	r.Delete("app")
	r.later("app")
	r.requireState("app", machinev1.PhaseDeleting, fault.Ownership)
	assert.Empty(t, r.Cloud.Writes())
}

func TestTheControlPlaneIsMirroredAndNeverChangedOrFailed(t *testing.T) {
	r := newRig(t)
	_, server := r.RunningMachine("etcd-0", testbed.Spec(func(spec *providerspec.Spec) {
		spec.Tags = map[string]string{"a": "1"}
	}))
	r.SetNode("etcd-0", corev1.ConditionTrue, "node-role.kubernetes.io/master")
	r.settle("etcd-0")
	assert.NotEmpty(t, r.Machine("etcd-0").Status.Addresses)

	r.Project.DeleteServer(server.UUID)
	r.later("etcd-0")
	r.later("etcd-0")
	r.requireState("etcd-0", machinev1.PhaseRunning, fault.ServerMissing)

	r.Delete("etcd-0")
	r.later("etcd-0")
	r.requireState("etcd-0", machinev1.PhaseRunning, fault.ControlPlane)
	assert.Empty(t, r.Cloud.Writes())
}

func TestTheCauseOfAnOutageFollowsButNotWithEveryTry(t *testing.T) {
	r := newRig(t)
	r.provision("app")
	mend := r.Cloud.Inject(cloudsim.Fault{Drop: true})
	r.later("app")
	mend()
	r.Cloud.Inject(cloudsim.HTMLPage(http.StatusBadGateway))
	r.later("app")
	cause := func() string { return r.requireState("app", machinev1.PhaseProvisioned, fault.CloudUnavailable) }
	require.Contains(t, cause(), "the connection broke")

	// Upstream stamps conditions with the real time.
	machine := r.Machine("app")
	for i := range machine.Status.Conditions {
		machine.Status.Conditions[i].LastTransitionTime = metav1.NewTime(time.Now().Add(-20 * time.Second))
	}
	require.NoError(t, r.Client.Status().Update(r.Ctx, machine))
	r.settle("app")
	assert.Contains(t, cause(), "a proxy may be in the way")
	assert.Equal(t, []string{"Created", "CloudUnavailable", "CloudUnavailable"}, r.Events.Reasons())
}
