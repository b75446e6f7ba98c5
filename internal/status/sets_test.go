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
	drifted := NewCondition(cluster, wanted.Type)

	_, err := drifted.Store(t.Context(), set, &wanted)

	require.NoError(t, err)
	var stored machinev1.MachineSet
	require.NoError(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(set), &stored))
	assert.NotContains(t, stored.Annotations, conditionsAnnotation)
	assert.False(t, drifted.Due(&stored, &wanted))
}

func TestASetsConditionThatLeftNoTraceIsTriedAgainWhenTheSetChanges(t *testing.T) {
	wanted := &machinev1.Condition{Type: "Drifted", Status: corev1.ConditionFalse, Reason: "InSync"}
	set := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Name: "app"}}
	drifted := NewCondition(client.NewDryRunClient(clusterWith(t, set)), wanted.Type)

	_, err := drifted.Store(t.Context(), set, wanted)

	require.NoError(t, err)
	assert.False(t, drifted.Due(set, wanted))
	set.ResourceVersion += "0"
	assert.True(t, drifted.Due(set, wanted))
}

func clusterWith(t *testing.T, set *machinev1.MachineSet) client.Client {
	scheme := runtime.NewScheme()
	require.NoError(t, machinev1.AddToScheme(scheme))
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(set).WithStatusSubresource(set).Build()
}
