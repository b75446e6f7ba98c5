package actuator_test

import (
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func ownedBySet(machine *machinev1.Machine) {
	set := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Name: "app", UID: "app"}}
	machine.OwnerReferences = machines.FromTemplate(set).OwnerReferences
}

func (r *rig) markOf(name string) string { return r.Machine(name).Annotations[machines.DeleteMark] }

func TestABlockedMachineGoesFirstUntilItHasAServer(t *testing.T) {
	r := newRig(t)
	r.Project.SetQuota(0, cloudsim.QuotaDetail)
	r.add("ours", ownedBySet)
	r.add("theirs", ownedBySet, testbed.Annotate(machines.DeleteMark, "yes"))
	r.add("taken-over", ownedBySet)
	r.requireState("ours", machinev1.PhaseProvisioning, fault.Quota)
	assert.Equal(t, machines.MarkedWithoutServer, r.markOf("ours"))
	r.Edit("taken-over", testbed.Annotate(machines.DeleteMark, "by the autoscaler"))

	r.restart()
	r.Project.SetQuota(cloudsim.NoQuota, cloudsim.Refusal{})
	for name, want := range map[string]string{"ours": "", "theirs": "yes", "taken-over": "by the autoscaler"} {
		r.later(name)
		r.requireState(name, machinev1.PhaseProvisioned, "")
		assert.Equal(t, want, r.markOf(name), name)
	}
}

func TestAQueuedMachineIsMarkedOnlyAfterSomeSeconds(t *testing.T) {
	r := newRig(t)
	r.Cloud.Inject(cloudsim.Fault{EffectDelay: 2 * time.Minute}.On(post).Once())
	r.add("first")
	r.add("second", ownedBySet)
	before := r.Machine("second").ResourceVersion
	r.Clock.Step(3 * time.Second)
	r.settle("second")
	assert.Equal(t, before, r.Machine("second").ResourceVersion)
	assert.Empty(t, r.markOf("second"))

	r.Clock.Step(3 * time.Second)
	calls := len(r.Cloud.Requests())
	r.settle("second")
	r.requireState("second", machinev1.PhaseProvisioning, fault.Queued)
	assert.Equal(t, machines.MarkedWithoutServer, r.markOf("second"))
	assert.Len(t, r.Cloud.Requests(), calls, "a mark costs no cloud call")
}

func TestAMachineThatUpstreamRejectsGoesFirst(t *testing.T) {
	r := newRig(t)
	r.add("app", ownedBySet, func(machine *machinev1.Machine) { machine.Labels = nil })
	assert.Equal(t, machines.MarkedWithoutServer, r.markOf("app"))
}

func TestSomeBlockedMachinesAreNeverMarked(t *testing.T) {
	r := newRig(t)
	r.provision("has-server", ownedBySet)
	r.SetToken("revoked")
	r.later("has-server")
	r.add("no-owner", testbed.Label(machines.SetLabel, "app"))
	r.add("control-plane", ownedBySet, testbed.Label(machines.RoleLabel, "master"))
	r.SetNode("has-node", corev1.ConditionTrue)
	r.add("has-node", ownedBySet)
	for _, name := range []string{"has-server", "no-owner", "control-plane", "has-node"} {
		assert.NotNil(t, machines.Blocked(r.Machine(name)), name)
		assert.Empty(t, r.markOf(name), name)
	}

	r.dryRun = true
	r.restart()
	r.add("dry", ownedBySet)
	r.requireState("dry", machinev1.PhaseProvisioning, fault.Credentials)
	assert.Empty(t, r.markOf("dry"))
}
