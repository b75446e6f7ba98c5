package status

import (
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

func TestAConditionsMoveIntoTheStatusIsFinishedAfterAFailedWrite(t *testing.T) {
	wanted := machinev1.Condition{Type: "Drifted", Status: corev1.ConditionFalse, Reason: "InSync"}
	set := &machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{Name: "app"},
		Status:     machinev1.MachineSetStatus{Conditions: Conditions{wanted}},
	}
	machines.SetRecord(&set.ObjectMeta, conditionsAnnotation, Conditions{{Type: "Drifted", Reason: "Outdated"}})
	cluster := clusterWith(t, set)
	drifted := OnSets(cluster, cluster, wanted.Type)

	_, err := drifted.Store(t.Context(), set, &wanted)

	require.NoError(t, err)
	var stored machinev1.MachineSet
	require.NoError(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(set), &stored))
	assert.NotContains(t, stored.Annotations, conditionsAnnotation)
	assert.False(t, drifted.Due(&stored, &wanted))
}

func TestWritersKeepEachOthersConditionsWhileTheCacheHidesThem(t *testing.T) {
	set := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Name: "app"}}
	cluster := clusterWith(t, set)
	store := func(kind machinev1.ConditionType, reason, message string) Change {
		require.NoError(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(set), set))
		set.Status.Conditions = nil // As a watch shows it that began under the older CRD.
		change, err := OnSets(cluster, cluster, kind).Store(t.Context(), set,
			&machinev1.Condition{Type: kind, Status: corev1.ConditionTrue, Reason: reason, Message: message})
		require.NoError(t, err)
		return change
	}

	assert.Equal(t, Change{Stored: true, NewReason: true}, store("Drifted", "Outdated", "two"))
	assert.Equal(t, Change{Stored: true, NewReason: true}, store("RollingReplacement", "Replacing", ""))
	assert.Equal(t, Change{}, store("Drifted", "Outdated", "two"), "each write would cause the next")
	assert.Equal(t, Change{Stored: true}, store("Drifted", "Outdated", "one"))
	assert.Equal(t, Change{Stored: true, NewReason: true}, store("Drifted", "Tolerated", "one"))

	require.NoError(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(set), set))
	require.Len(t, set.Status.Conditions, 2)
	assert.Equal(t, "Replacing", SetConditions(set).Get("RollingReplacement").Reason)
}

func TestAConditionForAnOlderVersionOfASetIsNotStored(t *testing.T) {
	set := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Name: "app"}}
	cluster := clusterWith(t, set)
	edited := set.DeepCopy()
	edited.Spec.Replicas = new(int32(2))
	require.NoError(t, cluster.Update(t.Context(), edited))

	change, err := OnSets(cluster, cluster, "Drifted").Store(t.Context(), set, &machinev1.Condition{Type: "Drifted"})

	assert.True(t, Overtaken(err), "%v", err)
	assert.Zero(t, change)
}

func TestADryRunPretendsEachConditionOnce(t *testing.T) {
	wanted := &machinev1.Condition{Type: "Drifted", Status: corev1.ConditionFalse, Reason: "InSync"}
	set := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Name: "app"}}
	cluster := clusterWith(t, set)
	drifted := OnSets(client.NewDryRunClient(cluster), cluster, wanted.Type)

	change, err := drifted.Store(t.Context(), set, wanted)

	require.NoError(t, err)
	assert.True(t, change.Stored)
	assert.False(t, drifted.Due(set, wanted))
	wanted.Reason = "Outdated"
	assert.True(t, drifted.Due(set, wanted))
}

func clusterWith(t *testing.T, set *machinev1.MachineSet) client.Client {
	scheme := runtime.NewScheme()
	require.NoError(t, machinev1.AddToScheme(scheme))
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(set).WithStatusSubresource(set).Build()
}
