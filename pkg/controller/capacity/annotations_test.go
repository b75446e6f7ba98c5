package capacity

import (
	"maps"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

const capacity = "capacity.cluster-autoscaler.kubernetes.io/"

func TestLabelsKeepWhatPeopleWroteAndSettle(t *testing.T) {
	for given, want := range map[string]string{
		"":                              "kubernetes.io/arch=amd64",
		"z=1,a=2":                       "a=2,kubernetes.io/arch=amd64,z=1",
		"z=1,kubernetes.io/arch=arm64":  "z=1,kubernetes.io/arch=arm64",
		"kubernetes.io/arch":            "kubernetes.io/arch=amd64",
		" z = 1 ,,a=2,\n":               "a=2,kubernetes.io/arch=amd64,z=1",
		"z=1\r\na=2\r\n":                "a=2,kubernetes.io/arch=amd64,z=1",
		"node-role.kubernetes.io/app=":  "kubernetes.io/arch=amd64,node-role.kubernetes.io/app=",
		"a=1,a=2":                       "a=2,kubernetes.io/arch=amd64",
		"no-value,kubernetes.io/os=lin": "kubernetes.io/arch=amd64,kubernetes.io/os=lin,no-value",
	} {
		annotations := map[string]string{labelsKey: given}
		for range 2 {
			addLabels(annotations, nil)
			assert.Equal(t, map[string]string{labelsKey: want}, annotations, "%q", given)
		}
	}
}

func setWith(annotations map[string]string, flavor, zone string) *machinev1.MachineSet {
	set := &machinev1.MachineSet{}
	set.Annotations = maps.Clone(annotations)
	set.Spec.Template.Spec.ProviderSpec.Value = &runtime.RawExtension{
		Raw: []byte(`{"flavor": "` + flavor + `", "zone": "` + zone + `", "image": "x", "rootVolumeSizeGB": 100}`),
	}
	return set
}

func annotated(t *testing.T, annotations map[string]string, flavor, zone string) map[string]string {
	t.Helper()
	size := &cloud.Flavor{VCPUs: 4, MemoryGB: 16}
	size.GPU.Count = 1
	result, err := annotate(setWith(annotations, flavor, zone), size)
	require.NoError(t, err)
	again, err := annotate(setWith(result, flavor, zone), size)
	require.NoError(t, err)
	require.Equal(t, result, again, "a second pass must change nothing")
	return result
}

func TestZoneAndInstanceTypeFollowTheTemplateUnlessAPersonWroteThem(t *testing.T) {
	first := annotated(t, map[string]string{labelsKey: "topology.kubernetes.io/region=mine"}, "flex-16-4", "lpg1")
	assert.Equal(t, "csi.cloudscale.ch/zone=lpg1,kubernetes.io/arch=amd64,node.kubernetes.io/instance-type=flex-16-4,"+
		"topology.kubernetes.io/region=mine,topology.kubernetes.io/zone=lpg1", first[labelsKey])
	assert.Contains(t, annotated(t, nil, "flex-16-4", "rma1")[labelsKey], "topology.kubernetes.io/region=rma,")

	second := annotated(t, first, "plus-16-4", "")
	assert.Equal(t, "kubernetes.io/arch=amd64,node.kubernetes.io/instance-type=plus-16-4,"+
		"topology.kubernetes.io/region=mine", second[labelsKey])

	second[keepKey] = "labels"
	kept := annotated(t, second, "flex-16-4", "lpg1")
	assert.Equal(t, "kubernetes.io/arch=amd64,topology.kubernetes.io/region=mine", kept[labelsKey])
	assert.NotContains(t, kept, addedLabelsKey)
}

func TestWhatAPersonKeepsOrSpellsDifferentlyIsNotRewritten(t *testing.T) {
	mine := map[string]string{
		keepKey: " GPU,\ndisk\n", capacity + "gpu-count": "8", capacity + "memory": "16384Mi",
		capacity + "cpu": "4000m",
	}
	result := annotated(t, mine, "flex-16-4", "lpg1")
	assert.Subset(t, result, mine)
	assert.NotContains(t, result, "machine.openshift.io/GPU")
	assert.NotContains(t, result, diskKey)
	assert.Empty(t, overwritten(mine, result))

	delete(mine, keepKey)
	assert.Equal(t, []string{capacity + `gpu-count from "8" to "1"`},
		overwritten(mine, annotated(t, mine, "flex-16-4", "lpg1")))
}

func TestAMisspeltListOfWhatToKeepChangesNothing(t *testing.T) {
	_, err := annotate(setWith(map[string]string{keepKey: "gpus"}, "flex-16-4", "lpg1"), &cloud.Flavor{})
	assert.ErrorContains(t, err, `may list cpu, memory, gpu, disk, labels, but not "gpus"`)
}
