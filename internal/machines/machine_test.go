package machines_test

import (
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
)

func TestSetNameGoesByOwnerThenLabelThenRetirement(t *testing.T) {
	machine := machines.FromTemplate(&machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Name: "owner"}})
	machine.Labels = map[string]string{machines.SetLabel: "label"}
	machine.Annotations = map[string]string{machines.TakenOutAnnotation: "former"}
	assert.Equal(t, "owner", machines.SetName(machine))
	machine.OwnerReferences = nil
	assert.Equal(t, "label", machines.SetName(machine))
	machine.Labels = nil
	assert.Equal(t, "former", machines.SetName(machine), "the alert on a stuck drain must still name the set")
	machine.Annotations = nil
	assert.Empty(t, machines.SetName(machine))
}
