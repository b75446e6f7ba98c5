package capacity

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	machineset "github.com/openshift/machine-api-operator/pkg/util/machineset"
	corev1 "k8s.io/api/core/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

const (
	diskKey   = "capacity.cluster-autoscaler.kubernetes.io/ephemeral-disk"
	labelsKey = "capacity.cluster-autoscaler.kubernetes.io/labels"
)

// annotate returns the annotations with those that describe a Node of the flavor. It writes the old keys
// and the new: the autoscaler's operator copies one to the other only once, and would miss a flavor change.
func annotate(existing map[string]string, flavor *cloud.Flavor, spec providerspec.Result) map[string]string {
	cores, gpus, gpuType := strconv.Itoa(flavor.VCPUs), strconv.Itoa(flavor.GPU.Count), ""
	if flavor.GPU.Count > 0 {
		gpuType = machineset.GpuNvidiaType
	}
	annotations := map[string]string{}
	maps.Copy(annotations, existing)
	maps.Copy(annotations, map[string]string{
		machineset.CpuKeyDeprecated:      cores,
		machineset.MemoryKeyDeprecated:   strconv.Itoa(flavor.MemoryGB * 1024),
		machineset.GpuCountKeyDeprecated: gpus,
		machineset.CpuKey:                cores,
		machineset.MemoryKey:             fmt.Sprintf("%dGi", flavor.MemoryGB),
		machineset.GpuCountKey:           gpus,
		machineset.GpuTypeKey:            gpuType,
		labelsKey:                        withArchitecture(existing[labelsKey]),
	})
	switch size := spec.Spec.RootVolumeSizeGB; {
	case !spec.Sound("rootVolumeSizeGB"):
	case size == 0:
		delete(annotations, diskKey)
	default:
		annotations[diskKey] = fmt.Sprintf("%dGi", size)
	}
	return annotations
}

// withArchitecture adds the architecture to a list of key=value, unless it has one, and sorts it.
// Of two entries with one key the last counts, as it does for the autoscaler.
func withArchitecture(list string) string {
	entries := map[string]string{corev1.LabelArchStable: corev1.LabelArchStable + "=amd64"}
	for entry := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '\n' }) {
		key, value, isPair := strings.Cut(entry, "=")
		switch key = strings.TrimSpace(key); {
		case isPair:
			entries[key] = key + "=" + strings.TrimSpace(value)
		case key != "" && entries[key] == "":
			entries[key] = key // The autoscaler skips it, but it is not ours to drop.
		}
	}
	return strings.Join(slices.Sorted(maps.Values(entries)), ",")
}
