package preflight

import (
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/clusterid"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

func TestASecondClusterIDAndARiskyNameAreWarnedOfOnce(t *testing.T) {
	bed := testbed.New(t)
	bed.RunningMachine("app")
	var sets []machinev1.MachineSet
	for _, machine := range []*machinev1.Machine{
		bed.NewMachine("good"),
		bed.NewMachine("copied", testbed.Label(machinev1.MachineClusterIDLabel, "c-sister")),
		bed.NewMachine("long", testbed.Spec(func(spec *providerspec.Spec) {
			spec.BaseDomain = strings.Repeat("a", 60)
		})),
	} {
		set := machinev1.MachineSet{ObjectMeta: machine.ObjectMeta}
		set.Spec.Template.Labels, set.Spec.Template.Spec = machine.Labels, machine.Spec
		sets = append(sets, set)
	}
	c := NewController(Options{Events: bed.Events, ClusterIDs: clusterid.NewResolver(bed.Client, nil, bed.Clock)})
	for range 2 {
		require.NoError(t, c.warn(bed.Ctx, sets))
	}

	messages := bed.Events.Messages("PreflightWarning")
	require.Len(t, messages, 2)
	assert.Contains(t, messages[0], "is c-sister, but this cluster's ID is c-testbed")
	assert.Contains(t, messages[1], "the cloud may refuse")
}

func TestAnAutoscaledGPUSetNeedsTheAcceleratorLabel(t *testing.T) {
	set := &machinev1.MachineSet{}
	set.Name = "gpu"
	set.Annotations = map[string]string{"capacity.cluster-autoscaler.kubernetes.io/gpu-count": "1"}
	assert.Empty(t, warningsOf(set, nil))
	set.Annotations["machine.openshift.io/cluster-api-autoscaler-node-group-max-size"] = "2"
	assert.Contains(t, strings.Join(warningsOf(set, nil), ""), "lacks cluster-api/accelerator")
	set.Spec.Template.Spec.Labels = map[string]string{"cluster-api/accelerator": "nvidia-gpu"}
	assert.Empty(t, warningsOf(set, nil))
}
