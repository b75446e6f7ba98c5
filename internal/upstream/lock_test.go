package upstream

import (
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
)

func TestThePhaseOfADeletedMachineNeverLandsOnItsNamesake(t *testing.T) {
	bed := testbed.New(t)
	bed.NewMachine("app")
	earlier := bed.Delete("app")
	bed.Edit("app", func(machine *machinev1.Machine) { machine.Finalizers = nil })
	bed.NewMachine("app")

	patch, err := lock(earlier, []byte(`{"status":{"phase":"Deleting"}}`))
	require.NoError(t, err)
	require.True(t, apierrors.IsConflict(bed.Client.Status().Patch(bed.Ctx, earlier, patch)))
	require.Nil(t, bed.Machine("app").Status.Phase)
}
