package drift_test

import (
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/controller/drift"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// rig has the MachineSet "app", an hour old, with the running Machine "app-1".
type rig struct {
	*testbed.Bed
	controller *drift.Controller
	set        *machinev1.MachineSet
}

func newRig(t *testing.T) *rig {
	r := &rig{Bed: testbed.New(t), set: &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{
		Namespace: testbed.Namespace, Name: "app", UID: "app",
		CreationTimestamp: metav1.NewTime(time.Now().Add(-time.Hour)),
	}}}
	machine, _ := r.RunningMachine("app-1", testbed.Label(machines.SetLabel, "app"), func(m *machinev1.Machine) {
		m.OwnerReferences = machines.FromTemplate(r.set).OwnerReferences
	})
	r.set.Spec.Template.Labels, r.set.Spec.Template.Spec.ProviderSpec = machine.Labels, machine.Spec.ProviderSpec
	r.set.Spec.Selector.MatchLabels = map[string]string{machines.SetLabel: "app"}
	require.NoError(t, r.Client.Create(r.Ctx, r.set))
	r.controller = drift.NewController(drift.Options{
		Client: r.Client, Events: r.Events, Projects: r.Projects, Guard: r.Guard, Interval: time.Minute,
	})
	return r
}

// reconcile stores the test's edits of the set, and returns one of its conditions after a reconcile.
func (r *rig) reconcile(kind machinev1.ConditionType) *machinev1.Condition {
	require.NoError(r.T, r.Client.Update(r.Ctx, r.set))
	r.Open(r.Machine("app-1"))
	_, err := r.controller.Reconcile(r.Ctx, reconcile.Request{NamespacedName: testbed.Key("app")})
	require.NoError(r.T, err)
	require.NoError(r.T, r.Client.Get(r.Ctx, testbed.Key("app"), r.set))
	return conditions.Get(r.set, kind)
}

func TestDriftIsNotCalledHarmlessWhileTheServerIsOutOfSight(t *testing.T) {
	r := newRig(t)
	edited := r.Machine("app-1")
	testbed.Spec(func(spec *providerspec.Spec) { spec.Flavor = "plus-32-8" })(edited)
	r.set.Spec.Template.Spec.ProviderSpec = edited.Spec.ProviderSpec

	r.SetToken(testbed.ForeignToken)
	assert.Equal(t, "ServerUnknown", r.reconcile("Drifted").Reason)
	r.SetToken(testbed.Token)
	assert.Equal(t, "Outdated", r.reconcile("Drifted").Reason)
	r.SetToken(testbed.ForeignToken)
	assert.Equal(t, "Outdated", r.reconcile("Drifted").Reason, "what was found stays on show")
}

func TestMachinesLeftBehindAreReportedOnceAndWhileItLasts(t *testing.T) {
	const kind = "MachinesLeftBehind"
	r := newRig(t)
	assert.Nil(t, r.reconcile(kind))

	r.set.Spec.Selector.MatchLabels["team"] = "b"
	r.reconcile(kind)
	assert.Contains(t, r.reconcile(kind).Message, "these Machines of the set: app-1.")
	assert.Len(t, r.Events.Messages(kind), 1)
	assert.Equal(t, 1, r.controller.Sets()[0].LeftBehind)

	r.Edit("app-1", testbed.Label("team", "b"))
	assert.Nil(t, r.reconcile(kind))
	assert.Zero(t, r.controller.Sets()[0].LeftBehind)
}

func TestANewSetThatIsBeingHandedItsMachinesIsNotReported(t *testing.T) {
	r := newRig(t)
	r.set.CreationTimestamp, r.set.Spec.Selector.MatchLabels[machines.SetLabel] = metav1.Now(), "nothing-yet"
	assert.Nil(t, r.reconcile("MachinesLeftBehind"))
}
