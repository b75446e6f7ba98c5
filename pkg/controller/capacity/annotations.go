package capacity

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machineset "github.com/openshift/machine-api-operator/pkg/util/machineset"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machinesets"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

const (
	diskKey = "capacity.cluster-autoscaler.kubernetes.io/ephemeral-disk"
	// keepKey lists the parts of the capacity that a person maintains.
	keepKey = machines.AnnotationPrefix + "keep-capacity"
)

// annotate returns the set's annotations with those that describe a Node of the flavor. It writes the old keys
// and the new: the autoscaler's operator copies one to the other only once, and would miss a flavor change.
func annotate(set *machinev1.MachineSet, flavor *cloud.Flavor) (map[string]string, error) {
	settings := machinesets.Feature(keepKey).Read(set)
	kept := settings.Words(keepKey, "cpu", "memory", "gpu", "disk", "labels")
	if err := settings.Err(); err != nil {
		return nil, err
	}
	annotations := map[string]string{}
	maps.Copy(annotations, set.Annotations)
	cores, gpus, gpuType := strconv.Itoa(flavor.VCPUs), strconv.Itoa(flavor.GPU.Count), ""
	if flavor.GPU.Count > 0 {
		gpuType = machineset.GpuNvidiaType
	}
	parts := map[string]map[string]string{
		"cpu": {machineset.CpuKeyDeprecated: cores, machineset.CpuKey: cores},
		"memory": {
			machineset.MemoryKeyDeprecated: strconv.Itoa(flavor.MemoryGB * 1024),
			machineset.MemoryKey:           fmt.Sprintf("%dGi", flavor.MemoryGB),
		},
		"gpu": {machineset.GpuCountKeyDeprecated: gpus, machineset.GpuCountKey: gpus, machineset.GpuTypeKey: gpuType},
	}
	spec := machines.Spec(machines.FromTemplate(set))
	switch size := spec.Spec.RootVolumeSizeGB; {
	case !spec.Sound("rootVolumeSizeGB"), slices.Contains(kept, "disk"):
	case size == 0:
		delete(annotations, diskKey)
	default:
		parts["disk"] = map[string]string{diskKey: fmt.Sprintf("%dGi", size)}
	}
	for _, part := range kept {
		delete(parts, part)
	}
	for _, part := range parts {
		for key, value := range part {
			if !sameAmount(key, annotations[key], value) {
				annotations[key] = value
			}
		}
	}
	if slices.Contains(kept, "labels") {
		withdrawLabels(annotations)
	} else {
		addLabels(annotations, nodeLabels(set, spec))
	}
	return annotations, nil
}

// sameAmount reports whether the key is read as a quantity, and both values are the same one.
func sameAmount(key, a, b string) bool {
	quantities := []string{machineset.CpuKeyDeprecated, machineset.CpuKey, machineset.MemoryKey, diskKey}
	first, err := resource.ParseQuantity(a)
	return slices.Contains(quantities, key) && err == nil && first.Equal(resource.MustParse(b))
}

// overwritten returns the changes to values that the set had, for an event.
func overwritten(before, after map[string]string) (changes []string) {
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if key != labelsKey && key != addedLabelsKey && before[key] != after[key] {
			changes = append(changes, fmt.Sprintf("%s from %.20q to %q", key, before[key], after[key]))
		}
	}
	return changes
}
